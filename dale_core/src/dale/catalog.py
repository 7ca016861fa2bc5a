"""The closed set of primitives that a registry may run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from dale.errors import ExportError, LoadError, PolicyError, PrimitiveNotFoundError, quote, suggest
from dale.plugins.discovery import Plugin, load_plugins
from dale.plugins.policy import Policy, read_policy
from dale.spec import CostEstimate, Example, Primitive, Returned

if TYPE_CHECKING:
    from dale.registry import DataRegistry

P = TypeVar("P", bound=BaseModel)

# Every use of the decorator, so that the default catalog can find those in the host's own script.
_declared: dict[tuple[str, str], Primitive] = {}


def primitive(
    name: str,
    param_schema: type[P],
    *,
    cost_estimator: Callable[[DataRegistry, P], CostEstimate] | None = None,
    bounded_by_input: bool = False,
    creates_handle: bool = False,
    reveals_values: bool = False,
    example: Example | None = None,
    keywords: str = "",
    reads: Sequence[str] = (),
    writes: Sequence[str] = (),
) -> Callable[[Callable[[DataRegistry, P], Returned]], Primitive]:
    """Declare a function as a primitive. The first paragraph of its docstring is what the model reads.

    The function returns a `Table` or a Polars frame, which becomes the new handle, or a `PrimitiveOutput`.

    Args:
        name: Its name in a plan.
        param_schema: Its parameters. Handles, fields and files that carry markers are checked before it runs.
        cost_estimator: Prices a call for the gate, never too low.
        bounded_by_input: Promises no more rows than its input handles have together. A loader sets it too.
        creates_handle: Whether it makes a handle, called by its `name` parameter.
        reveals_values: Whether its result is for the model to read. Such results are budgeted and logged,
            and withheld in private mode; any other result is for the host alone.
        example: One worked call.
        keywords: Everyday words for what it does, which help the model find it.
        reads: The file suffixes that it loads, such as `(".csv",)`.
        writes: The file suffixes that it exports.
    """

    def declare(fn: Callable[[DataRegistry, P], Returned]) -> Primitive:
        spec = Primitive(
            name,
            fn,
            param_schema,
            cost_estimator,
            bounded_by_input,
            creates_handle,
            reveals_values,
            example,
            keywords,
            tuple(reads),
            tuple(writes),
        )
        _declared[fn.__module__, name] = spec
        _with_host_primitives.cache_clear()
        return spec

    return declare


class Catalog:
    """An immutable set of primitives, with the plugins that supplied them and the policy that binds them."""

    def __init__(
        self,
        primitives: Iterable[Primitive] = (),
        *,
        plugins: Iterable[Plugin] = (),
        policy: Policy | None = None,
    ) -> None:
        self._plugins = tuple(plugins)
        self._policy = policy or Policy()
        self._claims: dict[str, list[Primitive]] = {}
        for spec in sorted(primitives, key=lambda spec: (spec.name, spec.distribution)):
            self._claims.setdefault(spec.name, []).append(spec)

    @classmethod
    def discover(cls, policy: str | os.PathLike[str] | None = None) -> Catalog:
        """The installed plugins' primitives, under the `policy` file or else the one in `DALE_POLICY`."""
        rules = read_policy(policy)
        plugins = load_plugins(rules)
        specs = [
            replace(spec, distribution=plugin.distribution, version=plugin.version)
            for plugin in plugins
            for spec in plugin.primitives()
        ]
        return cls(specs, plugins=plugins, policy=rules)

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        """Every installed plugin, loaded or not."""
        return self._plugins

    @property
    def policy(self) -> Policy:
        """The policy in force; with no policy file, one that allows everything."""
        return self._policy

    def with_primitives(self, *primitives: Primitive) -> Catalog:
        """A catalog with these as well."""
        known = [spec for claims in self._claims.values() for spec in claims]
        return Catalog([*known, *primitives], plugins=self._plugins, policy=self._policy)

    def names(self) -> list[str]:
        """The primitives that may be called, sorted."""
        return [
            name for name, claims in self._claims.items() if len(claims) == 1 and self._policy.allows(name)
        ]

    def get(self, name: str) -> Primitive:
        """The primitive called `name`, if it exists and may be called."""
        claims = self._claims.get(name, []) if isinstance(name, str) else []
        if not claims:
            raise PrimitiveNotFoundError(f"No primitive {quote(name)}. {suggest(str(name), self.names())}")
        if not self._policy.allows(name):
            raise PolicyError(f"The policy does not allow {quote(name)}.")
        if len(claims) > 1:
            raise PolicyError(
                f"{' and '.join(spec.owner for spec in claims)} each define {quote(name)}. "
                "Neither is used. Uninstall one, or list only one under [plugins] in a policy."
            )
        return claims[0]

    def loader_for(self, file_name: str) -> Primitive:
        """The primitive that reads files with this name's suffix."""
        return self._by_suffix(file_name, {s: spec for spec in self for s in spec.reads}, LoadError, "reads")

    def exporter_for(self, file_name: str) -> Primitive:
        """The primitive that writes files with this name's suffix."""
        return self._by_suffix(
            file_name, {s: spec for spec in self for s in spec.writes}, ExportError, "writes"
        )

    def __iter__(self) -> Iterator[Primitive]:
        return map(self.get, self.names())

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    @staticmethod
    def _by_suffix(file_name: str, known: dict[str, Primitive], error: Any, verb: str) -> Primitive:
        fitting = [suffix for suffix in known if file_name.lower().endswith(suffix)]
        if not fitting:
            suffix = PurePath(file_name).suffix
            raise error(
                f"No primitive {verb} {quote(suffix)} files. {suggest(suffix, known)}", found=file_name
            )
        return known[max(fitting, key=len)]


def default_catalog() -> Catalog:
    """The installed plugins' primitives and, unless a policy is in force, those in the host's own script."""
    return _with_host_primitives(_installed(os.environ.get("DALE_POLICY")))


@cache
def _installed(policy: str | None) -> Catalog:
    return Catalog.discover(policy)


@cache
def _with_host_primitives(installed: Catalog) -> Catalog:
    if installed.policy.path:
        return installed
    packaged = {plugin.package for plugin in installed.plugins}
    return installed.with_primitives(
        *(spec for (module, _), spec in _declared.items() if module.partition(".")[0] not in packaged)
    )


def list_primitives() -> list[str]:
    """The names in the default catalog, sorted."""
    return default_catalog().names()


def get_primitive(name: str) -> Primitive:
    """One primitive of the default catalog."""
    return default_catalog().get(name)
