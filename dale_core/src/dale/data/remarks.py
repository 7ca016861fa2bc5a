"""A note that costs a count."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Remark:
    """One of `Table.remarks`, in a form whose counts for several pieces of the rows can be added up.

    Attributes:
        count: Gives numbers of rows. If the first is 0, there is nothing to say.
        words: Says them.
    """

    count: Callable[[], tuple[int, ...]]
    words: Callable[..., str]

    def __call__(self) -> str | None:
        counts = self.count()
        return self.words(*counts) if counts[0] else None
