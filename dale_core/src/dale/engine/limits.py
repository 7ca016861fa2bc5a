"""The ceilings that a registry works under."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path

import psutil

from dale.errors import InvalidParamsError

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@cache
def _available_memory() -> int:
    """What the machine has free, or what the process's container or service may use if that is less."""
    return min([int(psutil.virtual_memory().available), *_group_limits()])


def _group_limits() -> Iterator[int]:
    own = ["/"]
    with suppress(OSError):
        own += [line.split(":", 2)[-1] for line in _OWN_GROUPS.read_text().splitlines()]
    # The limit may be set on any group above ours, in either version of the interface.
    for group in {each for path in own for each in (Path(path.lstrip("/")), *Path(path.lstrip("/")).parents)}:
        for file in (_GROUPS / group / "memory.max", _GROUPS / "memory" / group / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                yield int(file.read_text())


def _room_under_own_limits() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave. Windows has neither."""
    with suppress(ImportError):
        import resource

        for kind, used in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                # What earlier runs freed stays reserved, and is used again.
                yield max(limit - getattr(psutil.Process().memory_info(), used, 0), limit // 4)


def _default_total_bytes() -> int:
    # Those limits count what the allocator reserves, which is more than it uses.
    return min([_available_memory() // 2, *(room // 3 for room in _room_under_own_limits())])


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
    max_total_bytes: int = field(default_factory=_default_total_bytes)

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if not (isinstance(value, int) and value >= 0) and not (value is None and limit.default is None):
                raise InvalidParamsError(f"{limit.name} must be a whole number, zero or more.")
