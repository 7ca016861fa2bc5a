"""Reading plain text."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import polars as pl

import dale
from dale_loaders.records.folders import FilesParams, notes_of, read_texts, with_file_field
from dale_loaders.records.rereading import reread
from dale_loaders.records.scanned_times import first_text, with_times
from dale_loaders.source import Source, require_content
from dale_loaders.text import NotUtf8Error, Text, as_text

_SCHEMA: dict[str, pl.DataType] = {"line": pl.Int64(), "text": pl.String()}
_PIECE_BYTES = 1 << 21
# Past this size, reading a file again is quicker than holding its lines.
_HELD_BYTES = 1 << 28


class _Lines(NamedTuple):
    """Some lines of one file, the number of the first, and the number after the last."""

    data: bytes
    first: int
    end: int


class LoadLinesParams(FilesParams):
    encoding: str | None = None


@dale.primitive(
    "load_lines",
    LoadLinesParams,
    bounded_by_input=True,
    needs="named",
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
    with suppress(NotUtf8Error):
        return _load(registry, params, read_texts(registry, params.file, params.encoding, decode=False))
    return _load(registry, params, read_texts(registry, params.file, params.encoding, decode=True))


def _load(registry: dale.DataRegistry, params: LoadLinesParams, texts: dict[str, Text]) -> dale.Table:
    if not registry.files.is_group(params.file) and texts[params.file].data is not None:
        require_content(params.file, Source(texts[params.file].data or b""))
    counts = [sum(data.count(b"\n") for data in _pieces(registry, text)) for text in texts.values()]
    height, text_bytes = sum(counts), sum(text.size for text in texts.values())
    sizes = {name: dale.cell_width(dtype) * height for name, dtype in _SCHEMA.items()}
    sizes["text"] += text_bytes - height

    def frames(names: list[str]) -> Iterator[pl.DataFrame]:
        for parts in _gathered(registry, texts.values()):
            yield _rows(parts).select(names)

    if sum(sizes.values()) > min(registry.free_bytes // 4, _HELD_BYTES) and any(
        text.path for text in texts.values()
    ):
        table = reread(frames, _SCHEMA, height, sizes)
        table = with_times(table, first_text(registry, table))
    else:
        registry.require_room(sum(sizes.values()), f"File {dale.quote(params.file)}, as rows,")
        table = dale.Table(pl.concat([pl.DataFrame(schema=_SCHEMA), *frames(list(_SCHEMA))]))
    return with_file_field(registry, params, table.changed(notes=notes_of(texts)), counts)


def _pieces(registry: dale.DataRegistry, text: Text) -> Iterator[bytes]:
    """Whole lines, each ending in a line feed."""

    def require_room(size: int) -> None:
        registry.require_room(size, f"A line of {dale.quote(text.file)}")

    for place, data in enumerate(text.pieces(_PIECE_BYTES, b"\n", require_room)):
        # Among line feeds, a lone carriage return redraws a progress bar: it starts no line.
        data = data if place or b"\n" in data else data.replace(b"\r", b"\n")
        yield data if data.endswith(b"\n") else data + b"\n"


def _gathered(registry: dale.DataRegistry, texts: Iterable[Text]) -> Iterator[list[_Lines]]:
    """Enough lines at a time to be worth a query, however small the files are."""
    waiting, size = list[_Lines](), 0
    for text in texts:
        line = 1
        for data in _pieces(registry, text):
            waiting.append(_Lines(data, line, line := line + data.count(b"\n")))
            if (size := size + len(data)) >= _PIECE_BYTES // 2:
                yield waiting
                waiting, size = [], 0
    yield from [waiting] * bool(waiting)


def _rows(parts: list[_Lines]) -> pl.DataFrame:
    pieces, firsts, ends = zip(*parts, strict=True)
    data = b"".join(pieces)
    text = dale.list_items(as_text(data).str.split("\n")).head(-1)
    if b"\r" in data:
        text = text.str.strip_chars_end("\r")
    numbers = dale.list_items(pl.int_ranges(pl.Series(firsts), pl.Series(ends), eager=True))
    return pl.DataFrame({"line": numbers, "text": text})
