"""The ceilings that a registry works under."""

from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path

import psutil

from dale.errors import InvalidParamsError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@cache
def _half_of_available_memory() -> int:
    available = int(psutil.virtual_memory().available)
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        available = min(available, int(limit))
    return available // 2


@dataclass(frozen=True, kw_only=True)
class RegistryLimits:
    """Ceilings for one registry. The host may approve a step past the first two; the rest are hard.

    Attributes:
        max_result_rows: Rows that a step may grow to, or pairs that it may compare.
        max_result_bytes: Bytes that a step may grow to.
        max_handles: Handles alive at once.
        max_tool_calls: Steps on this registry. `None` is unlimited, but 200 in an agent run.
        max_total_bytes: Bytes in all live handles, and in any one file being loaded.
    """

    max_result_rows: int = 1_000_000
    max_result_bytes: int = 500_000_000
    max_handles: int = 10_000
    max_tool_calls: int | None = None
    max_total_bytes: int = field(default_factory=_half_of_available_memory)

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if not (isinstance(value, int) and value >= 0) and not (value is None and limit.default is None):
                raise InvalidParamsError(f"{limit.name} must be a whole number, zero or more.")
