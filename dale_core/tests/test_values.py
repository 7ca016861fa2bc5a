"""Values come back as they went in, whatever their shape."""

import json
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dale

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
names = st.sampled_from(["a", "b", "*", "^a$", "", "a.b", "$0"])
json_values = st.recursive(
    scalars, lambda s: st.lists(s, max_size=3) | st.dictionaries(names, s, max_size=3), max_leaves=8
)
quick = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def round_trip(value):
    registry = dale.DataRegistry(catalog=dale.Catalog())
    registry.create(dale.to_table(value).kind, value, name="h")
    return registry.materialize("h")


def without_gaps(value):
    """An absent key and a missing value are the same thing, but true is never 1."""
    if isinstance(value, dict):
        return {key: without_gaps(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_gaps(item) for item in value]
    return ("bool", value) if isinstance(value, bool) else value


@quick
@given(
    st.lists(st.dictionaries(names, json_values), max_size=5)
    | st.lists(json_values)
    | st.dictionaries(names, json_values)
)
def test_any_json_survives(value):
    assert without_gaps(round_trip(value)) == without_gaps(value)


@quick
@given(st.lists(json_values, max_size=5))
def test_json_text_is_the_value(values):
    text = dale.to_json_text(dale.to_series(values))
    assert without_gaps([json.loads(cell) for cell in text]) == without_gaps(values)


@quick
@given(st.lists(st.dictionaries(names, json_values), max_size=5))
def test_a_frame_is_as_large_as_its_rows_together(records):
    frame = dale.to_frame(records)
    assert dale.size_of(frame) == dale.row_bytes(frame).sum()


@pytest.mark.parametrize(
    "values",
    [
        [1] * 200 + [2.7],
        [1.0, "x", True],
        [2**53 + 1, 0.5],
        [2**70, 1],
        [date(2024, 1, 2), 5],
        [date(2024, 1, 2), datetime(2024, 1, 2, 3)],
        [datetime(2024, 1, 2), datetime(2024, 1, 2, tzinfo=UTC)],
        [datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Paris")), None],
        [datetime(2024, 7, 1, tzinfo=timezone(timedelta(hours=5, minutes=30)))],
        [time(1, 2), None],
        [timedelta(days=1), None],
        [Decimal("1.10"), Decimal("-3")],
        [(1, "a"), (2, "b")],
        [(1,), (1, 2), None],
        [{1, 2}, frozenset({3}), b"\xff", UUID(int=1)],
        [{1: "a"}],
        ["\ud800"],
        [[{"x": 1, "y": None}], [], None, [None, {"x": None, "y": 2}]],
    ],
    ids=ascii,
)
def test_awkward_fields_survive(values):
    assert round_trip([{"v": value} for value in values]) == [{"v": value} for value in values]


@pytest.mark.parametrize(
    "value",
    [
        [],
        {},
        set(),
        [{}, {}],
        {1, "a"},
        {("a", 1): 2},
        {"k": {"key": 1}},
        {"k": [{"n": 1}, {"n": 2}]},
        {"k": []},
        {(1,): 2},
    ],
)
def test_every_kind_of_handle_survives(value):
    assert round_trip(value) == value


def test_nan_and_absent_keys_come_back_as_none():
    assert round_trip([{"a": float("nan")}, {"b": 1}]) == [{"a": None, "b": None}, {"a": None, "b": 1}]


def test_keys_that_are_data_do_not_become_field_names():
    table = dale.to_table([{"scores": {f"user{n}": n}} for n in range(40)])
    assert table.types == {"scores": "mixed"}
    assert dale.to_values(table.column("scores.user3").values)[3] == 3


def test_a_polars_frame_is_brought_to_plain_types():
    frame = pl.DataFrame(
        {
            "small": pl.Series([1], dtype=pl.Int8),
            "huge": pl.Series([2**64 - 1], dtype=pl.UInt64),
            "label": pl.Series(["x"], dtype=pl.Categorical),
            "raw": [b"[1]"],
            "inner": pl.Series([[{"n": float("nan")}]], dtype=pl.List(pl.Struct({"n": pl.Float32}))),
        }
    )
    assert round_trip(frame) == [
        {"small": 1, "huge": 2**64 - 1, "label": "x", "raw": b"[1]", "inner": [{"n": None}]}
    ]


def test_pandas_and_arrow_tables_are_taken():
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    columns = {"n": [1.5, None], "s": ["a", None], "t": [datetime(2024, 1, 2), None]}
    expected = [{"n": 1.5, "s": "a", "t": datetime(2024, 1, 2)}, {"n": None, "s": None, "t": None}]
    assert round_trip(pandas.DataFrame(columns)) == round_trip(arrow.table(columns)) == expected


def test_an_arbitrary_object_is_refused():
    with pytest.raises(dale.TypeMismatchError, match="object"):
        round_trip([{"v": object()}])


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(dale.RegistryLimitError, match="nested"):
        round_trip([{"v": loop}])


def test_values_beyond_polars_types_survive():
    early = datetime.min.replace(tzinfo=timezone(timedelta(hours=5)))
    rows = [{"span": timedelta.max, "early": early, "n": 1.5, "o": {"\ud800": 1}}]
    rows.append(dict.fromkeys(rows[0]) | {"n": 10**400})
    assert round_trip(rows) == rows


def test_text_first_does_not_turn_the_rest_into_text():
    for other in (1, 1.5, True, b"x", ["x"], date(2024, 1, 2), Decimal(1)):
        assert repr(round_trip(["a", other])) == repr(["a", other])


def test_a_field_name_must_be_valid_text():
    with pytest.raises(dale.TypeMismatchError, match="valid text"):
        round_trip([{"\ud800": 1}])


def test_mixed_cells_are_spelt_as_valid_json_and_never_lost():
    cells = dale.to_series([{(1, 2): float("inf"), 3: {"b", "a"}}, Decimal("1.10"), "\ud800", "plain"])
    assert list(dale.to_text(cells)) == ['{"[1,2]":1e999,"3":["a","b"]}', "1.10", '"\\ud800"', "plain"]


def test_each_row_of_a_frame_is_an_object():
    assert list(dale.to_json_text(dale.to_frame([{"$0": 1}]))) == ['{"$0":1}']
    assert list(dale.to_json_text(dale.to_frame([{}]))) == ["{}"]


def test_numpy_values_are_plain_at_any_depth():
    numpy = pytest.importorskip("numpy")
    values = [numpy.datetime64("2024-01-02", "ns"), {"n": numpy.int64(3)}, [numpy.array([1, 2])]]
    assert round_trip(values) == [datetime(2024, 1, 2), {"n": 3}, [[1, 2]]]


def test_pandas_own_types_are_taken_and_later_edits_are_not():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "size": pandas.Categorical([2, None]),
            "count": pandas.array([2**60 + 1, None], "Int64"),
            "month": pandas.PeriodIndex(["2024-01", None], freq="M"),
            "wait": pandas.to_timedelta([1, None], "D"),
            "n": [1, 2],
        }
    )
    table = dale.to_table(frame)
    frame.loc[0, "n"] = 9
    first = {"size": 2, "count": 2**60 + 1, "month": "2024-01", "wait": timedelta(days=1), "n": 1}
    assert table.to_python() == [first, dict.fromkeys(first) | {"n": 2}]


def test_a_jsonable_value_has_no_infinity():
    assert dale.to_jsonable({"a": (float("-inf"), 1.5)}) == {"a": ["-Infinity", 1.5]}
