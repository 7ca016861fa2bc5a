"""Starting a command quickly."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Command = TypeVar("Command", bound=Callable[..., None])


@contextmanager
def starting_up() -> Iterator[None]:
    """Wraps slow imports. What they make lasts as long as the process, so the collector can skip it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def starts_at_once(command: Command) -> Command:
    """Marks a command that cannot wait for the catalog. The policy is checked when it opens a registry."""
    vars(command)["starts_at_once"] = True
    return command
