"""join."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_checks import (
    doubted,
    failure,
    grouped,
    many_rows,
    priced,
    result_of,
    rows_of,
    seeded,
    small,
    sort_keys,
    sorted_by,
    words,
)

import dale
from dale.testing import call, run

BY_K = [{"left": "k", "right": "k"}]
EARLIER = {"field": "n_right", "op": "<=", "value": {"field": "n"}}
HOWS = ["inner", "left", "full", "semi", "anti"]


def earlier(pair):
    return None not in (pair["n"], pair["n_right"]) and pair["n_right"] <= pair["n"]


def expected(left, right, keyed, how, where, best):
    names = {name: name + "_right" * (name in left[0]) for name in right[0] if not (keyed and name == "k")}
    right = [
        {new: row[old] for old, new in names.items()} | {"@": at, "@k": row["k"]}
        for at, row in enumerate(right)
    ]
    groups, rows, used = grouped(right, ["@k"]), [], set()
    for row in left:
        partners = right if not keyed else [] if row["k"] is None else groups.get(row["k"], [])
        pairs = [row | other for other in partners if not where or earlier(row | other)]
        pairs = sorted_by(pairs, best)[:1] if best else pairs
        used |= {pair["@"] for pair in pairs}
        if how in ("semi", "anti"):
            rows += [row] * (bool(pairs) == (how == "semi"))
        else:
            rows += pairs or [row | dict.fromkeys(names.values())] * (how != "inner")
    if how == "full":
        blank = dict.fromkeys(left[0])
        rows += [blank | row | ({"k": row["@k"]} if keyed else {}) for row in right if row["@"] not in used]
    return [{name: value for name, value in row.items() if name[0] != "@"} for row in rows]


def check(left, right, keyed, how, where, best):
    found = priced(
        "join",
        expect="many_to_many",
        match="exact",
        left_handle=left,
        right_handle=right,
        on=BY_K if keyed else [],
        how=how,
        where=EARLIER if where else None,
        best=best,
    )
    assert found == expected(left, right, keyed, how, where, best)


@pytest.mark.parametrize("how", HOWS)
@settings(seeded, max_examples=50)
@given(
    rows_of(k=words, n=small, a=words),
    rows_of(k=words, n=small, b=words),
    st.booleans(),
    st.booleans(),
    sort_keys("n_right", "b", "n", min_size=0),
)
def test_a_join_is_two_nested_loops(how, left, right, keyed, where, best):
    check(left, right, keyed, how, where, [] if how in ("semi", "anti") else best)


@pytest.mark.parametrize(
    ("how", "where", "best"),
    [("full", False, []), ("left", True, [{"field": "n_right", "order": "desc"}]), ("anti", True, [])],
)
def test_many_rows_in_many_batches(how, where, best):
    check(many_rows(keys=30_000), many_rows(keys=30_000, seed=1), True, how, where, best)


@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize("key", [int, "K{}".format])
def test_a_large_side_is_looked_up_though_both_have_many_missing_keys(how, key):
    left = [{"k": key(n * 7 % 50_000) if n % 3 else None, "n": n} for n in range(90_000)]
    right = [{"k": key(n) if n % 2 else None, "b": -n} for n in range(45_000, 0, -1)]
    check(left, right, True, how, False, [])


def test_keys_with_different_names_both_stay():
    found = run(
        "join",
        left_handle=[{"id": 1, "boss": 2}],
        right_handle=[{"id": 2}],
        on=[{"left": "boss", "right": "id"}],
        suffix="_boss",
    )
    assert found == [{"id": 1, "boss": 2, "id_boss": 2}]


def test_a_full_join_never_rounds_a_key():
    sides = {"left_handle": [{"k": 0.5}], "right_handle": [{"k": 2**60 + 1}]}
    assert "'k'" in failure(dale.NumberOverflowError, "join", on=["k"], how="full", **sides)


def test_where_reaches_into_records_on_either_side():
    left, right = [{"at": {"x": 1}}], [{"at": {"x": 2}}, {"at": {"x": 1}}]
    where = {"field": "at.x", "op": "==", "value": {"field": "at_right.x"}}
    assert run("join", left_handle=left, right_handle=right, on=[], where=where) == [
        {"at": {"x": 1}, "at_right": {"x": 1}}
    ]


@pytest.mark.parametrize("how", ["semi", "anti"])
def test_semi_and_anti_joins_build_no_pairs(how):
    rows = dale.to_table([{"k": 1}] * 100_000)
    output, _ = call("join", left_handle=rows, right_handle=rows, on=BY_K, how=how)
    assert output.handle.size == (100_000 if how == "semi" else 0)


@pytest.mark.parametrize("params", [{}, {"where": EARLIER, "how": "semi"}, {"best": [{"field": "n"}]}])
def test_the_gate_counts_candidates(params):
    rows = dale.to_table([{"n": 1}] * 100_000)
    output, _ = call("join", left_handle=rows, right_handle=rows, on=[], **params)
    assert (output.status, output.estimate.estimated_rows) == ("cost_gate_exceeded", 10**10)


def test_a_misspelling_is_reported_before_the_price():
    rows = dale.to_table([{"n": 1}] * 100_000)
    where = {"field": "n_rihgt", "op": "is_null"}
    assert "'n_right'" in failure(
        dale.FieldNotFoundError, "join", left_handle=rows, right_handle=rows, on=[], where=where
    )


def test_fields_gathered_for_where_answer_to_the_memory_limit():
    message = failure(
        dale.RegistryLimitError,
        "join",
        limits=dale.RegistryLimits(max_total_bytes=10**7),
        left_handle=[{"tags": list(range(10_000))}],
        right_handle=[{"n": 1}] * 1000,
        on=[],
        how="semi",
        where={"field": "tags", "op": "contains", "value": {"field": "n"}},
    )
    assert "candidates" in message


@pytest.mark.parametrize(
    ("text", "subject"),
    [("x" * 100_000, "text"), ("x" * 100, {"fn": "replace", "args": [{"field": "text"}, "x", "y" * 1000]})],
    ids=["read", "made"],
)
@pytest.mark.parametrize("kind", [{"how": "semi"}, {"best": [{"field": "word"}]}])
def test_the_text_that_where_works_through_is_priced(text, subject, kind):
    output, _ = call(
        "join",
        limits=dale.RegistryLimits(max_result_rows=1000),
        left_handle=[{"text": text}],
        right_handle=[{"word": "z"}] * 20,
        on=[],
        where={"field": subject, "op": "contains", "value": {"field": "word"}},
        **kind,
    )
    assert output.status == "cost_gate_exceeded"
    assert output.estimate.estimated_rows >= 20 * 100


@pytest.mark.parametrize(
    ("params", "error", "words"),
    [
        ({"on": [{"left": "k", "right": "s"}], "suffix": "_2"}, dale.TypeMismatchError, "to_text"),
        ({"on": [{"left": "k", "right": "k_right"}]}, dale.FieldNotFoundError, "right_handle"),
        ({"on": []}, dale.FieldCollisionError, "suffix"),
        ({"on": BY_K, "how": "semi", "best": [{"field": "s"}]}, dale.InvalidParamsError, "best"),
        ({}, dale.InvalidParamsError, "on"),
    ],
)
def test_mistakes_name_their_repair(params, error, words):
    assert words in failure(
        error, "join", left_handle=[{"k": 1, "k_right": 1}], right_handle=[{"k": 1, "s": "1"}], **params
    )


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize("other", ["LYON", "Lyon ", "Ly\u200bon", "Lyon\u00a0", "Ｌyon"])
def test_keys_that_nearly_match_stop_until_match_settles_it(how, other):
    sides = {"left_handle": [{"k": other}, {"k": "Oslo"}], "right_handle": [{"k": "Lyon"}, {"k": "Oslo"}]}
    message = failure(dale.TypeMismatchError, "join", on=["k"], how=how, **sides)
    assert '"match"' in message and "yon" not in message
    counts = [len(run("join", on=["k"], how=how, match=match, **sides)) for match in ("exact", "loose")]
    assert counts == {"inner": [1, 2], "left": [2, 2], "full": [3, 2], "semi": [1, 2], "anti": [1, 0]}[how]


def test_a_right_row_that_nearly_matches_is_not_lost():
    sides = {"left_handle": [{"k": "Lyon"}], "right_handle": [{"k": "Lyon"}, {"k": "LYON"}], "on": ["k"]}
    assert "case" in failure(dale.TypeMismatchError, "join", **sides)
    assert run("join", how="semi", **sides) == [{"k": "Lyon"}]


def test_keys_that_differ_in_case_and_all_match_do_not_stop():
    rows = [{"k": "a"}, {"k": "A"}]
    assert run("join", left_handle=rows, right_handle=rows, on=["k"]) == rows


def test_a_key_that_repeats_on_both_sides_stops_until_expect_settles_it():
    sides = {"left_handle": [{"k": 1}, {"k": 1}], "right_handle": [{"k": 1}, {"k": 1}], "on": ["k"]}
    assert "repeats on both sides" in failure(dale.DuplicateKeyError, "join", **sides)
    assert len(run("join", expect="many_to_many", **sides)) == 4
    assert len(run("join", how="semi", **sides)) == 2


def test_different_keys_may_repeat_on_each_side():
    left, right = ([{"k": k} for k in keys] for keys in ([1, 1, 2, None, None], [1, 2, 2, None, None]))
    assert len(run("join", left_handle=left, right_handle=right, on=["k"])) == 4


@pytest.mark.parametrize(
    ("expect", "holds"), [("one_to_many", True), ("many_to_one", False), ("one_to_one", False)]
)
def test_expect_is_checked(expect, holds):
    sides = {"left_handle": [{"k": 1}], "right_handle": [{"k": None}, {"k": None}, {"k": 1}, {"k": 1}]}
    if holds:
        assert len(run("join", on=["k"], expect=expect, **sides)) == 2
    else:
        assert "rows 3 and 4" in failure(dale.DuplicateKeyError, "join", on=["k"], expect=expect, **sides)


def test_a_lookup_is_remembered_and_its_unmatched_rows_are_counted_on_request():
    left, right = [{"k": 1}, {"k": 1}, {"k": 3}], [{"k": 1}, {"k": 2}]
    output, _ = call("join", left_handle=left, right_handle=right, on=["k"])
    assert output.handle.decisions == {"expect": "many_to_one"}
    assert output.handle.remarks() == [
        "1 of 3 left rows found no match.",
        "1 of 2 right rows found no match.",
    ]


def test_a_join_to_a_unique_key_never_asks():
    limits = dale.RegistryLimits(max_result_rows=10, max_result_bytes=10)
    sides = {"left_handle": [{"k": 1}] * 500, "right_handle": [{"k": 1, "text": "x" * 10_000}]}
    assert call("join", limits=limits, on=["k"], how="left", **sides)[0].handle.size == 500


def test_a_key_may_be_a_value():
    on = [[{"fn": "multiply", "args": ["half", 2]}, "whole"]]
    assert run("join", left_handle=[{"half": 2}], right_handle=[{"whole": 4}], on=on) == [
        {"half": 2, "whole": 4}
    ]


@pytest.mark.parametrize("on", [BY_K, []])
@pytest.mark.parametrize("how", HOWS)
def test_an_empty_side(how, on):
    rows = [{"k": 1, "n": 2}]
    kept = run("join", left_handle=rows, right_handle=[], on=on, how=how, where=EARLIER)
    assert kept == (rows if how in ("left", "full", "anti") else [])
    assert run("join", left_handle=[], right_handle=rows, on=on, how=how) == (rows if how == "full" else [])


def test_a_doubt_follows_the_suffix():
    right = doubted([{"k": 1, "day": "01/02/2024"}], "day")
    sides = {"left_handle": [{"k": 1, "day": "x"}], "right_handle": right, "on": BY_K}
    assert list(result_of("join", **sides).doubts) == ["day_right"]
    assert "told apart" in failure(dale.TypeMismatchError, "join", best=[{"field": "day_right"}], **sides)
