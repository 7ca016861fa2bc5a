"""Writing handles to files."""

import dale
from dale_loaders.exports.export import export_handle

PRIMITIVES: list[dale.Primitive] = [export_handle]
