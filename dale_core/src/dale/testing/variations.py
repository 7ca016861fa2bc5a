"""Generated inputs: a primitive's example, varied in the ways that real data varies."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from itertools import cycle
from random import Random
from typing import Any

import polars as pl

from dale.data.build import to_table
from dale.data.from_python import to_series
from dale.data.keys import first_rows
from dale.data.table import Table
from dale.data.to_python import to_values
from dale.data.types import make_frame
from dale.primitives.spec import Primitive
from dale.testing.cases import Case
from dale.testing.markers import NUMBER, TEXT, plant, texts_in
from dale.testing.options import option_cases

Cells = dict[str, list[Any]]

_LARGER_ROWS = 240
_LONG = f" {TEXT}, é;" * 60
_BROKEN_LINE = f'\n{TEXT},{{[,,,"{TEXT}'.encode()
_OTHER_TYPES: dict[str, list[Any]] = {
    "text": [TEXT, f"{TEXT} 2", ""],
    "whole numbers": [NUMBER, 0],
    "negative numbers": [-NUMBER],
    "fractions": [NUMBER + 0.5, float("inf")],
    "empty text": [""],
    "zeros": [0],
    "true and false": [True, False],
    "dates": [date(2024, 2, 29), date(1969, 12, 31)],
    "lists": [[TEXT, "b"], []],
    "records": [{"inner": TEXT}, {"inner": None}],
    "mixed values": [NUMBER, TEXT, [1]],
}
_OTHER_SHAPES: dict[str, Any] = {
    "a list of bare values": [TEXT, "b"],
    "a dict": {TEXT: NUMBER, "b": 2},
    "a set": {TEXT, "b"},
}
_PLANTINGS: list[tuple[tuple[type, ...], bool, str]] = [
    ((str, int, float), True, "values"),
    ((str,), True, "text"),
    ((str, int, float), False, "values, at the end of text"),
    ((str,), False, "endings of text"),
    ((int, float), False, "numbers"),
]
_PUNCTUATED = f"""{TEXT}, "a" | b; c=d\te\nf 'g' <h> \\ & é"""
# Names that Polars reads as patterns or DALE as a path, and ones that code often uses for scratch fields.
_ODD_NAMES = ("*", "^.*$", "a.b", "len", "index", "literal", "count", "é \"'")


def variations(spec: Primitive, example: Case, seed: int, runs: Callable[[Case], bool]) -> Iterator[Case]:
    """The generated cases for a primitive. The same seed gives the same cases.

    They start from the example with markers planted in as many cells as leave a case that still `runs`.
    Otherwise a step that needs addresses or percentages would refuse every case at its first cell.
    """
    random, suffixes = Random(seed), cycle(spec.writes or [""])
    cases = list(_of_files(example, spec.example and spec.example.gives, random))
    if example.tables:
        plantings = list(_plantings(example))
        base = next(filter(runs, plantings), example)
        refused = plantings[: plantings.index(base)] if base in plantings else plantings
        cases += [base, *refused, *_of_handles(base), *_of_fields(base), *_of_sizes(base, random)]
        cases += _of_names(example)
        cases += option_cases(spec, [base, larger(base, _LARGER_ROWS, 20, 0.2, random)])
    else:
        cases += option_cases(spec, [example])
    for case, suffix in zip(cases, suffixes, strict=False):
        outputs = {name: suffix or own for name, own in case.outputs.items()}
        yield replace(case, outputs=outputs, label=case.label + f", written as {suffix}" * bool(suffix))


def larger(base: Case, rows: int, variety: int, gaps: float, random: Random) -> Case:
    """A case with this many rows in each table, drawn from `variety` variants of each cell of `base`."""

    def draw(values: list[Any]) -> list[Any]:
        cells = (
            _nudged(cell, random.randrange(variety)) for cell in random.choices(values or [None], k=rows)
        )
        return [None if gaps and random.random() < gaps else cell for cell in cells]

    how = "gaps" if gaps else "few distinct values" if variety < 10 else "many distinct values"
    return _each_table(
        base, "gaps" if gaps else "larger", f"more rows, with {how}", lambda c: {n: draw(c[n]) for n in c}
    )


def _plantings(example: Case) -> Iterator[Case]:
    spared = set(texts_in(example.params))
    for kinds, both_ends, what in _PLANTINGS:
        change = _each_cell(partial(plant, spared=spared, kinds=kinds, both_ends=both_ends))
        yield _each_table(example, "planted", f"planted {what}", change)


def _of_handles(base: Case) -> Iterator[Case]:
    for name, table in base.tables.items():
        nothing = {"list": [], "dict": {}, "set": set[str]()}[table.kind]
        yield base.with_table("empty", f"{name!r} with no rows", name, table.head(0))
        yield base.with_table("empty", f"{name!r} with no rows or fields", name, to_table(nothing))
        yield base.with_table("empty", f"{name!r} with one row", name, table.head(1))
        for shape, value in _OTHER_SHAPES.items():
            yield base.with_table("shape", f"{name!r} as {shape}", name, to_table(value))
    if len(base.tables) > 1:
        yield _each_table(base, "empty", "no rows anywhere", lambda cells: {name: [] for name in cells})


def _of_fields(base: Case) -> Iterator[Case]:
    for handle, table in base.tables.items():
        cells = cells_of(table)
        if table.height == 1:
            cells = {name: [cell, _nudged(cell, 1)] for name, [cell] in cells.items()}
        for name, values in cells.items() if table.height else ():
            changes: list[tuple[str, str, list[Any]]] = [
                ("missing", "missing in every row", [None] * len(values)),
                ("missing", "missing in one row", [None, *values[1:]]),
                ("type", "with stray text in one row", [*values[:-1], TEXT]),
                ("decimals", "holding decimals", [Decimal(row + 237) / 100 for row in range(len(values))]),
            ]
            changes += [
                ("type", f"holding {kind}", [others[row % len(others)] for row in range(len(values))])
                for kind, others in _OTHER_TYPES.items()
            ]
            for kind, how, changed in changes:
                varied = table_like(table, cells | {name: changed})
                yield base.with_table(kind, f"{name!r} of {handle!r} {how}", handle, varied)
            if name not in table.key_fields and table.holds != "value":
                rest = table_like(table, {other: cells[other] for other in cells if other != name})
                yield base.with_table("absent", f"{handle!r} without {name!r}", handle, rest)


def _of_sizes(base: Case, random: Random) -> Iterator[Case]:
    def repeated(cells: Cells) -> Cells:
        return {name: values * 12 for name, values in cells.items()}

    def lengthened(cell: Any) -> Any:
        return cell + _LONG if isinstance(cell, str) and TEXT in cell else cell

    def punctuated(cell: Any) -> Any:
        return cell + _PUNCTUATED if isinstance(cell, str) and TEXT in cell else cell

    many = _each_table(base, "repeated", "every row repeated", repeated)
    yield many
    for variety, gaps in ((3, 0.0), (10**5, 0.0), (20, 0.2)):
        yield larger(base, _LARGER_ROWS, variety, gaps, random)
    for handle, table in base.tables.items():
        # Grow one handle at a time, varying no field, all, or one: a key may have to be unique or to match.
        cells = cells_of(table)
        for moved in dict.fromkeys([(), tuple(cells), *((name,) for name in cells)]):
            longer = {
                name: [_nudged(cell, 101 * n * (name in moved)) for n in range(5) for cell in values]
                for name, values in cells.items()
            }
            label = f"{handle!r} five times over" + f", with new values in {', '.join(moved)}" * bool(moved)
            yield base.with_table("larger", label, handle, table_like(table, longer))
    yield _each_table(base, "text", "text with quotes, separators and line breaks", _each_cell(punctuated))
    for case in (base, many):
        more = ", and every row repeated" * (case is many)
        yield _each_table(case, "long", f"long text{more}", _each_cell(lengthened))
        yield from _with_fields(case, "long", f"another field of long text{more}", {"remarks": _LONG})


def _of_names(example: Case) -> Iterator[Case]:
    yield from _with_fields(example, "names", "more fields of odd names", dict.fromkeys(_ODD_NAMES, TEXT))
    named = set(texts_in(example.params)) - example.tables.keys()
    for name in sorted(named & {name for table in example.tables.values() for name in table.names}):
        for odd in _ODD_NAMES[:3]:
            tables = {handle: _renamed(table, name, odd) for handle, table in example.tables.items()}
            params = _respelt(example.params, name, odd)
            yield example.but("renamed", f"{name!r} renamed {odd!r}", tables=tables, params=params)


def _of_files(example: Case, gives: Any, random: Random) -> Iterator[Case]:
    spared = set(texts_in(example.params))
    for name, content in example.files.items():
        planted = content
        for text in sorted(filter(None, set(texts_in(gives)))):
            marked = plant(text, spared).encode().replace(b"\\", b"\\\\")
            planted = re.sub(rb"(?<!\w)%b(?!\w)" % re.escape(text.encode()), marked, planted)
        last_line = b"".join(planted.splitlines(keepends=True)[-1:])
        contents = [
            ("planted", "with planted values", planted),
            ("file", "empty", b""),
            ("file", "with only its first line", b"".join(planted.splitlines(keepends=True)[:1])),
            ("file", "cut in half", planted[: len(planted) // 2]),
            ("file", "without its last bytes", planted[:-3]),
            ("file", "with its last line repeated", planted + last_line * _LARGER_ROWS),
            ("file", "with a stray word at the end", planted.rstrip() + f"\n{TEXT}\n".encode()),
            ("file", "with a broken line at the end", planted.rstrip() + _BROKEN_LINE),
            ("file", "with long text", planted.replace(TEXT.encode(), TEXT.encode() * 200)),
            ("file", "with bytes that are not UTF-8", planted + b"\xff\xfe\x00"),
            ("file", "of random bytes", random.randbytes(500)),
        ]
        for kind, how, changed in contents:
            yield example.but(kind, f"file {name!r} {how}", files={**example.files, name: changed})


def _nudged(cell: Any, step: int) -> Any:
    """A value like `cell`, and `cell` itself for a step of 0."""
    if isinstance(cell, str):
        return f"{cell}{step}" if step and TEXT in cell else cell
    if isinstance(cell, list):
        return cell * (step % 4 + 1)
    if isinstance(cell, date):
        return cell + timedelta(days=step) * (1 if cell.year < 5000 else -1)
    return cell + step if type(cell) in (int, float, Decimal) else cell


def cells_of(table: Table) -> Cells:
    """Each field's cells as Python values."""
    return {column.name: to_values(column.values) for column in table.columns()}


