"""Cells as text and as JSON, the same way for exports, the terminal and the model."""

import json
from decimal import Decimal
from math import isfinite
from typing import Any, TypeVar

import polars as pl
from pydantic_core import to_jsonable_python

from dale.data.mixed import TAGGED, decode
from dale.data.normal import map_inner
from dale.data.times import iso_layout
from dale.data.types import (
    NESTED,
    OPEN_SCALE,
    blank_where,
    contains_kind,
    kind_of,
    list_items,
    record_parts,
    scale_of,
)

Cells = TypeVar("Cells", pl.Series, pl.Expr)
_TEMPORAL = ("date", "datetime", "time", "duration")
# The rest of a sentence that starts "Some values of 'x'".
NEAR_MISS = (
    "have no match, but would have one if letter case, spaces, invisible characters, Unicode form and "
    'leading zeros were ignored. Set "match": "loose" to match them, or "exact" to keep them apart.'
)


def plain_text(values: Cells, dtype: pl.DataType) -> Cells:
    """Single values as text. A decimal keeps its places, so that 14.50 stays 14.50."""
    if kind_of(dtype) in _TEMPORAL:
        return values.dt.to_string(iso_layout(dtype))
    text = values.cast(pl.String)
    return text.str.strip_chars_end("0").str.strip_chars_end(".") if scale_of(dtype) >= OPEN_SCALE else text


def to_text(series: pl.Series) -> pl.Series:
    """Each cell as text: ISO 8601 for times and JSON for nested values. Missing stays missing."""
    series = series.alias("")
    kind = kind_of(series.dtype)
    if kind not in NESTED and kind != "mixed":
        return plain_text(series, series.dtype)
    text = blank_where(to_json_text(series), series.is_null())
    if kind == "mixed":
        quoted = text.str.starts_with('"').fill_null(False)
        # Text with a lone surrogate has no UTF-8, so it stays in its JSON spelling.
        return blank_where(text, ~quoted).str.json_path_match("$").fill_null(text)
    return text


def to_json_text(series: pl.Series | pl.DataFrame) -> pl.Series:
    """Each cell as JSON, or each row of a frame as a JSON object."""
    if isinstance(series, pl.DataFrame):
        if not series.width:
            return pl.repeat("{}", series.height, eager=True).alias("")
        rows = series.to_struct()
        return _joined_parts(rows, "record") if kind_of(rows.dtype) == "tuple" else to_json_text(rows)
    series = series.alias("")
    kind = kind_of(series.dtype)
    if kind in _TEMPORAL:
        return to_json_text(to_text(series))
    if _polars_can_encode(series):
        member = series.to_frame("v").select(pl.struct("v").struct.json_encode().str.strip_prefix('{"v":'))
        return member.to_series().str.strip_suffix("}").alias("")
    if kind == "mixed":
        text = _mixed_json(series)
    elif kind == "list":
        text = "[" + map_inner(series, to_json_text).list.join(",") + "]"
    elif kind in NESTED:
        text = _joined_parts(series, kind)
    else:
        # JSON has no infinity, but readers take a number too large to hold as one.
        text = to_text(series).str.replace("inf", "1e999", literal=True)
    return text.fill_null("null").alias("")


def to_jsonable(value: Any) -> Any:
    """A Python value with its dates, tuples and the like spelt as JSON spells them."""
    return _finite(to_jsonable_python(_decimals_as_numbers(value), bytes_mode="base64"))


def _decimals_as_numbers(value: Any) -> Any:
    """Decimals as floats, except where that would change a digit. Those stay exact, as text."""
    if isinstance(value, dict):
        return {key: _decimals_as_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_decimals_as_numbers, value))
    return float(value) if isinstance(value, Decimal) and Decimal(repr(float(value))) == value else value


def _finite(value: Any) -> Any:
    """Infinities and NaN as text. Pydantic's option for this applies only when it writes the JSON."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return json.dumps(value) if isinstance(value, float) and not isfinite(value) else value


def _polars_can_encode(series: pl.Series) -> bool:
    dtype = series.dtype
    if contains_kind(dtype, "mixed", "tuple", "decimal", *_TEMPORAL):
        return False
    if not contains_kind(dtype, "float"):
        return True
    if dtype == pl.Float64:
        return not series.is_infinite().any()
    inner = [list_items(series)] if isinstance(dtype, pl.List) else record_parts(series).values()
    return all(map(_polars_can_encode, inner))


def _mixed_json(cells: pl.Series) -> pl.Series:
    tagged = cells.bin.starts_with(TAGGED).fill_null(False).arg_true()
    text = cells.cast(pl.String)
    if tagged.is_empty():
        return text
    return text.scatter(tagged, [_spell(decode(cell)) for cell in cells.gather(tagged)])


def _spell(value: Any) -> str:
    """The JSON for a value that `json.dumps` would refuse, misspell, or order anew in each process."""
    if isinstance(value, dict):
        members = []
        for key, item in value.items():
            label = _spell(key)
            members.append((label if label.startswith('"') else json.dumps(label)) + ":" + _spell(item))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spell, value))}]"
    if isinstance(value, set | frozenset):
        return f"[{','.join(sorted(map(_spell, value)))}]"
    if isinstance(value, float | Decimal):
        return str(value).replace("Infinity", "inf").replace("inf", "1e999")
    return json.dumps(value, default=to_jsonable)


def _joined_parts(records: pl.Series, kind: str) -> pl.Series:
    opening, closing = "[]" if kind == "tuple" else "{}"
    pieces = []
    for place, (name, part) in enumerate(record_parts(records).items()):
        label = "" if kind == "tuple" else json.dumps(name, ensure_ascii=False) + ":"
        pieces += [pl.lit(("," if place else opening) + label), pl.lit(to_json_text(part))]
    return blank_where(pl.select(pl.concat_str(*pieces, pl.lit(closing))).to_series(), records.is_null())
