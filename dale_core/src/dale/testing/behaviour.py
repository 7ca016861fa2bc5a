"""The checks on what a primitive did with one input."""

import json
import math
import reprlib
import traceback
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from dale.data.text import to_jsonable
from dale.errors import InternalError, clip
from dale.testing.findings import Advice, Finding
from dale.testing.markers import is_planted_in
from dale.testing.numbers import check_finite
from dale.testing.trials import Bench, Trial, same_frame

_MAX_ERROR_BYTES = 1024
_AVERAGE_SLACK = 4
_BY_COLUMN = (
    "Polars reads * and ^...$ as patterns, and a field may have your scratch name. Read a field with "
    "registry.data(handle).column(name), work on its Series, and build the result with Table.with_columns."
)
_REPAIRS = {
    "empty": "A table may have no rows, and then perhaps no fields. Read fields with "
    "registry.data(handle).column(name), which allows for both, and do not count on a first row.",
    "shape": "Say which kind of handle it takes, such as dale.ListHandle, and mark fields as dale.FieldName.",
    "missing": "Any cell may be missing, and a field with no values has no type. Column.numbers(), .text() "
    "and .times() give it one. Skip missing cells, or refuse them with Column.reject.",
    "type": "Read the field with registry.data(handle).column(name).numbers(), .text(), .times(), .ordered() "
    "or .keys(). They raise TYPE_MISMATCH for you. Column.reject refuses a single cell.",
    "absent": "Type the parameter dale.FieldName, or read the field with registry.data(handle).column(name).",
    "repeated": "Allow for repeated keys, or refuse them with dale.require_unique.",
    "names": _BY_COLUMN,
    "renamed": _BY_COLUMN,
    "option": "Handle this value, or refuse it in the parameter's type, as with Field(ge=1) or a Literal.",
    "decimals": "Read the field with Column.numbers(), or with Column.exact() if you handle decimals.",
    "file": "Catch the parser's exception and raise dale.LoadError, with the line number but not the text.",
}
_REPAIRS["gaps"] = _REPAIRS["missing"]
_ANY_REPAIR = "Handle this input, or raise a dale.DaleError that names the repair."


def check_case(bench: Bench, first: Trial) -> Iterator[Finding]:
    """The faults in a trial, and in further runs of its case."""
    promises = list(_broken_promises(first))
    yield from promises
    yield from _side_effects(first)
    yield from _leaks(first)
    if not promises and not first.tried:
        yield from _bad_error(first, bench.package)
    if first.succeeded:
        yield from check_finite(first)
        yield from _differences(first, bench.run(first.case))
        if first.spec.cost_estimator:
            yield from _broken_promises(bench.run(first.case, at_ceiling=True))


def check_renamed(example: Trial, renamed: Trial) -> Iterator[Finding]:
    """A field's name, changed in the data and the parameters alike, must not change the result's shape."""
    if example.made and renamed.made and example.made.frame.shape != renamed.made.frame.shape:
        yield Finding("errors", "A field's name changed the shape of the result.", _BY_COLUMN)


def describe_failure(trial: Trial, package: str) -> str:
    """A trial's error, or else the exception behind it with the plugin's line that raised it."""
    cause = trial.error.__cause__ if isinstance(trial.error, InternalError) else None
    if cause is None:
        return f"{trial.error.code}: {trial.error}" if trial.error else "The cost gate refused it."
    frames = list(traceback.walk_tb(cause.__traceback__))
    own = [each for each in frames if each[0].f_globals.get("__name__", "").partition(".")[0] == package]
    frame, line = (own or frames)[-1]
    said = clip(" ".join(str(cause).partition("\n\n")[0].split()), 200)
    return f"{type(cause).__name__} at {Path(frame.f_code.co_filename).name}:{line}: {said}"


def same_value(got: Any, stated: Any) -> bool:
    """Whether a result is as stated. Floats may differ in their last digits, and a time may be text."""
    if isinstance(got, list) and isinstance(stated, list):
        return len(got) == len(stated) and all(map(same_value, got, stated))
    if isinstance(got, dict) and isinstance(stated, dict):
        return got.keys() == stated.keys() and all(same_value(got[key], stated[key]) for key in got)
    if {type(got), type(stated)} <= {int, float, Decimal}:
        return math.isclose(got, stated, rel_tol=1e-9, abs_tol=1e-12)
    return bool(got == stated or to_jsonable(got) == stated)


