"""Digests of a plugin's files, read from disk and named as in its wheel, so that machines agree."""

import csv
import hashlib
import json
import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from dale.catalog.curation.installed import Installed

# The rest of a .dist-info folder is the installer's own.
_METADATA = ("METADATA", "entry_points.txt")
# Scripts hold the path of an interpreter, and data files land in a place that depends on the installer.
_OUTSIDE = ("..", "", "bin", "Scripts")


def file_digests(installed: Installed) -> dict[str, str]:
    """The SHA-256 of each file that the plugin installed, and of any other now inside its packages."""
    site, recorded = Path(str(installed.source.locate_file(""))), list(_recorded(installed))
    modules = {entry.module for entry in installed.entry_points}
    if _is_editable(installed):
        # Its recorded files only point to the source, by a path that differs between machines.
        modules.update(_editable_modules(installed, [site / name for name in recorded]))
        recorded = []
    roots = {_root(name): site / _root(name) for name in _inside_packages(recorded)}
    # What Python would import counts most: an editable's source, or a copy earlier on the path.
    roots |= dict(filter(None, map(_importable, sorted(modules))))
    files = {name: path for root, place in roots.items() for name, path in _walk(root, str(place))}
    files |= {name: str(site / name) for name in recorded if name not in files and (site / name).exists()}
    digests = {name: _digest(path) for name, path in files.items()}
    for name in _METADATA:
        digests[f".dist-info/{name}"] = hashlib.sha256(
            (installed.source.read_text(name) or "").encode()
        ).hexdigest()
    return dict(sorted(digests.items()))


def _is_editable(installed: Installed) -> bool:
    origin = json.loads(installed.source.read_text("direct_url.json") or "{}")
    return bool(origin.get("dir_info", {}).get("editable"))


def _recorded(installed: Installed) -> Iterator[str]:
    for row in filter(None, csv.reader((installed.source.read_text("RECORD") or "").splitlines())):
        top = row[0].partition("/")[0]
        if top not in _OUTSIDE and not top.endswith(".dist-info") and "__pycache__" not in row[0].split("/"):
            yield row[0]


def _inside_packages(recorded: list[str]) -> list[str]:
    """The `__init__.py` of each outermost package. A namespace folder is shared, so it is not one."""
    markers = [name for name in recorded if name.endswith("/__init__.py")]
    packages = {f"{_root(name)}/" for name in markers}
    return [name for name in markers if not any(_root(name).startswith(package) for package in packages)]


def _root(marker: str) -> str:
    return marker.rpartition("/")[0]


def _editable_modules(installed: Installed, pointers: list[Path]) -> Iterator[str]:
    """The top-level modules that setuptools lists, or that lie in a source folder such as `src`."""
    yield from (installed.source.read_text("top_level.txt") or "").split()
    lines = [line for file in pointers if file.suffix == ".pth" for line in file.read_text().splitlines()]
    for folder in (Path(line) for line in lines if Path(line).is_absolute()):
        # A project's root also holds tests and tools, which are no part of the plugin.
        if not any((folder / name).exists() for name in ("pyproject.toml", "setup.py")):
            found = [*(file.parent for file in folder.glob("*/__init__.py")), *folder.glob("*.py")]
            yield from (path.stem for path in found if path.stem.isidentifier())


def _importable(module: str) -> tuple[str, Path] | None:
    """The name and place of the outermost package or file that importing `module` would run."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        # This imports the parents, but only namespaces, which hold no code, are ever passed through.
        spec = find_spec(".".join(parts[:depth]))
        if spec is None:
            return None
        if spec.origin is not None:
            place = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            last = parts[depth - 1] if spec.submodule_search_locations else place.name
            return "/".join([*parts[: depth - 1], last]), place
    return None


def _walk(name: str, path: str) -> Iterator[tuple[str, str]]:
    try:
        entries = list(os.scandir(path))
    except NotADirectoryError:
        yield name, path
        return
    except FileNotFoundError:
        return
    for entry in entries:
        if entry.is_file():
            yield f"{name}/{entry.name}", entry.path
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _walk(f"{name}/{entry.name}", entry.path)


def _digest(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path for each file would double the time
        while block := file.read(1 << 16):
            digest.update(block)
    return digest.hexdigest()
