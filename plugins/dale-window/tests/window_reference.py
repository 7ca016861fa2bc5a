"""Windows in plain Python, and random rows to try them on."""

import math
import statistics

import pytest
from hypothesis import settings
from hypothesis import strategies as st


def seeded(examples):
    return settings(derandomize=True, deadline=None, database=None, max_examples=examples)


def maybe(*values):
    return st.sampled_from([*values, None])


POINTS = [
    maybe(*range(8)),
    maybe(0.0, 0.1, 0.2, 0.3, 0.5, 1.0, 1.5, 2.5, -1.0, 4.0),
    maybe(-(2**63), -(2**62), 0, 1, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1),
    maybe(-(2**61), 0, 1, 2, 2**61),
]
distances = st.sampled_from([0.1, 1, 1.5, 2, 3, 1e18, 4e18, 1e300])
groupings = st.sampled_from([[], ["*"], ["*", "^g$"]])


@st.composite
def events(draw):
    row = {
        "*": maybe("a", "a", "b"),
        "^g$": maybe(1, 1, 1),
        "t": draw(st.sampled_from(POINTS)),
        "x": draw(st.sampled_from([maybe(-3, 0, 1, 7), maybe(0.1, -2.5, 0.1, 1e9, 3.0)])),
        "y": maybe(1, 2, 5, 11),
        "row": maybe("pear", "", "fig", "a long name for a fruit"),
    }
    size = draw(st.sampled_from([1, 4, 12, 24]))
    return draw(st.lists(st.fixed_dictionaries(row), min_size=size // 2, max_size=size))


def peers(rows, row, group_by):
    return [other for other in rows if all(other[name] == row[name] for name in group_by)]


def in_order(rows, order_by):
    for key in reversed(order_by):
        name, down = key["field"], key.get("order") == "desc"
        filled = sorted((r for r in rows if r[name] is not None), key=lambda r: r[name], reverse=down)
        rows = filled + [r for r in rows if r[name] is None]
    return rows


def is_behind(other, point, distance):
    if other is None or point is None:
        return False
    if isinstance(point, int):
        return 0 <= point - other < distance
    return other == point or point - distance < other <= point


def quantile(values, q):
    values, place = sorted(values), q * (len(values) - 1)
    low, high = values[math.floor(place)], values[math.ceil(place)]
    return low + (high - low) * (place % 1)


def measured(fn, rows, field):
    values = [row[field] for row in rows if row[field] is not None]
    if fn in ("count", "count_distinct", "list"):
        return {"count": len(values), "count_distinct": len(set(values)), "list": values}[fn]
    if fn == "corr":
        pairs = [(row[field], row["y"]) for row in rows if None not in (row[field], row["y"])]
        sides = list(zip(*pairs, strict=True))
        return statistics.correlation(*sides) if pairs and all(len(set(side)) > 1 for side in sides) else None
    if len(values) < (2 if fn == "std" else 1):
        return None
    return {
        "sum": math.fsum if isinstance(values[0], float) else sum,
        "mean": statistics.fmean,
        "median": statistics.median,
        "std": statistics.stdev,
        "quantile": lambda values: quantile(values, 0.3),
        "min": min,
        "max": max,
        "first": lambda values: values[0],
        "last": lambda values: values[-1],
    }[fn](values)


def about(values):
    return [pytest.approx(v, rel=1e-9, abs=1e-12) if isinstance(v, float) else v for v in values]
