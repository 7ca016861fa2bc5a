"""The diff primitives, estimate included, beside hand-written Polars: bench_diff.py [ROWS] [NAME...]."""

import sys
from functools import partial

import numpy as np
import polars as pl
from polars import col
from timing import best_times, print_header, print_row

import dale
from dale.testing import call

ROWS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
TIERS = ["gold", "silver", "bronze"]
rng = np.random.default_rng(0)

before = pl.DataFrame(
    {
        "id": "order-" + pl.Series(rng.permutation(ROWS)).cast(pl.String),
        "user": "user" + pl.Series(rng.integers(0, ROWS // 2, ROWS)).cast(pl.String) + "@example.com",
        "tier": pl.Series(TIERS).gather(rng.integers(0, 3, ROWS)),
        "amount": rng.integers(0, ROWS // 2, ROWS) / 100,
        "day": pl.Series(rng.integers(20_000, 20_030, ROWS)).cast(pl.Date),
    }
)
after = before.sample(fraction=0.99, shuffle=True, seed=0).with_columns(
    id=pl.when(pl.int_range(pl.len()) % 100 == 0).then(col("id") + "b").otherwise("id"),
    amount=col("amount") + (pl.int_range(pl.len()) % 50 == 1),
    day=col("day") + pl.duration(days=pl.int_range(pl.len()) % 20 // 17),
)


def full_join(left, right, on, **options):
    left, right = left.lazy().with_columns(ours=True), right.lazy().with_columns(theirs=True)
    return left.join(right, on=on, how="full", maintain_order="left_right", **options)


def status(both, left_only, right_only):
    return (
        pl.when(col("theirs").is_null())
        .then(pl.lit(left_only))
        .when(col("ours").is_null())
        .then(pl.lit(right_only))
        .otherwise(both)
        .alias("status")
    )


def priority_reduce():
    best = col("tier").cast(pl.Enum(TIERS)).min().cast(pl.String)
    return before.lazy().group_by("user", maintain_order=True).agg(best).collect()


def dict_diff():
    sides = (side.select("id", value=pl.struct(pl.all())) for side in (after, before))
    same = pl.when(col("value").eq_missing(col("value_right"))).then(pl.lit("unchanged"))
    state = status(same.otherwise(pl.lit("changed")), "new", "removed")
    return full_join(*sides, "id", coalesce=True).select("id", state, "value_right", "value").collect()


def table_diff():
    assert after["id"].n_unique() == after.height and before["id"].n_unique() == before.height
    joined = full_join(after, before, "id", coalesce=True)
    joined = joined.with_columns(status(pl.lit("changed"), "new", "removed")).with_row_index().collect()
    parts = [joined.filter(col("status") != "changed").select("index", "id", "status")]
    for name in after.columns[1:]:
        now, old = col(name), col(f"{name}_right")
        cells = {"previous_value": old.cast(pl.String), "current_value": now.cast(pl.String)}
        changed = joined.filter(col("status") == "changed", now.ne_missing(old))
        parts.append(changed.select("index", "id", "status", field=pl.lit(name), **cells))
    return pl.concat(parts, how="diagonal").sort("index", maintain_order=True).drop("index")


def set_difference():
    only = before.lazy().select("user").join(after.lazy(), on="user", how="anti", maintain_order="left")
    return only.unique(maintain_order=True).collect()


def with_status(joined):
    state = status(pl.lit("matched"), "left_only", "right_only")
    return joined.with_columns(state).drop("ours", "theirs").collect()


def reconcile_equal():
    sides = (side.with_columns(turn=pl.int_range(pl.len()).over("amount")) for side in (after, before))
    return with_status(full_join(*sides, ["amount", "turn"]))


def reconcile_near():
    left, right = after.with_row_index("i"), before.with_row_index("j")
    pairs = (
        left.lazy()
        .join(right.lazy(), on="amount")
        .select("i", "j", gap=(col("day") - col("day_right")).dt.total_days().abs())
        .filter(col("gap") <= 5)
        .sort("gap", "i", "j")
        .collect()
    )
    taken = []
    while pairs.height:
        taken.append(pairs.filter(col("i").is_first_distinct() & col("j").is_first_distinct()))
        pairs = pairs.filter(*(~col(name).is_in(taken[-1][name].implode()) for name in "ij"))
    left = left.join(pl.concat(taken), on="i", how="left", maintain_order="left")
    return with_status(full_join(left, right, "j"))


def pair(name):
    return {"left": name, "right": name}


ledgers = {"left_handle": "after", "right_handle": "before", "on": [pair("amount")]}
tiers = {"handle": "before", "key_fields": ["user"], "value_field": "tier", "priority": TIERS}
JOBS = [
    ("priority_reduce", tiers, priority_reduce),
    ("dict_diff", {"current_handle": "after_by_id", "previous_handle": "before_by_id"}, dict_diff),
    (
        "table_diff",
        {"current_handle": "after", "previous_handle": "before", "key_fields": ["id"]},
        table_diff,
    ),
    ("set_difference", {"handle": "before", "other_handle": "after", "field": "user"}, set_difference),
    ("reconcile", ledgers, reconcile_equal),
    ("reconcile", ledgers | {"within": [pair("day") | {"tolerance": 5 * 86400}]}, reconcile_near),
]

registry = dale.DataRegistry()
for name, frame in {"before": before, "after": after}.items():
    registry.create("list", frame, name=name)
    registry.create("dict", dale.Table(frame).as_dict(["id"], "record"), name=f"{name}_by_id")


def through_dale(primitive, params):
    size = dale.call_primitive(registry, primitive, params | {"name": "result"}).handle.size
    registry.release("result")
    return size


def crowded_ledgers():
    """Ledgers in which the closest pairs are not the most. Polars has nothing to set beside these."""
    days = pl.int_range(ROWS, eager=True) * 3
    yield "one chain", days.to_frame("t"), (days + 3).to_frame("t"), [], {"t": 3}
    left, right = (
        pl.DataFrame(
            {name: rng.integers(0, top, ROWS) for name, top in (("k", ROWS // 10), ("t", 30), ("x", 5))}
        )
        for _ in "lr"
    )
    yield "ten to a key", left, right, ["k"], {"t": 3}
    yield "two tolerances", left, right, ["k"], {"t": 3, "x": 2}


def reconcile_crowded():
    print_header("Crowded ledgers", "DALE, s")
    for name, left, right, on, gaps in crowded_ledgers():
        within = [pair(field) | {"tolerance": gap} for field, gap in gaps.items()]
        step = partial(call, "reconcile", left_handle=left, right_handle=right, on=on, within=within)
        print_row(name, *best_times(step, rounds=1))


if __name__ == "__main__":
    print_header("Step", "DALE, s", "Polars, s", "Ratio")
    for primitive, params, by_hand in JOBS:
        if primitive in sys.argv[2:] or not sys.argv[2:]:
            ours = partial(through_dale, primitive, params)
            # By hand the closest pairs are taken first, which can leave more rows unpaired.
            assert ours() <= by_hand().height if "within" in params else ours() == by_hand().height
            mine, theirs = best_times(ours, by_hand)
            print_row(by_hand.__name__, mine, theirs, mine / theirs)
    if "crowded" in sys.argv[2:] or not sys.argv[2:]:
        reconcile_crowded()
