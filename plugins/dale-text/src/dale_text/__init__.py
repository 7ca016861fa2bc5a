"""Text patterns for DALE: regular expressions, LIKE, log templates, versions and IP addresses."""

from __future__ import annotations

import dale

# Modules are imported inside the hooks, so that `dale --help` does not wait for Polars.


@dale.hookimpl
def dale_functions() -> list[dale.Function]:
    from dale_text.keys import KEY_FUNCTIONS
    from dale_text.matches import MATCH_FUNCTIONS

    return [*MATCH_FUNCTIONS, *KEY_FUNCTIONS]


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    from dale_text.extract_fields import extract_fields
    from dale_text.split_to_rows import split_to_rows

    return [extract_fields, split_to_rows]
