"""An organisation's rules on what may load and run."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dale.errors import PolicyError


@dataclass(frozen=True)
class Policy:
    """With no `path`, the policy that allows everything."""

    path: Path | None = None
    ceilings: Mapping[str, int] = field(default_factory=dict)
    privacy_mode: bool = False

    def allows(self, primitive: str) -> bool:
        return True


def read_policy(path: str | os.PathLike[str] | None = None) -> Policy:
    """The policy at `path`, or else at `DALE_POLICY`, or else the open one."""
    if path is not None or "DALE_POLICY" in os.environ:
        raise PolicyError("Policies are not supported.")
    return Policy()
