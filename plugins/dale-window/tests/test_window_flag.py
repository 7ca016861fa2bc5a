"""window_flag against plain Python."""

import random
from bisect import bisect_right
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from window_reference import distances, events, groupings, is_behind, peers, seeded

import dale
from dale.testing import run


def counts(times, size):
    rows = run(
        "window_flag", handle=[{"t": t} for t in times], window_field="t", window_size=size, threshold=2
    )
    return [row["flagged_count"] for row in rows]


@seeded(150)
@given(events(), groupings, distances, st.booleans())
def test_counts_and_flags_agree_with_python(rows, group_by, size, filtered):
    expected = []
    for row in rows:
        counted = [other for other in peers(rows, row, group_by) if not filtered or other["y"] != 2]
        count = sum(is_behind(other["t"], row["t"], size) for other in counted)
        expected.append({**row, "flagged": count >= 2, "flagged_count": count})
    predicate = {"field": "y", "op": "!=", "value": 2} if filtered else None
    step = {"group_by": group_by, "window_field": "t", "window_size": size, "predicate": predicate}
    assert run("window_flag", handle=rows, threshold=2, **step) == expected


def test_a_table_large_enough_for_several_threads_agrees_too():
    draw = random.Random(1).randrange
    pairs = [(draw(2) and draw(3000), draw(50_000)) for _ in range(150_000)]
    times = defaultdict(list)
    for key, t in sorted(pairs):
        times[key].append(t)
    frame = pl.DataFrame(pairs, schema=["key", "t"], orient="row")
    rows = run("window_flag", handle=frame, group_by=["key"], window_field="t", window_size=900, threshold=3)
    expected = [bisect_right(times[key], t) - bisect_right(times[key], t - 900) for key, t in pairs]
    assert [row["flagged_count"] for row in rows] == expected


def test_the_size_is_in_seconds_for_every_kind_of_time():
    noon = datetime(2024, 5, 1, 12)
    assert counts([noon + timedelta(milliseconds=ms) for ms in (0, 99, 100, 199)], 0.1) == [1, 2, 2, 2]
    assert counts([date(2024, 5, day) for day in (1, 2, 3)], 2 * 86_400) == [1, 2, 2]
    assert counts(["2024-05-01T12:00:00Z", "2024-05-01T14:00:30+02:00", "2024-05-01 12:01"], 60) == [1, 2, 2]


def test_the_hour_that_clocks_skip_takes_no_time():
    instants = [datetime(2024, 3, 31, 0, 59, tzinfo=UTC), datetime(2024, 3, 31, 1, 0, tzinfo=UTC)]
    assert counts([t.astimezone(ZoneInfo("Europe/Paris")) for t in instants], 61) == [1, 2]


@pytest.mark.parametrize(
    ("times", "size", "error", "words"),
    [
        (["2024-05-01", "soon"], 1, dale.TypeMismatchError, "Row 2"),
        ([1, "2"], 1, dale.TypeMismatchError, "mixed"),
        ([True], 1, dale.TypeMismatchError, "numbers or times"),
        ([1], 0, dale.InvalidParamsError, "greater than 0"),
    ],
)
def test_bad_input_names_its_cause(times, size, error, words):
    with pytest.raises(error, match=words):
        counts(times, size)


@pytest.mark.parametrize("taken", ["flagged", "flagged_count"])
def test_neither_new_field_overwrites_an_old_one(taken):
    with pytest.raises(dale.FieldCollisionError):
        run("window_flag", handle=[{"t": 1, taken: 0}], window_field="t", window_size=1, threshold=1)
