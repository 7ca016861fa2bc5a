"""Upper bounds on the bytes that a value takes, found without working it out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from dale.data.from_python import to_series
from dale.data.sizes import size_of
from dale.data.table import Table
from dale.data.types import NESTED, kind_of, list_items, record_parts
from dale.grammar.limits import DEFAULT_CEILING
from dale.grammar.nodes import Case, Const, FieldValue, FunctionCall, Node, Value, walk

_VIEW = 16
_BEYOND_ANY_MEMORY = 2**62
# The longest that a number, and that any other single value, is as text.
_NUMBER_TEXT, _SCALAR_TEXT = 24, 48
# JSON spells a control character in six bytes.
_ESCAPED = 6
_CASE_GROWTH = {"lower": 1.5, "upper": 3}
_SHORTENING = ("trim", "split_part", "substring", "extract")
_CHOOSING = ("coalesce", "least", "greatest")
_GROWING = ("concat", "replace", "to_text")


@dataclass(frozen=True)
class _Bound:
    """The most that a column takes as it is `stored`, and `spelt` as text.

    `dtype` is None for any fixed-width result. `count` bounds how often some text occurs in it.
    `constant` says that every row is the same.
    """

    stored: int
    spelt: int
    dtype: pl.DataType | None = None
    count: Callable[[str], int] | None = None
    constant: bool = False

    def occurrences(self, sought: str) -> int:
        loose = self.spelt // len(sought.encode())
        return min(loose, self.count(sought)) if self.count else loose


def value_bytes(
    values: Iterable[tuple[str, Value]], table: Table, ceiling: int = DEFAULT_CEILING
) -> list[int]:
    """An upper bound on the size of each named value, and of any text made on the way to it.

    A value may use those before it as fields. Bounds take the trouble to be tight only near `ceiling`.
    """
    pricer, sizes = _Pricer(table, ceiling), []
    for name, value in values:
        pricer.scratch = 0
        # Counts are lazy, and a long list of values would chain them past the recursion limit.
        pricer.added[name] = replace(pricer.bound(value), count=None)
        sizes.append(max(pricer.added[name].stored, pricer.scratch))
    return sizes


def scratch_bytes(node: Node, table: Table, ceiling: int = DEFAULT_CEILING) -> int:
    """An upper bound on the longest text that a predicate or value makes, or 0 if none of it can grow."""
    pricer = _Pricer(table, ceiling)
    pricer.visit(node)
    return pricer.scratch


class _Pricer:
    def __init__(self, table: Table, ceiling: int) -> None:
        self.table, self.rows, self.ceiling = table, table.height, ceiling
        self.added: dict[str, _Bound] = {}
        self.scratch = 0
        self._stored_field = cache(lambda name: _of_series(table.column(name).values))

    def visit(self, node: Node) -> None:
        for inner in walk(node):
            if isinstance(inner, FunctionCall) and inner.fn in _GROWING:
                self.bound(inner)
            for part in filter(_is_long_text, _inputs(inner)):
                self.bound(part)

    def bound(self, value: Value) -> _Bound:
        if isinstance(value, FieldValue):
            return self._field(value.field)
        if isinstance(value, Const):
            one = _of_series(to_series([value.const]))
            if _is_long_text(value):
                self.scratch = max(self.scratch, one.stored * self.rows)
            return _Bound(one.stored * self.rows, one.spelt * self.rows, one.dtype, constant=True)
        if isinstance(value, Case):
            for branch in value.case:
                self.visit(branch.when)
            return self._choice(list(map(self.bound, _inputs(value))))
        result = self._call(value, list(map(self.bound, _inputs(value))))
        if result.dtype == pl.String:
            self.scratch = max(self.scratch, result.stored)
        return result

    def _field(self, name: str) -> _Bound:
        if name in self.added:
            return self.added[name]
        whole = next((bound for top, bound in self.added.items() if name.startswith(top + ".")), None)
        if whole is None or name in self.table:
            return self._stored_field(name)
        return self._untyped([whole])

    def _call(self, call: FunctionCall, parts: list[_Bound]) -> _Bound:
        first = parts[0]
        if call.fn in _CHOOSING:
            return self._choice(parts)
        if call.fn in _SHORTENING:
            return self._text(first.spelt, first.count)
        if call.fn in _CASE_GROWTH:
            return self._text(int(first.spelt * _CASE_GROWTH[call.fn]))
        if call.fn == "replace":
            return self._replaced(first, **call.options)
        if call.fn == "to_text" and call.options:
            # No code of two characters gives more than ten bytes.
            return self._text(self.rows * 5 * len(call.options["format"].encode()))
        if call.fn in _GROWING:
            return self._text(sum(part.spelt for part in parts))
        return _Bound(8 * self.rows, _SCALAR_TEXT * self.rows)

    def _text(self, spelt: int, count: Callable[[str], int] | None = None) -> _Bound:
        spelt = min(spelt, _BEYOND_ANY_MEMORY)
        return _Bound(_VIEW * self.rows + spelt, spelt, pl.String(), count)

    def _replaced(self, text: _Bound, old: str, new: str) -> _Bound:
        old_size, new_size = len(old.encode()), len(new.encode())
        growth, matches = max(0, new_size - old_size), text.spelt // old_size
        # Counting is half the work of replacing, so it waits until the cheap bound starts to matter.
        found = cache(lambda: text.occurrences(old))
        if matches * growth > self.ceiling // 16:
            matches = found()

        def count(sought: str) -> int:
            # An occurrence that is new must touch a place where something was replaced.
            touching = new_size + len(sought.encode()) - 1 if not new or set(new) & set(sought) else 0
            return text.occurrences(sought) + found() * touching

        return self._text(text.spelt + matches * growth, count)

    def _choice(self, parts: list[_Bound]) -> _Bound:
        typed = [part for part in parts if part.dtype != pl.Null] or parts
        kinds = {kind_of(part.dtype) if part.dtype else "int" for part in typed}
        spelt = sum(part.spelt for part in typed if not part.constant)
        spelt += max((part.spelt for part in typed if part.constant), default=0)
        if kinds == {"str"}:
            return self._text(spelt)
        if not kinds & {*NESTED, "mixed", "other"}:
            return _Bound((16 if "decimal" in kinds else 8) * self.rows, _SCALAR_TEXT * self.rows)
        if len({part.dtype for part in typed}) == 1 and kinds != {"other"}:
            return _Bound(sum(part.stored for part in typed), spelt, typed[0].dtype)
        return self._untyped(typed)

    def _untyped(self, parts: list[_Bound]) -> _Bound:
        """Values that are stored anew: as mixed cells, or as records padded with each other's fields."""
        padding = sum(len(str(part.dtype)) for part in parts if part.dtype and part.dtype.is_nested())
        size = sum(2 * _SCALAR_TEXT * self.rows + part.spelt * _ESCAPED * (1 + padding) for part in parts)
        size = min(size, _BEYOND_ANY_MEMORY)
        return _Bound(size, size, pl.Object())


