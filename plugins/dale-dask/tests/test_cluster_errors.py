"""A cluster stops where one process does, in the same words."""

import polars as pl
import pytest
from cluster_cases import join, measures, step

import dale

COUNT = 600
ROWS = pl.select(id=pl.int_range(COUNT)).with_columns(
    shop=pl.col("id") * 7 % 50,
    # The only zeros are far into the table.
    size=pl.when(pl.col("id").is_in([433, 577])).then(0).otherwise(pl.col("id") + 1),
    twice=pl.when(pl.col("id") == 510).then(20).otherwise("id"),
    # Most rows lack this, though none of the first hundreds does.
    late=pl.when(pl.col("id") < 280).then(1),
    early=pl.when(pl.col("id") < 320).then(1),
    # Each piece by itself is in alphabetical order, or has only names.
    version=pl.when(pl.col("id") < 300).then(pl.lit("2.9.1")).otherwise(pl.lit("2.10.1")),
    street=pl.when(pl.col("id") < 200)
    .then(pl.format("{} kg", pl.col("id") % 20))
    .otherwise(pl.format("Lane {}", "id")),
    name=pl.format("name{}", "id"),
    code=pl.when(pl.col("id") == 590).then(pl.lit("007")).otherwise(pl.col("id").cast(pl.String)),
)
OTHER = ROWS.with_columns(
    name=pl.when(pl.col("id") == 444).then(pl.lit("NAME 444")).otherwise("name")
).reverse()
RATIO = {"fn": "divide", "args": [1, {"field": "size"}]}
SHUFFLE = step("window_compute", group_by=["shop"], fn="row_number", **{"as": "n"})
UNPIVOT = step("unpivot", "s1", keep=["name"])
EVEN = step("filter_where", predicate=["shop", "!=", 3])


def computed(handle, value):
    return step("select_fields", handle, add=[{"as": "x", "value": value}])


def added(field):
    return computed("sales", {"fn": "add", "args": [{"field": "id"}, {"field": field}]})


def summed(op):
    """Fields of which one is the sum of the others, in the rows on one side of the 150th."""
    total = {"fn": "add", "args": [{"field": "id"}, {"field": "shop"}]}
    value = {"case": [{"when": ["id", op, 150], "then": total}], "else": 5}
    return step("select_fields", keep=["name", "id", "shop", "x"], add=[{"as": "x", "value": value}])


def diff(**params):
    return step("table_diff", None, current_handle="sales", previous_handle="other", **params)


STOPS = {
    "a row after a filter": [
        EVEN,
        computed("s1", RATIO),
        step("aggregate", "s2", measures=measures("sum", field="x")),
    ],
    "a row after a shuffle": [
        SHUFFLE,
        step("filter_where", "s1", predicate=["n", ">", 1]),
        computed("s2", RATIO),
    ],
    "a row of a measure": [
        EVEN,
        step("aggregate", "s1", by=["shop"], measures=[{"fn": "sum", "field": RATIO, "as": "x"}]),
    ],
    "a row of a sort key": [step("sort_by", keys=[{"field": RATIO}])],
    "a row of a right key": [join(right="other", on=[{"left": "id", "right": RATIO}])],
    "a pair": [join(right="other", on=["id"], where={"field": RATIO, "op": ">", "value": 0})],
    "a group": [
        step(
            "aggregate",
            by=["id"],
            measures=[{"fn": "divide", "args": [1, {"fn": "sum", "field": "size"}], "as": "x"}],
        )
    ],
    "a repeated key": [step("index_by", key_fields=["twice"])],
    "a repeat on the right": [join(right="other", on=[["id", "twice"]], expect="many_to_one")],
    "a repeat on the left": [join(right="other", on=[["twice", "id"]], expect="one_to_one")],
    "repeats on both sides": [step("top_k", "other", k=60), join(right="s1", on=["shop"])],
    "a near miss": [join(right="other", on=["name"])],
    "a near miss in a diff": [diff(key_fields=["name"])],
    "a code with two spellings": [step("concat", None, handles=["sales", "other"], types={"code": "text"})],
    "a total among the first rows": [summed("<"), UNPIVOT],
    "most rows": [added("late")],
    "quantities": [step("sort_by", keys=["version"])],
    "the greatest quantity": [step("aggregate", measures=measures("max", field="version"))],
    "a check": [SHUFFLE, step("require_rows", "s1", predicate=["size", ">", 0]), step("top_k", "s2", k=1)],
    "a check of keys": [step("require_rows", unique=["twice"])],
    "a check of size": [EVEN, step("require_rows", "s1", min_rows=COUNT)],
    "a misspelt field": [EVEN, step("sort_by", "s1", keys=["sizes"])],
}
PASSES = {
    "fewer than most rows": [added("early")],
    "a few quantities among names": [step("top_k", k=3, keys=["street"])],
    "a total among later rows": [summed(">"), UNPIVOT],
    "a guarded row": [step("filter_where", predicate=["size", "!=", 0]), computed("s1", RATIO)],
    "a repeat on one side only": [step("top_k", k=30), join("s1", "other", on=["shop"])],
}


