"""The checks on arithmetic: whole numbers that wrap round, infinities, and decimals that lose places."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import pairwise
from typing import Any

from dale.data.table import Table
from dale.data.to_python import to_values
from dale.data.types import NUMBERS
from dale.testing.cases import Case
from dale.testing.findings import Advice, Finding
from dale.testing.trials import Bench, Trial
from dale.testing.variations import cells_of, table_like

Figures = dict[tuple[Any, ...], Any]

_MODEST = (10**3 + 1, 10**4 + 3, 10**5 + 7)
_HUGE = (10**13 + 37, 10**16 + 61, 10**18 + 3, 2**62 + 11, 2**63 - 1)
# Their products and quotients need more than two places, and none lies half way between two roundings.
_AMOUNTS = [Decimal(text) for text in ("2.37", "0.13", "11.71", "7.03", "0.59")]
_WIDEN = (
    "Polars wraps whole numbers round in silence. Work in pl.Int128 or in floats, and refuse what does not "
    "fit with dale.NumberOverflowError."
)


def check_finite(trial: Trial) -> Iterator[Finding]:
    """Finite numbers must not give an infinite one, unless the example shows that they do."""
    if not _has_infinity(trial.value):
        return
    stated = trial.spec.example and trial.spec.example.gives
    if not (trial.case.files or _has_infinity([stated, trial.case.tables])):
        repair = (
            "Refuse a zero divisor with Column.reject and dale.DivisionByZeroError, or give a missing value."
        )
        yield Finding("numbers", "It made an infinity from finite numbers.", repair)


def check_overflow(bench: Bench, example: Case) -> Iterator[Finding]:
    """A figure that grows with a field must go on growing when that field is huge, or be refused."""
    fields = _numeric_fields(example)
    for chosen in dict.fromkeys([*((field,) for field in fields), tuple(fields)] if fields else []):
        # A total needs several rows to overflow, but a key may not be allowed to repeat.
        for copies in (2, 1):
            modest = [bench.run(_with_numbers(example, chosen, top, copies)) for top in _MODEST]
            if all(trial.succeeded for trial in modest):
                yield from _wrapped(bench, example, chosen, copies, list(map(_computed, modest)))
                break


def check_decimals(bench: Bench, example: Case) -> Iterator[Finding]:
    """A primitive that declares `decimals` must give what it gives for floats of the same values."""
    fields = _numeric_fields(example)
    for chosen in dict.fromkeys([*((field,) for field in fields), tuple(fields)] if fields else []):
        exact, near = (bench.run(_with_amounts(example, chosen, kind)) for kind in (Decimal, float))
        got, wanted = _figures(exact.value), _figures(near.value)
        repair = (
            "Polars keeps too few places in a product or a quotient of decimals. Use the grammar's "
            "arithmetic or Column.numbers(), or take out decimals=True."
        )
        if near.succeeded and exact.error and not exact.crashed:
            problem = f"It declares decimals, but refuses them where it takes floats: {exact.error}"
            yield Finding("numbers", problem, repair, case=exact.case.label)
        for place in got if got.keys() == wanted.keys() else ():
            if not math.isclose(got[place], wanted[place], rel_tol=1e-6, abs_tol=1e-9):
                problem = f"It gives {got[place]} for decimals, and {wanted[place]:.10g} for the same floats."
                yield Finding("numbers", problem, repair, case=exact.case.label)


def _wrapped(
    bench: Bench, example: Case, chosen: tuple[tuple[str, str], ...], copies: int, modest: list[Figures]
) -> Iterator[Finding]:
    growing = {
        place: modest[-1][place]
        for place in modest[0]
        if all(a.get(place) and b.get(place, 0) / a[place] > 5 for a, b in pairwise(modest))
    }
    for top in _HUGE if growing else ():
        trial = bench.run(_with_numbers(example, chosen, top, copies))
        if trial.crashed:
            yield Advice("numbers", "It crashes on a number too large for it.", _WIDEN, case=trial.case.label)
        figures = _figures(trial.value)
        for place in growing.keys() & figures.keys():
            if figures[place] / growing[place] < 0.999:
                problem = (
                    f"A result that grows with its input went from {growing[place]} to {figures[place]}."
                )
                yield Finding("numbers", problem, _WIDEN, case=trial.case.label)
                return
            growing[place] = figures[place]


def _numeric_fields(case: Case) -> list[tuple[str, str]]:
    return [
        (name, c.name) for name, table in case.tables.items() for c in table.columns() if c.kind in NUMBERS
    ]


def _with_numbers(case: Case, chosen: tuple[tuple[str, str], ...], top: int, copies: int) -> Case:
    tables = dict(case.tables)
    for handle in {handle for handle, _ in chosen}:
        cells = {name: values * copies for name, values in cells_of(tables[handle]).items()}
        for name in (name for owner, name in chosen if owner == handle):
            cells[name] = [top - row % tables[handle].height for row in range(len(cells[name]))]
        tables[handle] = table_like(tables[handle], cells)
    return case.but("huge", f"{_listed(chosen)} near {top:,}", tables=tables)


def _with_amounts(case: Case, chosen: tuple[tuple[str, str], ...], kind: type) -> Case:
    tables = dict(case.tables)
    for start, (handle, name) in enumerate(chosen):
        amounts = [kind(_AMOUNTS[(start + row) % len(_AMOUNTS)]) for row in range(tables[handle].height)]
        tables[handle] = table_like(tables[handle], cells_of(tables[handle]) | {name: amounts})
    return case.but("decimals", f"{_listed(chosen)} holding amounts such as {_AMOUNTS[0]}", tables=tables)


def _listed(chosen: tuple[tuple[str, str], ...]) -> str:
    return " and ".join(dict.fromkeys(repr(name) for _, name in chosen))


def _computed(trial: Trial) -> Figures:
    """The figures of a result that are not just cells of its input."""
    given = set(_figures(trial.case.tables).values())
    return {place: figure for place, figure in _figures(trial.value).items() if figure not in given}


def _figures(value: Any, place: tuple[Any, ...] = ()) -> Figures:
    """Each number in a nested value, by its place."""
    if isinstance(value, Table):
        value = {column.name: to_values(column.values) for column in value.columns() if column.kind != "str"}
    if not isinstance(value, Mapping | list | tuple):
        return {place: float(value) if type(value) is Decimal else value} if _is_number(value) else {}
    parts = value.items() if isinstance(value, Mapping) else enumerate(value)
    return {at: figure for key, part in parts for at, figure in _figures(part, (*place, key)).items()}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _has_infinity(value: Any) -> bool:
    return any(isinstance(figure, float) and not math.isfinite(figure) for figure in _figures(value).values())
