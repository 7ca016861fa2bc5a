"""The checks that compare all of a primitive's trials: on the rows that it refuses, and those it drops."""

import re
from collections.abc import Iterator, Sequence

from dale.errors import CheckFailedError, DuplicateKeyError, GraphCycleError
from dale.testing.findings import Advice, Finding
from dale.testing.trials import Trial

_GAP = re.compile(r"\b(missing|nulls?|none|blank|empty|gaps?|without|no value)\b", re.IGNORECASE)
_DROP = re.compile(
    r"\b(drop|skip|omit|remov|exclud|ignor|discard|left out|leav\w* out|no rows?\b)", re.IGNORECASE
)
_DENIAL = re.compile(r"\b(never|not|no row is)\b", re.IGNORECASE)


def check_refusals(example: Trial, trials: Sequence[Trial]) -> Iterator[Finding]:
    """A refusal passes every other check, so some input with more rows must be accepted."""
    larger = [
        t for t in trials if t.case.kind in ("larger", "repeated") and t.given_rows > example.given_rows
    ]
    if not larger or not all(trial.error and not trial.crashed for trial in larger):
        return
    unexplained = [trial for trial in larger if not _blames_the_data(trial)]
    # A primitive may be meant for one row or for a pair, and then it refuses every other number.
    counts = {trial.given_rows for trial in trials if trial.succeeded and trial.given_rows}
    shown = (unexplained or larger)[0]
    problem = f"It refused all {len(larger)} inputs with more rows than its example. {shown.error}"
    repair = "Accept them. If the kit's inputs are at fault, name the row, as Column.reject does."
    found = Finding if unexplained and len(counts) > 1 else Advice
    yield found("coverage", problem, repair, case=shown.case.label)


def check_dropped_rows(example: Trial, trials: Sequence[Trial]) -> Iterator[Finding]:
    """A primitive that keeps every complete row must keep one with a gap too, or say that it does not."""
    made = [trial for trial in (example, *trials) if trial.made and trial.case.params == example.case.params]
    shorter = [trial for trial in made if _loses_rows(trial)]
    if any(trial.case.kind not in ("missing", "gaps") for trial in shorter) or _says_so(example.spec.doc):
        return
    if not _is_row_wise(made):
        return
    for trial in shorter:
        assert trial.made
        if not (trial.made.notes or trial.made.warnings or trial.made.remarks):
            problem = "It drops rows that have a missing value, and says nothing. It keeps all other rows."
            repair = (
                "Keep them, with a missing result. If they must go, say so in the docstring or in a note."
            )
            yield Finding("missing", problem, repair, case=trial.case.label)


def _blames_the_data(trial: Trial) -> bool:
    assert trial.error
    about_rows = isinstance(trial.error, DuplicateKeyError | GraphCycleError | CheckFailedError)
    return about_rows or "row" in trial.error.details


def _loses_rows(trial: Trial) -> bool:
    assert trial.made
    return any(trial.made.height < table.height for table in list(trial.case.tables.values())[:1])


def _is_row_wise(trials: Sequence[Trial]) -> bool:
    """Whether repeated rows give just as many more. In a join, a row with no key rightly matches nothing."""
    rates = {t.case.kind: t.made.height / t.given_rows for t in reversed(trials) if t.made and t.given_rows}
    return "repeated" not in rates or rates["repeated"] in (rates.get("planted"), rates.get("example"))


def _says_so(doc: str) -> bool:
    sentences = re.split(r"[.;]\s", doc)
    return any(_GAP.search(each) and _DROP.search(each) and not _DENIAL.search(each) for each in sentences)
