"""Digests of a distribution's files, read from disk and named as in its wheel, so that machines agree."""

import base64
import csv
import hashlib
import json
import os
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from dale.catalog.curation.installed import Installed
from dale.errors import PolicyError

# The rest of a .dist-info folder is the installer's own.
_METADATA = ("METADATA", "entry_points.txt")
# Scripts hold the path of an interpreter, and data files land in a place that depends on the installer.
_OUTSIDE = ("..", "", "bin", "Scripts")
_MODULE = re.compile(r"\w+(\.py)?")
# What file managers and editors leave behind. Python imports none of it.
_LITTER = re.compile(
    r"(^|/)(\.DS_Store|\._[^/]*|Thumbs\.db|[dD]esktop\.ini|\.directory|\.[^/]+\.sw[op]|[^/]+~|__pycache__/.*)$"
)


def is_litter(name: str) -> bool:
    """Whether a file of this name is no part of the package that it lies in."""
    return _LITTER.search(name) is not None


def file_digests(installed: Installed) -> dict[str, str]:
    """The SHA-256 of each of its files. A distribution that cannot be read cannot be trusted."""
    try:
        digests = {name: digest_of(path) for name, path in package_files(installed).items()}
        for name in _METADATA:
            digests[f".dist-info/{name}"] = hashlib.sha256(
                (installed.source.read_text(name) or "").encode()
            ).hexdigest()
    except (OSError, ValueError, TypeError, AttributeError, ImportError) as error:
        raise PolicyError(
            f"The files of {installed.name} cannot be read. Reinstall it.", found=error
        ) from None
    return dict(sorted(digests.items()))


def recorded_digests(installed: Installed) -> dict[str, str]:
    """The SHA-256 of each file as its installer noted it."""
    return {
        name: base64.urlsafe_b64decode(noted.removeprefix("sha256=") + "==").hex()
        for name, noted in record_of(installed).items()
        if noted.startswith("sha256=") and _in_packages(name)
    }


def record_of(installed: Installed) -> dict[str, str]:
    """Each file that its installer wrote, with the hash that was noted."""
    rows = filter(None, csv.reader((installed.source.read_text("RECORD") or "").splitlines()))
    return {name: "".join(rest[:1]) for name, *rest in rows}


def package_files(installed: Installed) -> dict[str, str]:
    """The path of each file that it installed, and of any other now inside its packages."""
    site = Path(str(installed.source.locate_file("")))
    recorded = list(filter(_in_packages, record_of(installed)))
    modules = {entry.module for entry in installed.entry_points}
    if _is_editable(installed):
        # Its recorded files only point to the source, by a path that differs between machines.
        modules.update(_editable_modules(installed, [site / name for name in recorded]))
        recorded = []
    roots = {_root(name): site / _root(name) for name in _inside_packages(recorded)}
    if not installed.entry_points:
        # A dependency has no entry point to say what is imported, so all that it offers counts.
        modules.update(name.removesuffix(".py") for name in [*roots, *recorded] if _MODULE.fullmatch(name))
        if not recorded:
            named = installed.source.read_text("top_level.txt") or installed.name.replace("-", "_")
            modules.update(named.split())
    # What Python would import counts most: an editable's source, or a copy earlier on the path.
    roots |= dict(filter(None, map(_importable, sorted(modules))))
    files = {name: path for root, place in roots.items() for name, path in _walk(root, str(place))}
    files |= {name: str(site / name) for name in recorded if name not in files and (site / name).exists()}
    return {name: path for name, path in files.items() if not is_litter(name)}


def _is_editable(installed: Installed) -> bool:
    origin = json.loads(installed.source.read_text("direct_url.json") or "{}")
    return bool(origin.get("dir_info", {}).get("editable"))


def _in_packages(name: str) -> bool:
    top = name.partition("/")[0]
    return top not in _OUTSIDE and not top.endswith(".dist-info") and not is_litter(name)


def _inside_packages(recorded: list[str]) -> list[str]:
    """The `__init__.py` of each outermost package. A namespace folder is shared, so it is not one."""
    markers = [name for name in recorded if name.endswith("/__init__.py")]
    packages = tuple(f"{_root(name)}/" for name in markers)
    return [name for name in markers if not _root(name).startswith(packages)]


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
        elif not installed.entry_points:
            packages = (file.parent.name for file in folder.glob("*/__init__.py"))
            yield from (name for name in packages if name.isidentifier() and not name.startswith("test"))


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


def digest_of(path: str) -> str:
    """The SHA-256 of a file."""
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path for each file would double the time
        while block := file.read(1 << 16):
            digest.update(block)
    return digest.hexdigest()
