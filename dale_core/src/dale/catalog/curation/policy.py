"""An organisation's rules on what may load and run, and how a second policy tightens them."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from dale.errors import PolicyError


@dataclass(frozen=True)
class Names:
    """The `allow` and `deny` lists of one table. With no `allow` list, all that is not denied is allowed."""

    allow: frozenset[str] | None = None
    deny: frozenset[str] = frozenset()

    def allows(self, name: str) -> bool:
        """Whether the lists let this name through."""
        return name not in self.deny and (self.allow is None or name in self.allow)

    def __and__(self, other: Names) -> Names:
        lists = [each.allow for each in (self, other) if each.allow is not None]
        return Names(frozenset.intersection(*lists) if lists else None, self.deny | other.deny)


@dataclass(frozen=True)
class Policy:
    """With no `path`, the policy that allows everything.

    Attributes:
        plugins: A version range for each distribution whose primitives, functions and commands may be used.
        ceilings: Values of `RegistryLimits` that nothing raises.
        denied_capabilities: What no primitive may be able to do.
        preferred: The distribution that gets a contested name, by its kind and that name.
        extras: Requirements, such as `dale-core[agent]`, that the lock pins beside the plugins' own.
        document: The file's content, which the lock pins.
        merged: The environment's policy and the one that tightens it, if this is the two together.
    """

    path: Path | None = None
    ceilings: Mapping[str, int] = field(default_factory=dict)
    privacy_mode: bool = False
    plugins: Mapping[str, str] = field(default_factory=dict)
    primitives: Names = Names()
    functions: Names = Names()
    denied_capabilities: frozenset[str] = frozenset()
    preferred: Mapping[tuple[str, str], str] = field(default_factory=dict)
    require_lock: bool = False
    require_log: bool = False
    extras: tuple[str, ...] = ()
    document: Mapping[str, Any] = field(default_factory=dict)
    merged: tuple[Policy, ...] = ()

    @property
    def layers(self) -> tuple[Policy, ...]:
        """A policy for each file in force, with the environment's first."""
        return self.merged or ((self,) if self.path else ())

    @property
    def lock_path(self) -> Path:
        """`FILE.lock`. A link to a policy does not shed the lock that lies beside the real file."""
        assert self.path
        given, real = (path.with_name(f"{path.name}.lock") for path in (self.path, self.path.resolve()))
        return real if not os.path.lexists(given) and os.path.lexists(real) else given

    def allows(self, primitive: str) -> bool:
        """Whether the lists under `[primitives]` let a primitive of this name be called."""
        return self.primitives.allows(primitive)

    def withholds(self, kind: str, name: str, distribution: str) -> bool:
        """Whether a plugin cannot have this name because a second policy narrowed `[plugins]`.

        Leaving out the plugin that the environment prefers does not hand its name to a rival.
        """
        owners: Collection[str] = {distribution, self.preferred.get((kind, name), distribution)}
        return bool(self.merged) and not all(owner in self.plugins for owner in owners)

    def tightened(self, other: Policy) -> Policy:
        """The policy that allows only what both this and `other` do."""
        ceilings = {
            name: min(each.ceilings[name] for each in (self, other) if name in each.ceilings)
            for name in {**self.ceilings, **other.ceilings}
        }
        preferred = {key: owner for key, owner in other.preferred.items() if owner in self.plugins}
        return Policy(
            other.path,
            MappingProxyType(ceilings),
            self.privacy_mode or other.privacy_mode,
            # Each layer's own ranges are checked as the plugins are found.
            MappingProxyType({name: each for name, each in other.plugins.items() if name in self.plugins}),
            self.primitives & other.primitives,
            self.functions & other.functions,
            self.denied_capabilities | other.denied_capabilities,
            MappingProxyType({**preferred, **self.preferred}),
            self.require_lock or other.require_lock,
            self.require_log or other.require_log,
            merged=(self, other),
        )

    def error(self, problem: str) -> PolicyError:
        """The error for a policy that cannot be obeyed as it is written."""
        return PolicyError(f"The policy cannot be used: {problem}", found=str(self.path))
