"""A registered file as bytes, and as UTF-8 text."""

import codecs
import gzip
import io
import zlib
from dataclasses import dataclass

import dale

_CHUNK = 1 << 20
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949", "big5"),
)
_BINARY_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or another zip archive. Read a workbook with load_excel",
    b"\xd0\xcf\x11\xe0": "an Excel workbook or another Office file. Read a workbook with load_excel",
    b"PAR1\x15": "a Parquet file. Read it with load_parquet",
    b"%PDF-": "a PDF. Export its data as CSV or JSON",
    b"\x1f\x8b": "compressed twice. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first, or use gzip",
    b"\xfd7zXZ": "compressed with xz. Unpack it first, or use gzip",
    b"BZh91AY&SY": "compressed with bzip2. Unpack it first, or use gzip",
}


@dataclass(frozen=True)
class Source:
    """A file's content, and the decisions taken to get it."""

    data: bytes
    notes: tuple[str, ...] = ()


def read_bytes(registry: dale.DataRegistry, file: str) -> Source:
    """The file's bytes. Gzip is inflated, whatever the suffix, but never past the registry's free room."""
    with registry.files.open(file) as stream:
        data = stream.read()
    if not data.startswith(b"\x1f\x8b"):
        return Source(data)
    inflated = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            while chunk := packed.read(_CHUNK):
                inflated.write(chunk)
                registry.require_room(inflated.tell(), f"File {dale.quote(file)}, once decompressed,")
    except (OSError, EOFError, zlib.error):
        raise load_error(file, "is gzip, but damaged or cut short. Fetch it again.") from None
    return Source(inflated.getvalue(), ("Decompressed from gzip.",))


def read_text(registry: dale.DataRegistry, file: str, encoding: str | None = None) -> Source:
    """The file as valid UTF-8 with no byte-order mark. Line ends are left as they are."""
    return decoded(file, read_bytes(registry, file), encoding)


def decoded(file: str, source: Source, encoding: str | None = None) -> Source:
    """`source` as `read_text` gives it."""
    data, notes = source.data, source.notes
    for magic, description in _BINARY_FORMATS.items():
        if data.startswith(magic):
            raise load_error(file, f"is not text: it is {description}.")
    if encoding is None and not _is_utf8(data):
        encoding = _detect(file, data)
        notes += (f"Read as {encoding}, which was detected; set encoding if letters look wrong.",)
    if encoding is not None:
        data = _recode(file, data, encoding)
    return Source(data.removeprefix(codecs.BOM_UTF8), notes)


def require_content(file: str, source: Source) -> Source:
    """`source`, unless it holds nothing but white space."""
    if not source.data or source.data.isspace():
        raise load_error(file, "is empty. Check that whatever made it finished.")
    return source


def load_error(file: str, problem: str, line: int | None = None, **found: object) -> dale.LoadError:
    """The error "File 'x' `problem`", or "File 'x', line 3 `problem`". A cell value goes in `found`."""
    if line is None:
        return dale.LoadError(f"File {dale.quote(file)} {problem}", None, **found)
    return dale.LoadError(f"File {dale.quote(file)}, line {line} {problem}", {"line": line}, **found)


def stop(
    file: str, problem: str, settle: list[str], line: int | None = None, **found: object
) -> dale.LoadError:
    """The error "File 'x' `problem`", for a doubt that any of the parameters in `settle` would decide."""
    details = {"settle": settle} | ({} if line is None else {"line": line})
    return dale.LoadError(f"File {dale.quote(file)} {problem}", details, **found)


def _is_utf8(data: bytes) -> bool:
    # UTF-16 without a byte-order mark can be valid UTF-8, but is full of NULs.
    if data.count(0, 0, 400) * 4 > min(len(data), 400):
        return False
    place = len(data) if data.isascii() else 0
    try:
        # In pieces, since one str of the whole file can take four times its size.
        while place < len(data):
            last = place + _CHUNK >= len(data)
            place += codecs.utf_8_decode(data[place : place + _CHUNK], "strict", last)[1]
    except UnicodeDecodeError:
        return False
    return True


def _detect(file: str, data: bytes) -> str:
    import chardet

    guess = chardet.detect(data, include_encodings=_ENCODINGS, prefer_superset=True, max_bytes=len(data))
    if guess["encoding"] is None:
        raise stop(file, "is not text in any known encoding. If it is text, set encoding.", ["encoding"])
    return guess["encoding"]


def _recode(file: str, data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        problem = f"is not valid {dale.quote(encoding)}. Set encoding to the one the file was saved in."
        refusal = load_error(file, problem, line)
        refusal.details["settle"] = ["encoding"]
        raise refusal from None
    except (LookupError, ValueError):
        raise dale.InvalidParamsError(
            f"{dale.quote(encoding)} is not a text encoding. Use one such as 'utf-8', 'utf-16' or 'cp1252'."
        ) from None
