"""One Parquet file, of which only the footer has been read."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import dale
from dale_loaders.records.parquet_footer import Footer, Schemas, read_footer
from dale_loaders.source import load_error, read_bytes, require_content

FAILURES = (ValueError, TypeError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class ParquetFile:
    """A file and its footer. The `source` is its path or, if it was compressed, its content."""

    name: str
    source: Path | bytes
    footer: Footer
    stamp: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()

    def shared_layout(self) -> object:
        """Equal for files that one scan can read."""
        return self.name if self.footer.needs_arrow else (self.footer.layout, type(self.source))

    def require_unchanged(self) -> None:
        """Raise if the file is no longer the one whose footer was read."""
        if isinstance(self.source, Path) and not (self.source.exists() and _stamp(self.source) == self.stamp):
            raise load_error(self.name, "changed while it was being read. Run again once it is complete.")


def open_parquet(registry: dale.DataRegistry, file: str, known: Schemas) -> ParquetFile:
    """A registered file, once its footer is read."""
    with registry.files.open(file) as stream, blaming(file):
        if stream.read(4) == b"PAR1":
            path = registry.files.input(file)
            return ParquetFile(file, path, read_footer(stream, known), _stamp(path))
    registry.require_room(registry.files.size(file), f"File {dale.quote(file)}")
    source = require_content(file, read_bytes(registry, file))
    if not source.data.startswith(b"PAR1"):
        raise load_error(file, "is not Parquet, or is encrypted. Use the loader for its real format.")
    with blaming(file):
        return ParquetFile(file, source.data, read_footer(io.BytesIO(source.data), known), notes=source.notes)


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Turn a failure to read into an error that names the file."""
    try:
        yield
    except dale.NumberOverflowError as error:
        raise load_error(file, f"cannot be held. {error.safe_message}") from None
    except dale.DaleError:
        raise
    except FAILURES:
        raise load_error(file, "is Parquet, but damaged or cut short. Fetch it again.") from None


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
