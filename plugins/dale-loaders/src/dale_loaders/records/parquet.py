"""Reading Parquet."""

from itertools import groupby
from pathlib import Path

import polars as pl

import dale
from dale_loaders.records.folders import FilesParams, Spellings, with_file_field
from dale_loaders.records.parquet_file import ParquetFile, blaming, open_parquet
from dale_loaders.records.parquet_footer import Schemas
from dale_loaders.records.parquet_scan import ParquetScan
from dale_loaders.records.scanned_times import first_text, with_times
from dale_loaders.source import load_error


class LoadParquetParams(FilesParams):
    pass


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
    known: Schemas = {}
    files = [open_parquet(registry, member, known) for member in registry.files.members(params.file)]
    # Files of one layout share a scan, which is far cheaper than one for each.
    runs = [list(run) for _, run in groupby(files, ParquetFile.shared_layout)]
    scans = [ParquetScan(registry, run[0].name if len(run) == 1 else params.file, run) for run in runs]
    plan = _stacked([scan.plan for scan in scans], [run[0].name for run in runs])
    schema, rows = plan.collect_schema(), sum(file.footer.rows for file in files)
    widths = {
        name: sum(scan.sizes.get(name, 0) for scan in scans) / max(rows, 1)
        for name, dtype in schema.items()
        if dtype.is_nested() or dtype in (pl.String, pl.Binary)
    }
    table = dale.Table.scan(plan, rows, checks=[scan.check for scan in scans])
    with blaming(params.file):
        first = first_text(registry, table)
    # A footer counts text once, however many rows repeat it.
    seen = {cells.name: dale.size_of(cells) / max(first.height, 1) for cells in first}
    group_rows = max(file.footer.rows // max(file.footer.groups, 1) for file in files)
    needed = int(group_rows * max(seen.values(), default=0))
    registry.require_room(needed, f"File {dale.quote(params.file)}, once decompressed,")
    widths |= {name: max(widths[name], width) for name, width in seen.items()}
    notes = tuple(dict.fromkeys(note for file in files for note in file.notes))
    table = dale.Table.scan(plan, rows, widths=widths, checks=table.rows.checks, notes=notes)
    return with_file_field(registry, params, with_times(table, first), [file.footer.rows for file in files])


def _stacked(plans: list[pl.LazyFrame], files: list[str]) -> pl.LazyFrame:
    """The rows of all, with fields lined up by name in the types that they share."""
    if len(plans) == 1:
        return plans[0]
    spellings, shared = Spellings(), dict[str, pl.DataType]()
    plans = [plan.rename(spellings.renames(plan.collect_schema())) for plan in plans]
    for plan, file in zip(plans, files, strict=True):
        for name, dtype in plan.collect_schema().items():
            before = shared.get(name, pl.Null())
            shared[name] = dale.common_type([before, dtype])
            if shared[name] == dale.MIXED and dale.MIXED not in (before, dtype):
                kinds = f"as {dale.kind_of(dtype)}, and earlier files have it as {dale.kind_of(before)}"
                raise load_error(file, f"has {dale.quote(name)} {kinds}. Load them apart, and convert one.")
    lined_up = []
    for plan in plans:
        own = plan.collect_schema()
        changes = [_as_type(name, own, dtype) for name, dtype in shared.items() if own.get(name) != dtype]
        lined_up.append(plan.with_columns(changes).select(map(dale.column_named, shared)))
    return pl.concat(lined_up)


def _as_type(name: str, schema: pl.Schema, dtype: pl.DataType) -> pl.Expr:
    if name not in schema:
        return pl.lit(None, dtype).alias(name)

    def convert(values: pl.Series) -> pl.Series:
        columns = [dale.Column(name, pl.Series(dtype=dtype)), dale.Column(name, values)]
        return dale.unify(columns, allow_mixed=True)[1]

    return dale.column_named(name).map_batches(convert, dtype, is_elementwise=True)
