"""Arithmetic on two values."""

from typing import Literal

import dale


class ComputeFieldParams(dale.NewHandleParams):
    handle: dale.ListHandle
    as_: dale.NewField
    op: Literal["add", "subtract", "multiply", "divide"]
    left: dale.Value
    right: dale.Value

    @property
    def value(self) -> dale.FunctionCall:
        return dale.FunctionCall(fn=self.op, args=[self.left, self.right])


@dale.primitive(
    "compute_field",
    ComputeFieldParams,
    bounded_by_input=True,
    decimals=True,
    needs="carried",
    says=lambda params: f"add {params.as_} = {dale.in_words(params.value)}",
    splits=lambda params: dale.ByRow(keeps_rows=True),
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
    query = dale.Query(registry.data(params.handle), by_row=True)
    query.define(params.as_, dale.term_of(params.value, query))
    return query.select(map(query.field, query.names), open_ended=query.table.with_columns().open_ended)
