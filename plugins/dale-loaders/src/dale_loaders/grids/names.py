"""Field names that differ only in case or spacing."""

import re
from collections.abc import Iterable, Sequence

import dale

_NAMES_SHOWN = 5


def matched(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of `names` that is among the `known` ones, as it is or else respelt, the known name."""
    names, free = list(names), dict.fromkeys(known)
    found = {name: name for name in names if name in free}
    if len(found) < len(names):
        respelt = {_folded(name): name for name in reversed(free) if name not in found}
        for name in names:
            if name not in found and _folded(name) in respelt:
                found[name] = respelt.pop(_folded(name))
    return found


def listed(names: Sequence[str]) -> str:
    """Names for a note, with the later ones counted."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(dale.quote, names[:_NAMES_SHOWN])) + more


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", name.casefold())
