"""The rare Parquet files that Polars cannot read: zones such as `+05:30`, and decimals of over 38 digits."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

import dale
from dale_loaders.source import load_error

_OFFSET = re.compile(r"[+-]\d\d:?(?!00)\d\d")


def read_with_arrow(file: str, source: Path | bytes) -> pl.DataFrame:
    """The whole file. Times with such an offset become ISO 8601 text, which keeps their calendar day."""
    try:
        arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    except ImportError:
        problem = "has time zones or 256-bit decimals that need PyArrow: pip install 'dale-loaders[arrow]'."
        raise load_error(file, problem) from None
    opened = arrow.BufferReader(source) if isinstance(source, bytes) else source
    try:
        table = parquet.ParquetFile(opened, coerce_int96_timestamp_unit="us").read()
        columns = [_column(arrow, values) for values in table.columns]
    except arrow.ArrowException:
        raise ValueError from None
    return dale.Table.of(map(dale.Column, table.column_names, columns)).frame


def _column(arrow: Any, values: Any) -> pl.Series:
    kind = values.type
    series = pl.Series(values.cast(_readable(arrow, kind)))
    if arrow.types.is_decimal256(kind):
        return _narrowed(series, kind.scale)
    if arrow.types.is_timestamp(kind) and _OFFSET.fullmatch(kind.tz or ""):
        hours, minutes = kind.tz[:3], kind.tz[-2:]
        local = series.dt.offset_by(f"{hours.lstrip('+')}h{minutes}m")
        return local.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{hours}:{minutes}")
    return series


def _readable(arrow: Any, kind: Any) -> Any:
    if arrow.types.is_struct(kind):
        return arrow.struct([part.with_type(_readable(arrow, part.type)) for part in kind])
    if arrow.types.is_list(kind) or arrow.types.is_large_list(kind):
        return arrow.large_list(_readable(arrow, kind.value_type))
    if arrow.types.is_timestamp(kind) and (kind.tz == "Z" or _OFFSET.fullmatch(kind.tz or "")):
        return arrow.timestamp(kind.unit, "UTC")
    if isinstance(kind, arrow.BaseExtensionType):
        return kind.storage_type
    return arrow.string() if arrow.types.is_decimal256(kind) else kind


def _narrowed(text: pl.Series, scale: int) -> pl.Series:
    """Wide decimals as ordinary ones if their values allow it, and otherwise as floats."""
    if scale > dale.MAX_PLACES:
        plain = text.str.replace(r"^0E-\d+$", "0")
        places = plain.str.extract(r"\.(\d*?)0*$").str.len_bytes().max()
        if plain.str.contains("E").any() or not isinstance(places, int) or places > dale.MAX_PLACES:
            return text.cast(pl.Float64)
        text, scale = plain.str.replace(rf"(\.\d{{{max(places, 1)}}})0+$", "$1"), places
    exact = text.cast(pl.Decimal(38, max(scale, 0)), strict=False)
    return exact if exact.null_count() == text.null_count() else text.cast(pl.Float64)
