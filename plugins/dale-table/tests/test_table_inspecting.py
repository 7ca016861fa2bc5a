"""peek and describe."""

import json
import re
import statistics
import tracemalloc
from collections import Counter
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_checks import failure, many_rows, result_of, rows_of, seeded, small, words

import dale
from dale.testing import call, run

texts = st.builds(str.__mul__, st.sampled_from(["a", "é", "😀", '"']), st.sampled_from([1, 30, 400, 9000]))
trees = st.recursive(
    st.integers(0, 9) | texts,
    lambda inner: (
        st.builds(list.__mul__, st.lists(inner, max_size=3), st.sampled_from([1, 1, 7]))
        | st.builds(
            lambda item, width: {f"k{n}": item for n in range(width)}, inner, st.sampled_from([1, 3, 20])
        )
    ),
    max_leaves=3,
)
ORDERS = {
    "meta": {"page": 1},
    "orders": [{"id": 1, "items": [{"sku": "A"}, {"sku": "B"}]}, {"id": 2, "items": []}],
}


def peek(value, **params):
    result = run("peek", handle=value, **params)
    assert len(json.dumps(result, allow_nan=False)) <= 4096
    assert json.loads(json.dumps(result)) == result
    return result


def accounts_for(shown, value):
    """Whether `shown` is `value`, with every cut marked and rightly counted."""
    if isinstance(value, str):
        cut = re.fullmatch(r"(.*)\.\.\.\(\+(\d+) more chars\)", shown)
        return value.startswith(cut[1]) and len(cut[1]) + int(cut[2]) == len(value) if cut else shown == value
    if not isinstance(value, list | dict):
        return shown == value
    if isinstance(value, dict):
        if any(key not in ("...", whole) for key, whole in zip(shown, value, strict=False)):
            return False
        shown, value = list(shown.values()), list(value.values())
    cut = shown and isinstance(shown[-1], str) and re.fullmatch(r"\+(\d+) more items", shown[-1])
    kept = shown[:-1] if cut else shown
    counted = len(kept) <= 50 and len(kept) + (int(cut[1]) if cut else 0) == len(value)
    return counted and all(map(accounts_for, kept, value))


@seeded
@given(st.lists(trees, max_size=4), st.integers(1, 4))
def test_a_sample_is_whole_or_its_cuts_are_marked(items, n):
    table = dale.to_table(items)
    result, first = peek(table, n=n), table.to_python()[:n]
    assert accounts_for(result["sample"], first)
    assert result.get("truncated", False) == (result["sample"] != first)
    assert result["sample"] == first or len(json.dumps(first)) > 3900


@pytest.mark.parametrize(
    ("value", "kind", "sample"),
    [
        ([3, 1, 2], "list", [3, 1]),
        ({3, 1, 2}, "set", [1, 2]),
        ({"a": 1, "b": 2, "c": 3}, "dict", {"a": 1, "b": 2}),
        ({1: "a", "1": "b"}, "dict", {"1": "a", "1'": "b"}),
        ({("a", 1): {"n": 1}}, "dict", {'["a",1]': {"n": 1}}),
        ({None: [{"n": 1}, {"n": 2}]}, "dict", {"null": [{"n": 1}, {"n": 2}]}),
        (
            [{"on": date(2024, 1, 2), "pair": (1, 2), "x": float("inf")}],
            "list",
            [{"on": "2024-01-02", "pair": [1, 2], "x": "Infinity"}],
        ),
        ([{2}, {3: 4}], "list", [[2], {"3": 4}]),
        ([], "list", []),
        ({}, "dict", {}),
    ],
)
def test_each_kind_gives_plain_json(value, kind, sample):
    assert peek(value, n=2) == {"handle": "handle", "kind": kind, "sample": sample}


def test_no_more_than_fifty_items_at_any_level():
    assert peek(list(range(99)), n=10**30)["sample"] == [*range(50), "+49 more items"]
    assert peek([list(range(99))])["sample"] == [[*range(50), "+49 more items"]]
    [row] = peek([{f"f{n}": n for n in range(500)}])["sample"]
    assert (len(row), row["..."]) == (51, "+450 more items")


def test_keys_that_are_spelt_alike_all_show():
    alike = {"...": 0, 1: 1, "1": 2, "1'": 3, "1''": 4}
    [[shown, _]] = peek([[alike, "x" * 9000]])["sample"]
    assert list(shown.values()) == [0, 1, 2, 3, 4] and "..." not in shown
    assert peek({"k" * 500: 1})["truncated"]


def test_one_long_field_does_not_crowd_out_the_others():
    [row] = peek([{"body": "x" * 10**6, "id": 7, "tags": ["a"]}])["sample"]
    assert (row["id"], row["tags"]) == (7, ["a"]) and len(row["body"]) > 3000


