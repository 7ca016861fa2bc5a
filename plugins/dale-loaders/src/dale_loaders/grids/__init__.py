"""Files that are a grid of cells: delimited text and workbooks."""

import dale
from dale_loaders.grids.load_csv import load_csv

PRIMITIVES: list[dale.Primitive] = [load_csv]
