"""The hooks through which a plugin reaches DALE."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("dale")
hookimpl = pluggy.HookimplMarker("dale")
# True while a plugin is being imported or asked for what it adds.
loading = ContextVar("loading", default=False)


@hookspec
def dale_primitives() -> Sequence[Any]:
    """Return the primitives that this plugin adds to the catalog."""
    raise NotImplementedError


@hookspec
def dale_functions() -> Sequence[Any]:
    """Return the functions that this plugin adds to the grammar."""
    raise NotImplementedError


@hookspec
def dale_measures() -> Sequence[Any]:
    """Return the measures that this plugin adds to the grammar."""
    raise NotImplementedError


@hookspec
def dale_commands() -> Sequence[Callable[..., None]]:
    """Return functions to add as `dale NAME` commands, with Typer-style parameters."""
    raise NotImplementedError


@hookspec
def dale_before_call(call: Any) -> str | None:
    """Look at a checked call before it is priced and run. Return a reason to refuse it."""


@hookspec
def dale_after_call(call: Any, outcome: Any) -> None:
    """Learn how a checked call ended: done, refused or failed."""
