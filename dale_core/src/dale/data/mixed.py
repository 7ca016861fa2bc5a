"""Cells of a `mixed` field: each is stored as its own JSON, so that it comes back untouched.

Values that JSON cannot spell (dates, tuples, sets, ...) are stored as `!` and a tagged tree.
"""

import json
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

import polars as pl
from pydantic_core import from_json, to_json

from dale.errors import RegistryLimitError, TypeMismatchError

MIXED = pl.Binary()
TAGGED = b"!"

# Subclasses come before their bases: a datetime is also a date.
_LEAVES: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "duration": (timedelta, lambda span: span // timedelta.resolution, timedelta.resolution.__mul__),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


def encode_mixed(values: Iterable[Any]) -> pl.Series:
    """A mixed field holding these Python values."""
    remaining = iter(values)
    cells: list[bytes | None] = []
    while batch := list(islice(remaining, 500)):
        cells += _encode_plain(batch) or map(_encode, batch)
    return pl.Series(cells, dtype=MIXED)


def decode(cell: bytes | None) -> Any:
    """The Python value of one mixed cell."""
    if cell is None:
        return None
    return _untag(json.loads(cell[1:])) if cell.startswith(TAGGED) else from_json(cell)


def canonical(value: Any) -> Any:
    """One spelling for values that are equal: `2.0` is `2`, and key order and absent keys do not count."""
    if isinstance(value, dict):
        pairs = ((key, canonical(item)) for key, item in value.items() if item is not None)
        return dict(sorted(pairs, key=lambda pair: repr(pair[0])))
    if isinstance(value, list | tuple):
        return [canonical(item) for item in value]
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def native(value: Any) -> Any:
    """NumPy and pandas scalars, and subclasses of containers, as the plain value they stand for."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__module__ == "numpy" and hasattr(value, "dtype"):
        # At nanosecond precision NumPy would give a bare number.
        unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind)
        return (value.astype(unit) if unit else value).tolist()
    if hasattr(value, "to_pytimedelta"):
        return value.to_pytimedelta()
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime()
    for base in (dict, list, tuple):
        if isinstance(value, base):
            return base(value)
    return str.__str__(value) if isinstance(value, str) else value


def _encode_plain(values: list[Any]) -> list[bytes | None] | None:
    """The cells, if JSON spells every value exactly. One check for all is cheaper than one each."""
    try:
        cells = list(map(to_json, values))
        if from_json(b"[%b]" % b",".join(cells), allow_inf_nan=False) == values:
            return [None if cell == b"null" else cell for cell in cells]
    except ValueError:
        pass
    return None


def _encode(value: Any) -> bytes | None:
    if value is None or (isinstance(value, float | Decimal) and value != value):
        return None
    try:
        cell = to_json(value, inf_nan_mode="null", fallback=_refuse)
        if from_json(cell) == value:
            return cell
    except ValueError:
        pass
    try:
        return TAGGED + json.dumps(_tag(value, depth=0)).encode()
    except ValueError:
        raise RegistryLimitError("A whole number has more digits than can be stored as one.") from None


def _refuse(value: Any) -> None:
    raise ValueError


def _tag(value: Any, depth: int) -> Any:
    if depth > 200:
        raise RegistryLimitError("A value is nested more than 200 levels deep, or contains itself.")
    value = native(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value if value == value else None
    if isinstance(value, dict):
        return ["dict", [[_tag(key, depth + 1), _tag(item, depth + 1)] for key, item in value.items()]]
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            items = [_tag(item, depth + 1) for item in value]
            return [tag, sorted(items, key=repr) if "set" in tag else items]
    for tag, (leaf, write, _) in _LEAVES.items():
        if isinstance(value, leaf):
            return [tag, write(value)]
    raise TypeMismatchError(
        f"A value of type {type(value).__name__} cannot be stored. "
        "Convert it to text, a number, a date, a list or a dict."
    )


def _untag(tree: Any) -> Any:
    if not isinstance(tree, list):
        return tree
    tag, body = tree
    if tag == "dict":
        return {_untag(key): _untag(item) for key, item in body}
    return _COLLECTIONS[tag](map(_untag, body)) if tag in _COLLECTIONS else _LEAVES[tag][2](body)
