"""Generated plans give the same rows whether their steps run together or one at a time."""

from datetime import date, timedelta
from decimal import Decimal
from random import Random

import polars as pl
import pytest

import dale

FIELDS = ["k", "n", "money", "x", "word", "digits", "day"]


def table(random, count):
    pick = random.choice
    return [
        {
            "k": pick([None, *range(count)]),
            "n": pick([0, 1, 2, 3, 4, 5, None]),
            "money": Decimal(random.randrange(-500, 500)) / 100,
            "x": pick([None, random.random(), random.random(), random.random()]),
            "word": pick(["ann", "bo", "cy", None]),
            "digits": pick(["9", "10", "7"] * 9 + ["n/a"]),
            "day": date(2025, 1, 1) + timedelta(random.randrange(90)),
        }
        for _ in range(count)
    ]


def value(random):
    return random.choice(
        [
            {"fn": "divide", "args": ["money", "n"]},
            {"fn": "multiply", "args": ["money", "n", 0.07]},
            {"fn": "add", "args": ["x", "n"]},
            {"fn": "to_number", "args": ["digits"]},
            {"fn": "time_part", "args": ["day", "month"]},
            {
                "case": [
                    {
                        "when": {"field": "n", "op": ">", "value": 0},
                        "then": {"fn": "modulo", "args": [7, "n"]},
                    }
                ]
            },
        ]
    )


def predicate(random):
    return random.choice(
        [
            {"field": "n", "op": ">", "value": 0},
            {"field": "digits", "op": "!=", "value": "n/a"},
            {"field": "word", "op": "in", "value": ["ann", "cy"]},
            {"field": "day", "op": "between", "value": ["2025-01-20", "2025-03-01"]},
            {"field": value(random), "op": ">", "value": 1},
            {"not": {"field": "x", "op": "<", "value": 0.5}},
        ]
    )


def middle_step(random, number):
    pick, keys = random.choice, [{"field": random.choice(FIELDS), "order": random.choice(["asc", "desc"])}]
    how = pick(["inner", "left", "full", "semi", "anti"])
    sift = pick(
        [
            {"expect": "many_to_many"},
            {},
            {"where": {"field": "n", "op": "<=", "value": {"field": f"n_{number}"}}},
        ]
    )
    return pick(
        [
            {"primitive": "filter_where", "predicate": predicate(random)},
            {"primitive": "filter_where", "predicate": {"and": [predicate(random), predicate(random)]}},
            {"primitive": "select_fields", "add": [{"as": pick(["x", "extra"]), "value": value(random)}]},
            {"primitive": "sort_by", "keys": keys},
            {"primitive": "top_k", "k": pick([2, 30]), "keys": keys, "by": pick([[], ["word"]])},
            {
                "primitive": "window_compute",
                "fn": "sum",
                "field": "money",
                "group_by": ["word"],
                "as": f"w{number}",
            },
            *[
                {
                    "primitive": "join",
                    "right_handle": pick(["few", "many"]),
                    "on": ["k"],
                    "how": how,
                    "suffix": f"_{number}",
                    **sift,
                }
            ]
            * 3,
        ]
    )


def last_step(random):
    names = random.sample(["sum", "mean", "max", "first", "median", "count_distinct"], 2)
    measures = [{"fn": fn, "field": random.choice(["money", "x", "n"]), "as": fn} for fn in names]
    return random.choice(
        [
            {"primitive": "aggregate", "by": random.choice([[], ["word"], ["n"]]), "measures": measures},
            {"primitive": "select_fields", "keep": random.sample(FIELDS, 2)},
            {"primitive": "select_fields"},
        ]
    )


def ending(plan, data):
    try:
        return dale.run_plan(plan, **data).value
    except dale.InternalError:
        raise
    except dale.DaleError as error:
        return error


