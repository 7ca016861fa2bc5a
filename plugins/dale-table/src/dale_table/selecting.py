"""Adding, renaming and dropping fields."""

from typing import Annotated

from pydantic import Field

import dale


class Addition(dale.Params):
    as_: dale.NewField
    value: dale.Value


class SelectFieldsParams(dale.NewHandleParams):
    handle: dale.ListHandle
    add: Annotated[list[Addition], dale.FieldOf(None)] = Field([], max_length=1000)
    rename: dict[str, dale.NewField] = Field({}, description="old name to new")
    keep: Annotated[list[dale.FieldName] | None, dale.FieldOf(None)] = Field(None, min_length=1)
    drop: Annotated[list[dale.FieldName], dale.FieldOf(None)] = Field([])


def _estimate(registry: dale.DataRegistry, params: SelectFieldsParams) -> dale.CostEstimate:
    table = registry.data(params.handle)
    additions = [(addition.as_, addition.value) for addition in params.add]
    added = dale.value_bytes(additions, table, registry.limits.max_result_bytes)
    blanks = (dale.Column(name, dale.missing(table.height)) for name in dict(additions))
    outline = table.with_columns(*blanks, overwrite=True)
    # A dotted name copies part of a field, which may be one of those added.
    copies = sum("." in name and name not in outline for name in (*params.rename, *(params.keep or ())))
    size = _arranged(outline, params).nbytes + sum(added) + copies * max(added, default=0)
    return dale.CostEstimate(table.height, size)


@dale.primitive(
    "select_fields",
    SelectFieldsParams,
    cost_estimator=_estimate,
    creates_handle=True,
    keywords="columns calculate derive formula convert clean band label fill rename reorder remove only",
    example=dale.Example(
        data={"lines": [{"sku": "A", "price": 3, "units": 4}]},
        params={
            "handle": "lines",
            "add": [
                {"as": "total", "value": {"fn": "multiply", "args": [{"field": "price"}, {"field": "units"}]}}
            ],
            "rename": {"sku": "product"},
            "keep": ["product", "total"],
        },
        gives=[{"product": "A", "total": 12}],
    ),
)
def select_fields(registry: dale.DataRegistry, params: SelectFieldsParams) -> dale.Table:
    """Add computed fields, then rename, keep and drop, in that order.

    An added field replaces one of the same name, and may use those added before it. Renames happen
    at once, so two names can be swapped. `keep` also sets the order. In `rename` and `keep`, a dotted
    name lifts a nested field to the top.
    """
    table = registry.data(params.handle)
    for addition in params.add:
        table = table.with_columns(dale.evaluate(addition.value, table).named(addition.as_), overwrite=True)
    return _arranged(table, params)


def _arranged(table: dale.Table, params: SelectFieldsParams) -> dale.Table:
    table = table.with_columns()
    if params.rename:
        columns = table.columns(dict.fromkeys([*table.names, *params.rename]))
        renamed = (column.named(params.rename.get(column.name, column.name)) for column in columns)
        table = dale.Table.of(renamed, open_ended=table.open_ended)
    if params.keep:
        table = dale.Table.of(table.columns(dict.fromkeys(params.keep)))
    for column in table.columns(params.drop):
        if column.name not in table and not (table.open_ended and column.kind == "null"):
            raise dale.InvalidParamsError(
                f"{dale.quote(column.name)} lies inside a record, and only whole fields can be dropped. "
                "List the nested fields that you want in 'keep'."
            )
    if not (dropped := set(params.drop)):
        return table
    kept = table.columns(name for name in table.names if name not in dropped)
    return dale.Table.of(kept, table.height, open_ended=table.open_ended)
