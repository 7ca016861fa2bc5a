"""A copy of the source that was locked, kept beside the lock so that `diff` can show what was edited."""

import difflib
import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from dale.catalog.curation.digest import package_files
from dale.catalog.curation.installed import Installed
from dale.catalog.curation.policy import Policy

# No larger file is kept or shown, and no dependency that is larger in all.
_MOST_BYTES = 2_000_000


def snapshot_path(policy: Policy) -> Path:
    """`FILE.source.zip`, beside the lock."""
    return policy.lock_path.with_suffix(".source.zip")


def write_snapshot(file: IO[bytes], plugins: Iterable[Installed], dependencies: Iterable[Installed]) -> None:
    """Keep each text file under the name of its digest, by which the lock vouches for it."""
    paths = [Path(path) for each in plugins for path in package_files(each).values()]
    for each in dependencies:
        own = [Path(path) for path in package_files(each).values()]
        if sum(path.stat().st_size for path in own) <= _MOST_BYTES:
            paths += own
    texts = {hashlib.sha256(text.encode()).hexdigest(): text for text in map(_text, paths) if text}
    with zipfile.ZipFile(file, "w") as archive:
        for digest in sorted(texts):
            archive.writestr(zipfile.ZipInfo(digest), texts[digest], zipfile.ZIP_DEFLATED)


def source_changes(
    policy: Policy, installed: Installed, locked: Mapping[str, str], found: Mapping[str, str]
) -> Iterator[str]:
    """A unified diff of each text file that was added, or that changed and is in the snapshot."""
    names = [name for name, digest in found.items() if locked.get(name) != digest]
    paths = package_files(installed) if names else {}
    kept = _kept(snapshot_path(policy), {locked[name] for name in names if name in locked})
    for name in filter(paths.__contains__, names):
        old, new = kept.get(locked[name]) if name in locked else "", _text(Path(paths[name]))
        if old is not None and new is not None:
            yield from difflib.unified_diff(
                old.splitlines(), new.splitlines(), f"locked/{name}", f"installed/{name}", lineterm=""
            )
        elif new is not None:
            yield f"the locked source of {name} was not kept, so the change cannot be shown"


def _kept(path: Path, digests: set[str]) -> dict[str, str]:
    kept = {hashlib.sha256().hexdigest(): ""}
    with suppress(OSError, ValueError, zipfile.BadZipFile, zlib.error), zipfile.ZipFile(path) as archive:
        for digest in digests.intersection(archive.namelist()):
            with archive.open(digest) as member:
                content = member.read(_MOST_BYTES)
            if hashlib.sha256(content).hexdigest() == digest:
                kept[digest] = content.decode()
    return kept


def _text(path: Path) -> str | None:
    with suppress(UnicodeDecodeError):
        if path.stat().st_size <= _MOST_BYTES and "\0" not in (text := path.read_bytes().decode()):
            return text
    return None
