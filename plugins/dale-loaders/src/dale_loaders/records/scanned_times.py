"""Which text is ISO 8601, in a table whose rows are not built."""

import polars as pl

import dale
from dale_loaders.records.blank_times import blank_times_missing
from dale_loaders.records.parquet_scan import sample
from dale_loaders.records.parquet_types import scalars_in
from dale_loaders.records.rereading import with_plan

_FIRST_ROWS = 200


def first_text(registry: dale.DataRegistry, table: dale.Table) -> pl.DataFrame:
    """The first rows of the wanted fields that hold text."""
    schema = table.schema
    names = [name for name in schema if registry.wanted(name) and pl.String() in scalars_in(schema[name])]
    query = table.lazy.select(map(dale.column_named, names)).head(_FIRST_ROWS)
    return table.rows.run(query) if names else pl.DataFrame()


def with_times(table: dale.Table, first: pl.DataFrame) -> dale.Table:
    """The table with its ISO 8601 text known as such, and missing where it is blank."""
    if not (traits := _time_traits(table, first)):
        return table
    plan = table.lazy.with_columns(blank_times_missing(n, table.schema[n], t) for n, t in traits.items())
    return with_plan(table, plan).changed(traits=traits)


def _time_traits(table: dale.Table, first: pl.DataFrame) -> dict[str, dale.Traits]:
    """Which text is ISO 8601. The first filled cells decide, in a file of any size."""
    plan = table.lazy
    found = {}
    for cells in first:
        if cells.dtype == pl.String and not cells.str.len_bytes().max():
            cells = table.rows.run(
                sample(plan.filter(dale.column_named(cells.name) != ""), cells.name)
            ).to_series()
        elif cells.null_count() == len(cells):
            cells = table.rows.run(sample(plan, cells.name)).to_series()
        if (traits := dale.settle_traits(cells)) != dale.Traits():
            found[cells.name] = _finest(table, cells, traits)
    return found


def _finest(table: dale.Table, first: pl.Series, traits: dale.Traits) -> dale.Traits:
    """Later cells may have a time of day or an offset, which reading them as the first ones would lose."""
    if traits.shifted:
        return traits
    seen = [dale.Column("", first, traits=traits)]
    for batch in table.rows.derived(table.lazy.select(dale.column_named(first.name))).batches():
        later = dale.settle_traits(batch.to_series())
        if later.time is not None or later.parts:
            seen.append(dale.Column("", first, traits=later))
    return dale.shared_traits(seen)
