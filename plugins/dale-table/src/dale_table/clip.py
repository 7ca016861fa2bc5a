"""Cuts any value down to a number of bytes of JSON, and marks each cut where it falls."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import dale

MAX_BYTES = 4000
MAX_ITEMS = 50
_MAX_DEPTH = 32
_LABEL_BYTES = 160
# Room for any one mark, with its brackets.
_MARK_BYTES = 40
# When room is short, show fewer rows rather than cut them, but cut fields rather than drop them.
_ITEM_SHARE, _FIELD_SHARE = 1000, 64


@dataclass(frozen=True)
class LongText:
    """The start of a text, and the length of the whole."""

    start: str
    length: int


@dataclass(frozen=True)
class Branch:
    """The first entries of a list or a mapping, as (key, value), and how many it has in all."""

    entries: Sequence[tuple[Any, Any]]
    total: int
    keyed: bool
    least_share: int = _ITEM_SHARE

    @cached_property
    def labels(self) -> list[str]:
        """The keys as short text. One that comes out like an earlier one, or like the mark, gains a prime."""
        taken = {"...": None}
        for key, _ in self.entries:
            label = Clipper().fit(_key_text(key), _LABEL_BYTES)
            while label in taken:
                label += "'"
            taken[label] = None
        return list(taken)[1:]

    def spaced(self) -> Iterator[tuple[int, Any]]:
        """Each value, after the bytes that its key and punctuation take."""
        for place, (_, value) in enumerate(self.entries):
            yield json_bytes(self.labels[place]) + 4 if self.keyed else 2, value


class Clipper:
    """Makes plain JSON, and remembers whether it `cut` anything."""

    def __init__(self) -> None:
        self.cut = False

    def fit(self, value: Any, budget: int, depth: int = 0) -> Any:
        """`value` in at most `budget` bytes, which must leave room for a mark."""
        value = _opened(value)
        if isinstance(value, Branch):
            return self._branch(value, budget, depth)
        if isinstance(value, LongText):
            return self._text(value, budget)
        return value if json_bytes(value) <= budget else self.fit(str(value), budget)

    def _text(self, text: LongText, budget: int) -> str:
        if len(text.start) == text.length and json_bytes(text.start) <= budget:
            return text.start
        self.cut = True

        def marked(kept: int) -> str:
            return f"{text.start[:kept]}...(+{text.length - kept} more chars)"

        lengths = range(1, min(len(text.start), budget))
        return marked(bisect_right(lengths, budget, key=lambda kept: json_bytes(marked(kept))))

    def _branch(self, branch: Branch, budget: int, depth: int) -> Any:
        entries = branch.entries if depth < _MAX_DEPTH else []
        budgets = _budgets(branch, budget) if entries else []
        values = [self.fit(item, room, depth + 1) for (_, item), room in zip(entries, budgets, strict=False)]
        left_out = branch.total - len(values)
        self.cut |= left_out > 0
        mark = [f"+{left_out} more items"] if left_out else []
        if not branch.keyed:
            return values + mark
        labels = branch.labels[: len(values)]
        self.cut |= any(_size(_key_text(key), MAX_BYTES) > _LABEL_BYTES for key, _ in entries[: len(values)])
        return dict(zip([*labels, "..."], values + mark, strict=False))


def json_bytes(value: Any) -> int:
    """The size of plain data in the widest of the usual one-line spellings of JSON."""
    return len(json.dumps(value))


def is_list(value: Any) -> bool:
    """Whether JSON would spell this as an array."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def branch_of(value: Any, count: int = MAX_ITEMS) -> Branch | None:
    """The first `count` entries of a collection, or `None` for any other value."""
    if isinstance(value, Mapping):
        return Branch(list(islice(value.items(), count)), len(value), True, _FIELD_SHARE)
    if isinstance(value, Set):
        value = sorted(value, key=repr)
    if is_list(value):
        return Branch(list(enumerate(islice(value, count))), len(value), False)
    return None


def _opened(value: Any) -> Any:
    """`value` as a `Branch`, a `LongText`, or a JSON number, boolean or null."""
    if isinstance(value, Branch | LongText):
        return value
    if branch := branch_of(value):
        return branch
    plain = value if isinstance(value, str) else dale.to_jsonable(value)
    return LongText(plain[:MAX_BYTES], len(plain)) if isinstance(plain, str) else plain


def _key_text(key: Any) -> Any:
    if isinstance(key, str | LongText):
        return key
    plain = dale.to_jsonable(key)
    return plain if isinstance(plain, str) else json.dumps(plain)


def _size(value: Any, limit: int, depth: int = 0) -> int:
    """The bytes that `value` needs, or `limit` if that is less. It reads no further than it must."""
    value = _opened(value)
    if isinstance(value, LongText):
        return limit if value.length > limit else min(limit, json_bytes(value.start))
    if not isinstance(value, Branch):
        return min(limit, json_bytes(value))
    size = 2 if value.total == len(value.entries) else _MARK_BYTES
    for overhead, item in value.spaced():
        size += overhead
        if size >= limit or depth >= _MAX_DEPTH:
            return limit
        size += _size(item, limit - size, depth + 1)
    return min(size, limit)


def _budgets(branch: Branch, budget: int) -> list[int]:
    """The bytes for each entry that is shown: small ones get all they need, and large ones share the rest."""
    if _size(branch, budget + 1) <= budget:
        return [budget] * len(branch.entries)
    spare = budget - _MARK_BYTES
    share = max(branch.least_share, spare // len(branch.entries) - _LABEL_BYTES)
    needs: list[int] = []
    for overhead, item in branch.spaced():
        spare -= overhead
        need = _size(item, share)
        if need > spare:
            # The first entry is shown in whatever room there is.
            return _topped_up(needs, share, spare) if needs else [spare] if spare >= _MARK_BYTES else []
        needs.append(need)
        spare -= need
    return _topped_up(needs, share, spare)


def _topped_up(needs: list[int], share: int, spare: int) -> list[int]:
    extra = max(spare, 0) // max(needs.count(share), 1)
    return [need + extra if need == share else need for need in needs]
