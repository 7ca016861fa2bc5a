"""Finds work that grows with the square of the rows while its price does not, which the gate cannot stop."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from dale.testing.cases import Case
from dale.testing.findings import Finding
from dale.testing.trials import Bench, Trial
from dale.testing.variations import larger

_SIZES = (125, 250, 500, 1_000, 2_000, 4_000, 8_000, 16_000)
# Four times the rows take 4 times as long if the work is linear, and 16 times if it is quadratic.
_QUADRATIC = 10
# Seconds of processor time. A run shorter than the first is noise, and one past the second is long enough.
_MEASURABLE, _ENOUGH = 0.05, 0.5
_REPEATS = 3


def check_growth(bench: Bench, base: Case, random: Random) -> Iterator[Finding]:
    """Time a case at doubling sizes, with many distinct values and then with few."""
    for variety in (10**5, 3):
        largest, trials = larger(base, _SIZES[-1], variety, 0, random), list[Trial]()
        for size in _SIZES:
            tables = {name: table.head(size) for name, table in largest.tables.items()}
            trials.append(last := bench.run(replace(largest, tables=tables)))
            if not last.succeeded:
                break
            if len(trials) > 2 and (ratio := _unpriced_ratio(bench, trials[-3], last)):
                problem = (
                    f"Four times the rows took {ratio:.0f} times as long, and its price does not show that."
                )
                repair = "Sort or join instead of comparing every pair, or price the pairs as rows."
                yield Finding("estimates", problem, repair, case=f"{size:,} rows")
                return
            if len(trials) > 2 and last.seconds > _ENOUGH:
                break


def _unpriced_ratio(bench: Bench, small: Trial, large: Trial) -> float | None:
    if (
        small.estimate
        and large.estimate
        and large.estimate.estimated_rows > 8 * small.estimate.estimated_rows
    ):
        return None
    # Noise only ever adds time, so the least of several runs is the truest.
    least_small, least_large = small.seconds, large.seconds
    for _ in range(_REPEATS):
        if least_large < _MEASURABLE:
            return None
        least_small = min(least_small, bench.run(small.case).seconds)
        if least_large < _QUADRATIC * least_small:
            return None
        least_large = min(least_large, bench.run(large.case).seconds)
    return least_large / max(least_small, 1e-3) if least_large >= _QUADRATIC * least_small else None