def tables_for(steps):
    return {name: rows for name, rows in (("sales", ROWS), ("other", OTHER)) if f"'{name}'" in repr(steps)}


@pytest.mark.parametrize("name", STOPS)
def test_the_same_stop(name, assert_same_stop):
    assert_same_stop(*STOPS[name], piece_bytes=40_000, **tables_for(STOPS[name]))


@pytest.mark.parametrize(("typed", "meant"), [("stret", "street"), ("totl", "total")])
def test_a_field_that_was_dropped_is_offered_for_its_misspelling(typed, meant, spread):
    steps = step("select_fields", add=[{"as": "total", "value": 1}]), step("aggregate", "s1", by=[typed])
    with pytest.raises(dale.FieldNotFoundError, match=f"Did you mean '{meant}'"):
        spread(*steps, sales=ROWS)


def test_a_row_of_parts_that_run_as_one_piece(spread):
    running = step("window_compute", fn="sum", field=RATIO, frame="running", **{"as": "x"})
    with pytest.raises(dale.DivisionByZeroError, match="Row 434 of"):
        spread(running, sales=ROWS)


@pytest.mark.parametrize("name", PASSES)
def test_no_piece_stops_what_the_whole_allows(name, spread, whole):
    steps = PASSES[name]
    found = spread(*steps, piece_bytes=40_000, **tables_for(steps))
    assert found.table.equals(whole(*steps, **tables_for(steps)).table)


def test_a_fault_that_shows_during_a_later_step_names_its_own(spread, tmp_path):
    rows = pl.select(size=pl.int_range(200_000) - 150_000)
    rows.write_parquet(tmp_path / "sales.parquet")
    steps = [computed("sales", RATIO), step("aggregate", "s1", measures=measures("sum", field="x"))]
    with pytest.raises(dale.DivisionByZeroError, match=r"Step 1 \(select_fields\): Row 150001 of"):
        spread(*steps, piece_bytes=400_000, sales=tmp_path / "sales.parquet")


def test_the_gate_is_asked_once_about_all_pieces(spread, whole):
    pairs = join(right="other", on=["shop"], expect="many_to_many")
    arguments = {"sales": ROWS, "other": OTHER, "limits": dale.RegistryLimits(max_result_rows=5_000)}
    with pytest.raises(dale.CostGateError):
        spread(pairs, piece_bytes=200_000, **arguments)
    asked = []
    found = spread(pairs, piece_bytes=200_000, approve=lambda cost: not asked.append(cost), **arguments)
    assert [cost.estimated_rows for cost in asked] == [COUNT * COUNT // 50]
    assert found.log.entries[-1].approved
    assert found.table.equals(whole(pairs, approve=lambda cost: True, **arguments).table)


def test_a_piece_over_its_share_of_the_gate_asks_nobody(spread):
    lopsided = pl.DataFrame({"shop": [0] * 50 + list(range(1, 500))})
    pairs = join(right="other", on=["shop"], expect="many_to_many", how="full")
    limits = dale.RegistryLimits(max_result_rows=5_000)
    assert (
        spread(pairs, piece_bytes=2_000, sales=lopsided, other=lopsided, limits=limits).table.height == 2999
    )


def test_the_gate_sees_a_key_that_repeats_only_among_the_pieces(spread):
    sales = pl.DataFrame({"shop": list(range(400)) * 4})
    other = pl.DataFrame({"shop": list(range(40)) * 2 + [0] * 1000})
    pairs = join(right="other", on=["shop"], expect="many_to_many")
    limits = dale.RegistryLimits(max_result_rows=3_000)
    with pytest.raises(dale.CostGateError):
        spread(
            pairs,
            piece_bytes=18_000,
            sales=sales.with_columns(text=pl.lit("x" * 20)),
            other=other,
            limits=limits,
        )


def test_the_log_says_that_a_step_by_row_grew(spread, whole):
    long = step("unpivot", keep=["name"], fields=["id", "shop"])
    for answer in (spread(long, piece_bytes=40_000, sales=ROWS), whole(long, sales=ROWS)):
        estimate = answer.log.entries[-1].output.estimate
        assert (estimate.estimated_rows, estimate.grows) == (2 * COUNT, True)
