"""The hooks through which DALE finds this package's primitives."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from . import splitting

    return [splitting.split_rows]