def compare(seed, folder, patch):
    random = Random(seed)
    data = {}
    for name, count in (("few", 8), ("some", 40), ("many", 200)):
        pl.DataFrame(table(random, count), infer_schema_length=None).write_parquet(folder / f"{name}.parquet")
        data[name] = folder / f"{name}.parquet"
    steps = [{"primitive": "select_fields", "handle": random.choice(list(data))}]
    steps += [*(middle_step(random, number) for number in range(random.randrange(1, 5))), last_step(random)]
    plan = {"version": 1, "steps": steps}
    data = {name: path for name, path in data.items() if f"'{name}'" in str(steps)}
    one_at_a_time = ending(plan, data)
    with patch.context() as changes:
        changes.setattr("dale.data.rows.SMALL_BYTES", -1)
        changes.setattr("dale_table.join_plans._MANY_ROWS", 0)
        changes.setattr("dale_table.join_plans._WORTH_FETCHING", 10 * (seed % 2))
        fused = ending(plan, data)
    return plan, one_at_a_time, fused


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_a_fused_plan_gives_the_same_rows_or_the_same_error(first, tmp_path, monkeypatch):
    same_errors = 0
    for seed in range(first, first + 50):
        plan, one_at_a_time, fused = compare(seed, tmp_path, monkeypatch)
        if isinstance(one_at_a_time, list):
            assert fused == one_at_a_time, plan
        elif str(fused) == str(one_at_a_time):
            same_errors += 1
        else:
            # Only a faulty cell may go unnoticed, and only because no later step reads what it made.
            assert one_at_a_time.code in ("DIVISION_BY_ZERO", "TYPE_MISMATCH"), plan
    assert 3 < same_errors < 30


@pytest.fixture
def fused(monkeypatch):
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", -1)


def run(steps, **data):
    return dale.run_plan({"version": 1, "steps": steps}, **data)


RATIO = {"primitive": "select_fields", "add": [{"as": "ratio", "value": {"fn": "divide", "args": [6, "n"]}}]}
ROWS = [{"id": 1, "n": 3}, {"id": 2, "n": 0}, {"id": 3, "n": 2}]


def test_a_fault_that_shows_late_names_its_own_step_and_row(fused):
    steps = [
        RATIO | {"handle": "rows"},
        {"primitive": "filter_where", "predicate": {"field": "ratio", "op": ">", "value": 1}},
        {"primitive": "aggregate", "measures": [{"fn": "count", "as": "count"}]},
    ]
    with pytest.raises(dale.DivisionByZeroError, match=r"Step 1 \(select_fields\): Row 2 of 'n'"):
        run(steps, rows=ROWS)


def test_a_fault_that_an_earlier_step_excludes_never_fires(fused):
    semi = {"primitive": "join", "left_handle": "rows", "right_handle": "odd", "on": ["id"], "how": "semi"}
    big = {
        "primitive": "filter_where",
        "predicate": {"field": RATIO["add"][0]["value"], "op": ">", "value": 2},
    }
    assert run([semi, big], rows=ROWS, odd=[{"id": 1}, {"id": 3}]).value == [{"id": 3, "n": 2}]


def test_each_step_is_counted_for_the_log_and_only_then(fused):
    steps = [
        {"primitive": "filter_where", "handle": "rows", "predicate": {"field": "n", "op": ">", "value": 0}},
        {"primitive": "aggregate", "measures": [{"fn": "sum", "field": "n", "as": "total"}]},
    ]
    first = run(steps, rows=ROWS).log.entries[0]
    assert first.handle.known_size is None
    assert first.to_json()["output"]["handle"]["size"] == 2


def test_a_misspelt_field_is_offered_even_though_it_was_never_read(fused):
    steps = [RATIO | {"handle": "rows"}, {"primitive": "select_fields", "keep": ["amuont"]}]
    with pytest.raises(dale.FieldNotFoundError, match="Did you mean 'amount'"):
        run(steps, rows=[{"n": 1, "amount": 2}])


