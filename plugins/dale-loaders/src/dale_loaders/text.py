"""A text file as UTF-8, which may stay on the disk and be read in pieces."""

import codecs
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import dale
from dale_loaders.source import Source, decoded, load_error, read_text

_TOP_BYTES = 1 << 19


class NotUtf8Error(Exception):
    """The bytes must be decoded before they are read."""


@dataclass(frozen=True, eq=False)
class Text:
    """A file as UTF-8: the `data` itself, or where it lies and how it stood."""

    file: str
    size: int
    data: bytes | None = None
    path: Path | None = None
    modified: int = 0
    notes: tuple[str, ...] = ()

    def read(self, start: int, end: int) -> bytes:
        """Some of the bytes. It is a `LOAD_ERROR` if the file has changed."""
        if self.path is None:
            return (self.data or b"")[start:end]
        try:
            with self.path.open("rb", buffering=0) as stream:
                stream.seek(start)
                data, now = stream.read(end - start), os.fstat(stream.fileno())
            if (now.st_size, now.st_mtime_ns) == (self.size, self.modified):
                return data
        except OSError:
            pass
        raise load_error(self.file, "changed while it was being read. Run again once it is complete.")

    def pieces(self, size: int, boundary: bytes, require_room: Callable[[int], None]) -> Iterator[bytes]:
        """All the text, about `size` bytes at a time. Each cut is after the first byte of a `boundary`."""
        marked = self.read(0, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 and self.path is not None
        start, reach = len(codecs.BOM_UTF8) * marked, max(size, 1)
        while start < self.size:
            require_room(min(reach, self.size - start))
            data = self.read(start, start + reach)
            data = data if start + reach >= self.size else data[: data.rfind(boundary) + 1]
            start, reach = start + len(data), max(size, 1) if data else 2 * reach
            if not data.isascii():
                as_text(data)
            yield from [data] * bool(data)


def open_text(
    registry: dale.DataRegistry, file: str, encoding: str | None, *, decode: bool
) -> tuple[Text, bytes]:
    """A file, and its first bytes or all of them. Without `decode`, a large one may be left on the disk."""
    with registry.files.open(file) as stream:
        top = stream.read(_TOP_BYTES)
    whole = len(top) < _TOP_BYTES
    # Archives, workbooks and UTF-16 all have NULs.
    plain = b"\0" not in top and not top.startswith((b"%PDF", b"\x1f\x8b"))
    if plain and not (whole or decode or encoding):
        with suppress(UnicodeDecodeError):
            return on_disk(registry, file), top[: codecs.utf_8_decode(top)[1]]
    if plain and whole:
        source = decoded(file, Source(top), encoding)
    else:
        registry.require_room(registry.files.size(file), f"File {dale.quote(file)}")
        source = read_text(registry, file, encoding)
    return Text(file, len(source.data), source.data, notes=source.notes), source.data


def on_disk(registry: dale.DataRegistry, file: str) -> Text:
    """A file that is taken to be UTF-8, none of which is read yet."""
    with registry.files.open(file) as stream:
        now = os.fstat(stream.fileno())
    return Text(file, now.st_size, None, registry.files.input(file), now.st_mtime_ns)


def as_text(data: bytes) -> pl.Series:
    """The bytes as one cell of text."""
    try:
        return pl.Series([data]).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise NotUtf8Error from None


def mentions(data: bytes, pattern: str) -> bool:
    """Whether the pattern is found anywhere in the bytes."""
    return bool(as_text(data).str.contains(pattern).item())
