"""DALE primitives that read and write CSV, JSON, Parquet, Excel and plain text."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_loaders import exports, grids, records

    return [*grids.PRIMITIVES, *records.PRIMITIVES, *exports.PRIMITIVES]
