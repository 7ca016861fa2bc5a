"""Measures: what many rows come to. Every measure skips missing values."""

from collections.abc import Sequence
from typing import Literal, Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from dale.data.column import Column
from dale.data.keys import count_keys, key_frame
from dale.data.sizes import cell_bytes, cell_width, size_of
from dale.data.table import Table
from dale.data.types import blank_where, contains_kind, missing
from dale.errors import NumberOverflowError, quote
from dale.grammar.evaluate import matches
from dale.grammar.limits import DEFAULT_CEILING
from dale.grammar.nodes import Predicate, name_only
from dale.params import FieldName, NewField, Params

MeasureName = Literal[
    "count",
    "count_distinct",
    "sum",
    "mean",
    "median",
    "min",
    "max",
    "std",
    "first",
    "last",
    "list",
    "quantile",
    "corr",
]
_CELLS_AT_ONCE = 16_000_000
_PICKS = ("min", "max", "first", "last")


class Measure(Params):
    """One figure for a set of rows. Its methods let a primitive work it out over sets of its own."""

    fn: MeasureName
    field: FieldName | None = None
    where: Predicate | None = None
    as_: NewField
    q: float | None = Field(None, ge=0, le=1)
    with_: FieldName | None = None

    _field_is_a_name = field_validator("field", "with_", mode="before")(name_only)

    @model_validator(mode="after")
    def _validate(self) -> Self:
        self.check_parts()
        return self

    def check_parts(self) -> None:
        """Raise `ValueError` unless `field`, `q` and `with` suit `fn`."""
        if self.field is None and self.fn != "count":
            raise ValueError(f"'{self.fn}' needs a 'field'")
        if (self.q is None) == (self.fn == "quantile"):
            raise ValueError("'quantile' needs 'q', from 0 to 1, and no other fn takes it")
        if (self.with_ is None) == (self.fn == "corr"):
            raise ValueError("'corr' needs a second field in 'with', and no other fn takes it")

    def operands(self, table: Table) -> list[pl.Series]:
        """The values to measure (a pair for `corr`), type-checked, and missing in rows that do not count."""
        fields = table.columns(name for name in (self.field, self.with_) if name is not None)
        operands = [self._read(field) for field in fields] or [pl.repeat(True, table.height, eager=True)]
        if self.where is not None:
            operands = [blank_where(operands[0], ~matches(self.where, table)), *operands[1:]]
        if self.fn == "corr":
            unpaired = operands[0].is_null() | operands[1].is_null()
            operands = [blank_where(operand, unpaired) for operand in operands]
        # Float sums depend on where chunks end, and that depends on the number of threads.
        return [operand.alias("").rechunk() for operand in operands]

    def column(self, values: pl.Series, table: Table) -> Column:
        """Worked-out values as the field `as`. Sums come in as Int128; what does not fit is `OVERFLOW`."""
        if self.fn in _PICKS:
            source = table.column(self.field or "")
            # A field with no type might have held text or times, so what is picked from it has none either.
            return Column(self.as_, missing(len(values)) if source.kind == "null" else values, source.doubt)
        if values.dtype.is_integer():
            result = values.cast(pl.Int64, strict=False)
            if result.null_count() > values.null_count():
                raise self._overflow()
            return Column(self.as_, result)
        if values.dtype == pl.Float64 and not values.is_finite().all():
            raise self._overflow()
        return Column(self.as_, values)

    def _read(self, field: Column) -> pl.Series:
        if self.fn == "count_distinct":
            return field.keys()
        if self.fn in ("count", "first", "last", "list"):
            return field.values
        if self.fn in ("min", "max"):
            if field.kind == "tuple":
                raise field.mismatch("single values")
            return field.numbers() if field.kind == "null" else field.ordered()
        if field.kind == "bool":
            raise field.mismatch("numbers", "Count with a 'where', or convert it with to_number.")
        if self.fn == "sum" and isinstance(dtype := field.values.dtype, pl.Decimal):
            if field.numbers().abs().sum() >= 10.0 ** (37 - dtype.scale):
                raise self._overflow()
            return field.values.cast(pl.Decimal(38, dtype.scale))
        return field.numbers()

    def _overflow(self) -> NumberOverflowError:
        return NumberOverflowError(
            f"The {self.fn} of {quote(self.field)} is infinite or too large to hold. "
            "Divide the field first, or filter out its extreme values."
        )


