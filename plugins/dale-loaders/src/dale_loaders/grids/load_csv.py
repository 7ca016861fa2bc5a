"""Delimited text."""

import polars as pl

import dale
from dale_loaders import source


class LoadCsvParams(dale.NewHandleParams):
    file: dale.InputFile
    encoding: str | None = None


@dale.primitive(
    "load_csv",
    LoadCsvParams,
    bounded_by_input=True,
    creates_handle=True,
    reads=(".csv",),
    keywords="read open import file",
    example=dale.Example(
        files={"stock.csv": "sku,qty\nA7,3\n"}, params={"file": "stock"}, gives=[{"sku": "A7", "qty": 3}]
    ),
)
def load_csv(registry: dale.DataRegistry, params: LoadCsvParams) -> dale.Table:
    """Load a CSV file."""
    text = source.read_text(registry, params.file, params.encoding)
    frame = pl.read_csv(text.data, infer_schema_length=1000, try_parse_dates=True)
    return dale.Table(frame, notes=text.notes)
