"""The files that a run may touch. A plan knows them by name only; paths stay with the host."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from dale.errors import ExportError, FileNotRegisteredError, PolicyError, quote, suggest
from dale.sources.failures import writing
from dale.sources.guard import Stamp, is_among, is_of_kind, restrict, stamp
from dale.sources.inputs import Inputs
from dale.sources.inputs import PathLike as PathLike
from dale.sources.packed import packing
from dale.sources.staged import StagedFile, StagedFolder, folder_digest


@dataclass(frozen=True)
class Output:
    """A place to write.

    Attributes:
        escape_formulas: Whether text that a spreadsheet would run is kept as text.
        kind: `log`, `report` or `plan` for a file of the host's own, which replaces no other kind.
        parts: If it is a folder of numbered parts, their suffix. Only a runner writes those.
    """

    path: Path
    escape_formulas: bool = True
    kind: str | None = None
    parts: str | None = None

    @property
    def file_name(self) -> str:
        """A name whose suffix tells the format."""
        return f"part{self.parts}" if self.parts else self.path.name


@dataclass
class _Pending:
    """What a transaction holds back."""

    writes: list[tuple[str, StagedFile | StagedFolder, bool]] = field(default_factory=list)
    on_commit: list[Callable[[], None]] = field(default_factory=list)
    at_end: list[Callable[[], None]] = field(default_factory=list)


class FileRegistry(Inputs):
    """Names for the files that steps may read and write."""

    def __init__(self) -> None:
        super().__init__()
        self.outputs: dict[str, Output] = {}
        self.pictures: dict[str, Callable[[], bytes]] = {}
        # False under a policy that denies writing, whatever a primitive has declared.
        self.may_write = True
        self._open: list[_Pending] = []
        self._written: dict[str, tuple[Path, Stamp]] = {}
        self._in_parts: set[Path] = set()
        # These three are shared with `beside`.
        self._protected: dict[Path, str] = {}
        self._as_left: dict[Path, Stamp] = {}
        self._answers = self.outputs

    def register_output(
        self, name: str, path: PathLike, *, escape_formulas: bool = True, kind: str | None = None
    ) -> None:
        """Let steps write to `path` as `name`. Nothing is touched until a step succeeds."""
        place = Path(path).absolute()
        self.outputs[name] = Output(place, escape_formulas, kind)
        if kind is None and (now := stamp(place)):
            self._as_left.setdefault(place.resolve(), now)

    def register_folder(self, name: str, path: PathLike, suffix: str) -> None:
        """Like `register_output`, for a folder of files such as `part-00000.parquet`."""
        self.register_output(name, path)
        self.outputs[name] = Output(self.outputs[name].path, parts=suffix)

    def protect(self, path: PathLike, what: str) -> None:
        """Let no output replace this file, which is `what`, such as "the plan"."""
        self._protected[Path(path).absolute()] = what

    def beside(self) -> Self:
        """A registry for the host's own files. No step can write those, and they replace none of these."""
        twin = copy(self)
        twin.outputs, twin._open, twin._written, twin.may_write = {}, [], {}, True
        return twin

    def output(self, name: str) -> Output:
        """An output, once it is certain that it can be written and that nothing would be lost."""
        if name not in self.outputs:
            raise FileNotRegisteredError(f"No output file {quote(name)}. {suggest(name, self.outputs)}")
        output = self.outputs[name]
        with writing(name, output.path):
            if problem := _unwritable(output) or self._loss(output):
                raise ExportError(
                    f"Output {quote(name)} {problem}. Choose another path.", found=str(output.path)
                )
        if output.kind:
            self.protect(output.path, f"the {output.kind}")
        return output

    @contextmanager
    def write(self, name: str, *, part: str | None = None) -> Iterator[BinaryIO]:
        """An output, open for writing. It replaces the old file only when the step, or its plan, succeeds.

        A step that adds one `part`, such as a sheet, writes the whole file again with what is `written`.
        """
        if not self.may_write:
            raise PolicyError("The policy denies the capability 'write_files'.")
        path = self.output(name).path
        if self.outputs[name].parts:
            raise ExportError(f"Output {quote(name)} is a folder, and this step writes one file.")
        with self.transaction(), writing(name, path):
            staged = StagedFile(path.resolve(), self._sources())
            self._open[-1].writes.append((name, staged, part is not None))
            with packing(staged.file) if self._is_packed(path) else nullcontext(staged.file) as file:
                yield file
            staged.sync()

    @contextmanager
    def write_folder(self, name: str) -> Iterator[Path]:
        """An empty folder to fill with parts. It replaces the old one as a file from `write` does."""
        path = self.output(name).path
        with self.transaction(), writing(name, path):
            staged = StagedFolder(path.resolve(), self._sources())
            self._open[-1].writes.append((name, staged, False))
            yield staged.beside

    def written(self, name: str) -> bytes | None:
        """What the last write to an output holds, if that was a `part`. Each plan or task starts afresh."""
        path = self.output(name).path.resolve()
        writes = [(file, part) for each in self._open for _, file, part in each.writes if file.path == path]
        with writing(name, path):
            if writes:
                return writes[-1][0].content() if writes[-1][1] else None
            step_by_step = len(self._open) <= 1
            return path.read_bytes() if step_by_step and path in self._in_parts and path.exists() else None

    def illustrate(self, name: str, draw: Callable[[], bytes]) -> None:
        """Offer a picture of what this step writes to an output. `draw` gives SVG or PNG for a report."""
        self.pictures[name] = draw

    def write_text(self, name: str, text: str) -> None:
        """Write an output as UTF-8."""
        with self.write(name) as file:
            file.write(text.encode(errors="backslashreplace"))

    def append_text(self, name: str, text: str) -> None:
        """Add lines to the end of an output, at once and whatever becomes of any transaction."""
        path = self.output(name).path
        with writing(name, path), path.open("a+b", buffering=0) as file:
            # A log that several people share is not ours to restrict.
            with suppress(PermissionError):
                restrict(path, self._sources())
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            cut_short = file.read(1) not in (b"", b"\n")
            data = b"\n" * cut_short + text.encode(errors="backslashreplace")
            while data:
                data = data[file.write(data) :]

    def edited(self) -> list[str]:
        """The outputs that someone else has changed since they were registered or written."""
        return [name for name, output in self.outputs.items() if self._is_edited(output.path)]

    def output_digests(self) -> dict[str, str | None]:
        """The SHA-256 of each output that is written or held back, or `None` if it has been edited since."""
        digests = {
            name: folder_digest(path) if path.is_dir() and stamp(path) == then else self._digest(path, then)
            for name, (path, then) in self._written.items()
        }
        return digests | {name: file.digest() for each in self._open for name, file, _ in each.writes}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold back every write until the outermost transaction ends, and drop them if this one fails."""
        self._open.append(pending := _Pending())
        outer = self._open[-2] if len(self._open) > 1 else None
        try:
            yield
            if outer is None:
                self._commit(pending)
            else:
                outer.writes += pending.writes
                outer.on_commit += pending.on_commit
                pending.writes = []
        finally:
            self._open.pop()
            for _, file, _ in pending.writes:
                file.discard()
            for action in pending.at_end:
                self.at_end(action)

    def on_commit(self, action: Callable[[], None]) -> None:
        """Call `action` once the writes so far are in place, and never if they are dropped."""
        if self._open:
            self._open[-1].on_commit.append(action)
        else:
            action()

    def at_end(self, action: Callable[[], None]) -> None:
        """Call `action` once no transaction is open, however they end."""
        if self._open:
            self._open[-1].at_end.append(action)
        else:
            action()

    def _commit(self, pending: _Pending) -> None:
        latest = {file.path: (name, file) for name, file, _ in pending.writes}.values()
        for name, file in latest:
            with writing(name, file.path):
                if self._is_edited(file.path):
                    raise ExportError(f"Output {quote(name)} {_EDITED}.", found=str(file.path))
                file.prepare(keep_old=len(latest) > 1)
        done: list[StagedFile | StagedFolder] = []
        try:
            for name, file in latest:
                with writing(name, file.path):
                    file.commit()
                done.append(file)
        except BaseException:
            for file in done if len(latest) > 1 else ():
                file.undo()
            raise
        for name, file in latest:
            self._written[name] = file.path, stamp(file.path)
            if name not in self.outputs or self.outputs[name].kind != "report":
                self._as_left[file.path] = stamp(file.path)
        for _, file, part in pending.writes:
            self._in_parts = self._in_parts | {file.path} if part else self._in_parts - {file.path}
        for action in pending.on_commit:
            action()

    def _is_edited(self, path: Path) -> bool:
        then = self._as_left.get(path.resolve())
        return then is not None and stamp(path) not in (None, then)

    def _loss(self, output: Output) -> str | None:
        path = output.path
        read = (p for name in self.inputs for p in self.paths(name).values())
        if path.exists() and is_among(path, (p.resolve().parent if output.parts else p for p in read)):
            return "is also an input, which is never overwritten"
        for name, members in self._groups.items():
            if members.would_hold(path):
                return f"would be read as part of the input {quote(name)} the next time"
        for other, what in self._protected.items():
            if what != f"the {output.kind}" and is_among(path, [other]):
                return f"is also {what}, and each needs a path of its own"
        others = (o.path for o in (*self.outputs.values(), *self._answers.values()) if o is not output)
        if is_among(path, others):
            return "is also another output, and each needs a path of its own"
        if output.kind and path.exists() and not is_of_kind(path, output.kind):
            return f"is a file that is not one of DALE's {output.kind}s, so it stays as it is"
        return _EDITED if self._is_edited(path) else None

    def _sources(self) -> list[os.stat_result | None]:
        paths = [path for name in self.inputs for path in self.paths(name).values()]
        paths += [members.root for members in self._groups.values() if members.root == members.given]
        return [*(path.stat() for path in paths if path.exists()), *(None for _ in self._addresses)]


_EDITED = "has been edited meanwhile, so it is not replaced. Move it or rename it first"


def _unwritable(output: Output) -> str | None:
    path, folder = output.path, output.path.resolve().parent
    if not folder.is_dir():
        return "is in a folder that does not exist"
    if output.parts and path.exists():
        part = re.compile(rf"part-\d+{re.escape(output.parts)}")
        only_parts = path.is_dir() and all(part.fullmatch(p.name) and p.is_file() for p in path.iterdir())
        return None if only_parts else "is not a folder that holds only parts, so it stays as it is"
    if path.exists() and not path.is_file():
        return "is a folder, pipe or device"
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "is read-only"
    if sys.platform == "win32" and path.exists():
        # This fails if another program holds the file, which is better known before the run than after.
        path.open("r+b").close()
    return None
