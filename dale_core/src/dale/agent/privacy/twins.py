"""Twins: empty tables that have an input's names and types, and nothing else of it."""

from collections.abc import Callable, Collection
from typing import Any

import polars as pl

from dale.data.table import Table
from dale.data.typed import PLAIN, Traits
from dale.data.types import MIXED, kind_of

# A decimal's number of places would reveal something of its values, so it is always given as two.
_DECIMAL = pl.Decimal(38, 2)


def twin_of(table: Table, hidden: Collection[str], stand_in: Callable[[str], str]) -> Table:
    """An empty table of this type. A `hidden` field has a stand-in, and a record of such keys is `mixed`."""
    names = {name: stand_in(name) if name in hidden else name for name in table.names}
    schema = {names[name]: _plain(dtype, hidden) for name, dtype in table.schema.items()}
    return Table(
        pl.DataFrame(schema=schema),
        table.kind,
        tuple(names[name] for name in table.key_fields),
        table.holds,
        table.keys_in_records,
        traits={names[n]: _traits(each, hidden) for n, each in table.traits.items() if n in names},
    )


def unknown_table() -> Table:
    """The twin of a table whose fields depend on the rows."""
    return Table(pl.DataFrame(), open_ended=True)


def _plain(dtype: Any, hidden: Collection[str]) -> Any:
    if isinstance(dtype, pl.Struct):
        if kind_of(dtype) == "record" and any(part.name in hidden for part in dtype.fields):
            return MIXED
        return pl.Struct({part.name: _plain(part.dtype, hidden) for part in dtype.fields})
    if isinstance(dtype, pl.List):
        return pl.List(_plain(dtype.inner, hidden))
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone and "UTC")
    return _DECIMAL if dtype.is_decimal() else dtype


def _traits(traits: Traits, hidden: Collection[str]) -> Traits:
    """Only whether text is a time. A currency or an offset was read from the cells."""
    parts = {name: _traits(each, hidden) for name, each in traits.parts.items() if name not in hidden}
    return Traits(traits.time and _plain(traits.time, ()), parts=parts) if traits.time or parts else PLAIN
