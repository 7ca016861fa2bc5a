"""Grouping and matching rows by key, against plain Python."""

import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale.data import keys

POOLS = [
    [1, 2, 3, 2**62],
    [0.0, -0.0, 1.5, 2.0],
    ["", "a", "A", "a text too long to be stored inline"],
    [True, False],
    [date(2024, 1, 1), date(2024, 1, 2)],
    [datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 1, tzinfo=UTC)],
    [time(1), time(2)],
    [timedelta(1), timedelta(2)],
    [Decimal("1.50"), Decimal("2.25")],
    [[], [1], [1, 2], [None], [2, 1]],
    [[0.0], [-0.0], [1.5]],
    [[["a"]], [["a"], []], [[]]],
    [{"x": 1, "y": "a"}, {"x": 1, "y": None}, {"x": None, "y": None}],
    [{"x": 0.0, "y": [1]}, {"x": -0.0, "y": [1]}, {"x": 0.0, "y": None}],
    [1, "1", 1.0, [1]],
]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@st.composite
def two_sides(draw):
    pools = draw(st.lists(st.sampled_from(POOLS), min_size=1, max_size=2))
    rows = st.lists(st.tuples(*(st.sampled_from([*pool, None]) for pool in pools)), max_size=8)
    return pools, draw(rows), draw(rows)


def columns(rows, pools):
    """Typed by the whole pool, so that both sides have one type whatever was drawn."""
    return [
        dale.Column(f"c{place}", dale.to_series([*pool, *(row[place] for row in rows)]).slice(len(pool)))
        for place, pool in enumerate(pools)
    ]


def column(values):
    return [dale.Column("key", dale.to_series(values))]


def expected_pairs(left, right, how, missing_matches):
    pairs = []
    for i, key in enumerate(left):
        found = [
            (i, j) for j, other in enumerate(right) if key == other and (missing_matches or None not in key)
        ]
        pairs += found or [(i, None)] * (how != "inner")
    return pairs


def pairs_of(matches, how):
    return list(zip(*matches.pairs(keep_unmatched=how == "left"), strict=True))


@seeded
@given(two_sides(), st.sampled_from(["inner", "left"]), st.booleans())
def test_pairs_come_in_left_then_right_order(sides, how, missing_matches):
    pools, left, right = sides
    found = dale.Matches.on(columns(left, pools), columns(right, pools), missing_matches=missing_matches)
    assert pairs_of(found, how) == expected_pairs(left, right, how, missing_matches)


@seeded
@given(two_sides())
def test_counts_and_weights_price_the_pairs(sides):
    pools, left, right = sides
    weights = pl.Series([2**place for place in range(len(right))], dtype=pl.Int64)
    pairs = expected_pairs(left, right, "inner", False)
    partners = [[j for i, j in pairs if i == row] for row in range(len(left))]
    found = dale.Matches.on(columns(left, pools), columns(right, pools))
    assert found.counts.to_list() == list(map(len, partners))
    assert found.totals(weights).to_list() == [sum(2**j for j in rows) for rows in partners]


@seeded
@given(two_sides())
def test_groups_are_labelled_by_their_first_row(sides):
    pools, rows, _ = sides
    first = [rows.index(row) for row in rows]
    assert dale.first_rows(columns(rows, pools)).to_list() == first
    assert dale.count_keys(columns(rows, pools)) == len(set(first))


def test_a_repeat_names_both_rows_and_keeps_the_value_from_the_model():
    with pytest.raises(dale.DuplicateKeyError, match=r"Rows 2 and 4 .* Mend it\. Found: 'secret'") as caught:
        dale.require_unique(column(["a", "secret", "b", "secret"]), "Mend it.")
    assert "secret" not in str(caught.value.to_payload())


def test_one_repeat_among_many_distinct_keys_is_found():
    with pytest.raises(dale.DuplicateKeyError, match="Rows 8 and 100001"):
        dale.require_unique(column([*range(100_000), 7]), "")


@pytest.mark.parametrize("right_unique", [False, True])
def test_colliding_hashes_change_nothing(monkeypatch, right_unique):
    monkeypatch.setattr(keys, "_hashes", lambda frame: frame.hash_rows() % 2)
    left, right = column(list("abcdefa")), column(list("fxayc"))
    matches = keys.Matches.on(left, right, right_unique=right_unique)
    assert [rows.to_list() for rows in matches.pairs()] == [[0, 2, 5, 6], [2, 4, 0, 2]]
    assert dale.count_keys(right) == 5
    dale.require_unique(right, "")


def test_keys_that_are_distinct_only_as_text_all_match():
    spellings = column(["2024-01-01T00:00:00", "2024-01-01 00:00"])
    matches = keys.Matches.on(column([datetime(2024, 1, 1)]), spellings, right_unique=True)
    assert matches.counts.to_list() == [2]


def test_counts_do_not_wrap():
    same = column([1] * 70_000)
    assert dale.Matches.on(same, same).counts.sum() == 70_000**2


@pytest.mark.parametrize("distinct", [50_000, 10**12])
def test_order_holds_on_several_threads(distinct):
    rng = random.Random(1)
    right = [f"customer number {rng.randrange(distinct)}" for _ in range(100_000)]
    left = [*rng.sample(right, 60_000), "nobody"]
    places = {}
    for row, key in enumerate(right):
        places.setdefault(key, []).append(row)
    expected = [(i, j) for i, key in enumerate(left) for j in places.get(key, [None])]
    assert pairs_of(dale.Matches.on(column(left), column(right)), "left") == expected


@pytest.mark.parametrize(
    ("left", "right"),
    [([1], ["1"]), ((1, 2), (1, "2")), ({"id": [1]}, {"id": ["1"]}), ((date(2024, 1, 1),), ("2024-01-01",))],
)
def test_types_that_could_never_match_are_refused_at_any_depth(left, right):
    with pytest.raises(dale.TypeMismatchError, match="same type on both sides"):
        dale.Matches.on(column([left]), column([right]))


@pytest.mark.parametrize("spell", [int, lambda number: Decimal(f"{number}.00")])
def test_decimals_match_to_the_last_digit(spell):
    found = dale.Matches.on(column([Decimal(2**53 + 1)]), column([spell(2**53), spell(2**53 + 1)]))
    assert pairs_of(found, "inner") == [(0, 1)]


def test_decimals_of_two_scales_are_stacked_exactly():
    amounts = [Decimal("1.5"), Decimal("12345678901234567.125")]
    assert [piece.item() for piece in dale.unify([column([amount])[0] for amount in amounts])] == amounts


def test_a_key_field_named_many_times_costs_no_more():
    assert dale.key_frame(dale.to_table([{"a": 1}]).columns(["a"] * 5000)).width == 1
