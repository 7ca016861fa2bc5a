"""Starting a command quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def starting_up() -> Iterator[None]:
    """Wraps slow imports. What they make lasts as long as the process, so the collector can skip it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
