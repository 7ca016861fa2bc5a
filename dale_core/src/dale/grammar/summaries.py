"""Works out measures for each group of a table, and prices the result."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from dale.data.column import Column
from dale.data.keys import count_keys, key_frame
from dale.data.sizes import cell_bytes, cell_width, size_of
from dale.data.table import Table
from dale.data.types import contains_kind, missing
from dale.grammar.limits import DEFAULT_CEILING
from dale.grammar.measures import PICKS, Measure

_CELLS_AT_ONCE = 16_000_000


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
            elif measure.fn in PICKS:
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
