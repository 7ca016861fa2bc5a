"""A file that is written out of sight, and then either takes its place whole or leaves no trace."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


class StagedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._beside = path.with_name(f".dale-{os.urandom(6).hex()}.tmp")
        self.file: BinaryIO
        try:
            # A nameless file (Linux) vanishes even if the process is killed.
            self.file = os.fdopen(os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
        except (AttributeError, OSError):
            self.file = self._beside.open("x+b")

    def prepare(self) -> None:
        """Do everything that can fail for lack of space, while the old file is still in place."""
        self.file.flush()
        if not self._beside.exists():
            links = os.open("/proc/self/fd", os.O_RDONLY)
            try:
                os.link(str(self.file.fileno()), self._beside, src_dir_fd=links)
            finally:
                os.close(links)
        if self.path.exists():
            shutil.copymode(self.path, self._beside)
        self.file.close()

    def sync(self) -> None:
        """Reach the disk first if there is an old file to lose in a power cut."""
        self.file.flush()
        if self.path.exists():
            os.fsync(self.file.fileno())

    def commit(self) -> None:
        self._beside.replace(self.path)

    def discard(self) -> None:
        with suppress(OSError):
            self.file.close()
        self._beside.unlink(missing_ok=True)
