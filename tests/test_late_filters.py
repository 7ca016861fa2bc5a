"""A filter that comes after joins or groups gives the same rows, counts and errors when it is moved ahead."""

from random import Random

import polars as pl
import pytest

import dale

SIZES = {"a": 60, "b": 25, "c": 8, "d": 120}
TWELFTHS, TWELFTHS_OF_KEY = ({"fn": "divide", "args": [12, name]} for name in ("d_ref", "d_n"))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    random, folder = Random(1), tmp_path_factory.mktemp("late")
    for name, count in SIZES.items():
        cells = {
            f"{name}_id": random.sample(range(count), count),
            f"{name}_ref": [random.choice([None, *range(70)]) for _ in range(count)],
            f"{name}_n": [random.choice([None, 0, *range(1, 9)]) for _ in range(count)],
            "shared": [random.randrange(4) for _ in range(count)],
        }
        pl.DataFrame(cells).write_parquet(folder / f"{name}.parquet")
    return {name: folder / f"{name}.parquet" for name in SIZES}


def part(random, names):
    field = random.choice([f"{random.choice(names)}_n"] * 3 + ["shared"])
    return random.choice(
        [
            [field, ">", random.randrange(4)],
            [field, "!=", 2],
            [field, "is_null"],
            [f"{names[-1]}_id", "is_null"],
            {"not": [field, "<", 3]},
            [field, "<=", {"field": f"{random.choice(names)}_n"}],
            [{"fn": "divide", "args": [12, field]}, ">", 2],
        ]
    )


def generated(random):
    first, *others = random.sample(list(SIZES), random.randrange(2, 5))
    steps, names = [{"primitive": "select_fields", "handle": first}], [first]
    for other in others:
        how = random.choice(["inner", "inner", "inner", "left", "semi", "anti", "full"])
        ours, theirs = random.choice([("id", "ref"), ("ref", "id"), ("id", "id")])
        on = [[f"{random.choice(names)}_{ours}", f"{other}_{theirs}"]]
        steps.append(
            {"primitive": "join", "right_handle": other, "on": on, "how": how, "suffix": f"_{other}"}
        )
        names += [other] * (how not in ("semi", "anti"))
        between = [
            {"primitive": "filter_where", "predicate": part(random, names)},
            {"primitive": "select_fields", "add": [{"as": "shared", "value": {"field": f"{first}_n"}}]},
        ]
        steps += random.choice([[], [], [], between[:1], between[1:]])
    predicate = {"and": [part(random, names) for _ in range(random.randrange(1, 4))]}
    return [*steps, {"primitive": "filter_where", "predicate": predicate}], [first, *others]


def ending(steps, data):
    try:
        answer = dale.run_plan({"version": 1, "steps": steps}, **data)
    except (dale.DivisionByZeroError, dale.DuplicateKeyError) as error:
        return error
    return answer.value, [(entry.handle.counted(), entry.handle.remarks()) for entry in answer.log.entries]


@pytest.mark.parametrize("seeds", [range(60), range(60, 120)])
def test_moving_a_filter_changes_nothing(seeds, files, monkeypatch):
    answered = 0
    for seed in seeds:
        steps, names = generated(Random(seed))
        data = {name: files[name] for name in names}
        in_turn = ending(steps, data)
        with monkeypatch.context() as changes:
            changes.setattr("dale.data.rows.SMALL_BYTES", -1)
            changes.setattr("dale_table.join_plans._MANY_ROWS", 0)
            moved = ending(steps, data)
        if isinstance(in_turn, tuple):
            assert moved == in_turn, steps
            answered += bool(in_turn[0])
        elif isinstance(in_turn, dale.DuplicateKeyError):
            assert str(moved) == str(in_turn), steps
    assert answered > 10


def by_group(random):
    by, value = random.choice([["d_n"], ["shared", "d_n"]]), random.choice(["d_ref", "d_ref", TWELFTHS])
    window = {"primitive": "window_compute", "group_by": by, "as": "figure"}
    measure = {"fn": random.choice(["sum", "mean", "max", "median", "count"]), "field": value}
    return random.choice(
        [
            {"primitive": "aggregate", "by": by, "measures": [measure | {"as": "figure"}]},
            window | measure | {"order_by": random.choice([[], ["d_id"]])},
            window | {"fn": "rank", "order_by": [{"field": value}]},
            {"primitive": "top_k", "k": 2, "by": by, "keys": [{"field": value}]},
        ]
    )


