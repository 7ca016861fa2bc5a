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


def too_large(what: str, size: int, room: int, repair: str) -> dale.RegistryLimitError:
    """The error for rows that one process would have to hold."""
    return dale.RegistryLimitError(
        f"{what} {repair}", {"out_of_room": True}, found=f"{size:,} bytes needed, {room:,} free"
    )
