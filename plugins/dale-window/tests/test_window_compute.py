"""window_compute against plain Python, and its price."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from window_reference import about, distances, events, groupings, in_order, is_behind, measured, peers, seeded

import dale
from dale.testing import call, run

MEASURES = get_args(dale.MeasureName)
EXTRAS = {"quantile": {"q": 0.3}, "corr": {"with": "y"}}
directions = st.sampled_from(["asc", "desc"])
sort_keys = st.fixed_dictionaries({"field": st.sampled_from(["t", "y", "row"]), "order": directions})


def computed(rows, **params):
    output, registry = call("window_compute", handle=rows, **{"as": "out"}, **params)
    assert output.estimate.estimated_bytes >= registry.data("result").nbytes
    result = registry.materialize("result")
    values = [row.pop("out") for row in result]
    assert result == rows
    return values


def place_of(row, rows):
    return next(place for place, other in enumerate(rows) if other is row)


def frame_of(row, group, frame, sign):
    if frame == "all":
        return group
    if "range" in frame:
        timed = [other for other in group if None not in (other["t"], row["t"])]
        return [other for other in timed if is_behind(sign * other["t"], sign * row["t"], frame["range"])]
    so_far = group[: place_of(row, group) + 1]
    return so_far if frame == "running" else so_far[-frame["rows"] :]


@pytest.mark.parametrize("shape", ["all", "running", "rows", "range"])
@pytest.mark.parametrize("fn", MEASURES)
@seeded(15)
@given(rows=events(), group_by=groupings, data=st.data())
def test_every_measure_over_every_frame_agrees_with_python(fn, shape, rows, group_by, data):
    order_by, frame = data.draw(st.lists(sort_keys, max_size=2)), shape
    if shape == "rows":
        frame = {"rows": data.draw(st.sampled_from([1, 2, 3, 5, 10**30]))}
    if shape == "range":
        order_by, frame = [{"field": "t", "order": data.draw(directions)}], {"range": data.draw(distances)}
    numeric = fn in ("sum", "mean", "median", "std", "quantile", "corr")
    field = "x" if numeric else data.draw(st.sampled_from(["x", "row"]))
    where = data.draw(st.sampled_from([None, {"field": "y", "op": "!=", "value": 2}]))
    sign = -1 if order_by and order_by[0]["order"] == "desc" else 1
    expected = []
    for row in rows:
        seen = frame_of(row, in_order(peers(rows, row, group_by), order_by), frame, sign)
        expected.append(measured(fn, [other for other in seen if not where or other["y"] != 2], field))
    step = {"group_by": group_by, "order_by": order_by, "frame": frame, "where": where, **EXTRAS.get(fn, {})}
    assert computed(rows, fn=fn, field=field, **step) == about(expected)


@seeded(60)
@given(events(), groupings, st.lists(sort_keys, min_size=1, max_size=3), st.sampled_from([0, 1, 2, 10**30]))
def test_ranks_and_neighbours_agree_with_python(rows, group_by, order_by, offset):
    expected = {fn: [] for fn in ("row_number", "rank", "dense_rank", "lag", "lead")}
    for row in rows:
        group = in_order(peers(rows, row, group_by), order_by)
        place, keys = place_of(row, group), [tuple(r[key["field"]] for key in order_by) for r in group]
        expected["row_number"].append(place + 1)
        expected["rank"].append(keys.index(keys[place]) + 1)
        expected["dense_rank"].append(len(set(keys[: place + 1])))
        for fn, other in (("lag", place - offset), ("lead", place + offset)):
            expected[fn].append(group[other]["row"] if 0 <= other < len(group) else None)
    for fn, values in expected.items():
        extra = {"field": "row", "offset": offset} if fn in ("lag", "lead") else {}
        assert computed(rows, fn=fn, group_by=group_by, order_by=order_by, **extra) == values


def over(values, **params):
    return computed([{"t": t, "x": x} for t, x in enumerate(values)], field="x", **params)


def test_an_order_makes_a_total_run_but_leaves_last_the_last():
    by_time = {"order_by": [{"field": "t"}]}
    assert over([1, 2, 3], fn="sum") == [6, 6, 6]
    assert over([1, 2, 3], fn="sum", **by_time) == [1, 3, 6]
    assert over([1, 2, 3], fn="last", **by_time) == [3, 3, 3]


def test_a_huge_value_leaves_no_trace_once_it_is_out_of_the_frame():
    values = [1e30, 1e15, 0.1, 0.2, 0.4, 0.0, 0.0]
    assert over(values, fn="sum", frame={"rows": 2})[3:] == [0.1 + 0.2, 0.2 + 0.4, 0.4, 0.0]
    assert over(values, fn="std", frame={"rows": 2})[3:] == about(
        [0.1 / 2**0.5, 0.2 / 2**0.5, 0.4 / 2**0.5, 0.0]
    )
    assert over(values, fn="corr", frame={"rows": 2}, **{"with": "t"})[3:] == about([1.0, 1.0, -1.0, None])


@seeded(60)
@given(st.lists(st.floats(0, 1e300) | st.sampled_from([5e-324, 0.1]), min_size=4, max_size=8))
def test_floats_of_any_size_sum_to_their_last_digits(values):
    expected = [math.fsum(values[max(0, end - 2) : end + 1]) for end in range(len(values))]
    assert over(values, fn="sum", frame={"rows": 3}) == pytest.approx(expected, rel=1e-15, abs=0)


def test_sums_are_exact_or_an_overflow():
    assert over([2**62, 2**62 - 1, -5], fn="sum", frame={"rows": 2}) == [2**62, 2**63 - 1, 2**62 - 6]
    cents = [Decimal("0.10"), None, Decimal("0.20")]
    assert over(cents, fn="sum", frame="running") == [Decimal("0.10"), Decimal("0.10"), Decimal("0.30")]
    for values in ([2**62, 2**62], [1e308, 1e308]):
        with pytest.raises(dale.NumberOverflowError):
            over(values, fn="sum", frame="running")


ODD_FIELDS = [
    [None, None, None],
    [1, "a", None],
    [[1], [], None],
    [{"a": [1]}, None, {"a": None}],
    [(1, "a"), None, (0, "b")],
    [True, None, False],
    [date(2024, 1, 2), None, date(2024, 1, 1)],
    [datetime(2024, 1, 2), None, datetime(2024, 1, 1)],
    [time(2), None, time(1)],
    [timedelta(2), None, timedelta(1)],
    [Decimal("1.5"), None, Decimal("0.5")],
    [float("inf"), 1.0, float("-inf")],
]


@pytest.mark.parametrize("values", ODD_FIELDS, ids=lambda values: type(values[0]).__name__)
def test_a_field_of_any_type_gives_an_answer_or_a_clear_error(values):
    rows = [{"x": x, "y": y} for y, x in enumerate(values)]
    by_x = [{"field": "x"}]
    steps = [{"fn": "rank", "order_by": by_x}, {"fn": "count", "order_by": by_x, "frame": {"range": 86400}}]
    steps += [
        {"fn": fn, "field": "x", "frame": f, "group_by": ["y"]} for fn in MEASURES for f in ("all", "running")
    ]
    for step in steps:
        try:
            computed(rows, **step, **EXTRAS.get(step["fn"], {}))
        except (dale.TypeMismatchError, dale.NumberOverflowError):
            assert step["fn"] not in ("first", "last", "list", "count_distinct")
    assert computed(rows, fn="lag", field="x", group_by=[]) == [None, *values[:2]]
    assert computed(rows, fn="row_number", group_by=["x"])[0] == 1


def test_the_least_of_any_ordered_type_runs():
    for values in ODD_FIELDS[5:]:
        assert over(values[::2], fn="min", frame="running") == values[::2]


@pytest.mark.parametrize("fn", ["list", "first", "max"])
def test_a_field_that_would_swell_is_refused(fn):
    rows = [{"x": "z" * 100_000}] + [{"x": "a"}] * 20_000
    output, _ = call("window_compute", handle=rows, fn=fn, field="x", frame="running", **{"as": "out"})
    assert output.status == "cost_gate_exceeded"


def test_frames_as_wide_as_a_large_table_are_right():
    size = 100_000
    rows = [{"t": t / 2, "x": t % 1000} for t in range(size)]
    step = {"field": "x", "order_by": [{"field": "t"}], "frame": {"range": 20_000}}
    assert computed(rows, fn="median", **step)[40_000:] == [499.5] * 60_000
    assert computed(rows, fn="count_distinct", **step) == [min(t + 1, 1000) for t in range(size)]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"fn": "rank", "field": "x"}, "needs 'order_by'"),
        ({"fn": "row_number", "frame": "all"}, "takes no 'frame'"),
        ({"fn": "lag"}, "needs a 'field'"),
        ({"fn": "sum"}, "needs a 'field'"),
        ({"fn": "sum", "field": "x", "offset": 1}, "takes no 'offset'"),
        ({"fn": "quantile", "field": "x"}, "q must be a number"),
        ({"fn": "count", "frame": {"range": 5}}, "exactly one key"),
        ({"fn": "count", "frame": {"rows": 0}}, "greater than or equal to 1"),
        ({"fn": "count", "frame": 7}, "expected"),
        ({"fn": "count", "frame": "runing"}, "Did you mean 'running'"),
        ({"fn": "rownumber"}, "Did you mean 'row_number'"),
    ],
)
def test_a_step_that_makes_no_sense_says_why(step, words):
    with pytest.raises(dale.InvalidParamsError, match=words):
        run("window_compute", handle=[{"x": 1}], **step, **{"as": "out"})
