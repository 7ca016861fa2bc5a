"""What a run may read: files, folders, patterns and databases, each under a name."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dale.errors import FileNotRegisteredError, LoadError, quote, suggest
from dale.sources.failures import reading
from dale.sources.guard import Stamp, stamp
from dale.sources.members import Members, find_members, is_pattern
from dale.sources.packed import RequireRoom, unpacked

PathLike = str | os.PathLike[str]
ADDRESS = re.compile(r"([a-z][a-z0-9]+)(\+\w+)?://", re.IGNORECASE)


class _Address:
    """A server's address, which may hold a password and so has no repr."""

    def __init__(self, text: str) -> None:
        self.text = text


class Inputs:
    """The reading half of a `FileRegistry`. `inputs` has a path for each name, with its format's suffix."""

    def __init__(self) -> None:
        self.inputs: dict[str, Path] = {}
        self._groups: dict[str, Members] = {}
        self._addresses: dict[str, _Address] = {}
        self._read: dict[str, dict[str, Stamp]] = {}
        self._require_room: RequireRoom | None = None
        self._snapshots: set[str] = set()
        self._digests: dict[tuple[Path, Stamp], str] = {}

    def register(self, name: str, path: PathLike) -> None:
        """Let steps read a file, a folder, a pattern's files or a database's address as `name`."""
        self._groups.pop(name, None)
        self._addresses.pop(name, None)
        if scheme := ADDRESS.match(os.fspath(path)):
            self._addresses[name] = _Address(os.fspath(path))
            self.inputs[name] = Path(f"{name}.{re.sub('^postgres$', 'postgresql', scheme[1].lower())}")
            return
        place = Path(path).absolute()
        with reading(name, place):
            if os.fspath(path) and (is_pattern(place) or place.is_dir()):
                self._groups[name] = find_members(name, place)
                place = self._groups[name].shown
            elif place.exists() and not place.is_file():
                raise LoadError(
                    f"File {quote(name)} is a pipe, a device or an empty path. Give a file.", found=str(place)
                )
            else:
                place.open("rb").close()
        self.inputs[name] = place

    def input(self, name: str) -> Path:
        """The path of an input or of one of its members, for its suffix or size. Read it with `open`."""
        if name in self.inputs:
            return self.inputs[name]
        for group, members in self._groups.items():
            if name.startswith(f"{group}/") and (path := members.paths.get(name[len(group) + 1 :])):
                return path
        raise FileNotRegisteredError(f"No input file {quote(name)}. {suggest(name, self.inputs)}")

    def labels(self) -> list[str]:
        """Each input as a person would know it: a file's name, or a pattern with its folder's."""
        return [
            f"{path.parent.name}/{path.name}" if name in self._groups else path.name
            for name, path in self.inputs.items()
        ]

    def members(self, name: str) -> list[str]:
        """A name for each file behind an input, in natural order: `NAME/FILE` in a folder, or else `name`."""
        self.input(name)
        return [f"{name}/{each}" for each in self._groups[name].paths] if name in self._groups else [name]

    def is_group(self, name: str) -> bool:
        """Whether an input is a folder or a pattern."""
        return name in self._groups

    def left_out(self, name: str) -> tuple[str, ...]:
        """The documents and folders in an input's folder, which are not read."""
        return self._groups[name].left_out if name in self._groups else ()

    def given(self, name: str) -> str:
        """An input as it could be given again. An address has nothing left but its scheme."""
        if name in self._addresses:
            return f"{self.inputs[name].suffix[1:]}://..."
        return str(self._groups[name].given if name in self._groups else self.input(name))

    def address(self, name: str) -> str:
        """A database's address, or its file's path. It may hold a password: never put it in a message."""
        self._snapshots.add(name)
        return self._addresses[name].text if name in self._addresses else str(self._file(name))

    def size(self, name: str) -> int:
        """An input's size on disk, with all its members. A server has none."""
        with reading(name, self.input(name)):
            return sum(path.stat().st_size for path in self.paths(name).values())

    def paths(self, name: str) -> dict[str, Path]:
        """The files behind an input, by the names that `members` gives."""
        if name in self._groups:
            return dict(zip(self.members(name), self._groups[name].paths.values(), strict=True))
        return {} if name in self._addresses else {name: self.input(name)}

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """An input, open for reading. It is a `LOAD_ERROR` if the file changes meanwhile."""
        path = self._file(name)
        with reading(name, path), path.open("rb") as file:
            before = os.fstat(file.fileno())
            if self._require_room and self._is_packed(path):
                with unpacked(name, file, self._require_room) as plain:
                    yield plain
            else:
                yield file
            after = os.fstat(file.fileno())
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise _changed(name)

    @contextmanager
    def handling_gzip(self, require_room: RequireRoom | None) -> Iterator[None]:
        """Meanwhile, with `require_room`, a `.gz` file is read and written as the plain file inside it."""
        outer, self._require_room = self._require_room, require_room
        try:
            yield
        finally:
            self._require_room = outer

    def _is_packed(self, path: Path) -> bool:
        return self._require_room is not None and path.suffix.lower() == ".gz"

    def begin_reading(self, name: str) -> int:
        """Note how an input stands as a step reads it, and give its size. A folder is listed afresh."""
        if name in self._groups and name in self._read:
            with reading(name, given := self._groups[name].given):
                self._groups[name] = find_members(name, given)
            self.inputs[name] = self._groups[name].shown
        self._read[name] = stamps = self._stamps(name, self.paths(name))
        sizes = [each[0] for each in stamps.values() if each]
        return sum(sizes) if len(sizes) == len(stamps) else self.size(name)

    def changed(self) -> list[str]:
        """The inputs that are no longer as they were when a step last read them. A server cannot tell."""
        return [name for name, then in self._read.items() if self._stamps_now(name) != then]

    def accept_change(self, name: str) -> None:
        """Take an input as it is now for unchanged, once nothing that was read from it is in use."""
        self._read[name] = self._stamps_now(name)

    def require_unchanged(self) -> None:
        """Raise if a file has changed since its step: its rows may have been read much later than that."""
        for name in self.changed():
            if name not in self._snapshots:
                raise _changed(name)

    def input_digests(self) -> dict[str, str | None]:
        """The SHA-256 of each file that was read, or `None` if it has changed since or is a server's."""
        digests: dict[str, str | None] = dict.fromkeys(self._addresses.keys() & self._read.keys())
        for name, then in self._read.items():
            digests |= {each: self._digest(path, then.get(each)) for each, path in self.paths(name).items()}
        return digests

    def _digest(self, path: Path, then: Stamp) -> str | None:
        if (path, then) not in self._digests and then and stamp(path) == then:
            with reading(path.name, path), path.open("rb") as file:
                self._digests[path, then] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests.get((path, then))

    def _stamps_now(self, name: str) -> dict[str, Stamp]:
        try:
            if name not in self._groups:
                return self._stamps(name, self.paths(name))
            listed = find_members(name, self._groups[name].given).paths
            return self._stamps(name, {f"{name}/{each}": path for each, path in listed.items()})
        except (LoadError, OSError, FileNotRegisteredError):
            return {}

    def _stamps(self, name: str, paths: dict[str, Path]) -> dict[str, Stamp]:
        stamps = {member: stamp(path) for member, path in paths.items()}
        # SQLite keeps its latest writes in a file beside the database.
        if name in paths and (ahead := stamp(Path(f"{paths[name]}-wal"))) and ahead[0]:
            stamps[""] = (0, *ahead[:2])
        return stamps

    def _file(self, name: str) -> Path:
        if name in self._groups or name in self._addresses:
            what = "several files" if name in self._groups else "a server's address"
            raise LoadError(f"Input {quote(name)} is {what}, but this step reads one file.")
        return self.input(name)


def _changed(name: str) -> LoadError:
    return LoadError(f"File {quote(name)} changed while it was being read. Run again once it is complete.")