def summarise(table: Table, by: Sequence[str], measures: Sequence[Measure]) -> Table:
    """A row for each group, in order of first appearance. With no `by` there is always exactly one."""
    groups = table.columns(dict.fromkeys(by))
    if not groups:
        return Table.of((measure.column(_overall(measure, table), table) for measure in measures), 1)
    # A measure may copy its field, so only so many are worked out in one pass.
    batch = max(8, _CELLS_AT_ONCE // max(table.height, 1))
    parts = [_grouped(table, groups, measures[at : at + batch]) for at in range(0, len(measures) or 1, batch)]
    return Table.of([*parts[0], *(column for part in parts[1:] for column in part[len(groups) :])])


def _grouped(table: Table, groups: Sequence[Column], measures: Sequence[Measure]) -> list[Column]:
    """The groups' keys, and then their measures."""
    keys = key_frame(groups)
    inputs, figures = keys.to_dict(), []
    for place, measure in enumerate(measures):
        operands, names = measure.operands(table), (f"x{place}", f"y{place}")
        inputs.update(zip(names, operands, strict=False))
        figures.append(_figure(measure, operands[0], *map(pl.col, names)).alias(names[0]))
    frame = pl.DataFrame(inputs)
    # Keys that were respelt for grouping are shown as the group's first row has them.
    respelt = any(contains_kind(group.values.dtype, "mixed", "null") for group in groups)
    if respelt:
        frame, figures = frame.with_row_index("row"), [*figures, pl.col("row").first()]
    result = frame.group_by(keys.columns, maintain_order=True).agg(figures)
    labels = [
        group.take(result["row"]) if respelt else Column(group.name, result[f"k{place}"], group.doubt)
        for place, group in enumerate(groups)
    ]
    columns = [measure.column(result[f"x{place}"], table) for place, measure in enumerate(measures)]
    return [*labels, *columns]


def summarise_in_place(table: Table, by: Sequence[str], measure: Measure) -> Column:
    """The figure for each row's group, repeated in every row of the group."""
    if not by:
        figure = summarise(table, by, [measure]).column(measure.as_)
        return Column(figure.name, figure.values.new_from_index(0, table.height), figure.doubt)
    keys, operands = key_frame(table.columns(by)), measure.operands(table)
    strategy: Literal["join", "group_to_rows"] = "join" if measure.fn == "list" else "group_to_rows"
    figures = _figure(measure, operands[0], pl.col("x"), pl.col("y")).over(
        keys.columns, mapping_strategy=strategy
    )
    frame = keys.with_columns(**dict(zip("xy", operands, strict=False)))
    return measure.column(frame.select(figures).to_series(), table)


def summary_bytes(
    table: Table, by: Sequence[str], measures: Sequence[Measure], ceiling: int = DEFAULT_CEILING
) -> int:
    """An upper bound on the size of `summarise`, which counts the groups only when it is over `ceiling`."""
    keys = table.columns(dict.fromkeys(by))

    def bound(groups: int) -> int:
        total = sum(_picked_bytes(key.values, groups) for key in keys)
        for measure in measures:
            if measure.fn == "list":
                total += 8 * groups + size_of(table.column(measure.field or "").values)
            elif measure.fn in _PICKS:
                total += max(8 * groups, _picked_bytes(table.column(measure.field or "").values, groups))
            else:
                total += groups * (16 if measure.fn == "sum" else 8)
        return total

    loose = bound(table.height if keys else 1)
    return bound(count_keys(keys)) if keys and loose > ceiling else loose


def _picked_bytes(values: pl.Series, count: int) -> int:
    """The most that `count` cells can take, each from a different row or missing."""
    width = cell_width(values.dtype)
    content = size_of(values) - width * len(values)
    if content and count < len(values):
        content = min(content, count * cell_bytes(values).top_k(1).item())
    return width * count + content


def _overall(measure: Measure, table: Table) -> pl.Series:
    """The one figure for all the rows."""
    operands = [values if table.height else missing(1, values.dtype) for values in measure.operands(table)]
    values = operands[0]
    if measure.fn == "sum" and values.dtype == pl.Float64:
        # As an expression, the sum would be split between however many threads there are.
        return pl.Series([values.sum() if values.count() else None], dtype=pl.Float64)
    figure = _figure(measure, values, pl.col("x"), pl.col("y"))
    frame = pl.DataFrame(dict(zip("xy", operands, strict=False)))
    return frame.select(figure.implode() if measure.fn == "list" else figure).to_series()


def _figure(measure: Measure, values: pl.Series, x: pl.Expr, y: pl.Expr) -> pl.Expr:
    gaps = values.null_count() > 0
    present = x.drop_nulls() if gaps else x
    match measure.fn:
        case "count":
            return x.count() if gaps else pl.len()
        case "count_distinct":
            return x.n_unique() - x.has_nulls() if gaps else x.n_unique()
        case "sum":
            total = (x.cast(pl.Int128) if values.dtype == pl.Int64 else x).sum()
            return pl.when(x.count() > 0).then(total) if gaps else total
        case "first":
            return x.first(ignore_nulls=gaps)
        case "last":
            return x.last(ignore_nulls=gaps)
        case "list":
            return present
        case "quantile":
            return x.quantile(measure.q or 0, "linear")
        case "corr":
            return pl.when((x.min() < x.max()) & (y.min() < y.max())).then(pl.corr(x, y).clip(-1, 1))
    return {"mean": x.mean, "median": x.median, "min": x.min, "max": x.max, "std": x.std}[measure.fn]()
