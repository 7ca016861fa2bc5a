"""A row for each element of nested arrays."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

import dale
from dale_loaders.records.blank_times import without_blank_times
from dale_loaders.records.doubts import doubt_of
from dale_loaders.records.json_keys import unsure_names
from dale_loaders.records.mixed_cells import Opened
from dale_loaders.records.nesting import Level, inside, object_members, unpack


class FlattenJsonParams(dale.NewHandleParams):
    handle: Annotated[str, dale.HandleRef(("list", "dict"))]
    path: list[str] = Field(min_length=1, max_length=200, description="fields down to the array")
    carry_fields: Annotated[list[dale.FieldName] | None, dale.FieldOf(None)] = Field(
        default=None, description="outer fields to repeat on each row; a.b for one on the way"
    )
    as_: dale.NewField | None = Field(default=None, description="field for each element, kept whole")


@dataclass(frozen=True)
class _Flattening:
    levels: list[Level]
    # Each carried field, with the number of levels above it.
    carried: list[tuple[int, dale.Column]]
    fields: list[dale.Column]


@dale.once_per_step
def _prepare(registry: dale.DataRegistry, params: FlattenJsonParams) -> _Flattening:
    table, carry = registry.data(params.handle), list(dict.fromkeys(params.carry_fields or ()))
    table = object_members(registry, table, [params.path[0], *carry]) or table
    levels = [unpack(registry, _outermost(registry, table, params.path[0]))]
    for name in params.path[1:]:
        while levels[-1].elements.kind == "list":
            levels.append(unpack(registry, levels[-1].elements))
        levels.append(unpack(registry, inside(registry, levels[-1].elements, name)))
    last = levels[-1]
    untyped = last.holder.kind in ("null", "mixed") and last.elements.values.is_empty()
    if not last.has_arrays and not untyped:
        raise last.holder.mismatch("arrays", "End path at a field that holds them.")
    return _Flattening(
        levels, [_carried(registry, table, levels, name) for name in carry], _fields(registry, last, params)
    )


def _outermost(registry: dale.DataRegistry, table: dale.Table, name: str) -> dale.Column:
    # A list of records and other values keeps them all in its one field.
    if table.kind == "list" and table.holds == "value" and name not in table.names:
        return inside(registry, table.column(table.names[0]), name).named(name)
    return table.column(name)


def _carried(
    registry: dale.DataRegistry, table: dale.Table, levels: list[Level], name: str
) -> tuple[int, dale.Column]:
    for depth, level in reversed(list(enumerate(levels[:-1], 1))):
        prefix = f"{level.elements.name}."
        if name.startswith(prefix) and name not in table.names:
            return depth, inside(registry, level.elements, name.removeprefix(prefix)).named(name)
    try:
        return 0, _outermost(registry, table, name)
    except dale.FieldNotFoundError:
        for depth, level in enumerate(levels[:-1], 1):
            with suppress(dale.FieldNotFoundError):
                return depth, inside(registry, level.elements, name).named(name)
        raise


def _fields(registry: dale.DataRegistry, last: Level, params: FlattenJsonParams) -> list[dale.Column]:
    elements = last.elements
    if params.as_ is None and elements.kind == "record":
        return [
            dale.Column(name, values, traits=elements.traits.parts.get(name, dale.Traits()))
            for name, values in dale.record_parts(elements.values).items()
        ]
    if params.as_ is None and elements.kind == "mixed":
        opened = Opened(registry, elements)
        cells: list[Any] = [{} if cell is None else cell for cell in opened.cells]
        if all(isinstance(cell, dict) for cell in cells):
            return opened.fields(cells)
        if any(cell and isinstance(cell, dict) for cell in cells):
            raise dale.TypeMismatchError(
                f"{dale.quote(elements.name)} holds records and other values. Set 'as' to keep each whole."
            )
    return [elements.named(params.as_ or params.path[-1])]


def _as_loaded(field: dale.Column) -> dale.Column:
    """A field of the elements as loading would have given it at the top level."""
    traits = dale.settle_traits(field.values) if field.traits == dale.Traits() else field.traits
    return dale.Column(field.name, without_blank_times(field.values, traits), doubt_of(field), traits)


def _estimate(registry: dale.DataRegistry, params: FlattenJsonParams) -> dale.CostEstimate:
    plan = _prepare(registry, params)
    size = sum(dale.size_of(field.values) for field in plan.fields)
    for depth, column in plan.carried:
        sizes = dale.cell_bytes(column.values)
        for level in plan.levels[depth:-1]:
            sizes = sizes.gather(level.parents)
        size += int((sizes * plan.levels[-1].counts).sum())
    return dale.CostEstimate(len(plan.levels[-1].elements.values), size)


def _needs(params: FlattenJsonParams) -> Literal["all", "carried"]:
    """A loaded object's members are fields of its table, which `as` or a dotted name would hide."""
    dotted = any("." in name for name in [*params.path, *(params.carry_fields or ())])
    return "all" if dotted or params.as_ else "carried"


def _says(params: FlattenJsonParams) -> str:
    carried = f", with {', '.join(params.carry_fields)} on each" if params.carry_fields else ""
    return f"make a row for each element of {'.'.join(params.path)}{carried}"


@dale.primitive(
    "flatten_json",
    FlattenJsonParams,
    cost_estimator=_estimate,
    needs=_needs,
    decimals=True,
    # The elements of a mixed field, and the members of a loaded object, are typed only when they are opened.
    data_typed=True,
    says=_says,
    creates_handle=True,
    keywords="explode unnest expand nested array list items tags elements",
    example=dale.Example(
        data={"orders": [{"id": 7, "items": [{"sku": "A"}, {"sku": "B"}]}, {"id": 8, "items": []}]},
        params={"handle": "orders", "path": ["items"], "carry_fields": ["id"]},
        gives=[{"id": 7, "sku": "A"}, {"id": 7, "sku": "B"}],
    ),
)
def flatten_json(registry: dale.DataRegistry, params: FlattenJsonParams) -> dale.Table:
    """Make a row per element of a nested array.

    `path` passes through records and arrays to any depth; on a loaded object it starts with a key. An
    absent, null or empty array gives no row, and a lone value among arrays gives one. A record's fields
    become the row's. Scalars land in `as`, by default the last name in `path`; with `as`, records land
    there whole.
    """
    plan = _prepare(registry, params)
    last = plan.levels[-1]
    if last.elements.kind == "null" and last.elements.values.is_empty() and params.as_ is None:
        # No element shows what fields there would be, and only a table with none accepts any name.
        return dale.to_table([])
    carried = {column.name: column for _, column in plan.carried}
    for above, level in enumerate(plan.levels):
        if names := [column.name for depth, column in plan.carried if depth <= above]:
            parents = level.parents
            carried |= {name: carried[name].take(parents) for name in names}
    for field in plan.fields:
        if field.name in carried:
            raise dale.FieldCollisionError(
                f"{dale.quote(field.name)} is both carried and a field of the elements. "
                "Rename it first, or set 'as' to keep each element whole under another name.",
                {"field": field.name[:60]},
            )
    fields = list(map(_as_loaded, plan.fields))
    columns, unsure = [*carried.values(), *fields], registry.data(params.handle).unsure_names
    height = len(last.elements.values)
    unsure |= unsure_names({field.name: field.values.count() for field in fields}, height)
    return dale.Table.of(columns, height, unsure_names=unsure)