class Peek(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldName


@pytest.mark.parametrize(
    ("needs", "seen"), [("all", ["a", "b", "c"]), ("carried", ["a", "b"]), ("named", ["a"])]
)
def test_a_third_party_gets_only_the_fields_that_it_declares(fused, needs, seen):
    given = []

    def look(registry, params):
        given.append(registry.table(params.handle).columns)
        return pl.DataFrame({"b": [1]})

    spec = dale.Primitive("look", look, Peek, bounded_by_input=True, creates_handle=True, needs=needs)
    steps = [{"primitive": "select_fields", "handle": "rows"}, {"primitive": "look", "field": "a"}]
    steps += [{"primitive": "select_fields", "keep": ["b"]}]
    catalog = dale.Catalog.discover().with_primitives(spec)
    dale.run_plan({"version": 1, "steps": steps}, catalog=catalog, rows=[{"a": 1, "b": 2, "c": 3}])
    assert given == [seen]


def test_a_file_larger_than_the_memory_limit_is_filtered_joined_and_aggregated(tmp_path):
    ids = pl.int_range(1_000_000, eager=True)
    pl.DataFrame({"kind": ids % 3, "n": ids, "x": ids / 4}).write_parquet(tmp_path / "large.parquet")
    kinds = [{"kind": 2, "label": "two"}, {"kind": 0, "label": "zero"}]
    measures = [{"fn": "sum", "field": name, "as": name} for name in ("n", "x")]
    totals = {label: sum(range(start, 1_000_000, 3)) for label, start in (("two", 2), ("zero", 0))}
    for sides, order in ((("large", "kinds"), ["zero", "two"]), (("kinds", "large"), ["two", "zero"])):
        join = {"primitive": "join", "left_handle": sides[0], "right_handle": sides[1], "on": ["kind"]}
        steps = [join, {"primitive": "aggregate", "by": ["label"], "measures": measures}]
        limits = dale.RegistryLimits(max_total_bytes=3_000_000)
        found = run(steps, large=tmp_path / "large.parquet", kinds=kinds, limits=limits).value
        assert found == [{"label": label, "n": totals[label], "x": totals[label] / 4} for label in order]
    with pytest.raises(dale.RegistryLimitError):
        run([join], large=tmp_path / "large.parquet", kinds=kinds, limits=limits)


@pytest.mark.parametrize("how", ["semi", "anti"])
def test_the_side_that_a_join_only_consults_gives_just_its_key(tmp_path, how):
    ids = pl.int_range(200_000, eager=True)
    pl.DataFrame({"id": ids * 2, "note": ids, "more": ids}).write_csv(tmp_path / "seen.csv")
    step = {"primitive": "join", "left_handle": "rows", "right_handle": "seen", "on": ["id"], "how": how}
    answer = run([step], rows=[{"id": 3, "x": "odd"}, {"id": 4, "x": "even"}], seen=tmp_path / "seen.csv")
    assert answer.value == [{"id": 4, "x": "even"} if how == "semi" else {"id": 3, "x": "odd"}]
    assert list(answer.log.entries[0].handle.fields) == ["id"]


def test_rows_that_a_condition_or_a_pattern_leaves_out_are_counted():
    def remarks(step, **data):
        return " ".join(run([step], **data).log.entries[-1].handle.remarks())

    where = ["n_right", "<=", {"field": "n"}]
    join = {"primitive": "join", "left_handle": "rows", "right_handle": "floors", "on": [], "where": where}
    for best in ([], [{"field": "n_right", "order": "desc"}]):
        assert "1 of 3 left rows" in remarks(join | {"best": best}, rows=ROWS, floors=[{"n": 2}])
    second = {"fn": "split_part", "args": [{"field": "code"}, "-", 2]}
    codes = [{"code": "a-b"}, {"code": "c"}, {"code": "d-e"}]
    keep = {"primitive": "filter_where", "handle": "codes", "predicate": [second, "==", "b"]}
    count = {
        "primitive": "aggregate",
        "handle": "codes",
        "measures": [{"fn": "count", "field": second, "as": "n"}],
    }
    assert all("1 " in remarks(step, codes=codes) for step in (keep, count))


def test_a_rule_that_clears_its_own_suspicion_lets_a_small_query_run_again():
    codes = [{"code": "0042"}, {"code": "0450"}]
    best = [{"field": "code_right", "order": "desc"}]
    step = {"primitive": "join", "left_handle": "codes", "right_handle": "codes", "on": [], "best": best}
    assert [row["code_right"] for row in run([step], codes=codes).value] == ["0450", "0450"]
