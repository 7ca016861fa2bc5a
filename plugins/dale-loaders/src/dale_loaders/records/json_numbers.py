"""JSON numbers as written. One with a fraction or an exponent stays `Raw` text until it is typed."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl
from msgspec import Raw

import dale

NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_SHAPES = bytes.maketrans(b"123456789E", b"000000000e")
_DIGITS = 38
_EXACT_FLOAT = 2**53


def to_numbers(values: Sequence[Any], wanted: str | None) -> pl.Series | None:
    """Numbers as decimals, or floats if they are measurements. `None` if a whole number would be rounded."""
    spelt = msgspec.json.encode(values)[1:-1]
    shape = b"," + spelt.translate(_SHAPES, b"-")
    text = pl.Series(spelt.decode().split(","), dtype=pl.String)
    most = _DIGITS if wanted == "decimal" else dale.MAX_PLACES
    places = next(
        count for count in range(most + 2) if count > most or b"." + b"0" * (count + 1) not in shape
    )
    # The room for whole digits is the same in every batch, whatever its places.
    longest = _DIGITS - (places if wanted == "decimal" else most)
    if wanted != "float" and places <= most and b"e" not in shape and b",0" + b"0" * longest not in shape:
        return text.cast(pl.Decimal(_DIGITS, places), strict=False)
    if wanted == "decimal":
        return None
    has_long = wanted != "float" and b"," + b"0" * 16 in shape
    if has_long and any(type(value) is int and abs(value) > _EXACT_FLOAT for value in values):
        return None
    return text.cast(pl.Float64, strict=False)


def with_floats(values: Sequence[Any]) -> list[Any]:
    """Values of any shape as the `json` module would give them."""
    try:
        plain: list[Any] = msgspec.json.decode(msgspec.json.encode(values))
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        plain = _plain(list(values))
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return json.loads(bytes(value)) if isinstance(value, Raw) else value
