"""sessionize against plain Python."""

from datetime import date
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from window_reference import distances, events, groupings, peers, seeded

from dale.testing import run


def visits(rows, **step):
    return [row["visit"] for row in run("sessionize", handle=rows, time_field="t", **step, **{"as": "visit"})]


@seeded(120)
@given(events(), groupings, distances | st.just(0))
def test_visit_numbers_agree_with_python(rows, group_by, gap):
    def visit(row):
        times = sorted(other["t"] for other in peers(rows, row, group_by) if other["t"] is not None)
        return 1 + sum(b - a > gap for a, b in pairwise(times) if b <= row["t"])

    assert visits(rows, group_by=group_by, gap=gap) == [None if r["t"] is None else visit(r) for r in rows]


def test_a_gap_of_one_day_finds_streaks_of_dates():
    assert visits([{"t": date(2024, 1, day)} for day in (5, 1, 2, 4)], gap=86_400) == [2, 1, 1, 2]
