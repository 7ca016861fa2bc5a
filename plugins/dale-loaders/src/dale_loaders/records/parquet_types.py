"""From the types in a Parquet file to DALE's, by expressions, so that the file can stay unread."""

from collections.abc import Iterator
from datetime import date

import polars as pl

import dale
from dale_loaders.records.parquet_footer import Leaf

_EPOCH = date(1970, 1, 1)
_TICKS_A_DAY = {"ms": 86_400_000, "us": 86_400_000_000}
_UUID_PARTS = r"(.{8})(.{4})(.{4})(.{4})(.{12})"


def parts_of(dtype: pl.DataType) -> dict[str, pl.DataType]:
    """The dtypes directly inside a record or a list, whose items have no name."""
    if isinstance(dtype, pl.Struct):
        return dict(pl.Schema(dtype.to_schema()))
    return dict(pl.Schema({"": dtype.inner})) if isinstance(dtype, pl.List | pl.Array) else {}


def scalars_in(dtype: pl.DataType) -> Iterator[pl.DataType]:
    """The dtypes of the plain values in a field, at any depth."""
    for inner in parts_of(dtype).values():
        yield from scalars_in(inner)
    if not isinstance(dtype, pl.Struct | pl.List | pl.Array):
        yield dtype


def in_microseconds(dtype: pl.DataType) -> pl.DataType:
    """The dtype to read INT96 times as. In nanoseconds, any after 2262 would be clamped."""
    parts = {name: in_microseconds(inner) for name, inner in parts_of(dtype).items()}
    if isinstance(dtype, pl.Struct):
        return pl.Struct(parts)
    if isinstance(dtype, pl.List):
        return pl.List(parts[""])
    return pl.Datetime("us", dtype.time_zone) if isinstance(dtype, pl.Datetime) else dtype


def with_uuids(values: pl.Expr, dtype: pl.DataType, leaves: Iterator[Leaf]) -> pl.Expr:
    """`values` with each UUID as the text that people write."""
    if isinstance(dtype, pl.Struct):
        inner = (with_uuids(pl.field(n), part, leaves).alias(n) for n, part in parts_of(dtype).items())
        return values.struct.with_fields(inner)
    if isinstance(dtype, pl.List):
        return values.list.eval(with_uuids(pl.element(), parts_of(dtype)[""], leaves))
    if next(leaves).is_uuid and dtype == pl.Binary:
        return values.bin.encode("hex").str.replace(_UUID_PARTS, "$1-$2-$3-$4-$5")
    return values


def is_foreseeable(dtype: pl.DataType) -> bool:
    """Whether DALE's type for a field follows from its dtype. That of a map depends on its keys."""
    return all(
        dale.kind_of(scalar) != "other"
        or isinstance(scalar, pl.Categorical | pl.Enum)
        or (scalar.is_numeric() and scalar not in (pl.UInt64, pl.Int128, pl.UInt128))
        for scalar in scalars_in(dtype)
    )


def widened(values: pl.Expr, dtype: pl.DataType) -> pl.Expr | None:
    """`values` in DALE's dtype, or `None` if they already are, so that a filter on them reaches the scan."""
    if dtype.is_float():
        # Widening 19.99 directly would give 19.989999771, a number that nobody wrote.
        return (values if dtype == pl.Float64 else values.cast(pl.String).cast(pl.Float64)).fill_nan(None)
    if dtype.is_integer() and dtype != pl.Int64:
        return values.cast(pl.Int64)
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return values.cast(pl.String)
    if dtype == pl.Binary or dtype.is_nested():
        return values.map_batches(normal, normal(pl.Series(dtype=dtype)).dtype, is_elementwise=True)
    return None


def normal(values: pl.Series) -> pl.Series:
    """Built `values` in DALE's dtype."""
    return dale.normalise(values.to_frame(), foreign=True).to_series()


def outside_calendar(values: pl.Expr, dtype: pl.DataType) -> pl.Expr | None:
    """True at dates outside the years 1 to 9999, in a form that a file's statistics can answer."""
    ticks = 1 if dtype == pl.Date else _TICKS_A_DAY.get(getattr(dtype, "time_unit", ""))
    if ticks is None or dale.kind_of(dtype) == "duration":
        return None
    first, last = (date.min - _EPOCH).days * ticks, ((date.max - _EPOCH).days + 1) * ticks - 1
    return (values < pl.lit(first).cast(dtype)) | (values > pl.lit(last).cast(dtype))
