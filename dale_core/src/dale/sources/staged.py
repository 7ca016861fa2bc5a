"""A file that is written out of sight, and then either takes its place whole or leaves no trace."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from dale.sources.guard import restrict


class StagedFile:
    """`sources` are the files that it is made from, which decide who may read it."""

    def __init__(self, path: Path, sources: Iterable[os.stat_result | None] = ()) -> None:
        self.path, self._sources = path, list(sources)
        self._beside = path.with_name(f".dale-{os.urandom(6).hex()}.tmp")
        self._old = self._beside.with_suffix(".old")
        self._digest = ""
        self.file: BinaryIO
        try:
            # A nameless file (Linux) vanishes even if the process is killed.
            self.file = os.fdopen(os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
        except (AttributeError, OSError):
            self.file = self._beside.open("x+b")
            restrict(self._beside, self._sources)

    def sync(self) -> None:
        """Reach the disk first if there is an old file to lose in a power cut."""
        self.file.flush()
        if self.path.exists():
            os.fsync(self.file.fileno())

    def content(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    def digest(self) -> str:
        """The SHA-256 of the finished content."""
        if not self._digest:
            self.file.seek(0)
            self._digest = hashlib.file_digest(self.file, "sha256").hexdigest()  # type: ignore[call-overload]
        return self._digest

    def prepare(self, keep_old: bool) -> None:
        """Do everything that can fail for lack of space, while the old file is still in place."""
        self.file.flush()
        if not self._beside.exists():
            restrict(Path(f"/proc/self/fd/{self.file.fileno()}"), self._sources)
            links = os.open("/proc/self/fd", os.O_RDONLY)
            try:
                os.link(str(self.file.fileno()), self._beside, src_dir_fd=links)
            finally:
                os.close(links)
        if self.path.exists():
            shutil.copymode(self.path, self._beside)
            restrict(self._beside, self._sources)
            if keep_old:
                try:
                    os.link(self.path, self._old)
                except OSError:
                    shutil.copy2(self.path, self._old)
        self.file.close()

    def commit(self) -> None:
        self._beside.replace(self.path)

    def undo(self) -> None:
        """Take back a commit that was prepared with `keep_old`."""
        with suppress(OSError):
            if self._old.exists():
                self._old.replace(self.path)
            else:
                self.path.unlink()

    def discard(self) -> None:
        """Remove whatever has not taken its place."""
        with suppress(OSError):
            self.file.close()
        self._beside.unlink(missing_ok=True)
        self._old.unlink(missing_ok=True)


class StagedFolder:
    """A folder of files that takes its place in the same way. They are written into `beside`."""

    def __init__(self, path: Path, sources: Iterable[os.stat_result | None] = ()) -> None:
        self.path, self.beside = path, path.with_name(f".dale-{os.urandom(6).hex()}.tmp")
        self._old = self.beside.with_suffix(".old")
        self.beside.mkdir()
        restrict(self.beside, sources)

    def content(self) -> None:
        return None

    def digest(self) -> str:
        return folder_digest(self.beside)

    def prepare(self, keep_old: bool) -> None:
        """Everything is on the disk already."""

    def commit(self) -> None:
        if self.path.exists():
            self.path.rename(self._old)
        try:
            self.beside.rename(self.path)
        except BaseException:
            self.undo()
            raise

    def undo(self) -> None:
        with suppress(OSError):
            if self.path.exists():
                self.path.rename(self.beside)
            self._old.rename(self.path)

    def discard(self) -> None:
        for folder in (self.beside, self._old):
            shutil.rmtree(folder, ignore_errors=True)


def folder_digest(folder: Path) -> str:
    """The SHA-256 of a folder's files, one after another by name."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
