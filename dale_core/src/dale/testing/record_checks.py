"""The checks that only a function or a measure needs. It gets a primitive's as well."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

import polars as pl

from dale.data.table import Table
from dale.errors import DaleError, clip
from dale.grammar.records import Function, MeasureFunction, Record
from dale.testing.behaviour import same_value
from dale.testing.cases import Case
from dale.testing.findings import Finding
from dale.testing.records import VALUE, as_primitive
from dale.testing.trials import Bench, Trial, same_frame
from dale.testing.variations import cells_of, table_like

_OPTIONS = (0, 1, 2, -1, 0.5, 100, True, False, "x", ".*(")
_SPEAKS_OF_GAPS = re.compile(r"\b(null|missing)", re.IGNORECASE)
_PIECES = 7
_BY_TYPE = "Declare what it `takes`, give its faults as dale.Fault, and allow for missing values."
# Repairs worded for a function or a measure, in place of those for a primitive.
_REPAIRS = {
    "errors": _BY_TYPE,
    "estimates": "Give `size`: a bound on the text's bytes, from each argument's bytes and the options.",
    "isolation": "Work only on the arguments. Take anything else as an option.",
    "repeatable": "Take any seed or time as an option, and keep nothing between calls.",
    "splits": "Make `merges` give the very bits that `expr` does, or take it out.",
    "types": "Let the result's dtype follow from the arguments' dtypes and the options alone.",
}


def check_record_declaration(record: Record) -> Iterator[Finding]:
    """Faults in how a function or a measure is declared."""
    if not record.summary:
        yield Finding("example", "It has no summary.", "Say what it gives: that is what the model reads.")
    if record.example is None:
        yield Finding("example", "It has no example, so nothing could be run.", "Give example=([9], 3.0).")
    if isinstance(record, MeasureFunction):
        if any(fault.when is None for fault in record.faults):
            yield Finding("claims", "A measure's fault has no `when`, so it is never raised.", "Give it one.")
        if record.any_order and not record.streamed:
            yield Finding(
                "claims", "It declares any_order, but has no `streamed`.", "Give one, or take it out."
            )


def in_its_terms(finding: Finding) -> Finding:
    """A finding with the repair that suits a function or a measure."""
    return replace(finding, repair=_REPAIRS.get(finding.check, finding.repair))


def record_cases(record: Record, cases: Sequence[Case], random: Random) -> Iterator[Case]:
    """The cases of a primitive that suit a record, then its own options, and numbers of many sizes."""
    kept = [case for case in cases if case.kind not in ("shape", "absent", "names", "renamed")]
    yield from kept
    bases = [kept[0], *(case for case in kept if case.kind == "gaps")]
    words = re.findall(r"'(\w+)'", record.summary)
    for name in record.options:
        for value in (*_OPTIONS, *words):
            with suppress(ValueError, DaleError):
                record.read_option(name, value)
                for base in bases:
                    params = {**base.params, "options": {**base.params["options"], name: value}}
                    yield base.but("option", f"{name}={value!r}, on {base.label}", params=params)
    [(handle, table)] = bases[-1].tables.items()
    cells = cells_of(table)
    for column in (column for column in table.columns() if column.kind in ("int", "float", "decimal")):
        cells[column.name] = [random.random() * 10 ** random.randrange(-3, 7) for _ in column.values]
    yield bases[-1].with_table(
        "larger", "more rows, with floats of many sizes", handle, table_like(table, cells)
    )


def check_record(record: Record, bench: Bench, trials: Sequence[Trial], random: Random) -> Iterator[Finding]:
    """A record's own promises, on each input that it accepted."""
    for trial in (trial for trial in trials if trial.succeeded):
        if isinstance(record, Function):
            findings = [*_gaps(record, trial), *_row_by_row(bench, trial)]
        else:
            assert isinstance(record, MeasureFunction)
            findings = list(_streams(record, bench, trial, random)) if record.streamed else []
        yield from (replace(finding, case=trial.case.label) for finding in findings)


def _gaps(function: Function, trial: Trial) -> Iterator[Finding]:
    [table], made = trial.case.tables.values(), trial.made
    if not (made and table.height and table.names):
        return
    absent = made.column(VALUE).values.is_null()
    present = table.frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    # Blank text holds no value, so it may give none.
    blank = table.frame.select(
        pl.any_horizontal(False, pl.col(pl.String).str.strip_chars() == "")
    ).to_series()
    if not function.may_miss and (absent & ~blank & (present == len(table.names))).any():
        repair = (
            "Add a dale.Fault for input that has no answer. If a gap is the answer, declare may_miss=True."
        )
        yield Finding("missing", "It leaves a gap where every argument has a value.", repair)
    if (~absent & (present == 0)).any() and not _SPEAKS_OF_GAPS.search(function.summary):
        repair = "Give a missing result, which `otherwise` does not. Or say in the summary what null gives."
        yield Finding("missing", "It makes a value from arguments that are all missing.", repair)


def _row_by_row(bench: Bench, trial: Trial) -> Iterator[Finding]:
    """Rows reach a function in batches of any size."""
    [(handle, table)] = trial.case.tables.items()
    if trial.made and trial.case.kind in ("larger", "gaps"):
        rest = table.with_rows(table.frame.slice(table.height // 2 + 1))
        half = bench.run(replace(trial.case, tables={handle: rest})).made
        if half and not same_frame(half.frame, trial.made.frame.slice(table.height // 2 + 1)):
            repair = "Use only expressions that work on one row. A figure for many rows is a measure."
            yield Finding("claims", "A row's value depends on the other rows.", repair)


def _streams(record: MeasureFunction, bench: Bench, trial: Trial, random: Random) -> Iterator[Finding]:
    assert trial.made and record.example
    [(handle, table)] = trial.case.tables.items()
    plain = as_primitive(replace(record, streamed=None), record.example[0])
    whole = Bench(plain, bench.catalog, bench.folder).run(trial.case)
    if whole.error or (whole.made and not same_value(trial.made.to_python(), whole.made.to_python())):
        expected = whole.made.to_python() if whole.made and not whole.error else whole.error
        got = clip(repr(trial.made.to_python()), 100)
        problem = f"`streamed` gives {got}, and `expr` {clip(repr(expected), 100)}."
        yield Finding("claims", problem, "Make them agree. `streamed` must skip missing values itself.")
    if trial.case.kind != "larger":
        return

    def differs(rows: pl.DataFrame) -> bool:
        other: Table | None = bench.run(replace(trial.case, tables={handle: table.with_rows(rows)})).made
        return not (trial.made and other and same_frame(other.frame, trial.made.frame))

    if differs(pl.concat(table.frame.iter_slices(table.height // _PIECES + 1), rechunk=False)):
        problem = "`streamed` gives other bits when the rows come in pieces."
        yield Finding("claims", problem, "Take out `streamed`, or give None from it for floats.")
    for seed in (random.randrange(2**32) for _ in range(3 * record.any_order)):
        if differs(table.frame.sample(fraction=1, shuffle=True, seed=seed)):
            problem = "It declares any_order, but gives other bits for the same rows in another order."
            yield Finding("claims", problem, "Take out any_order.")
