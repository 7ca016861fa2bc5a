"""Reading plain text."""

import polars as pl

import dale
from dale_loaders.records.folders import FilesParams, notes_of, read_texts, with_file_field
from dale_loaders.source import require_content


class LoadLinesParams(FilesParams):
    encoding: str | None = None


@dale.primitive(
    "load_lines",
    LoadLinesParams,
    bounded_by_input=True,
    decimals=True,
    creates_handle=True,
    reads=(".log", ".log.gz", ".txt", ".txt.gz"),
    keywords="read open import raw text log file syslog access",
    says=lambda params: f"read the lines of {params.file}",
    example=dale.Example(
        files={"app.log": "started\nERROR disk full\n"},
        params={"file": "app"},
        gives=[{"line": 1, "text": "started"}, {"line": 2, "text": "ERROR disk full"}],
    ),
)
def load_lines(registry: dale.DataRegistry, params: LoadLinesParams) -> dale.Table:
    """Read raw text as `{line, text}` rows.

    Lines count from 1 in each file. Blank lines and surrounding spaces are kept; line ends are not.
    """
    texts = read_texts(registry, params.file, params.encoding)
    if not registry.files.is_group(params.file):
        require_content(params.file, texts[params.file])
    # Among line feeds, a lone carriage return redraws a progress bar: it starts no line.
    files = [text.data if b"\n" in text.data else text.data.replace(b"\r", b"\n") for text in texts.values()]
    files = [data + b"\n" if data and not data.endswith(b"\n") else data for data in files]
    counts, data = [data.count(b"\n") for data in files], b"".join(files)
    row_width = dale.cell_width(pl.Int64()) + dale.cell_width(pl.String())
    registry.require_room(
        len(data) + (row_width - 1) * sum(counts), f"File {dale.quote(params.file)}, as rows,"
    )
    text = dale.list_items(pl.Series([data]).cast(pl.String).str.split("\n")).head(-1)
    if b"\r" in data:
        text = text.str.strip_chars_end("\r")
    numbers = dale.list_items(pl.int_ranges(1, pl.Series(counts) + 1, eager=True))
    table = dale.Table(pl.DataFrame({"line": numbers, "text": text}), notes=notes_of(texts))
    return with_file_field(registry, params, table, counts)
