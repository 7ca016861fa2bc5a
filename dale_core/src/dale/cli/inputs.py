"""From command-line arguments to a registry."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from typer import BadParameter

from dale.errors import quote
from dale.sources.files import FileRegistry
from dale.sources.guard import RECORD_KINDS, is_among, stamp
from dale.sources.inputs import ADDRESS
from dale.sources.members import is_pattern, matching

if TYPE_CHECKING:
    from dale.engine.registry import DataRegistry
    from dale.plans.plan import Plan

_SLASHES = ("/", os.sep)


def open_registry(
    files: Iterable[str] | None,
    outs: Iterable[str] | None = None,
    *,
    max_rows: int | None = None,
    max_bytes: int | None = None,
    private: bool = False,
    keep_formulas: bool = False,
    parts: str | None = None,
) -> DataRegistry:
    """A registry with these `PATH` or `NAME=PATH` arguments registered, and nothing loaded yet.

    With `parts`, an output may be a folder of files that have this suffix.
    """
    from dale.engine.limits import RegistryLimits
    from dale.engine.registry import DataRegistry

    registered = FileRegistry()
    for name, path in _named(files).items():
        registered.register(name, path)
    for name, path in _named(outs, outputs=True).items():
        if parts and is_folder(path):
            registered.register_folder(name, path, parts)
        else:
            registered.register_output(name, path, escape_formulas=not keep_formulas)
    if len({output.path.resolve() for output in registered.outputs.values()}) < len(registered.outputs):
        raise BadParameter("The plan and each output need a path of their own.")
    for name in registered.outputs:
        registered.output(name)
    ceilings = {"max_result_rows": max_rows, "max_result_bytes": max_bytes}
    limits = RegistryLimits(**{name: limit for name, limit in ceilings.items() if limit is not None})
    return DataRegistry(limits, registered, privacy_mode=private)


def open_plan(path: Path, sets: Iterable[str] | None = None) -> Plan:
    """A plan file, with these `NAME=VALUE` arguments bound to its parameters."""
    from dale.plans.plan import read_plan

    values: dict[str, str] = {}
    for argument in sets or ():
        name, separator, value = argument.partition("=")
        if not separator or name in values:
            raise BadParameter(f"Give each parameter once, as --set NAME=VALUE. See {quote(name)}.")
        values[name] = value
    return read_plan(path).bind(**values)


def side_files(
    registry: DataRegistry, paths: Mapping[str, Path | None], plan: Path | None = None
) -> FileRegistry:
    """The host's own outputs, such as the log: out of any step's reach, and never an input or the answer."""
    from dale.engine.journal import keep_log, require_log

    files = registry.files.beside()
    given = {name: path for name, path in paths.items() if path is not None}
    taken = [output.path for output in registry.files.outputs.values()] + [
        *given.values(),
        *filter(None, [plan]),
    ]
    if any(is_among(path, taken[:place]) for place, path in enumerate(taken)):
        raise BadParameter("The plan and each output need a path of their own.")
    for name, path in given.items():
        files.register_output(name, path, kind=name if name in RECORD_KINDS else None)
        files.output(name)
    if "log" in given:
        keep_log(registry, given["log"])
    if "log" in paths:
        require_log(registry)
    return files


def _named(arguments: Iterable[str] | None, outputs: bool = False) -> dict[str, Path | str]:
    named: dict[str, Path | str] = {}
    for argument in arguments or ():
        for name, path in _meant_by(argument, outputs):
            if outputs and name in named and path not in named.values() and "=" not in argument:
                # One answer in two formats.
                name = Path(path).name
            if name in named:
                raise BadParameter(
                    f"Two files are named {quote(name)}. Give one another name with NAME=PATH."
                )
            named[name] = path
    return named


def _meant_by(argument: str, output: bool) -> list[tuple[str, Path | str]]:
    name, separator, rest = argument.partition("=")
    is_named = separator and name and Path(name).name == name and stamp(Path(argument)) is None
    if ADDRESS.match(rest if is_named else argument) and (output or not is_named):
        raise BadParameter("An address can only be an input, and needs a name: NAME=postgresql://...")
    if output and argument.endswith(_SLASHES):
        # A `Path` would lose the slash, which marks a folder that is yet to be made.
        folder = Path(rest if is_named else argument).expanduser()
        return [(name if is_named else folder.resolve().name, f"{folder}{os.sep}")]
    if is_named:
        return [(name, rest if not rest or ADDRESS.match(rest) else Path(rest).expanduser())]
    path = Path(argument)
    # With no name, a pattern means what it would if the shell had expanded it, which on Windows none does.
    paths = matching(path.absolute()) if not output and is_pattern(path) else []
    return [(_stem(each), each) for each in paths or [path]]


def _stem(path: Path) -> str:
    if stamp(path) and path.is_dir():
        return path.resolve().name
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def is_folder(path: str | os.PathLike[str]) -> bool:
    """Whether a path is a folder, or is written like one."""
    return os.fspath(path).endswith(_SLASHES) or (bool(path) and Path(path).is_dir())


def exists(path: str) -> bool:
    """Whether an argument names a file. Any text may be tried."""
    try:
        return Path(path).is_file()
    except OSError:
        return False
