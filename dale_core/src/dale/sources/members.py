"""The files behind a folder or a pattern. DALE expands patterns itself, since not every shell does."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from dale.errors import LoadError, clip, quote
from dale.sources.failures import told

# What systems and spreadsheets leave in a folder unasked.
_LITTER = re.compile(r"[.~].*|__MACOSX|_SUCCESS|_(common_)?metadata|thumbs\.db|desktop\.ini", re.IGNORECASE)
_DOCUMENT = re.compile(r"(readme|licen[cs]e|notes?)(\.txt)?|.*\.(md|rst|pdf|docx?|html?|png|jpe?g|svg)", re.I)


@dataclass(frozen=True)
class Members:
    """Several files that load as one table.

    Attributes:
        given: The folder or the pattern.
        paths: Each file by its path below `root`, in natural order.
        left_out: What else a folder holds.
    """

    given: Path
    root: Path
    paths: dict[str, Path]
    left_out: tuple[str, ...] = ()

    @property
    def shown(self) -> Path:
        """One path for them all, which ends in their suffix."""
        suffix = format_of(next(iter(self.paths)))
        if self.given == self.root:
            return self.root / f"*{suffix}"
        return self.given if format_of(self.given.name) == suffix else Path(f"{self.given}{suffix}")

    def would_hold(self, path: Path) -> bool:
        """Whether a file written to `path` would be among these the next time."""
        if format_of(path.name) != format_of(self.shown.name):
            return False
        root, path = self.root.resolve(), path.resolve()
        if not path.is_relative_to(root):
            return False
        below = path.relative_to(root)
        if self.given == self.root:
            return len(below.parts) == 1 or "/" in next(iter(self.paths))
        pattern = self.given.relative_to(self.root)
        if "**" in pattern.parts:
            return below.match(pattern.name)
        return len(below.parts) == len(pattern.parts) and below.match(str(pattern))


def is_pattern(path: Path) -> bool:
    """Whether a path is a pattern. A file that really has such a name is not."""
    return _has_wildcard(str(path)) and not os.path.lexists(path)


def matching(pattern: Path) -> list[Path]:
    """The files that a pattern matches, in natural order."""
    root = _fixed_part(pattern)
    # Unlike pathlib's, this skips hidden folders, as a shell does.
    found = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    kept = (name for name in found if not _LITTER.fullmatch(name.rpartition(os.sep)[2]))
    return [path for name in sorted(set(kept), key=_natural) if not (path := root / name).is_dir()]


def find_members(name: str, given: Path) -> Members:
    """The files of the input `name`, which are all of one format."""
    if is_pattern(given):
        root, left_out = _fixed_part(given), list[str]()
        names = [path.relative_to(root).as_posix() for path in matching(given)]
    else:
        root = given
        names, left_out = _in_folder(root)
    if not names:
        what = "is a folder with no data file in it" if root == given else "matches no file"
        raise LoadError(f"Input {quote(name)} {what}. Check the path.", found=told(given))
    formats = sorted(set(map(format_of, names)))
    if len(formats) > 1:
        example = quote(f"{name}=FOLDER/*{formats[-1]}")
        raise LoadError(
            f"Input {quote(name)} has several formats ({clip(', '.join(map(quote, formats)), 100)}). "
            f"Choose one with a pattern, such as {example}.",
            found=told(given),
        )
    return Members(given, root, {each: root / each for each in names}, tuple(left_out))


def format_of(file_name: str) -> str:
    """A file's suffix in lower case, compressed or not."""
    return found[0] if (found := re.search(r"\.[^./]+$", file_name.lower().removesuffix(".gz"))) else ""


def _in_folder(folder: Path) -> tuple[list[str], list[str]]:
    """A folder's data files and the rest. One that holds only folders stands for the files in those."""
    with os.scandir(folder) as listing:
        entries = sorted(
            (e for e in listing if not _LITTER.fullmatch(e.name)), key=lambda e: _natural(e.name)
        )
    names = [entry.name for entry in entries if not entry.is_dir() and not _DOCUMENT.fullmatch(entry.name)]
    taken, below, left_out = set(names), list[str](), list[str]()
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and not names:
            inner, others = _in_folder(Path(entry.path))
            below += [f"{entry.name}/{each}" for each in inner]
            left_out += [f"{entry.name}/{each}" for each in others]
        elif entry.name not in taken:
            left_out.append(entry.name + "/" * entry.is_dir())
    return names or below, left_out


def _fixed_part(pattern: Path) -> Path:
    """The folder in which a pattern starts. Its own name may hold brackets."""
    return next(each for each in pattern.parents if not _has_wildcard(str(each)) or each.is_dir())


def _has_wildcard(text: str) -> bool:
    # A browser's `sales[1].csv` is a name, and must never come to mean `sales1.csv`.
    return re.search(r"[*?]|\[[^]]{2,}\]", text) is not None


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.replace(os.sep, "/").casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
