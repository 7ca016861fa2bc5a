"""Predicates against plain Python."""

import operator
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

import dale
from dale.testing import call, run


class KeepParams(dale.NewHandleParams):
    handle: dale.ListHandle
    predicate: dale.Predicate


def _keep(registry, params):
    table = registry.data(params.handle)
    return table.take(dale.matches(params.predicate, table))


KEEP = dale.Primitive("keep", _keep, KeepParams, bounded_by_input=True, creates_handle=True)
ORDERS = {"==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TEXT = {"starts_with": str.startswith, "ends_with": str.endswith, "contains": operator.contains}


def kept(values, op, value=None):
    rows = run(KEEP, handle=[{"v": v} for v in values], predicate={"field": "v", "op": op, "value": value})
    return [row["v"] for row in rows]


def holds(predicate, row):
    if "not" in predicate:
        return not holds(predicate["not"], row)
    if "field" not in predicate:
        ((word, parts),) = predicate.items()
        return {"and": all, "or": any}[word](holds(part, row) for part in parts)
    cell, op, value = row[predicate["field"]], predicate["op"], predicate.get("value")
    value = row[value["field"]] if isinstance(value, dict) else value
    if op in ("!=", "not_in", "is_null"):
        return not holds({**predicate, "op": {"!=": "==", "not_in": "in", "is_null": "is_not_null"}[op]}, row)
    if cell is None or op == "is_not_null":
        return cell is not None
    return value is not None and (cell in value if op == "in" else (ORDERS | TEXT)[op](cell, value))


whole = st.integers(-2, 2) | st.sampled_from([2**53, 2**53 + 1, 2**63 - 1])
fraction = st.sampled_from([-1.0, 0.0, -0.0, 0.5, 2.0, 2.0**53, 2.0**63])
words = st.text("a.(é", max_size=2)
rows = st.lists(
    st.fixed_dictionaries({"i": st.none() | whole, "f": st.none() | fraction, "*": st.none() | words}),
    max_size=8,
)


def leaf(field, ops, value):
    return st.fixed_dictionaries(
        {"field": st.sampled_from(field), "op": st.sampled_from(ops), "value": value}
    )


leaves = (
    leaf(["i", "f"], [*ORDERS, "!="], whole | fraction | st.sampled_from([{"field": "i"}, {"field": "f"}]))
    | leaf(["i", "f"], ["in", "not_in"], st.lists(whole | fraction, max_size=3))
    | leaf(["*"], [*ORDERS, *TEXT, "!="], words)
    | leaf(["i", "*"], ["is_null", "is_not_null"], st.none())
)
predicates = st.recursive(
    leaves,
    lambda inner: (
        st.dictionaries(
            st.sampled_from(["and", "or"]), st.lists(inner, min_size=1, max_size=3), min_size=1, max_size=1
        )
        | st.fixed_dictionaries({"not": inner})
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(rows, predicates)
def test_a_predicate_agrees_with_python(rows, predicate):
    assert run(KEEP, handle=rows, predicate=predicate) == [row for row in rows if holds(predicate, row)]


@pytest.mark.parametrize(
    ("values", "op", "value"),
    [
        (["1"], "==", 1),
        ([1], "==", "1"),
        ([1], "in", [1, "1"]),
        ([True], "==", 1),
        ([date(2024, 1, 1)], ">", 5),
    ],
)
def test_types_that_cannot_match_are_an_error_and_not_an_empty_result(values, op, value):
    with pytest.raises(dale.TypeMismatchError):
        kept(values, op, value)


def test_iso_text_compares_with_dates_and_times():
    days = [date(2024, 2, 29), date(2024, 3, 1)]
    assert kept(days, ">=", "2024-03-01") == kept(days, "starts_with", "2024-03") == [days[1]]
    assert kept(days, "<", "2024-02-29T12:00") == kept(days, "in", ["2024-02-29"]) == [days[0]]
    instants = [datetime(2024, 3, 1, 9, tzinfo=UTC), datetime(2024, 3, 1, 11, tzinfo=UTC)]
    assert (
        kept(instants, ">", "2024-03-01T12:00:00+02:00")
        == kept(instants, ">", "2024-03-01 10:00")
        == [instants[1]]
    )


def test_contains_on_a_list_is_membership():
    assert kept([["ab"], ["a", "b"], [], None], "contains", "a") == [["a", "b"]]
    assert kept([[1, 2], [3]], "contains", 3.0) == [[3]]


def test_a_mixed_field_can_be_matched_but_not_ordered():
    values = ["5", 5, 5.0, True, ["5"], None]
    assert kept(values, "==", 5) == [5, 5.0]
    assert kept(values, "contains", "5") == ["5", ["5"]]
    with pytest.raises(dale.TypeMismatchError, match="mixed"):
        kept(values, ">", 1)


def test_a_dotted_name_reaches_into_records_unless_a_field_has_it():
    rows = [{"a": {"b": 1, "c": 1}, "a.b": 2}, {"a": None, "a.b": 1}]
    assert run(KEEP, handle=rows, predicate={"field": "a.b", "op": "==", "value": 1}) == rows[1:]
    assert run(KEEP, handle=rows, predicate={"field": "a.c", "op": "==", "value": 1}) == rows[:1]


def test_an_earlier_condition_guards_a_later_division():
    ratio = {"fn": "divide", "args": [6, {"field": "n"}]}
    test = {"field": "n", "op": "<", "value": ratio}
    rows = [{"n": 0}, {"n": 2}, {"n": 3}]
    assert run(KEEP, handle=rows, predicate={"and": [{"field": "n", "op": "!=", "value": 0}, test]}) == [
        {"n": 2}
    ]
    with pytest.raises(dale.DivisionByZeroError, match="Row 1"):
        run(KEEP, handle=rows, predicate=test)


def nested(levels):
    predicate = {"field": "v", "op": "is_null"}
    for _ in range(levels - 1):
        predicate = {"not": predicate}
    return predicate


@pytest.mark.parametrize(
    ("predicate", "words"),
    [
        (nested(17), "16 levels"),
        (nested(100_000), "16 levels"),
        ({"or": [nested(1)] * 256}, "256 nodes"),
        ({"field": "v", "op": "in", "value": list(range(10_001))}, "10,000"),
        ({"field": "v", "op": "=", "value": 1}, "Did you mean '=='|'=='"),
        ({"field": "v", "op": "==", "valeu": 1}, "Did you mean 'value'"),
        ({"field": "v", "op": "==", "value": None}, "is_null"),
        ("v > 1", "expected"),
    ],
    ids=range(8),
)
def test_a_bad_predicate_is_refused_briefly(predicate, words):
    with pytest.raises(dale.InvalidParamsError, match=words) as caught:
        run(KEEP, handle=[{"v": 1}], predicate=predicate)
    assert len(str(caught.value)) < 500


def test_the_limits_themselves_are_allowed():
    assert run(KEEP, handle=[{"v": 1}], predicate=nested(16)) == [{"v": 1}]
    assert run(KEEP, handle=[{"v": 1}], predicate={"or": [nested(2)] * 127}) == [{"v": 1}]


def test_a_computed_value_can_stand_where_a_field_does():
    rows = [{"ip": "10.0.0.1"}, {"ip": "8.8.8.8"}, {"ip": None}]
    inside = {"fn": "in_subnet", "args": [{"field": "ip"}, {"const": "10.0.0.0/8"}]}
    assert run(KEEP, handle=rows, predicate={"field": inside, "op": "==", "value": True}) == rows[:1]
    assert run(KEEP, handle=rows, predicate={"field": inside, "op": "!=", "value": True}) == rows[1:]


@pytest.mark.parametrize(
    ("field", "op", "value", "repair"),
    [
        ("paid", ">", "due", 'write {"field": "due"}'),
        ("tags", "==", "a", "use 'contains'"),
        ("tags", "in", ["a"], "use 'contains'"),
        ("open", "==", [True], "use 'in'"),
        ("tags", "contains", ["a"], "takes one value"),
        ("open", "==", "true", "without quotes"),
        ({"fn": "subtract", "args": [{"field": "paid"}, {"field": "due"}]}, ">", 3, "Use time_diff"),
    ],
)
def test_a_likely_first_try_is_told_the_right_repair(field, op, value, repair):
    table = dale.to_table([{"paid": date(2024, 1, 9), "due": date(2024, 1, 5), "tags": ["a"], "open": True}])
    with pytest.raises((ValueError, dale.DaleError)) as caught:
        predicate = TypeAdapter(dale.Predicate).validate_python({"field": field, "op": op, "value": value})
        dale.matches(predicate, table)
    assert repair in str(caught.value)


@pytest.mark.parametrize("cells", [[[1, 2], [2, 1], [], None], [[1, 2], "a", [], None], [[], []], [None]])
@pytest.mark.parametrize("sought", [[1, 2], [1.0, 2], []])
def test_a_list_is_compared_whole(cells, sought):
    assert kept(cells, "==", sought) == [cell for cell in cells if cell == sought]
    assert kept(cells, "!=", sought) == [cell for cell in cells if cell != sought]


def test_a_tuple_is_written_as_a_list():
    assert kept([(1, "a"), (1, "b")], "==", [1, "b"]) == [(1, "b")]


@pytest.mark.parametrize("cells", [[[1], [2], [], None], [{"a": 1}, {"a": 2}, None], [1, "1", [1], None]])
def test_a_nested_value_is_found_in_its_own_rows_list(cells):
    rows = [{"v": v, "among": [a, b]} for v in cells for a in cells for b in cells]
    found = run(KEEP, handle=rows, predicate={"field": "v", "op": "in", "value": {"field": "among"}})
    assert found == [row for row in rows if row["v"] is not None and row["v"] in row["among"]]


LONG = {"const": "x" * 10_000}


@pytest.mark.parametrize(
    "value",
    [
        {"fn": "upper", "args": [LONG]},
        {"fn": "split_part", "args": [LONG, "x", 1]},
        {"fn": "coalesce", "args": [{"field": "v"}, LONG]},
        {"case": [{"when": {"field": "v", "op": "is_null"}, "then": LONG}], "else": {"field": "v"}},
    ],
)
def test_a_long_constant_copied_to_every_row_is_priced(value):
    limits, rows = dale.RegistryLimits(max_result_bytes=100_000), [{"v": 1}, {"v": "a"}] * 100
    output, _ = call(KEEP, limits=limits, handle=rows, predicate={"field": value, "op": "is_null"})
    assert output.status == "cost_gate_exceeded"
    assert output.estimate.estimated_bytes >= 1000 * len(rows)
