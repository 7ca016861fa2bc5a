"""Lets an estimator and its primitive share work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

R = TypeVar("R")
P = TypeVar("P")
T = TypeVar("T")

_results: ContextVar[dict[object, Any]] = ContextVar("results")


def once_per_step(prepare: Callable[[R, P], T]) -> Callable[[R, P], T]:
    """Make a function of `(registry, params)` run once in a step, however often the step calls it."""

    @wraps(prepare)
    def remembered(registry: R, params: P) -> T:
        results = _results.get({})
        # Holding `params` keeps its id from being reused within the step.
        key = (prepare, id(params))
        if key not in results:
            results[key] = (params, prepare(registry, params))
        result: T = results[key][1]
        return result

    return remembered


@contextmanager
def step_memory() -> Iterator[None]:
    """The span of one step."""
    token = _results.set({})
    try:
        yield
    finally:
        _results.reset(token)


def forget_step() -> None:
    """Have the step work everything out again, since more is now known about its inputs."""
    _results.get({}).clear()
