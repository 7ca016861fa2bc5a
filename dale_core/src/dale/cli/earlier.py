"""Keeps what an earlier task of a session wrote, when a later one writes to the same file."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from dale.engine.progress import say
from dale.sources.failures import writing


class EarlierAnswers:
    """The file that a task replaces stays beside the new one, as `out.1.csv` does beside `out.csv`."""

    def __init__(self) -> None:
        self._ours: set[Path] = set()
        self._replacing: dict[Path, Path | None] = {}

    def keep(self, name: str, path: Path) -> None:
        """Call this inside `guarded`, before the output `name` takes the place of what is at `path`."""
        self._replacing[path] = None
        if path not in self._ours or not path.is_file():
            return
        stem, dot, suffixes = path.name.partition(".")
        places = (path.with_name(f"{stem}.{number}{dot}{suffixes}") for number in count(1))
        self._replacing[path] = aside = next(place for place in places if not os.path.lexists(place))
        with writing(name, path):
            try:
                os.link(path.resolve(), aside)
            except OSError:
                shutil.copy2(path, aside)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Afterwards, drop the copies of files that are as they were, and tell the person of the others."""
        try:
            yield
            self._ours |= self._replacing.keys()
        finally:
            while self._replacing:
                path, aside = self._replacing.popitem()
                if aside and aside.exists() and path.exists() and filecmp.cmp(path, aside, shallow=False):
                    aside.unlink()
                elif aside and aside.exists():
                    say(f"kept the earlier {path.name} as {aside}")
