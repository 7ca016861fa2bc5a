import random
from datetime import date
from decimal import Decimal

import pytest
from diff_checks import seeded, within_estimate
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.testing import call


def diff(current, previous, key_fields=("id",), **params):
    return within_estimate(
        "table_diff", current_handle=current, previous_handle=previous, key_fields=list(key_fields), **params
    )


def by_python(current, previous, fields):
    before = {row["id"]: row for row in previous}
    rows = []
    for row in current:
        if (old := before.pop(row["id"], None)) is None:
            rows.append((row["id"], "new", None, None, None))
        else:
            rows += [(row["id"], "changed", f, old[f], row[f]) for f in fields if old[f] != row[f]]
    return rows + [(key, "removed", None, None, None) for key in before]


CELLS = {
    "*": st.sampled_from([1, 2, 2**60, None]),
    "price": st.sampled_from([2, 2.0, 2.5, float("inf"), None]),
    "note": st.sampled_from(["", "null", '"\n\x01é', None]),
    "paid": st.sampled_from([True, False, None]),
    "day": st.sampled_from([date(2026, 1, 1), date(2026, 1, 2), None]),
    "cost": st.sampled_from([Decimal("1.10"), Decimal("2.5"), None]),
    "tags": st.sampled_from([[], ["a"], ["a", None], None]),
    "place": st.sampled_from([{"x": 1}, {"x": None}, None]),
    "pair": st.sampled_from([(1, "a"), (2, "a")]),
}
tables = st.lists(
    st.fixed_dictionaries({"id": st.sampled_from([1, 2, 3, None]), **CELLS}),
    max_size=4,
    unique_by=lambda r: r["id"],
)


@seeded
@given(tables, tables, st.none() | st.lists(st.sampled_from([*CELLS]), min_size=1, max_size=2, unique=True))
def test_agrees_with_comparing_each_cell(current, previous, fields):
    names = fields or (list(current[0]) if current else [])
    assert diff(current, previous, fields=fields) == by_python(current, previous, names)


def test_many_rows():
    rng = random.Random(7)
    current, previous = (
        [
            {"id": key, "n": rng.randrange(2), "s": rng.choice("aab")}
            for key in rng.sample(range(70_000), 60_000)
        ]
        for _ in range(2)
    )
    assert diff(current, previous) == by_python(current, previous, "ns")


@pytest.mark.parametrize(
    ("now", "before", "tolerance", "changed"),
    [
        (1.01, 1.0, 0.01, False),
        (1.011, 1.0, 0.01, True),
        (1234567.89, 1234567.88, 0.01, False),
        (Decimal("1.01"), 1, 0.01, False),
        (2**62 + 2, 2**62, 1, True),
        (2**63 - 1, -(2**63), 5, True),
        (3, 1, 1e300, False),
        (float("inf"), 1.0, 5, True),
        (None, 0, 5, True),
        (0.1 + 0.2, 0.3, 0, True),
    ],
)
def test_tolerance(now, before, tolerance, changed):
    assert len(diff([{"id": 1, "n": now}], [{"id": 1, "n": before}], tolerance=tolerance)) == changed


def test_values_are_mixed_only_when_the_fields_differ_in_type():
    rows = [{"id": 1, "n": 1, "x": 1.5, "s": "a"}]
    step = {"current_handle": rows, "previous_handle": rows, "key_fields": ["id"]}
    assert call("table_diff", **step)[0].handle.fields["current_value"] == "mixed"
    assert call("table_diff", **step, fields=["n", "x"])[0].handle.fields["current_value"] == "float"


def test_a_field_that_one_table_lacks_is_missing_there():
    found = diff([{"id": 1, "a": 5}], [{"id": 1, "b": 6}])
    assert found == [(1, "changed", "a", None, 5), (1, "changed", "b", 6, None)]


def test_composite_keys_and_nested_fields():
    current, previous = ([{"a": 1, "b": "x", "home": {"town": town}}] for town in ("Ely", "Rye"))
    found = diff(current, previous, ["a", "b"], fields=["home.town"])
    assert found == [(1, "x", "changed", "home.town", "Rye", "Ely")]


@pytest.mark.parametrize(
    ("previous", "params", "error", "words"),
    [
        ([{"id": 1}, {"id": 1}], {}, dale.DuplicateKeyError, "'previous_handle': Rows 1 and 2"),
        ([{"key": 1}], {}, dale.FieldNotFoundError, "'previous_handle'"),
        ([{"id": "1"}], {}, dale.TypeMismatchError, "'id'"),
        ([{"id": 1}], {"fields": ["statos"]}, dale.FieldNotFoundError, "Did you mean 'status'"),
        ([{"status": 1}], {"key_fields": ["status"]}, dale.FieldCollisionError, "'status'"),
    ],
)
def test_bad_steps_are_refused(previous, params, error, words):
    with pytest.raises(error, match=words):
        diff([{"id": 1, "status": 1}], previous, **params)


def test_a_wide_table_that_changed_everywhere_meets_the_gate():
    current, previous = ([{"id": n} | dict.fromkeys("abcdef", cell) for n in range(10)] for cell in (1, 2))
    limits = dale.RegistryLimits(max_result_rows=50)
    output, _ = call(
        "table_diff", current_handle=current, previous_handle=previous, key_fields=["id"], limits=limits
    )
    assert (output.status, output.estimate.estimated_rows) == ("cost_gate_exceeded", 60)
