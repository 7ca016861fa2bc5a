"""Arithmetic on two values."""

from typing import Literal

import dale


class ComputeFieldParams(dale.NewHandleParams):
    handle: dale.ListHandle
    as_: dale.NewField
    op: Literal["add", "subtract", "multiply", "divide"]
    left: dale.Value
    right: dale.Value


@dale.primitive(
    "compute_field",
    ComputeFieldParams,
    bounded_by_input=True,
    creates_handle=True,
    keywords="calculate arithmetic plus minus times ratio margin difference",
    example=dale.Example(
        data={"products": [{"price": 12, "cost": 7}]},
        params={
            "handle": "products",
            "as": "margin",
            "op": "subtract",
            "left": {"field": "price"},
            "right": {"field": "cost"},
        },
        gives=[{"price": 12, "cost": 7, "margin": 5}],
    ),
)
def compute_field(registry: dale.DataRegistry, params: ComputeFieldParams) -> dale.Table:
    """Add a field from one arithmetic operation.

    A field already called `as` is replaced. A missing operand gives a missing result.
    """
    table = registry.data(params.handle)
    result = dale.evaluate(dale.FunctionCall(fn=params.op, args=[params.left, params.right]), table)
    return table.with_columns(result.named(params.as_), overwrite=True)
