"""Lets steps run in other processes, while dispatch still checks, gates, audits and logs them here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from dale.data.table import Table
from dale.engine.later import Later
from dale.errors import DaleError
from dale.primitives.calls import Call
from dale.primitives.spec import CostEstimate, Returned


class RemoteStep(Protocol):
    """A step that a runner has taken on."""

    def estimate(self) -> CostEstimate | None:
        """Its cost in all, or `None` if it cannot grow. No more is made than the gate would let through."""

    def run(self) -> Returned:
        """Its result. This is called only if the gate opens."""


class Runner(Protocol):
    """What `DataRegistry.runner` may hold."""

    def begin(self, steps: Sequence[tuple[str, Call, Later | None]]) -> None:
        """Hear of a plan before step one: each step's label, its call and what is wanted from it."""

    def take(
        self, call: Call, params: Mapping[str, Any], later: Later | None, blame: Callable[[DaleError], None]
    ) -> RemoteStep | None:
        """Take on a step that no hook has refused, or leave it to run here. `params` are as written."""

    def loaded(self, call: Call, table: Table) -> None:
        """Hear of a table that a loader has given."""
