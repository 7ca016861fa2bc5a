"""The four hooks through which a plugin reaches DALE."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from dale.calls import Call, Outcome
    from dale.spec import Primitive

hookspec = pluggy.HookspecMarker("dale")
hookimpl = pluggy.HookimplMarker("dale")


@hookspec
def dale_primitives() -> Sequence[Primitive]:
    """Return the primitives that this plugin adds to the catalog."""
    raise NotImplementedError


@hookspec
def dale_commands() -> Sequence[Callable[..., None]]:
    """Return functions to add as `dale NAME` commands, with Typer-style parameters."""
    raise NotImplementedError


@hookspec
def dale_before_call(call: Call) -> str | None:
    """Look at a checked call before it is priced and run. Return a reason to refuse it."""


@hookspec
def dale_after_call(call: Call, outcome: Outcome) -> None:
    """Learn how a checked call ended: done, refused or failed."""
