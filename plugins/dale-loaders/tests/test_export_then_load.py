"""Export, then load, gives the same values in every format."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale.testing import run

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
names = st.sampled_from(["a", "b", "*", "^a$", "a.b", "$0", "é", 'q"', "x,y"])
numbers = [st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False, allow_infinity=False), st.booleans()]
times = [st.dates(date(1000, 1, 1)), st.datetimes(datetime(1000, 1, 1))]
zoned = st.datetimes(datetime(1000, 1, 1), timezones=st.just(UTC))
scalars = [*numbers, st.integers(), st.floats(allow_nan=False), st.text(max_size=6)]
nested = st.recursive(
    st.one_of(st.none(), *scalars),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=5,
)
# An apostrophe is put before a formula, and neither grid format tells blank text from missing.
grid_text = st.text("ab1 ,;\"'\n\t=.é😀", min_size=1, max_size=6).filter(
    lambda text: text.strip() and text.lstrip()[0] != "=" and text[0] != "\t"
)


@st.composite
def tables(draw, kinds):
    fields = draw(st.dictionaries(names, st.sampled_from(kinds), min_size=1, max_size=3))
    row = st.fixed_dictionaries({name: st.none() | kind for name, kind in fields.items()})
    return [{"id": n, **row} for n, row in enumerate(draw(st.lists(row, min_size=1, max_size=4)))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trip")


def round_trip(value, path, loader, **params):
    run("export_handle", handle=value, destination=path)
    return run(loader, file=path, **params)


def as_held(value):
    """`repr` tells true from 1, and 1 from 1.0."""
    return repr(dale.to_table(value).to_python())


def in_floats(value):
    """Text formats do not tell a float from a decimal, nor blank text among numbers from a gap."""

    def plain(part):
        if isinstance(part, dict):
            return {key: plain(item) for key, item in part.items() if item not in (None, "")}
        if isinstance(part, list):
            return list(map(plain, part))
        return float(part) if isinstance(part, Decimal) else None if part == "" else part

    return plain(value)


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
@seeded
@given(rows=tables([*scalars, nested]))
def test_json_rows(folder, suffix, rows):
    assert in_floats(round_trip(rows, folder / f"t.{suffix}", f"load_{suffix}")) == in_floats(rows)


@seeded
@given(st.dictionaries(st.text(max_size=3), nested | tables(scalars), max_size=3))
def test_json_objects(folder, value):
    assert in_floats(round_trip(value, folder / "t.json", "load_json")) == in_floats(value)


anything = st.one_of(nested, *times, st.binary(max_size=3))
rich = [
    zoned,
    st.times(),
    st.decimals(-999, 999, places=2),
    st.tuples(nested, st.dates()),
    st.lists(anything),
]


@seeded
@given(tables([*scalars, *times, *rich, nested, anything]))
def test_parquet(folder, rows):
    assert repr(round_trip(rows, folder / "t.parquet", "load_parquet")) == as_held(rows)


@pytest.mark.parametrize(
    ("suffix", "loader"), [("csv", "load_csv"), ("tsv", "load_csv"), ("xlsx", "load_excel")]
)
@seeded
@given(rows=tables([*numbers, *times, grid_text]))
def test_grids(folder, suffix, loader, rows):
    # These formats do not tell the text "1" from the number.
    types = {name: "text" for row in rows for name, value in row.items() if isinstance(value, str)}
    loaded = round_trip(rows, folder / f"t.{suffix}", loader, types=types, header_row=1, footer_rows=0)
    assert in_floats(loaded) == in_floats(rows)


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize("mark", ",;|\t")
def test_one_field_that_holds_a_delimiter(folder, suffix, mark):
    rows = [{"tags": f"a{mark}b"}, {"tags": f"c{mark}d"}]
    assert round_trip(rows, folder / f"t.{suffix}", "load_csv") == rows


@pytest.mark.parametrize(
    ("suffix", "loader"),
    [("csv", "load_csv"), ("json", "load_json"), ("jsonl", "load_jsonl"), ("parquet", "load_parquet")],
)
def test_places_are_kept(folder, suffix, loader):
    rows = [{"id": 1, "due": Decimal("14.50")}, {"id": 2, "due": Decimal("3.00")}]
    assert repr(round_trip(rows, folder / f"t.{suffix}", loader)) == repr(rows)


def test_an_empty_json_lines_export_loads(folder):
    assert round_trip([], folder / "t.jsonl", "load_jsonl") == []


@pytest.mark.parametrize(("tiny", "loaded"), [(3.2e-12, 3.2e-12), (0.1 + 0.2 - 0.3, 0)])
def test_a_tiny_measurement_in_a_workbook_is_not_taken_for_the_noise_of_a_sum(tmp_path, tiny, loaded):
    plan = {"version": 1, "steps": [{"primitive": "select_fields", "handle": "rows"}]}
    dale.run_plan(plan, rows=[{"test": "a", "p": 0.5}, {"test": "b", "p": tiny}], out=tmp_path / "p.xlsx")
    assert dale.run_plan(plan, rows=tmp_path / "p.xlsx").value[1]["p"] == loaded
