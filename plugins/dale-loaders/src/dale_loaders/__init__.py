"""DALE primitives that read and write CSV, JSON, Parquet, Excel and plain text.

`type_columns` and `TypeParams` let another loader type its text as `load_csv` does.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import dale

if TYPE_CHECKING:
    from dale_loaders.grids.type_options import TypeParams
    from dale_loaders.grids.typist import type_columns

__all__ = ["TypeParams", "type_columns"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dale_loaders' has no attribute {name!r}")
    from dale_loaders.grids import typist

    return getattr(typist, name)


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_loaders import exports, grids, records

    return [*grids.PRIMITIVES, *records.PRIMITIVES, *exports.PRIMITIVES]
