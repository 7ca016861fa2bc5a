"""A check that the data is as the plan expects."""

from dataclasses import replace
from typing import Self

import polars as pl
from pydantic import Field, model_validator

import dale
from dale_table import splits


class RequireRowsParams(dale.NewHandleParams):
    handle: dale.ListHandle
    predicate: dale.Predicate | None = Field(None, description="what every row must match")
    unique: list[dale.FieldName] = Field([], description="fields whose values no two rows may share")
    min_rows: int | None = Field(None, ge=0)
    message: str = Field("", max_length=400, description="what the person is told if the check fails")

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.predicate is None and not self.unique and self.min_rows is None:
            raise ValueError("give 'predicate', 'unique' or 'min_rows'")
        return self


def _says(params: RequireRowsParams) -> str:
    rules = []
    if params.min_rows is not None:
        rules.append(f"the number of rows is at least {params.min_rows:,}")
    if params.predicate:
        rules.append(f"every row has {dale.in_words(params.predicate)}")
    if params.unique:
        rules.append(f"every row has a different {dale.in_words(params.unique)}")
    return f"stop unless {', and '.join(rules)}"


@dale.primitive(
    "require_rows",
    RequireRowsParams,
    bounded_by_input=True,
    decimals=True,
    is_check=True,
    # The person needs the offending rows whole, whatever fields the rest of the plan uses.
    needs="all",
    says=_says,
    splits=splits.require_rows,
    creates_handle=True,
    keywords="check assert verify validate ensure expect must fail stop unless",
    example=dale.Example(
        data={"orders": [{"id": 1, "total": 40}]},
        params={
            "handle": "orders",
            "predicate": {"field": "total", "op": ">=", "value": 0},
            "message": "An order has a negative total.",
        },
        gives=[{"id": 1, "total": 40}],
    ),
)
def require_rows(registry: dale.DataRegistry, params: RequireRowsParams) -> dale.Table:
    """Pass the rows on if they pass a check, or else end the run with `message`.

    A row fails `predicate` if `filter_where` would drop it, so a missing value fails a comparison.
    For `unique`, missing values are equal to each other. The offending rows are kept for the person.
    """
    table = registry.data(params.handle)
    if params.min_rows and not registry.dry_run:
        count = table.head(min(params.min_rows, table.max_rows)).rows.count()
        if count < params.min_rows:
            raise _failure(params, f"has {_rows(count)}, and needs at least {params.min_rows:,}", table)
    if params.predicate:
        query = dale.Query(table)
        broken = query.filter(~dale.mask_of(params.predicate, query).fill_null(False))
        if broken.rows.count():
            rule = dale.clip(dale.in_words(params.predicate), 160)
            raise _failure(params, f"has {_rows(broken.max_rows)} without {rule}", broken)
    if params.unique and (repeated := _repeated(table, params.unique)).rows.count():
        fields = dale.clip(dale.in_words(params.unique), 160)
        raise _failure(params, f"has {_rows(repeated.max_rows)} that repeat {fields}", repeated)
    return table.with_rows(table.rows)


def _repeated(table: dale.Table, fields: list[str]) -> dale.Table:
    """Every row whose key another row has too."""
    query = dale.Query(table)
    keys = [replace(query.field(name).keys(), name=dale.hidden_name()) for name in dict.fromkeys(fields)]
    keyed, names = query.select([*map(query.field, table.names), *keys]), [key.name for key in keys]
    repeats = keyed.rows.run(keyed.lazy.group_by(names).len().filter(pl.col("len") > 1).drop("len"))
    if repeats.is_empty():
        return table.head(0)
    rows = keyed.lazy.join(repeats.lazy(), on=names, how="semi", nulls_equal=True, maintain_order="left")
    return table.with_rows(keyed.extended(rows.drop(names)).rows)


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def _failure(params: RequireRowsParams, finding: str, rows: dale.Table) -> dale.CheckFailedError:
    message = params.message.strip() or "A check failed."
    error = dale.CheckFailedError(f"{message} ({dale.quote(params.handle)} {finding}.)")
    error.rows = rows
    return error
