"""The primitive that reads delimited text."""

from contextlib import suppress

import dale
from dale_loaders.grids.csv_body import read_part
from dale_loaders.grids.csv_file import CsvFile, CsvParams, open_files
from dale_loaders.grids.csv_stream import NotPlainError, stream
from dale_loaders.grids.cut_short import require_whole
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.table import Part, to_table
from dale_loaders.text import NotUtf8Error

_BYTES_WORTH_STREAMING = 1 << 20


@dale.primitive(
    "load_csv",
    CsvParams,
    bounded_by_input=True,
    decimals=True,
    creates_handle=True,
    needs="named",
    says=lambda params: f"read the CSV file {params.file}{params.in_words()}",
    reads=(".csv", ".tsv", ".tab", ".psv", ".csv.gz", ".tsv.gz"),
    keywords="read open import file tsv delimited separated export statement",
    example=dale.Example(
        files={"costs.csv": "item;amount\nrent;1.200,50\nfood;80,25\n"},
        params={"file": "costs"},
        gives=[{"item": "rent", "amount": 1200.5}, {"item": "food", "amount": 80.25}],
    ),
)
def load_csv(registry: dale.DataRegistry, params: CsvParams) -> dale.Table:
    """Load delimited text, detecting whatever is not set.

    The encoding, the delimiter, the header and each column's type are found from the file, and every
    decision is in the handle's notes. A column that could be misread stays text, and a step that orders
    it or computes on it fails with the reason and the override to use. A folder loads as one table.
    """
    with suppress(NotUtf8Error):
        return _load(registry, params, open_files(registry, params, decode=False))
    return _load(registry, params, open_files(registry, params, decode=True))


def text_part(registry: dale.DataRegistry, params: GridParams) -> Part:
    """The rows of the one file that `params` names, which is delimited text whatever its suffix."""
    own = CsvParams.model_construct(**{name: getattr(params, name) for name in GridParams.model_fields})
    return read_part(registry, open_files(registry, own, decode=True)[0], own)


def _load(registry: dale.DataRegistry, params: CsvParams, files: list[CsvFile]) -> dale.Table:
    for file in files:
        require_whole(file, params)
    if not params.picks_part and (len(files) > 1 or files[0].text.size > _BYTES_WORTH_STREAMING):
        with suppress(NotPlainError):
            return stream(registry, files, params)
    return to_table(registry, (read_part(registry, file, params) for file in files), params)
