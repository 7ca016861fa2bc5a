"""Reading Parquet."""

import io
import json
from pathlib import Path

import polars as pl

import dale
from dale_loaders.records.parquet_footer import decompressed_size
from dale_loaders.source import load_error, read_bytes, require_content

# The entry in a file's metadata that lists the fields with mixed values, which Parquet has no type for.
MIXED_FIELDS = "dale.mixed"


class LoadParquetParams(dale.NewHandleParams):
    file: dale.InputFile


def _write_example(path: Path) -> None:
    pl.DataFrame({"sku": ["A7", "B2"], "stock": [3, 0]}).write_parquet(path)


@dale.primitive(
    "load_parquet",
    LoadParquetParams,
    bounded_by_input=True,
    decimals=True,
    creates_handle=True,
    reads=(".parquet", ".parquet.gz", ".pq"),
    keywords="read open import columnar arrow warehouse extract",
    example=dale.Example(
        files={"stock.parquet": _write_example},
        params={"file": "stock"},
        gives=[{"sku": "A7", "stock": 3}, {"sku": "B2", "stock": 0}],
    ),
)
def load_parquet(registry: dale.DataRegistry, params: LoadParquetParams) -> dale.Table:
    """Read Parquet, with its own types.

    Numbers widen to 64 bits, categories become text, NaN becomes missing, and raw bytes are `mixed`.
    """
    source = require_content(params.file, read_bytes(registry, params.file))
    if not source.data.startswith(b"PAR1"):
        raise load_error(params.file, "is not Parquet, or is encrypted. Use the loader for its real format.")
    try:
        size = decompressed_size(source.data)
        registry.require_room(size, f"File {dale.quote(params.file)}, once decompressed,")
        frame = pl.read_parquet(io.BytesIO(source.data))
        listed = pl.read_parquet_metadata(io.BytesIO(source.data)).get(MIXED_FIELDS, "")
    except (ValueError, TypeError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise load_error(params.file, "is Parquet, but damaged or cut short. Fetch it again.") from None
    mixed = _names(listed)
    ours = {values.name: _mixed_cells(values) for values in frame if values.name in mixed}
    ours = {name: cells for name, cells in ours.items() if cells is not None}
    rest = dale.Table.of(dale.Column(values.name, values) for values in frame if values.name not in ours)
    try:
        plain = dale.normalise(rest.frame, foreign=True)
    except dale.NumberOverflowError as error:
        raise load_error(params.file, f"cannot be held. {error.safe_message}") from None
    columns = (dale.Column(name, plain.get_column(name, default=ours.get(name))) for name in frame.columns)
    return dale.Table.of(columns, frame.height, notes=source.notes)


def _names(listed: str) -> set[str]:
    try:
        return set(json.loads(listed))
    except (ValueError, TypeError, RecursionError):
        return set()


def _mixed_cells(values: pl.Series) -> pl.Series | None:
    cells = values.alias("").cast(dale.MIXED) if values.dtype == pl.String else values
    try:
        dale.to_values(cells)
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        # Another program changed the field and kept the metadata, so it is what it appears to be.
        return None
    return cells
