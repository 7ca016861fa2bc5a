"""One pass over the parts of some tables. It ends in results, or in the error that one machine gives."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from distributed import Future

import dale
from dale_dask import actions
from dale_dask.chains import Link
from dale_dask.errors import PieceError
from dale_dask.parcels import Fault
from dale_dask.spread import Spread, placed_shape
from dale_dask.task import Action, Input, Job, rows_named
from dale_dask.workers import Done, Share, Workers

_ROW_NUMBERS = re.compile(r"\b[Rr]ows? \d+( and \d+)?")


class Passes:
    """Runs jobs, and turns a fault in a piece into an error about the whole.

    Attributes:
        blames: For each step's number, what claims a fault of that step which shows during a later one.
    """

    def __init__(self, workers: Workers) -> None:
        self.workers = workers
        self.blames: dict[int, Callable[[dale.DaleError], None]] = {}

    def linked(self, link: Link, blame: Callable[[dale.DaleError], None] | None = None) -> Link:
        """The link under a new number. Without `blame`, its faults are claimed as before."""
        self.blames[number := len(self.blames)] = blame or self.blames[link.number]
        return replace(link, number=number)

    def over(
        self,
        spread: Spread,
        action: Action,
        *,
        placed: bool = False,
        offset: int = 0,
        extra: Future[Any] | None = None,
        **rest: Any,
    ) -> Done:
        """Run an action on each part of one table."""
        shares = [[part] for part in enumerate(spread.parts)]
        job = self.workers.job(action, [Input(spread.recipe, placed, offset)], len(shares), **rest)
        return self.run(job, shares, [spread], extra)

    def run(
        self, job: Job, shares: Sequence[Share], spreads: Sequence[Spread], extra: Future[Any] | None = None
    ) -> Done:
        """Run a job whose rows come from `spreads`. A fault of its own step is a `PieceError`."""
        assert not any(each.pending for each in spreads)
        done = self.workers.run(job, shares, extra)
        if faults := [report.fault for report in done.reports if report.fault]:
            self._raise(min(faults, key=_precedence), job, spreads, done)
        refused = any(report.refused for report in done.reports)
        if not refused and (broken := self.workers.broken_rule(job, shares, extra, done.reports)):
            self.blames[broken[0]](broken[1])
            raise broken[1]
        return done

    def count(self, spread: Spread, below: Sequence[int] = ()) -> list[int]:
        """The number of rows, or of those before each of these places."""
        spread = (below and spread.numbered_in) or spread
        done = self.over(spread, partial(actions.count, below), placed=bool(below))
        return [sum(counts) for counts in zip(*(report.rows for report in done.reports), strict=True)]

    def weigh(self, spread: Spread) -> int:
        """The real bytes of the rows. `Spread.size` may rest on a guess at their text."""
        return sum(report.result for report in self.over(spread, actions.weigh).reports)

    def _raise(self, fault: Fault, job: Job, spreads: Sequence[Spread], done: Done) -> None:
        spread, error = spreads[fault.side], fault.error
        if error is None:
            for check in spread.file.rows.checks if spread.file else ():
                check()
            raise dale.LoadError("A worker could not read its piece of a file, or had no room for it.")
        if fault.link is not None:
            link = spread.recipe.chain[fault.link]
            earlier = spread.before(fault.link)
            self._renumber(error, [self.count(earlier, [place])[0] + 1 for _, place in fault.places])
            if isinstance(link, Link):
                self.blames[link.number](error)
            raise error
        is_check = isinstance(error, dale.CheckFailedError)
        located = partial(self._located, error, fault, job, spreads, done)
        if job.link is None or isinstance(error, dale.PolicyError):
            raise located()
        raise PieceError(located, bool(fault.places) or is_check)

    def _located(
        self, error: dale.DaleError, fault: Fault, job: Job, spreads: Sequence[Spread], done: Done
    ) -> dale.DaleError:
        if isinstance(error, dale.CheckFailedError) and error.rows is None:
            error = self._all_offenders(job, done) or error
        self._renumber(error, [self.count(spreads[side], [place])[0] + 1 for side, place in fault.places])
        if error.details.get("out_of_room"):
            error.add_note("That is the room on one worker. Give each worker more memory.")
        return error

    def _all_offenders(self, job: Job, done: Done) -> dale.DaleError | None:
        """The error of a check that is run again on the rows that failed it in any piece."""
        failed = [
            pair for pair in zip(done.results, done.reports, strict=True) if pair[1].fault and pair[1].rows
        ]
        kept, size = list[Future[Any]](), 0
        for result, report in failed:
            if not kept or (size := size + report.sizes[0]) <= self.workers.room // 2:
                kept.append(result)
        if not kept or job.link is None:
            return None
        shape = job.link.shapes[0]
        recipe = replace(job.inputs[0].recipe, source=placed_shape(shape), ties=1, chain=())
        again = replace(job, action=actions.check_again, inputs=[Input(recipe)], gate="skip")
        fault = self.workers.run(again, [[(0, kept)]]).reports[0].fault
        if fault and fault.error and len(kept) < len(failed):
            fault.error.safe_message += " More rows fail, which were too many to gather."
        return fault.error if fault else None

    @staticmethod
    def _renumber(error: dale.DaleError, real: Sequence[int]) -> None:
        """Make an error name rows of the whole table, where it named those of a piece."""
        if not real or len(real) != len(rows_named(error)):
            return
        numbers = iter(real)

        def phrase(found: re.Match[str]) -> str:
            return re.sub(r"\d+", lambda number: str(next(numbers, number[0])), found[0])

        error.safe_message = _ROW_NUMBERS.sub(phrase, error.safe_message)
        singles = [key for key in ("row", "left_row", "right_row") if key in error.details]
        error.details.update(zip(singles, real, strict=False))
        if len(real) > len(singles):
            error.details["rows"] = list(real[len(singles) :])


def _precedence(fault: Fault) -> tuple[object, ...]:
    """The fault that one machine would meet first: of the earliest step, and then in the earliest row."""
    places = fault.places if len({side for side, _ in fault.places}) > 1 else fault.places[::-1]
    return fault.error is not None, fault.link is None, fault.side, fault.link or 0, not places, places
