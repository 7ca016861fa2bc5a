"""Reading Parquet."""

from pathlib import Path

import polars as pl

import dale
from dale_loaders.records.parquet_scan import ParquetScan, sample
from dale_loaders.records.parquet_types import scalars_in

_FIRST_ROWS = 200


class LoadParquetParams(dale.NewHandleParams):
    file: dale.InputFile


def _write_example(path: Path) -> None:
    pl.DataFrame({"sku": ["A7", "B2"], "stock": [3, 0]}).write_parquet(path)


@dale.primitive(
    "load_parquet",
    LoadParquetParams,
    bounded_by_input=True,
    needs="named",
    decimals=True,
    creates_handle=True,
    reads=(".parquet", ".parquet.gz", ".pq"),
    keywords="read open import columnar arrow warehouse extract",
    says=lambda params: f"read the Parquet file {params.file}",
    example=dale.Example(
        files={"stock.parquet": _write_example},
        params={"file": "stock"},
        gives=[{"sku": "A7", "stock": 3}, {"sku": "B2", "stock": 0}],
    ),
)
def load_parquet(registry: dale.DataRegistry, params: LoadParquetParams) -> dale.Table:
    """Read Parquet, with its own types.

    Only the fields and rows that the plan needs are read. Numbers widen to 64 bits, categories and UUIDs
    become text, NaN becomes missing, and raw bytes are `mixed`.
    """
    scan = ParquetScan(registry, params.file)
    with scan.blaming():
        traits = _traits(registry, scan.plan)
    return dale.Table.scan(
        scan.plan, scan.rows, widths=scan.widths, checks=[scan.check], traits=traits, notes=scan.notes
    )


def _traits(registry: dale.DataRegistry, plan: pl.LazyFrame) -> dict[str, dale.Traits]:
    """Which text is ISO 8601. The first filled cells decide, in a file of any size."""
    schema = plan.collect_schema()
    names = [name for name in schema if registry.wanted(name) and pl.String in scalars_in(schema[name])]
    first = plan.select(map(dale.column_named, names)).head(_FIRST_ROWS).collect() if names else ()
    found = {}
    for cells in first:
        if cells.dtype == pl.String and not cells.str.len_bytes().max():
            cells = sample(plan.filter(dale.column_named(cells.name) != ""), cells.name)
        elif cells.null_count() == len(cells):
            cells = sample(plan, cells.name)
        if (traits := dale.settle_traits(cells)) != dale.Traits():
            found[cells.name] = _finest(plan, cells, traits)
    return found


def _finest(plan: pl.LazyFrame, first: pl.Series, traits: dale.Traits) -> dale.Traits:
    """Later cells may have a time of day or an offset, which reading them as the first ones would lose."""
    if traits.shifted:
        return traits
    seen = [dale.Column("", first, traits=traits)]
    for batch in plan.select(dale.column_named(first.name)).collect_batches():
        later = dale.settle_traits(batch.to_series())
        if later.time is not None or later.parts:
            seen.append(dale.Column("", first, traits=later))
    return dale.shared_traits(seen)
