"""Small tables with repeats, gaps and ties, and steps on them."""

import random
from decimal import Decimal

import polars as pl

_random = random.Random(7)


def _column(choices, count, gaps=0.0):
    return [None if _random.random() < gaps else _random.choice(choices) for _ in range(count)]


def _sales(count):
    return pl.DataFrame(
        {
            "id": _random.sample(range(count + 40), count),
            "shop": _column(range(40), count, 0.05),
            "town": _column(["Ayr", "Bath", "Cork", "Derby", "Ely"], count, 0.1),
            "price": _column([Decimal(n) / 4 for n in range(1, 30)], count, 0.1),
            "weight": [_random.uniform(-1e6, 1e6) for _ in range(count)],
            "at": _column([f"2025-03-01T{h:02}:00:00+0{z}:00" for h in range(5, 9) for z in range(3)], count),
        }
    )


TABLES = {
    "sales": _sales(160),
    "older": _sales(140),
    "shops": pl.DataFrame({"shop": [n + 0.0 for n in range(10, 150)], "staff": _column(range(9), 140)}),
}
TABLES["older"] = TABLES["older"].with_columns(weight=pl.lit(0.5))


def step(primitive, handle="sales", **params):
    return {"primitive": primitive, **({"handle": handle} if handle else {}), **params}


def join(left="sales", right="shops", on=("shop",), **params):
    return step("join", None, left_handle=left, right_handle=right, on=list(on), **params)


def measures(*names, field="price"):
    return [{"fn": name, "field": field, "as": f"{name}_{field}"} for name in names]


def _two(primitive, first, second, handles=("sales", "older"), **params):
    return step(primitive, None, **dict(zip((first, second), handles, strict=True)), **params)


_MERGING = measures("count", "count_distinct", "sum", "mean", "min", "max") + measures(
    "sum", "mean", field="weight"
)
_RATIO = {"fn": "divide", "args": [{"fn": "sum", "field": "weight"}, {"fn": "count"}], "as": "each"}
_CHEAPER = {"field": "price_right", "op": "<", "value": {"field": "price"}}
_RANKED = step("window_compute", group_by=["shop"], order_by=["weight"], fn="rank", **{"as": "rank"})
_FAN_OUT = join(right="older", expect="many_to_many")

SINGLE_STEPS = {
    "filter": step("filter_where", predicate=["price", ">", 3]),
    "sort": step("sort_by", keys=[{"field": "town", "order": "desc"}, "price"]),
    "sort by time": step("sort_by", keys=["at"]),
    "merging measures": step("aggregate", by=["shop", "town"], measures=[*_MERGING, _RATIO]),
    "measures of all rows": step("aggregate", measures=[*_MERGING, _RATIO]),
    "picks": step("aggregate", by=["at"], measures=measures("first", "last") + measures("min", field="at")),
    "other measures": step("aggregate", by=["town"], measures=measures("median", "std", "list")),
    "distinct keys": step("aggregate", by=[{"fn": "lower", "args": [{"field": "town"}]}]),
    "frequency": step("dict_frequency", key_fields=["shop"]),
    "top": step("top_k", k=9, keys=["price"]),
    "head": step("top_k", k=70),
    "top of each": step("top_k", k=2, keys=[{"field": "price", "order": "desc"}], by=["shop"]),
    "distinct": step("distinct", by=["town", "price"], keep="last"),
    "unpivot": step("unpivot", keep=["id"], fields=["shop", "price"]),
    "extract": step("extract_fields", field="town", template="{head}r{tail}", unmatched="drop"),
    "concat": step("concat", None, handles=["sales", "older"], source_field="from"),
    "check": step("require_rows", unique=["id"], min_rows=150, predicate=["id", ">=", 0]),
    "lookup join": join(how="left"),
    "small left": join("shops", "sales"),
    "full join": join(how="full"),
    "anti join": join("shops", "sales", how="anti"),
    "self join": join(right="sales", on=["town", "shop"], where=_CHEAPER),
    "best match": join(
        right="older", where=_CHEAPER, best=[{"field": "price_right", "order": "desc"}], how="left"
    ),
    "window": _RANKED,
    "overall mean": step(
        "window_compute", fn="mean", field="weight", where=["shop", ">", 9], **{"as": "usual"}
    ),
    "running sum": step("window_compute", fn="sum", field="price", frame="running", **{"as": "so_far"}),
    "bursts": step("window_flag", group_by=["town"], window_field="at", window_size=4000, threshold=3),
    "visits": step("sessionize", group_by=["shop"], time_field="at", gap=3600, **{"as": "visit"}),
    "table diff": _two("table_diff", "current_handle", "previous_handle", key_fields=["id"]),
    "set difference": step("set_difference", other_handle="older", field="id"),
    "reconcile": _two(
        "reconcile",
        "left_handle",
        "right_handle",
        on=["town"],
        within=[{"left": "price", "right": "price", "tolerance": 1}],
    ),
}
CHAINS = {
    "fan-outs, then another key": [
        _FAN_OUT,
        join("s1", "older", on=["id"], suffix="_3", how="full", expect="many_to_many"),
        step("window_compute", "s2", group_by=["town"], fn="lag", field="id_right", **{"as": "before"}),
        step("select_fields", "s3", keep=["before", "id"]),
    ],
    "first of shuffled rows": [
        _RANKED,
        step("aggregate", "s1", by=["town"], measures=measures("first", "last")),
    ],
    "last of shuffled rows": [_RANKED, step("window_compute", "s1", fn="last", field="at", **{"as": "end"})],
    "shuffled rows, unpivoted": [_RANKED, step("unpivot", "s1", keep=["id"], fields=["shop", "rank"])],
    "dicts": [
        step("index_by", key_fields=["id"]),
        step("index_by", "older", key_fields=["id"]),
        _two("dict_diff", "current_handle", "previous_handle", ("s1", "s2")),
    ],
    "lookup": [
        step("group_by", "older", key_fields=["shop"]),
        step("join_lookup", None, base_handle="sales", index_handle="s1", on=["shop"], fields=["town"]),
    ],
    "nothing left": [
        step("filter_where", predicate=["id", "<", 0]),
        join("s1"),
        step("sort_by", "s2", keys=["id"]),
        step("aggregate", "s3", measures=_MERGING),
    ],
    "a step that cannot split": [
        _RANKED,
        step("pivot", "s1", by=["shop"], columns="rank", measure={"fn": "sum", "field": "price"}),
        step("sort_by", "s2", keys=["shop"]),
    ],
}


def tables_for(steps):
    return {name: table for name, table in TABLES.items() if f"'{name}'" in repr(steps)}
