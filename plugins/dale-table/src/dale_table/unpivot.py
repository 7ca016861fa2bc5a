"""Wide to long."""

from dataclasses import replace
from math import ceil

import polars as pl
from pydantic import Field

import dale
from dale_table import splits
from dale_table.one_field import cell_bound, in_one_type
from dale_table.total_fields import total_among


class UnpivotParams(dale.NewHandleParams):
    handle: dale.ListHandle
    keep: list[dale.FieldName]
    fields: list[dale.FieldName] | None = Field(None, min_length=1, description="default: all not in keep")
    name_as: dale.NewField = "field"
    value_as: dale.NewField = "value"
    any_currency: bool = Field(False, description="let fields in different currencies share one")


def _fields(table: dale.Table, params: UnpivotParams) -> list[str]:
    names = list(dict.fromkeys(params.fields or [name for name in table.names if name not in params.keep]))
    if not names:
        raise dale.InvalidParamsError("No field is left to unpivot. Take one out of 'keep'.")
    return names


def _estimate(registry: dale.DataRegistry, params: UnpivotParams) -> dale.CostEstimate:
    table = registry.data(params.handle)
    if table.is_shapeless:
        return dale.CostEstimate(0)
    query, names = dale.Query(table), _fields(table, params)
    terms = list(map(query.field, names))
    dtype = in_one_type(terms)[0].dtype
    kept = sum(query.stored_width(query.field(name)) for name in set(params.keep))
    width = (
        kept * len(names) + dale.size_of(pl.Series(names)) + sum(cell_bound(query, t, dtype) for t in terms)
    )
    return dale.CostEstimate(table.max_rows * len(names), ceil(width * table.max_rows))


def _says(params: UnpivotParams) -> str:
    fields = dale.in_words(params.fields) if params.fields else "the other fields"
    kept = dale.in_words(params.keep) or "nothing"
    return f"keep {kept}, and turn {fields} into rows of {params.name_as} and {params.value_as}"


def _require_one_currency(terms: list[dale.Term]) -> None:
    if units := {unit: terms[place].name for unit, place in dale.clashing_currencies(terms).items()}:
        one, other, *_ = map(dale.quote, units.values())
        raise dale.TypeMismatchError(
            f"{one} and {other} are in different currencies, so their values cannot be added up. Leave one "
            'out of "fields", or set "any_currency": true and keep them apart by their names.',
            {"settle": ["fields", "any_currency"]},
            found=list(units),
        )


@dale.primitive(
    "unpivot",
    UnpivotParams,
    cost_estimator=_estimate,
    decimals=True,
    needs=lambda params: "named" if params.fields else "all",
    says=_says,
    splits=splits.unpivot,
    creates_handle=True,
    keywords="melt reshape wide long columns to rows",
    example=dale.Example(
        data={"sales": [{"shop": "A", "may": 4, "june": 6}]},
        params={"handle": "sales", "keep": ["shop"], "name_as": "month"},
        gives=[{"shop": "A", "month": "may", "value": 4}, {"shop": "A", "month": "june", "value": 6}],
    ),
)
def unpivot(registry: dale.DataRegistry, params: UnpivotParams) -> dale.Table:
    """Turn fields into rows of name and value.

    Each row gives one row for each of `fields`, even where its value is missing. Values whose types
    disagree become `mixed`. Without `fields`, the step stops if one of them may be a total of others.
    """
    table = registry.data(params.handle)
    if table.is_shapeless:
        return dale.Table.of([])
    query, names = dale.Query(table), _fields(table, params)
    terms = list(map(query.field, names))
    if not params.any_currency:
        _require_one_currency(terms)
    if params.fields is None and (total := total_among(query, terms)):
        raise dale.InvalidParamsError(
            f"{dale.quote(total)} may be a total of other fields, so their values would count twice. "
            'Add it to "keep", or list in "fields" exactly those to turn into rows.',
            {"field": total[:60], "settle": ["keep", "fields"]},
        )
    values = in_one_type(terms)
    # Polars would join lists end to end, so each is wrapped in a record.
    wrapped = values[0].dtype.is_nested() or values[0].kind == "null"
    cells = pl.concat_list(pl.struct(cell=term.expr) if wrapped else term.expr for term in values)
    labels = pl.lit(pl.Series(names).implode()).first()
    lists = [
        dale.Term(params.name_as, query.stages.stage(labels), pl.String(), query.stages),
        replace(values[0], name=params.value_as, expr=cells, text_width=max(t.text_width for t in values)),
    ]
    wide = query.select([*map(query.field, dict.fromkeys(params.keep)), *lists])
    value = dale.column_named(params.value_as)
    plan = wide.lazy.explode(pl.selectors.by_name(params.name_as, params.value_as))
    if wrapped:
        plan = plan.with_columns(value.struct.field("cell").alias(params.value_as))
    return wide.extended(plan, table.max_rows * len(names), counted=table.rows.counted)
