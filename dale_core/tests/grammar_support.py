"""Short ways to work out a value in a test."""

from hypothesis import settings

import dale
from dale.testing import run


class ValueParams(dale.NewHandleParams):
    handle: dale.ListHandle
    value: dale.Value


def _work_out(registry, params):
    table = registry.data(params.handle)
    column = dale.evaluate(params.value, table)
    (bound,) = dale.value_bytes([("out", params.value)], table)
    assert dale.size_of(column.values) <= bound
    return dale.Table.of([column.named("out")])


WORK_OUT = dale.Primitive(
    "work_out", _work_out, ValueParams, bounded_by_input=True, creates_handle=True, decimals=True
)
A, B = {"field": "a"}, {"field": "b"}


def seeded(examples):
    return settings(derandomize=True, deadline=None, database=None, max_examples=examples)


def fn(name, *args):
    return {"fn": name, "args": [arg if isinstance(arg, dict) else {"const": arg} for arg in args]}


def worked(value, a, b=None):
    """The value in each row of the fields `a` and `b`. Its size is checked against its price on the way."""
    rows = [{"a": x, "b": y} for x, y in zip(a, b or [None] * len(a), strict=True)]
    return [row["out"] for row in run(WORK_OUT, handle=rows, value=value)]