def _broken_promises(trial: Trial) -> Iterator[Finding]:
    made, estimate = trial.made, trial.estimate
    if made is None:
        return
    if estimate and made.size > estimate.estimated_rows:
        problem = f"It estimated {estimate.estimated_rows:,} rows and made {made.size:,}."
        yield Finding("estimates", problem, "Count the rows from the data, or give an upper bound.")
    # A step that only adds fields is estimated from the average row, so it is allowed some slack.
    slack = _AVERAGE_SLACK if estimate and not estimate.grows else 1
    if estimate and made.nbytes > slack * (estimate.estimated_bytes or 0):
        problem = f"It estimated {estimate.estimated_bytes or 0:,} bytes and made {made.nbytes:,}."
        repair = (
            "Give CostEstimate(rows, bytes). Weigh dale.row_bytes(frame) by how often each row repeats, "
            "and add dale.size_of or dale.cell_width for each new field."
        )
        yield Finding("estimates", problem, repair)
    if estimate and not estimate.grows and not trial.case.files and made.height > max(1, trial.given_rows):
        problem = (
            f"Its estimate says grows=False, but it made {made.height:,} rows from {trial.given_rows:,}."
        )
        yield Finding("bounded", problem, "Take out grows=False.")
    if trial.spec.bounded_by_input and not trial.case.files and made.height > max(1, trial.given_rows):
        problem = f"It is declared bounded_by_input, but made {made.height:,} rows from {trial.given_rows:,}."
        yield Finding("bounded", problem, "Take out bounded_by_input, and give a cost_estimator.")


def _side_effects(trial: Trial) -> Iterator[Finding]:
    for what in trial.altered:
        repair = "Return a new table, and leave the registry alone. registry.table(handle) is yours to edit."
        yield Finding("unchanged", f"It {what}.", repair)
    for reach, what, place in trial.tried:
        repair = (
            "Work only on handles, parameters and registry.files. If it must do this, as a library may, "
            f"declare reaches=[{reach!r}], which a curator then sees in the lock."
        )
        yield Finding("isolation", f"It tried to {what}{place}.", repair)


def _bad_error(trial: Trial, package: str) -> Iterator[Finding]:
    if isinstance(trial.error, InternalError):
        yield Finding("errors", describe_failure(trial, package), _REPAIRS.get(trial.case.kind, _ANY_REPAIR))
    elif trial.error:
        try:
            size = len(json.dumps(trial.error.to_payload(), ensure_ascii=False).encode(errors="replace"))
        except (TypeError, ValueError):
            yield Finding("errors", "An error's details are not JSON.", "Give only text and numbers there.")
            return
        if size > _MAX_ERROR_BYTES:
            repair = "Keep it under 1 KB: name the first case only, and shorten names with dale.quote."
            yield Finding("errors", f"An error takes {size:,} bytes.", repair)


def _leaks(trial: Trial) -> Iterator[Finding]:
    as_found = "Name the field and the row, and pass the value as found=, as Column.reject does."
    by_field = "Name the field or the row instead. A model may read this."
    texts = []
    if trial.error:
        texts += [("an error", f"{trial.error.safe_message} {trial.error.details}", as_found)]
    if trial.made:
        texts += [("a note", note, by_field) for note in trial.made.notes]
        texts += [("a warning", warning, by_field) for warning in trial.made.warnings]
        texts += [("a doubt's reason", doubt.reason, as_found) for doubt in trial.made.doubts.values()]
        # In a damaged file there is no saying which line is the header.
        if not trial.spec.reveals_values and trial.case.kind != "file":
            repair = "Put values in rows. If they must name fields, as in a pivot, set reveals_values=True."
            texts += [
                ("a field's name", f"{name}: {kind}", repair) for name, kind in trial.made.types.items()
            ]
    elif trial.output:
        texts += [("a warning", warning, by_field) for warning in trial.output.warnings]
    if printed := " ".join(trial.printed.split()):
        repair = "Take out the print. What a step has to say goes in the table's notes, with no values."
        texts += [("what it printed", printed, repair)]
        yield Advice("privacy", f"It printed: {clip(printed, 60)}", repair)
    for place, text, repair in texts:
        if is_planted_in(text):
            yield Finding("privacy", f"A cell value is in {place}: {clip(text, 200)}", repair)
        if trial.folder.name in text:
            repair = "Call a file by its registered name, and pass the path as found=."
            yield Finding("privacy", f"A path is in {place}: {clip(text, 200)}", repair)


def _differences(first: Trial, second: Trial) -> Iterator[Finding]:
    one, other = (trial.output.result if trial.output else trial.error for trial in (first, second))
    if repr(one) != repr(other):
        problem = f"Two runs gave {reprlib.repr(one)} and {reprlib.repr(other)}."
    elif first.made and not (second.made and same_frame(first.made.frame, second.made.frame)):
        problem = "Two runs gave different rows, or the same rows in another order."
    elif first.written != second.written:
        problem = "Two runs wrote different bytes."
    else:
        return
    repair = (
        "Pass maintain_order to Polars' group_by, unique, join and sort. Take any seed or time as a "
        "parameter, and keep nothing between calls."
    )
    yield Finding("repeatable", problem, repair)