def _inputs(node: Node) -> list[Value]:
    """The values that a function or a case works on in every row."""
    if isinstance(node, Case):
        return [branch.then for branch in node.case] + ([node.else_] if node.else_ else [])
    return node.operands if isinstance(node, FunctionCall) else []


def _is_long_text(value: Value) -> bool:
    """Whether this is a constant whose copy in each row could outweigh the row."""
    return isinstance(value, Const) and len(str(value.const)) > _SCALAR_TEXT


def _of_series(values: pl.Series) -> _Bound:
    stored = size_of(values)
    if values.dtype == pl.String:
        count = cache(lambda sought: int(values.str.count_matches(sought, literal=True).cast(pl.Int64).sum()))
        return _Bound(stored, stored - _VIEW * len(values), values.dtype, count)
    return _Bound(stored, sum(_json_bytes(values)), values.dtype)


def _json_bytes(values: pl.Series) -> Iterator[int]:
    kind = kind_of(values.dtype)
    if kind in ("str", "mixed"):
        yield size_of(values) * (_ESCAPED if kind == "str" else 1)
    elif kind not in NESTED:
        yield len(values) * (_NUMBER_TEXT if kind in ("int", "float", "bool", "null") else _SCALAR_TEXT)
    else:
        yield 4 * len(values)
        for name, inner in ({"": list_items(values)} if kind == "list" else record_parts(values)).items():
            yield len(inner) * (4 + _ESCAPED * len(name))
            yield from _json_bytes(inner)
