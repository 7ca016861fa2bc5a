"""Gzip, for the loaders and exporters that know only their own plain format."""

import gzip
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import BinaryIO

from dale.errors import LoadError, quote

# Raises if this many bytes do not fit, naming what they are.
RequireRoom = Callable[[int, str], None]


# Both give a real file, since a library may seek in it or go straight to its descriptor.
@contextmanager
def unpacked(name: str, packed: BinaryIO, require_room: RequireRoom) -> Iterator[BinaryIO]:
    """The content of a gzip file."""
    with TemporaryFile() as plain, gzip.open(packed) as stream:
        try:
            while chunk := stream.read(1 << 20):
                plain.write(chunk)
                require_room(plain.tell(), f"File {quote(name)}, once decompressed,")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise LoadError(f"File {quote(name)} is not gzip, or is cut short. Fetch it again.") from None
        plain.seek(0)
        yield plain


@contextmanager
def packing(packed: BinaryIO) -> Iterator[BinaryIO]:
    """A file whose content is compressed into `packed` once it is complete."""
    with TemporaryFile() as plain:
        yield plain
        plain.seek(0)
        # With no name and no time, the same rows give the same bytes.
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=packed, mtime=0) as stream:
            shutil.copyfileobj(plain, stream)
