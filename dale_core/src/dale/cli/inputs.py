"""From command-line arguments to a registry."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from typer import BadParameter

from dale.errors import quote
from dale.sources.files import FileRegistry

if TYPE_CHECKING:
    from dale.engine.registry import DataRegistry


def open_registry(
    files: Iterable[str] | None,
    outs: Iterable[str] | None = None,
    *,
    max_rows: int | None = None,
    max_bytes: int | None = None,
    private: bool = False,
    keep_formulas: bool = False,
) -> DataRegistry:
    """A registry with these `PATH` or `NAME=PATH` arguments registered, and nothing loaded yet."""
    from dale.engine.limits import RegistryLimits
    from dale.engine.registry import DataRegistry

    registered = FileRegistry()
    for name, path in _named(files).items():
        registered.register(name, path)
    for name, path in _named(outs, outputs=True).items():
        registered.register_output(name, path, escape_formulas=not keep_formulas)
        registered.output(name)
    ceilings = {"max_result_rows": max_rows, "max_result_bytes": max_bytes}
    limits = RegistryLimits(**{name: limit for name, limit in ceilings.items() if limit is not None})
    return DataRegistry(limits, registered, privacy_mode=private)


def side_files(
    registry: DataRegistry, paths: Mapping[str, Path | None], plan: Path | None = None
) -> FileRegistry:
    """The host's own outputs, such as the log: out of any step's reach, and never an input or the answer."""
    files = FileRegistry()
    files.inputs = registry.files.inputs | ({"": plan} if plan else {})
    taken = [output.path.resolve() for output in registry.files.outputs.values()]
    for name, path in paths.items():
        if path is not None:
            files.register_output(name, path)
            taken.append(files.output(name).path.resolve())
    taken += [plan.resolve()] if plan else []
    if len(set(taken)) < len(taken):
        raise BadParameter("The plan and each output need a path of their own.")
    return files


def _named(arguments: Iterable[str] | None, outputs: bool = False) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for argument in arguments or ():
        name, separator, rest = argument.partition("=")
        if separator and name and Path(name).name == name and not exists(argument):
            path = Path(rest).expanduser()
        else:
            path = Path(argument)
            name = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
            if outputs and name in named and path not in named.values():
                # One answer in two formats.
                name = path.name
        if name in named:
            raise BadParameter(f"Two files are named {quote(name)}. Give one another name with NAME=PATH.")
        named[name] = path
    return named


def exists(path: str) -> bool:
    """Whether an argument names a file. Any text may be tried."""
    try:
        return Path(path).is_file()
    except OSError:
        return False