@pytest.mark.parametrize("seeds", [range(50), range(50, 100)])
def test_picking_groups_before_they_are_worked_out_changes_nothing(seeds, files, monkeypatch):
    answered = 0
    for random in map(Random, seeds):
        steps = [{"primitive": "select_fields", "handle": "d"}, by_group(random)]
        tests = [["d_n", ">", 4], ["d_n", "is_null"], ["d_n", "!=", 2], [TWELFTHS_OF_KEY, ">", 2]]
        tests += [["figure", ">", 3]] * ("keys" not in steps[1])
        steps += [
            {"primitive": "filter_where", "predicate": {"and": random.sample(tests, random.choice([1, 2]))}}
        ]
        steps += random.choice([[], [{"primitive": "aggregate", "by": ["d_n"]}]])
        in_turn = ending(steps, {"d": files["d"]})
        with monkeypatch.context() as changes:
            changes.setattr("dale.data.rows.SMALL_BYTES", -1)
            changes.setattr("dale_window.group_figures._MANY_GROUPS", 0)
            moved = ending(steps, {"d": files["d"]})
        if isinstance(in_turn, tuple):
            assert moved == in_turn, steps
            answered += bool(in_turn[0])
        elif not isinstance(moved, tuple) and "Step 2" in str(moved):
            assert str(moved) == str(in_turn), steps
    assert answered > 10


def test_only_the_groups_that_a_later_filter_picks_are_worked_out(monkeypatch):
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", -1)
    sales = [{"shop": n % 3, "units": int(n != 4)} for n in range(9)]
    each = {"fn": "sum", "field": {"fn": "divide", "args": [2, "units"]}, "as": "each"}
    totals = {"primitive": "aggregate", "handle": "sales", "by": ["shop"], "measures": [each]}

    def of_shop(shop):
        steps = [totals, {"primitive": "filter_where", "predicate": ["shop", "==", shop]}]
        return dale.run_plan({"version": 1, "steps": steps}, sales=sales).value

    assert of_shop(2) == [{"shop": 2, "each": 6}]
    with pytest.raises(dale.DivisionByZeroError, match=r"Step 1 \(aggregate\): Row 5 of 'units'"):
        of_shop(1)


@pytest.mark.parametrize("lookup", [False, True])
@pytest.mark.parametrize("last_seen", ["May", None])
def test_a_left_join_and_a_test_for_null_find_the_rows_with_no_partner(monkeypatch, lookup, last_seen):
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", -1)
    users = [{"user": name} for name in ("cy", "al", None, "bo")]
    visits = [
        {"user": "al", "seen": "June"},
        {"user": None, "seen": "June"},
        {"user": "al", "seen": last_seen},
    ]
    join = [{"primitive": "join", "left_handle": "users", "right_handle": "visits"}]
    if lookup:
        join = [{"primitive": "group_by", "handle": "visits", "key_fields": ["user"], "name": "groups"}]
        join += [{"primitive": "join_lookup", "base_handle": "users", "index_handle": "groups"}]
    join[-1] |= {"on": ["user"], "how": "left"}
    steps = [*join, {"primitive": "filter_where", "predicate": ["seen", "is_null"]}]
    answer = dale.run_plan({"version": 1, "steps": steps}, users=users, visits=visits)
    unseen = ["cy", None, "bo"] if last_seen else ["cy", "al", None, "bo"]
    assert answer.value == [{"user": name, "seen": None} for name in unseen]
    assert [entry.handle.counted() for entry in answer.log.entries[-2:]] == [5, len(unseen)]


def test_a_fault_after_a_moved_filter_names_the_row_of_the_whole_join(monkeypatch):
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", -1)
    sales = [{"shop": n % 2, "units": int(n != 5)} for n in range(8)]
    join = {"primitive": "join", "left_handle": "sales", "right_handle": "shops", "on": ["shop"]}
    predicate = {"and": [["open", "==", True], [{"fn": "divide", "args": [1, "units"]}, ">", 0]]}
    plan = {"version": 1, "steps": [join, {"primitive": "filter_where", "predicate": predicate}]}
    with pytest.raises(dale.DivisionByZeroError, match=r"Step 2 \(filter_where\): Row 6 of 'units'"):
        dale.run_plan(plan, sales=sales, shops=[{"shop": 0, "open": False}, {"shop": 1, "open": True}])


class RunningParams(dale.NewHandleParams):
    handle: dale.ListHandle


def test_no_filter_passes_a_third_partys_step_that_looks_at_other_rows(monkeypatch):
    def running(registry, params):
        query = dale.Query(registry.data(params.handle))
        units = query.field("units")
        return query.select([query.field("open"), units.becomes(units.expr.cum_sum())])

    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", -1)
    monkeypatch.setattr("dale_table.join_plans._MANY_ROWS", 0)
    spec = dale.Primitive("running", running, RunningParams, bounded_by_input=True, creates_handle=True)
    steps = [{"primitive": "join", "left_handle": "sales", "right_handle": "shops", "on": ["shop"]}]
    steps += [{"primitive": "running"}, {"primitive": "filter_where", "predicate": ["open", "==", True]}]
    answer = dale.run_plan(
        {"version": 1, "steps": steps},
        catalog=dale.Catalog.discover().with_primitives(spec),
        sales=[{"shop": n % 2, "units": 1} for n in range(6)],
        shops=[{"shop": 0, "open": False}, {"shop": 1, "open": True}],
    )
    assert [row["units"] for row in answer.value] == [2, 4, 6]
