"""The files that a run may touch. A plan knows them by name only; paths stay with the host."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from dale.errors import ExportError, FileNotRegisteredError, LoadError, quote, suggest
from dale.sources.staged import StagedFile

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Output:
    """A place to write. With `escape_formulas`, text that a spreadsheet would run is kept as text."""

    path: Path
    escape_formulas: bool = True


class FileRegistry:
    """Names for the files that steps may read and write."""

    def __init__(self) -> None:
        self.inputs: dict[str, Path] = {}
        self.outputs: dict[str, Output] = {}
        self._staged: list[tuple[str, StagedFile]] | None = None

    def register(self, name: str, path: PathLike) -> None:
        """Let steps read the file at `path` as `name`."""
        place = Path(path).absolute()
        with _reading(name, place):
            if place.exists() and not place.is_file():
                raise LoadError(
                    f"File {quote(name)} is a folder, pipe or device. Give a file.", found=str(place)
                )
            place.open("rb").close()
        self.inputs[name] = place

    def register_output(self, name: str, path: PathLike, *, escape_formulas: bool = True) -> None:
        """Let steps write to `path` as `name`. Nothing is touched until a step succeeds."""
        self.outputs[name] = Output(Path(path).absolute(), escape_formulas)

    def input(self, name: str) -> Path:
        """The path of an input, for its suffix or size. Read it with `open`."""
        if name not in self.inputs:
            raise FileNotRegisteredError(f"No input file {quote(name)}. {suggest(name, self.inputs)}")
        return self.inputs[name]

    def output(self, name: str) -> Output:
        """An output, once it is certain that it can be written and is no input."""
        if name not in self.outputs:
            raise FileNotRegisteredError(f"No output file {quote(name)}. {suggest(name, self.outputs)}")
        path = self.outputs[name].path
        with _writing(name, path):
            if problem := self._unwritable(path):
                raise ExportError(f"Output {quote(name)} {problem}. Choose another path.", found=str(path))
        return self.outputs[name]

    def size(self, name: str) -> int:
        """An input's size on disk."""
        with _reading(name, self.input(name)):
            return self.input(name).stat().st_size

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """An input, open for reading. It is a `LOAD_ERROR` if the file changes meanwhile."""
        path = self.input(name)
        with _reading(name, path), path.open("rb") as file:
            before = os.fstat(file.fileno())
            yield file
            after = os.fstat(file.fileno())
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise LoadError(
                f"File {quote(name)} changed while it was being read. Run again once it is complete."
            )

    @contextmanager
    def write(self, name: str) -> Iterator[BinaryIO]:
        """An output, open for writing. It replaces the old file only when the step, or its plan, succeeds."""
        path = self.output(name).path
        with self.transaction(), _writing(name, path):
            staged = StagedFile(path.resolve())
            assert self._staged is not None
            self._staged.append((name, staged))
            yield staged.file
            staged.sync()

    def write_text(self, name: str, text: str) -> None:
        """Write an output as UTF-8."""
        with self.write(name) as file:
            file.write(text.encode(errors="backslashreplace"))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold back every write until the outermost transaction ends, and drop them if this one fails."""
        outer, staged = self._staged, list[tuple[str, StagedFile]]()
        self._staged = staged
        try:
            yield
            if outer is None:
                _commit(staged)
            else:
                outer += staged
        except BaseException:
            for _, file in staged:
                file.discard()
            raise
        finally:
            self._staged = outer

    def _unwritable(self, path: Path) -> str | None:
        folder = path.resolve().parent
        if not folder.is_dir():
            return "is in a folder that does not exist"
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            return "is read-only"
        if path.exists() and not path.is_file():
            return "is a folder, pipe or device"
        if path.exists() and any(
            source.exists() and source.samefile(path) for source in self.inputs.values()
        ):
            return "is also an input, which is never overwritten"
        return None


def _commit(staged: list[tuple[str, StagedFile]]) -> None:
    for step in (StagedFile.prepare, StagedFile.commit):
        for name, file in staged:
            with _writing(name, file.path):
                step(file)


def _reason(error: OSError) -> str:
    # An OSError from a library may carry a path or data in its text, so only known causes are told.
    code = error.errno or next((n for n in range(1, 134) if f"(os error {n})" in str(error)), None)
    return os.strerror(code).lower() if code else "the system refused"


@contextmanager
def _reading(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LoadError(f"File {quote(name)} cannot be read: {_reason(error)}.", found=str(path)) from None


@contextmanager
def _writing(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExportError(
            f"Output {quote(name)} cannot be written: {_reason(error)}.", found=str(path)
        ) from None