def test_rows_are_shown_whole_and_the_rest_counted():
    rows = [{"id": n, "note": "x" * 300} for n in range(50)]
    *shown, mark = peek(rows, n=50)["sample"]
    assert shown == rows[: len(shown)] and len(shown) > 9
    assert mark == f"+{50 - len(shown)} more items"


@pytest.mark.parametrize(
    "wrap",
    [lambda v: [v], lambda v: {"k": v}, lambda v: [1, v], lambda v: {"k" * 500: v, "k" * 501: 10**900}],
)
def test_the_cap_holds_at_any_depth(wrap):
    value = "x" * 30_000
    for _ in range(150):
        value = wrap(value)
    assert peek([value])["truncated"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.select(cell=pl.int_range(10**6).implode()),
        lambda: pl.DataFrame({"cell": [{"text": "x" * 10**7}]}),
        lambda: result_of("group_by", handle=pl.select(n=pl.int_range(10**6), k=1), key_fields=["k"]),
        lambda: {"page": 1, "rows": [{f"f{n}": [n] for n in range(40)}] * 3000},
    ],
)
def test_what_is_cut_is_not_converted(make):
    _, registry = call("peek", handle=make(), n=2)
    tracemalloc.start()
    result = dale.call_primitive(registry, "peek", {"handle": "handle", "n": 2}).result
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result["truncated"] and peak < 5_000_000


@pytest.mark.parametrize(
    ("value", "path", "sample"),
    [
        (ORDERS, ["meta"], {"page": 1}),
        (ORDERS, ["orders", "id"], [1, 2]),
        (ORDERS, ["orders", 0, "items", -1, "sku"], "B"),
        (ORDERS["orders"], ["items", "sku"], [["A", "B"], []]),
        ({7: {"n": 1}}, [7, "n"], 1),
        ([{"a": None}], ["a", "b"], [None]),
    ],
)
def test_a_path_looks_inside(value, path, sample):
    assert peek(value, path=path, n=2)["sample"] == sample


def test_a_wrong_path_suggests_fields_but_never_keys():
    assert "'sku'" in failure(
        dale.FieldNotFoundError, "peek", handle=ORDERS["orders"], path=["items", "skus"]
    )
    assert "secret" not in failure(dale.FieldNotFoundError, "peek", handle={"secret": 1}, path=["secre"])
    assert "secret" not in failure(
        dale.FieldNotFoundError, "peek", handle=[1, {"secret": 1}], path=[1, "secre"]
    )
    assert "nothing at 5" in failure(dale.FieldNotFoundError, "peek", handle=[1], path=[5])


def commonest(values):
    counts = Counter(value for value in values if value is not None)
    return {
        "distinct_count": len(counts),
        "null_rate": values.count(None) / len(values),
        "top_k": [{"value": value, "count": count} for value, count in counts.most_common(10)],
    }


@seeded
@given(rows_of(n=small, s=words))
def test_describe_summarises_a_field(rows):
    assert run("describe", handle=rows, field="s") == commonest([row["s"] for row in rows])
    if numbers := [row["n"] for row in rows if row["n"] is not None]:
        assert run("describe", handle=rows, field="n") == pytest.approx(
            {
                "count": len(numbers),
                "min": min(numbers),
                "max": max(numbers),
                "mean": statistics.mean(numbers),
                "null_rate": 1 - len(numbers) / len(rows),
            }
        )


def test_ties_among_many_rows_go_to_the_first_seen():
    rows = many_rows()
    assert run("describe", handle=rows, field="k") == commonest([row["k"] for row in rows])


@pytest.mark.parametrize("value", [[1, 3], {1, 3}, {"a": 1, "b": 3}, [Decimal(1), Decimal(3)]])
def test_describe_takes_every_kind(value):
    assert "value" in run("describe", handle=value)["fields"]
    assert run("describe", handle=value, field="value")["mean"] == 2


def test_describe_cuts_values_but_never_counts():
    values = [letter * 5000 for count, letter in enumerate("abcdefghijk😀", 1) for _ in range(count)]
    result = run("describe", handle=values, field="value")
    assert len(json.dumps(result)) <= 4096
    assert [item["count"] for item in result["top_k"]] == list(range(12, 2, -1))
    assert accounts_for(result["top_k"][0]["value"], "😀" * 5000)


def test_describe_lists_as_many_fields_as_fit():
    assert len(run("describe", handle=[{f"f{n}": 1 for n in range(200)}])["fields"]) == 200
    wide = run("describe", handle=[{f"f{n}": 1 for n in range(2000)}])
    assert len(json.dumps(wide)) <= 4096 and "..." in wide["fields"]
