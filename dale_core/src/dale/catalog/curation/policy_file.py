"""Finds and reads the policy files. Any doubt about one stops DALE."""

import os
import sys
from collections.abc import Collection
from pathlib import Path
from types import MappingProxyType
from typing import Any

from dale.catalog.curation.installed import CORE, canonical, is_range
from dale.catalog.curation.policy import Names, Policy
from dale.errors import PolicyError, quote, suggest

# Where an environment keeps its own policy, under `sys.prefix`.
OWN_POLICY = "etc/dale/policy.toml"
_TABLES = ("plugins", "primitives", "functions", "capabilities", "limits", "prefer", "require")
CEILINGS = ("max_result_rows", "max_result_bytes", "max_handles", "max_tool_calls", "max_total_bytes")
_CONTESTED = ("primitives", "functions", "commands", "suffixes")
# What a value of this type under [plugins] most likely means.
_LIKELY_SLIPS = {
    dict: " Put quotes around a name that has a dot.",
    list: " allow and deny go under [primitives].",
    **dict.fromkeys((int, bool), " Ceilings and privacy_mode go under [limits]."),
}


def read_policy(path: str | os.PathLike[str] | None = None) -> Policy:
    """The environment's own policy, tightened by the one at `path`, or else at `DALE_POLICY`."""
    own = environment_policy()
    if path is None:
        path = os.environ.get("DALE_POLICY")
    if path is None:
        return own
    if not os.fspath(path).strip():
        raise PolicyError("The policy's path is empty. Give --policy or DALE_POLICY a file, or drop them.")
    file = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 - Path's raises on a bad user
    given = _read(file, own)
    if own.path is None:
        return given
    return own if own.path.resolve() == file.resolve() else own.tightened(given)


def environment_policy() -> Policy:
    """The policy under `sys.prefix`, or the open one if there is none."""
    path = Path(sys.prefix, OWN_POLICY)
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return Policy()
    except OSError as error:
        # A folder that cannot be entered may well hold a policy.
        raise Policy(path).error(f"{error.strerror}.") from None
    return _read(path, Policy())


def _read(path: Path, base: Policy) -> Policy:
    import tomllib

    unread = Policy(path)
    try:
        return _parse(path, tomllib.loads(path.read_bytes().decode("utf-8-sig")), base)
    except OSError as error:
        raise unread.error(f"{error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise unread.error(f"it is not valid TOML: {error}.") from None
    except ValueError as error:
        raise unread.error(str(error)) from None


def _parse(path: Path, document: dict[str, Any], base: Policy) -> Policy:
    _table(document, "the file", _TABLES)
    if "plugins" not in document and base.path is None:
        raise ValueError('it needs a [plugins] table with a line for each one that may load: NAME = ">=1.0".')
    plugins = _plugins(document.get("plugins", dict(base.plugins)))
    limits = _table(document.get("limits", {}), "[limits]", [*CEILINGS, "privacy_mode"])
    required = _table(document.get("require", {}), "[require]", ("lock", "log", "extras"))
    return Policy(
        path,
        MappingProxyType(_ceilings(limits)),
        _flag(limits, "privacy_mode", "limits"),
        MappingProxyType(plugins),
        _names(document, "primitives"),
        _names(document, "functions"),
        _names(document, "capabilities", ["deny"]).deny,
        MappingProxyType(_preferred(document.get("prefer", {}), plugins)),
        _flag(required, "lock", "require"),
        _flag(required, "log", "require"),
        tuple(_texts(required.get("extras", []), "extras", "require")),
        document,
    )


def _table(value: Any, place: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{place} must be a table.")
    for key in value:
        if keys is not None and key not in keys:
            raise ValueError(f"{place} has the unknown key {quote(key)}. {suggest(key, keys)}")
    return value


def _plugins(value: Any) -> dict[str, str]:
    plugins = {}
    for name, versions in _table(value, "[plugins]").items():
        if canonical(name) in plugins:
            raise ValueError(f"[plugins] lists {quote(name)} twice.")
        if canonical(name) in ("dale", CORE):
            raise ValueError(f"{quote(name)} is no plugin. List those that `dale plugins` shows.")
        if not (isinstance(versions, str) and is_range(versions)):
            raise ValueError(
                f'[plugins] must give {quote(name)} a range such as ">=1.0", "==1.2.3" or "*".'
                + _LIKELY_SLIPS.get(type(versions), "")
            )
        plugins[canonical(name)] = versions
    return plugins


def _names(document: dict[str, Any], table: str, keys: Collection[str] = ("allow", "deny")) -> Names:
    lists = _table(document.get(table, {}), f"[{table}]", keys)
    return Names(**{key: frozenset(_texts(value, key, table)) for key, value in lists.items()})


def _texts(value: Any, key: str, table: str) -> list[str]:
    if not (isinstance(value, list) and all(isinstance(name, str) for name in value)):
        raise ValueError(f"{key} under [{table}] must be a list of names.")
    return value


def _flag(values: dict[str, Any], key: str, table: str) -> bool:
    flag = values.get(key, False)
    if not isinstance(flag, bool):
        raise ValueError(f"{key} under [{table}] must be true or false.")
    return flag


def _ceilings(limits: dict[str, Any]) -> dict[str, int]:
    ceilings = {name: value for name, value in limits.items() if name in CEILINGS}
    for name, ceiling in ceilings.items():
        if type(ceiling) is not int or ceiling < 0:
            raise ValueError(f"{name} under [limits] must be a whole number, zero or more.")
    return ceilings


def _preferred(value: Any, plugins: Collection[str]) -> dict[tuple[str, str], str]:
    preferred = {}
    for kind, choices in _table(value, "[prefer]", _CONTESTED).items():
        for name, distribution in _table(choices, f"[prefer.{kind}]").items():
            if not isinstance(distribution, str) or canonical(distribution) not in plugins:
                raise ValueError(f"[prefer.{kind}] must give {quote(name)} to one of the [plugins].")
            preferred[kind, name] = canonical(distribution)
    return preferred