def table_like(like: Table, cells: Cells) -> Table:
    """A table of the same kind with these cells, less any rows that a dict or a set could not hold."""
    height = max(map(len, cells.values()), default=like.height)
    frame = make_frame({name: to_series(cells[name]) for name in cells}, height)
    table = like.changed(frame=frame, traits={}).settled()
    if like.kind == "list" or like.holds == "records":
        return table
    firsts = first_rows(table.columns(like.key_fields or None))
    return table.take(firsts == pl.int_range(height, eager=True))


def _each_cell(change: Callable[[Any], Any]) -> Callable[[Cells], Cells]:
    return lambda cells: {name: list(map(change, values)) for name, values in cells.items()}


def _each_table(base: Case, kind: str, label: str, change: Callable[[Cells], Cells]) -> Case:
    return base.but(
        kind, label, tables={n: table_like(t, change(cells_of(t))) for n, t in base.tables.items()}
    )


def _with_fields(base: Case, kind: str, label: str, fields: Mapping[str, str]) -> Iterator[Case]:
    def widened(table: Table) -> Table:
        cells = cells_of(table)
        added = {name: [cell] * table.height for name, cell in fields.items() if name not in cells}
        return table if table.holds == "value" else table_like(table, cells | added)

    for handle, table in base.tables.items():
        yield base.with_table(kind, f"{handle!r} with {label}", handle, widened(table))


def _renamed(table: Table, old: str, new: str) -> Table:
    columns = {new if column.name == old else column.name: column.values for column in table.columns()}
    keys = tuple(new if name == old else name for name in table.key_fields)
    return table.changed(frame=make_frame(columns, table.height), key_fields=keys, traits={}).settled()


def _respelt(value: Any, old: str, new: str) -> Any:
    if isinstance(value, Mapping):
        return {key: _respelt(inner, old, new) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_respelt(inner, old, new) for inner in value]
    return new if value == old else value
