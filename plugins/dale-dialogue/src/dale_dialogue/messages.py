"""The values that processors exchange."""

import itertools
import os
import time
from dataclasses import dataclass, field
from typing import Any

_serial = itertools.count(1)
_prefix = os.urandom(8).hex()


def _renew_prefix() -> None:
    global _prefix
    _prefix = os.urandom(8).hex()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_prefix)


def _new_id() -> str:
    # As unique as a UUID, which would cost more than the rest of a hop.
    return f"{_prefix}-{next(_serial)}"


@dataclass(frozen=True)
class Message:
    """An immutable value. Its class decides which processor gets it.

    Attributes:
        id: Unique, across processes too.
        timestamp: When it was made, in nanoseconds since 1970.
    """

    content: Any
    id: str = field(default_factory=_new_id, init=False, repr=False)
    timestamp: int = field(default_factory=time.time_ns, init=False, repr=False)

    @property
    def name(self) -> str:
        """The name of its class."""
        return type(self).__name__


class IngressMessage(Message):
    """A message that enters a composite."""


class EgressMessage(Message):
    """A message that ends a composite's run."""


MessageTypes = tuple[type[Message], ...]
