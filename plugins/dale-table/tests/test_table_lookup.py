"""join_lookup."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_checks import (
    anything,
    doubted,
    failure,
    grouped,
    many_rows,
    priced,
    result_of,
    rows_of,
    seeded,
    small,
    words,
)

import dale
from dale.testing import call

hows = st.sampled_from(["left", "inner"])


def look_up(base, index, on=("k",), **params):
    return priced("join_lookup", exact_rows=True, base_handle=base, index_handle=index, on=list(on), **params)


def expected(base, groups, on, fields, how):
    rows = []
    for row in base:
        key = tuple(row[field] for field in on)
        found = [] if None in key else groups.get(key if key[1:] else key[0], [])
        rows += [row | {field: match[field] for field in fields} for match in found]
        if how == "left" and not found:
            rows.append(dict.fromkeys(fields) | row)
    return rows


@settings(seeded, max_examples=30)
@given(
    rows_of(k=small, j=small, a=words),
    rows_of(k=small, j=small, b=words),
    st.sampled_from([["k"], ["j", "k"]]),
    hows,
)
def test_every_kind_of_index_gives_a_row_per_match(base, other, on, how):
    groups = grouped(other, on)
    firsts = {key: group[:1] for key, group in groups.items()}
    indexes = [
        (result_of("group_by", handle=other, key_fields=on), groups),
        (result_of("index_by", handle=[row for [row] in firsts.values()], key_fields=on), firsts),
        (groups, groups),
        (groups | {(9, 9) if on[1:] else 9: []}, groups),
        ({key: row for key, [row] in firsts.items()}, firsts),
        ({key: row["b"] for key, [row] in firsts.items()}, firsts),
    ]
    for index, meaning in indexes:
        assert look_up(base, index, on, fields=["b"], how=how) == expected(base, meaning, on, ["b"], how)


@seeded
@given(rows_of(k=small, v=anything), rows_of(k=small, v=anything), hows)
def test_a_named_field_is_replaced_only_where_there_is_a_match(base, other, how):
    index = result_of("group_by", handle=other, key_fields=["k"])
    assert look_up(base, index, fields=["v"], how=how) == expected(
        base, grouped(other, ["k"]), ["k"], ["v"], how
    )


def test_a_field_that_is_not_named_is_never_replaced():
    message = failure(
        dale.FieldCollisionError,
        "join_lookup",
        base_handle=[{"k": 1, "v": 1}],
        index_handle={1: {"v": 2}},
        on=["k"],
    )
    assert "'v'" in message and "'fields'" in message


@pytest.mark.parametrize(
    ("index", "added"),
    [
        ({1: {"k": 1, "v": 2}}, {"v": 2}),
        ({1: {"v": 2}, 2: None}, {"v": 2}),
        ({1: {"key": 2}, 2: None}, {"key": 2}),
        ({1: "gold"}, {"value": "gold"}),
        ({1: [2, 3]}, {"value": [2, 3]}),
        ({1: {}}, {}),
        ({}, {}),
    ],
)
def test_by_default_all_but_the_key_is_added(index, added):
    assert look_up([{"k": 1}], index) == [{"k": 1} | added]


def test_records_too_wide_to_be_typed_are_still_records():
    index = {1: {f"f{place}": place for place in range(300)}}
    assert look_up([{"k": 1}], index, fields=["f299"]) == [{"k": 1, "f299": 299}]


@pytest.mark.parametrize("index", [{}, {1: []}, result_of("index_by", handle=[], key_fields=["k"])])
def test_an_empty_index_matches_nothing(index):
    assert look_up([{"k": 1}], index, fields=["a", "b"]) == [{"k": 1, "a": None, "b": None}]


def test_a_key_that_nearly_matches_stops_until_match_settles_it():
    step = {"base_handle": [{"k": "a"}], "index_handle": {"A": 1}, "on": ["k"]}
    assert "case" in failure(dale.TypeMismatchError, "join_lookup", **step)
    assert call("join_lookup", match="exact", **step)[0].handle.remarks() == [
        "1 of 1 base rows found no match."
    ]
    assert result_of("join_lookup", match="loose", **step).to_python() == [{"k": "a", "value": 1}]


@pytest.mark.parametrize(
    ("index", "params", "error", "words"),
    [
        ({"1": 5}, {}, dale.TypeMismatchError, "to_number"),
        ({(1, 2): 5}, {}, dale.InvalidParamsError, "each key field"),
        ({1: 5}, {"fields": ["a", "b"]}, dale.InvalidParamsError, "one name"),
        ({1: {"price": 5}}, {"fields": ["prize"]}, dale.FieldNotFoundError, "'price'"),
        ([{"k": 1}], {}, dale.TypeMismatchError, "dict"),
    ],
)
def test_mistakes_name_their_repair(index, params, error, words):
    assert words in failure(
        error, "join_lookup", base_handle=[{"k": 1}], index_handle=index, on=["k"], **params
    )


def test_whole_and_fractional_keys_match_by_value():
    assert look_up([{"k": 2.0}, {"k": 2.5}], {2: "two"}, how="inner") == [{"k": 2, "value": "two"}]


def test_doubts_come_along():
    index = result_of("index_by", handle=doubted([{"k": 1, "day": "01/02/2024"}], "day"), key_fields=["k"])
    assert list(result_of("join_lookup", base_handle=[{"k": 1}], index_handle=index, on=["k"]).doubts) == [
        "day"
    ]


def test_an_explosion_is_priced_without_being_built():
    rows = dale.to_table([{"k": 1}] * 100_000)
    index = result_of("group_by", handle=rows, key_fields=["k"])
    output, registry = call("join_lookup", base_handle=rows, index_handle=index, on=["k"])
    assert (output.status, output.estimate.estimated_rows) == ("cost_gate_exceeded", 10**10)
    assert "result" not in registry


def test_one_large_value_copied_to_every_row_answers_to_the_memory_limit():
    step = {"base_handle": [{"k": 1}] * 1000, "index_handle": {1: "x" * 10**6}, "on": ["k"]}
    limits = dale.RegistryLimits(max_total_bytes=10**8)
    assert "max_total_bytes" in failure(dale.RegistryLimitError, "join_lookup", limits=limits, **step)


def test_many_rows_keep_their_order():
    base, other = [{"k": row["k"]} for row in many_rows(keys=30_000)], many_rows(keys=30_000, seed=1)
    index = result_of("group_by", handle=other, key_fields=["k"])
    assert look_up(base, index) == expected(base, grouped(other, ["k"]), ["k"], ["id", "n"], "left")


def test_a_lookup_does_not_mix_two_currencies_in_one_field():
    def in_currency(unit, **cells):
        return dale.Table(pl.DataFrame(cells), traits={"price": dale.Traits(unit=unit)})

    base, index = (
        in_currency("$", k=[1, 2], price=[5, 6]),
        in_currency("€", k=[1], price=[7]).as_dict(["k"], "record"),
    )
    with pytest.raises(dale.TypeMismatchError, match="different currencies"):
        call("join_lookup", base_handle=base, index_handle=index, on=["k"], fields=["price"])
