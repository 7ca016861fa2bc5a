"""The types that a field can have, and the Polars dtype behind each."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

import polars as pl

from dale.data.mixed import MIXED as MIXED

Rows = TypeVar("Rows", pl.Series, pl.DataFrame)

MAX_FIELDS = 20_000
# Past this size a float cannot hold every whole number.
EXACT_FLOAT = 2**53

# A plain number with more places than this is a measurement, and is held as a float.
MAX_PLACES = 12
# Decimals read from computed text have this many places, and are written without their trailing zeros.
OPEN_SCALE = 18
NUMBERS = frozenset({"int", "float", "decimal"})
TIMES = frozenset({"date", "datetime"})
NESTED = frozenset({"list", "record", "tuple"})

_KINDS: dict[object, str] = {
    pl.Int64: "int",
    pl.Float64: "float",
    pl.Decimal: "decimal",
    pl.String: "str",
    pl.Boolean: "bool",
    pl.Date: "date",
    pl.Datetime: "datetime",
    pl.Time: "time",
    pl.Duration: "duration",
    pl.List: "list",
    pl.Struct: "record",
    pl.Null: "null",
    MIXED.base_type(): "mixed",
}


def kind_of(dtype: pl.DataType) -> str:
    """The one-word type of a field. Dtypes that a handle never holds are `other`."""
    if isinstance(dtype, pl.Struct) and dtype.fields and dtype.fields[0].name == "$0":
        return "tuple"
    return _KINDS.get(dtype.base_type(), "other")


def inner_types(dtype: pl.DataType) -> list[pl.DataType]:
    """The dtypes directly inside a list, record or tuple."""
    if isinstance(dtype, pl.Struct):
        return list(pl.Schema(dtype.to_schema()).values())
    if isinstance(dtype, pl.List):
        return list(pl.Schema({"": dtype.inner}).values())
    return []


def contains_kind(dtype: pl.DataType, *kinds: str) -> bool:
    """Whether `dtype`, or anything nested in it, is of one of `kinds`."""
    return kind_of(dtype) in kinds or any(contains_kind(inner, *kinds) for inner in inner_types(dtype))


def type_name(dtype: pl.DataType) -> str:
    """A field's type with its nested shape, such as `list[{sku: str, quantity: int}]`."""
    kind = kind_of(dtype)
    if kind not in NESTED:
        return kind
    inner = map(type_name, inner_types(dtype))
    if kind == "record" and isinstance(dtype, pl.Struct):
        return "{" + ", ".join(f"{f.name}: {name}" for f, name in zip(dtype.fields, inner, strict=True)) + "}"
    return f"{kind}[{', '.join(inner)}]"


def make_frame(columns: dict[str, pl.Series], height: int) -> pl.DataFrame:
    """A frame that keeps its height when it has no fields, and its names when one is blank."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


def make_tuples(parts: Sequence[pl.Series]) -> pl.Series:
    """A field of tuples, which Python receives as tuples and JSON as arrays."""
    return pl.DataFrame({f"${place}": part for place, part in enumerate(parts)}).to_struct()


def make_lists(items: pl.Series, lengths: pl.Series) -> pl.Series:
    """Cut `items` into consecutive lists of these lengths. A missing length gives a missing list."""
    if lengths.is_empty():
        return pl.Series(dtype=pl.List(items.dtype))
    sizes = pl.lit(lengths).cast(pl.Int64)
    places = pl.int_ranges(sizes.cum_sum() - sizes, sizes.cum_sum())
    return pl.select(pl.lit(items.alias("").implode()).list.gather(places)).to_series()


def list_items(lists: pl.Series) -> pl.Series:
    """Every item of every list, in order. Empty and missing lists give none."""
    return lists.alias("").explode(empty_as_null=False, keep_nulls=False)


def run_totals(values: pl.Series, lengths: pl.Series) -> pl.Series:
    """The sum of each consecutive run of whole `values`, given the runs' lengths."""
    running, ends = pl.concat([pl.Series([0]), values]).cum_sum(), lengths.cum_sum()
    return running[ends] - running[ends - lengths]


def record_parts(records: pl.Series) -> dict[str, pl.Series]:
    """The fields of a column of records or tuples, by name."""
    return {part.name: part.alias("") for part in records.struct.unnest()}


def gather(data: Rows, rows: pl.Series) -> Rows:
    """The rows at these numbers. A missing number gives missing cells."""
    # Gathering across chunks is many times slower than joining them first.
    return (data.rechunk() if len(rows) * 32 > len(data) else data)[rows.cast(pl.UInt32)]


def filled(length: int, value: object, dtype: pl.DataType | type[pl.DataType] | None = None) -> pl.Series:
    """A column with one value throughout."""
    return pl.Series([value], dtype=dtype).new_from_index(0, length)


def missing(length: int, dtype: pl.DataType | None = None) -> pl.Series:
    """A column with no values."""
    return filled(length, None, dtype or pl.Null)


def blank_where(values: pl.Series, unwanted: pl.Series) -> pl.Series:
    """`values`, missing wherever `unwanted` is true."""
    return values.zip_with(~unwanted, missing(1, values.dtype)) if unwanted.any() else values


def row_numbers(count: int) -> pl.Series:
    """The numbers from 0 to `count - 1`."""
    return pl.int_range(count, dtype=pl.UInt32, eager=True).alias("")


def absent_rows(rows: pl.Series, count: int) -> pl.Series:
    """The row numbers below `count` that are not among `rows`."""
    return filled(count, True).scatter(rows.drop_nulls(), False).arg_true()


def cut_like(whole: pl.Series, parts: Sequence[pl.Series]) -> list[pl.Series]:
    """`whole` in consecutive pieces as long as `parts`."""
    starts = accumulate(map(len, parts), initial=0)
    return [whole.slice(start, len(part)) for start, part in zip(starts, parts, strict=False)]


def zone_of(dtype: pl.DataType) -> str | None:
    """The time zone of a dtype, if it has one."""
    return getattr(dtype, "time_zone", None)


def scale_of(dtype: pl.DataType) -> int:
    """The places of a decimal dtype, and 0 for any other."""
    return dtype.scale if isinstance(dtype, pl.Decimal) else 0


def pattern_for(name: str) -> str:
    """What Polars must be given to find the column `name`, since it reads `*` and `^...$` as patterns."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return f"^{pl.escape_regex(name)}$" if is_pattern else name


def column_named(name: str) -> pl.Expr:
    """The expression for a column, whatever its name."""
    return pl.col(pattern_for(name))
