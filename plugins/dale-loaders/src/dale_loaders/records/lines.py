"""Reading plain text."""

import polars as pl

import dale
from dale_loaders.source import read_text, require_content


class LoadLinesParams(dale.NewHandleParams):
    file: dale.InputFile
    encoding: str | None = None


@dale.primitive(
    "load_lines",
    LoadLinesParams,
    bounded_by_input=True,
    decimals=True,
    creates_handle=True,
    reads=(".log", ".log.gz", ".txt", ".txt.gz"),
    keywords="read open import raw text log file syslog access",
    example=dale.Example(
        files={"app.log": "started\nERROR disk full\n"},
        params={"file": "app"},
        gives=[{"line": 1, "text": "started"}, {"line": 2, "text": "ERROR disk full"}],
    ),
)
def load_lines(registry: dale.DataRegistry, params: LoadLinesParams) -> dale.Table:
    """Read raw text as `{line, text}` rows.

    Lines count from 1. Blank lines and surrounding spaces are kept; line ends are not.
    """
    source = require_content(params.file, read_text(registry, params.file, params.encoding))
    # Among line feeds, a lone carriage return redraws a progress bar: it starts no line.
    end = b"\n" if b"\n" in source.data else b"\r"
    row_width = dale.cell_width(pl.Int64()) + dale.cell_width(pl.String())
    needed = len(source.data) + (row_width - 1) * source.data.count(end)
    registry.require_room(needed, f"File {dale.quote(params.file)}, as rows,")
    text = dale.list_items(pl.Series([source.data]).cast(pl.String).str.split(end.decode()))
    if source.data.endswith(end):
        text = text.head(-1)
    if b"\r" in source.data:
        text = text.str.strip_chars_end("\r")
    frame = pl.DataFrame({"line": pl.int_range(1, len(text) + 1, eager=True), "text": text})
    return dale.Table(frame, notes=source.notes)
