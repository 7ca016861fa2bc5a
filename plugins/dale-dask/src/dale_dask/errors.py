"""Failures of the cluster itself."""

from collections.abc import Callable

import dale


class ClusterError(dale.DaleError):
    """The scheduler or the workers cannot be reached, or are gone."""

    code = "CLUSTER_ERROR"


class PieceError(Exception):
    """The step in hand failed in one of its pieces. The driver may try it in another way."""

    def __init__(self, located: Callable[[], dale.DaleError], names_rows: bool) -> None:
        # Finding the real rows costs a pass over the data, so it waits until the error is final.
        self.located, self.names_rows = located, names_rows


def cannot_split(size: int, room: int) -> dale.RegistryLimitError:
    """The error for a step whose rows must all be in one process, and are too many."""
    return _too_large(
        "The step cannot be split, and its rows do not fit in one process. "
        "Filter or aggregate first, keep fewer fields, or give each worker more memory.",
        size,
        room,
    )


def too_common(key: str, share: float, size: int, room: int) -> dale.RegistryLimitError:
    """The error for a key whose rows must stay together, and are too many."""
    return _too_large(
        f"One value of {dale.clip(key, 120)}, perhaps a missing one, is on about {share:.0%} of the rows, "
        "and those do not fit on one worker. Filter it out, add a key, or give each worker more memory.",
        size,
        room,
    )


def _too_large(message: str, size: int, room: int) -> dale.RegistryLimitError:
    found = f"{size:,} bytes needed, {room:,} free"
    return dale.RegistryLimitError(message, {"out_of_room": True}, found=found)
