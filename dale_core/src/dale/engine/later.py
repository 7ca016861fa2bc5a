"""What the rest of a plan wants from each step, so that nothing else is read or built."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from dale.grammar.nodes import And, Comparison
from dale.primitives.calls import Call


@dataclass(frozen=True)
class Later:
    """Lets a step leave its rows unbuilt, for later steps to extend.

    Attributes:
        names: All the text in the parameters of the steps that use the result, or `None` if they may need
            any field. A field that none of it could name is dropped.
        uses: How often the result is read. Rows that are read twice are built once, if they fit.
        tested: All the text in the predicates that the rows are on their way to, if they are read once.
    """

    names: frozenset[str] | None = None
    uses: int = 1
    tested: frozenset[str] = frozenset()

    @property
    def filtered(self) -> bool:
        """Whether the rows are on their way to a predicate. It may pay to wait for that."""
        return bool(self.tested)

    def wants(self, field: str) -> bool:
        """Whether a later step could mean this field, perhaps with a suffix, a dotted part or respelt."""
        if self.names is None or _folded(field) in self._respelt:
            return True
        place = bisect_left(self._sorted, field)
        return place < len(self._sorted) and self._sorted[place].startswith(field)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.names or ())

    @cached_property
    def _respelt(self) -> set[str]:
        return set(map(_folded, self.names or ()))


def look_ahead(calls: Sequence[Call], given: Sequence[str] = ()) -> tuple[list[Later], dict[str, Later]]:
    """What is wanted from each call's result, the last being wanted whole, and from each `given` handle."""
    wanted: dict[str, Later] = {}
    laters, opaque = list[Later](), False
    for call in reversed(calls):
        unused = Later(frozenset() if laters and not opaque else None, 0)
        later = wanted.pop(call.new_handle or "", unused)
        laters.append(Later(None, later.uses) if opaque else later)
        predicates = [each for each in vars(call.params).values() if isinstance(each, Comparison | And)]
        tested = later.tested.union(_text_in(predicates))
        # A primitive without markers may read any handle.
        opaque |= not (call.references.handles or call.references.inputs)
        for name, marker in call.references.handles:
            needed = needs_of(call, laters[-1], name).names
            before = wanted.get(name, Later(frozenset(), 0))
            names = None if needed is None or before.names is None else needed | before.names
            own = Later(names, before.uses + 1, frozenset() if before.uses else tested)
            wanted[name] = before if marker.releases else own
    return laters[::-1], {name: Later() if opaque else wanted.get(name, Later()) for name in given}


def needs_of(call: Call, later: Later, handle: str | None = None) -> Later:
    """What a call needs from one `handle`, or from any, given what is wanted from its result."""
    declared, consults = call.primitive.needs, call.primitive.consults
    needs = declared if isinstance(declared, str) else declared(call.params)
    if consults and handle and handle in consults(call.params):
        needs = "named"
    if needs == "all" or (needs == "carried" and later.names is None):
        return Later()
    own = frozenset(_text_in(call.params))
    return Later(own | (later.names or frozenset()) if needs == "carried" else own)


def _text_in(part: Any) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, BaseModel | dict | list | tuple | set | frozenset):
        items = vars(part).values() if isinstance(part, BaseModel) else part
        for item in (*items, *(part.values() if isinstance(part, dict) else ())):
            yield from _text_in(item)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
