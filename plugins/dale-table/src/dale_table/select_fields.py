"""Adding, renaming and dropping fields."""

from dataclasses import replace
from math import ceil
from typing import Annotated

from pydantic import Field

import dale
from dale_table import splits


class Addition(dale.Computed):
    as_: dale.NewField


class SelectFieldsParams(dale.NewHandleParams):
    handle: dale.ListHandle
    add: Annotated[list[Addition], dale.FieldOf(None)] = Field([], max_length=1000)
    rename: dict[str, dale.NewField] = Field({}, description="old name to new")
    keep: Annotated[list[dale.FieldName] | None, dale.FieldOf(None)] = Field(None, min_length=1)
    drop: Annotated[list[dale.FieldName], dale.FieldOf(None)] = Field([])


@dale.once_per_step
def _selected(registry: dale.DataRegistry, params: SelectFieldsParams) -> tuple[dale.Query, list[dale.Term]]:
    query = dale.Query(registry.data(params.handle), ceiling=registry.limits.max_result_bytes, by_row=True)
    for addition in params.add:
        query.define(addition.as_, addition.term(query))
    terms = list(map(query.field, dict.fromkeys([*query.names, *params.rename])))
    if params.rename:
        terms = [replace(term, name=params.rename.get(term.name, term.name)) for term in terms]
        query = dale.Query(query.select(terms, open_ended=_open_ended(query.table)), by_row=True)
        terms = list(map(query.field, query.names))
    if params.keep:
        terms = list(map(query.field, dict.fromkeys(params.keep)))
    return query, _without(terms, query, params)


def _without(terms: list[dale.Term], query: dale.Query, params: SelectFieldsParams) -> list[dale.Term]:
    names = {term.name for term in terms}
    for name in params.drop:
        if name not in names and params.keep:
            raise dale.FieldNotFoundError(f"No field {dale.quote(name)} is kept, so it cannot be dropped.")
        if name not in names and not (query.field(name).kind == "null" and _open_ended(query.table)):
            raise dale.InvalidParamsError(
                f"{dale.quote(name)} lies inside a record, and only whole fields can be dropped. "
                "List the nested fields that you want in 'keep'."
            )
    dropped = set(params.drop)
    return [term for term in terms if term.name not in dropped]


def _open_ended(table: dale.Table) -> bool:
    return table.open_ended or table.is_shapeless


def _estimate(registry: dale.DataRegistry, params: SelectFieldsParams) -> dale.CostEstimate:
    query, terms = _selected(registry, params)
    width = max(sum(map(query.stored_width, terms)), query.stages.text_width)
    return dale.CostEstimate(query.table.max_rows, ceil(width * query.table.max_rows), grows=False)


def _says(params: SelectFieldsParams) -> str:
    parts = {
        "add": dale.in_words(params.add),
        "rename": ", ".join(
            f"{dale.in_words(old)} to {dale.in_words(new)}" for old, new in params.rename.items()
        ),
        "keep only": dale.in_words(params.keep or []),
        "drop": dale.in_words(params.drop),
    }
    return "; ".join(f"{verb} {what}" for verb, what in parts.items() if what) or "keep every field"


@dale.primitive(
    "select_fields",
    SelectFieldsParams,
    cost_estimator=_estimate,
    decimals=True,
    basic=True,
    needs=lambda params: "named" if params.keep else "carried",
    says=_says,
    splits=splits.select_fields,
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
    query, terms = _selected(registry, params)
    return query.select(terms, open_ended=_open_ended(query.table) and not params.keep)
