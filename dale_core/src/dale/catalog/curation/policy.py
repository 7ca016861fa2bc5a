"""An organisation's rules on what may load and run."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from dale.catalog.curation.installed import CORE, canonical, is_range
from dale.errors import PolicyError, quote, suggest

CEILINGS = ("max_result_rows", "max_result_bytes", "max_handles", "max_tool_calls", "max_total_bytes")
_CONTESTED = ("primitives", "functions", "commands", "suffixes")
# What a value of this type under [plugins] most likely means.
_LIKELY_SLIPS = {
    dict: " Put quotes around a name that has a dot.",
    list: " allow and deny go under [primitives].",
    **dict.fromkeys((int, bool), " Ceilings and privacy_mode go under [limits]."),
}


@dataclass(frozen=True)
class Policy:
    """With no `path`, the policy that allows everything.

    Attributes:
        plugins: A version range for each distribution that may load.
        ceilings: Values of `RegistryLimits` that nothing raises.
        preferred: The distribution that gets a contested name, by its kind and that name.
    """

    path: Path | None = None
    ceilings: Mapping[str, int] = field(default_factory=dict)
    privacy_mode: bool = False
    plugins: Mapping[str, str] = field(default_factory=dict)
    allow: frozenset[str] | None = None
    deny: frozenset[str] = frozenset()
    preferred: Mapping[tuple[str, str], str] = field(default_factory=dict)

    def allows(self, primitive: str) -> bool:
        """Whether a primitive of this name may be called."""
        return primitive not in self.deny and (self.allow is None or primitive in self.allow)

    def error(self, problem: str) -> PolicyError:
        """The error for a policy that cannot be obeyed as it is written."""
        return PolicyError(f"The policy cannot be used: {problem}", found=str(self.path))


def read_policy(path: str | os.PathLike[str] | None = None) -> Policy:
    """The policy at `path`, or else at `DALE_POLICY`, or else the open one. Any doubt raises."""
    if path is None:
        path = os.environ.get("DALE_POLICY")
    if path is None:
        return Policy()
    if not os.fspath(path).strip():
        raise PolicyError("The policy's path is empty. Give --policy or DALE_POLICY a file, or drop them.")
    import tomllib

    unread = Policy(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111 - Path's raises on a bad user
    assert unread.path
    try:
        return _parse(unread.path, tomllib.loads(unread.path.read_bytes().decode("utf-8-sig")))
    except OSError as error:
        raise unread.error(f"{error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise unread.error(f"it is not valid TOML: {error}.") from None
    except ValueError as error:
        raise unread.error(str(error)) from None


def _parse(path: Path, document: dict[str, Any]) -> Policy:
    _table(document, "the file", ("plugins", "primitives", "limits", "prefer"))
    if "plugins" not in document:
        raise ValueError('it needs a [plugins] table with a line for each one that may load: NAME = ">=1.0".')
    plugins = _plugins(document["plugins"])
    primitives = _table(document.get("primitives", {}), "[primitives]", ("allow", "deny"))
    names = {key: _names(value, key) for key, value in primitives.items()}
    ceilings, privacy_mode = _limits(document.get("limits", {}))
    return Policy(
        path,
        MappingProxyType(ceilings),
        privacy_mode,
        MappingProxyType(plugins),
        names.get("allow"),
        names.get("deny", frozenset()),
        MappingProxyType(_preferred(document.get("prefer", {}), plugins)),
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


def _names(value: Any, key: str) -> frozenset[str]:
    if not (isinstance(value, list) and all(isinstance(name, str) for name in value)):
        raise ValueError(f"{key} under [primitives] must be a list of names.")
    return frozenset(value)


def _limits(value: Any) -> tuple[dict[str, int], bool]:
    ceilings = dict(_table(value, "[limits]", [*CEILINGS, "privacy_mode"]))
    privacy_mode = ceilings.pop("privacy_mode", False)
    if not isinstance(privacy_mode, bool):
        raise ValueError("privacy_mode under [limits] must be true or false.")
    for name, ceiling in ceilings.items():
        if type(ceiling) is not int or ceiling < 0:
            raise ValueError(f"{name} under [limits] must be a whole number, zero or more.")
    return ceilings, privacy_mode


def _preferred(value: Any, plugins: Collection[str]) -> dict[tuple[str, str], str]:
    preferred = {}
    for kind, choices in _table(value, "[prefer]", _CONTESTED).items():
        for name, distribution in _table(choices, f"[prefer.{kind}]").items():
            if not isinstance(distribution, str) or canonical(distribution) not in plugins:
                raise ValueError(f"[prefer.{kind}] must give {quote(name)} to one of the [plugins].")
            preferred[kind, name] = canonical(distribution)
    return preferred
