"""What has to be learnt from a table's cells before its types are known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

import dale
from dale_sql.database import Database
from dale_sql.schema import Reading, Relation

_SAMPLE = 200


def choose(database: Database, relation: Relation, ways: Mapping[str, list[Reading]]) -> dict[str, Reading]:
    """For each column, the first reading that fits all its cells. A tidy table takes one pass, or none."""
    left = dict(ways)
    while unsure := [name for name in left if left[name][0].misfit]:
        which = _first_true([f"{left[name][0].misfit}" for name in unsure])
        place = database.find(relation, which, f"{which} IS NOT NULL")
        if place is None:
            break
        name = unsure[place]
        first, *rest = left[name]
        fitting = _first_true([f"({each.misfit or 'FALSE'}) IS NOT TRUE" for each in rest])
        left[name] = rest[database.find(relation, fitting, f"{first.misfit}") :]
    return {name: readings[0] for name, readings in left.items()}


def sample(database: Database, relation: Relation, reading: Reading) -> pl.Series:
    """The first filled cells of a text column."""
    batches = database.scan(relation, [reading], f"octet_length({reading.select}) > 0", _SAMPLE)
    return pl.concat([pl.Series(dtype=pl.String), *(batch.to_series() for batch in batches)])


def time_traits(database: Database, relation: Relation, reading: Reading, first: pl.Series) -> dale.Traits:
    """Whether text is ISO 8601. The `first` cells decide that, and any cell can add a time or an offset."""
    traits = dale.settle_traits(first)
    if traits.time is None or traits.shifted:
        return traits
    # A cell of 10 bytes is a plain date, and one of 19 a plain time. Only others can tell us more.
    plain = "10" if traits.time == pl.Date else "10, 19"
    seen = [dale.Column("", first, traits=traits)]
    for batch in database.scan(relation, [reading], f"octet_length({reading.select}) NOT IN (0, {plain})"):
        if (later := dale.settle_traits(batch.to_series())).time is not None:
            seen.append(dale.Column("", first, traits=later))
    return dale.shared_traits(seen)


def without_blanks(reading: Reading) -> Reading:
    """Blank text among times is a missing time, as it is in a file."""

    def finish(text: pl.Series) -> pl.Series:
        return dale.blank_where(text, text.str.contains(r"^\s*$").fill_null(False))

    return replace(reading, finish=finish, same_nulls=False)


def _first_true(tests: Sequence[str]) -> str:
    return f"CASE {' '.join(f'WHEN {test} THEN {place}' for place, test in enumerate(tests))} END"
