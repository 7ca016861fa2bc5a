"""Stacking tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

import polars as pl
from pydantic import Field

import dale
from dale_table.one_field import cell_bound, currencies, in_one_type
from dale_table.spellings import Spellings, line_up, require_alike_inside, require_no_respelling

_CONVERSIONS = {"text": "to_text", "number": "to_number", "time": "to_time", "duration": "to_duration"}
# The conversion that suits a field of these types, beside text or by themselves.
_CONVERTIBLE = {
    frozenset(kinds.split()): conversion
    for conversion, groups in {
        "number": ["int", "decimal", "float", "bool int"],
        "time": ["date", "datetime"],
        "duration": ["duration", "time", "duration time"],
    }.items()
    for kinds in groups
}
# One field's term in each handle that has it.
_Terms = dict[str, dale.Term]


class ConcatParams(dale.NewHandleParams):
    handles: list[dale.ListHandle] = Field(min_length=1, max_length=1000)
    source_field: dale.NewField | None = Field(None, description="a new field for each row's handle name")
    rename: dict[str, dale.NewField] = Field({}, description="old name: new name, in any list")
    keep_apart: bool = Field(False, description="similar names or codes are different ones")
    types: dict[str, Literal["text", "number", "time", "duration", "mixed"]] = Field({})
    currency_field: dale.NewField | None = Field(None, description="a new field for each row's currency")


@dataclass(frozen=True)
class _Stack:
    """The result, unbuilt, and a bound on its bytes."""

    table: dale.Table
    size: int


@dale.once_per_step
def _stack(registry: dale.DataRegistry, params: ConcatParams) -> _Stack:
    tables = {handle: registry.data(handle) for handle in params.handles}
    queries = {handle: dale.Query(table) for handle, table in tables.items()}
    spellings = line_up(tables, params.rename)
    if not params.keep_apart:
        require_no_respelling(tables, spellings, registry.wanted)
        require_alike_inside(tables, registry.wanted)
    fields = _fields(queries, spellings, params)
    copies = Counter(params.handles)
    heights = {handle: table.max_rows * copies[handle] for handle, table in tables.items()}
    rows, size = sum(heights.values()), 0.0
    chosen: dict[str, list[dale.Term]] = {handle: [] for handle in tables}
    for name, terms in [*fields.items(), *_added(queries, fields, params)]:
        alike = in_one_type(list(terms.values()))
        stop = _disagreement(name, terms, alike[0].dtype, params, registry.wanted)
        if stop := stop or (_respelt_values(name, terms, queries, params) if registry.wanted(name) else None):
            if registry.wanted(name):
                raise stop
            continue
        size += dale.cell_width(alike[0].dtype) * (rows - sum(heights[handle] for handle in terms))
        for (handle, own), term in zip(terms.items(), alike, strict=True):
            chosen[handle].append(replace(term, name=name))
            size += cell_bound(queries[handle], own, term.dtype) * heights[handle]
    pieces = {handle: queries[handle].select(terms) for handle, terms in chosen.items()}
    order = [*fields, params.source_field, params.currency_field]
    stacked = _one_below_another([pieces[handle] for handle in params.handles], order)
    bare = len(stacked.names) == 1 and {t.holds for t in tables.values() if t.max_rows} == {"value"}
    shape = {"holds": "value" if bare else "record", "open_ended": any(t.open_ended for t in tables.values())}
    return _Stack(stacked.changed(notes=tuple(_notes(tables, spellings, fields)), **shape), ceil(size))


def _fields(
    queries: Mapping[str, dale.Query], spellings: Spellings, params: ConcatParams
) -> dict[str, _Terms]:
    fields: dict[str, _Terms] = {}
    for handle, names in spellings.items():
        for name, own in names.items():
            fields.setdefault(name, {})[handle] = queries[handle].field(own)
    if len(fields) > dale.MAX_FIELDS:
        raise dale.RegistryLimitError(f"The result would have over {dale.MAX_FIELDS:,} fields.")
    for name in params.types:
        if name not in fields and not all(query.table.is_shapeless for query in queries.values()):
            raise dale.FieldNotFoundError(
                f"'types' names no field {dale.quote(name)}. {dale.suggest(name, fields)}"
            )
    for name, terms in fields.items():
        wanted = params.types.get(name, "")
        typed = any(term.kind not in ("str", "null", "mixed") for term in terms.values())
        for handle, term in terms.items():
            # A loader reads `N/A` among numbers as missing, but leaves a field with nothing else as text.
            if term.kind == "str" and term.traits.vacant and typed and not wanted:
                term = replace(queries[handle].constant(None), name=term.name)
            elif term.kind == "str" and wanted in ("number", "time", "duration"):
                term = term.becomes(pl.when(~term.expr.str.contains(dale.NO_VALUE)).then(term.expr))
            converts = wanted in _CONVERSIONS and term.kind != "null"
            terms[handle] = _converted(queries[handle], term, wanted) if converts else term
    return fields


def _converted(query: dale.Query, term: dale.Term, wanted: str) -> dale.Term:
    query.define(term.name, term)
    call = dale.FunctionCall(fn=_CONVERSIONS[wanted], args=[dale.FieldValue(field=term.name)])
    term = dale.term_of(call, query)
    return replace(term, traits=replace(term.traits, unit=None, scaled=None))


def _added(
    queries: Mapping[str, dale.Query], fields: Mapping[str, _Terms], params: ConcatParams
) -> Iterator[tuple[str, _Terms]]:
    """The fields that say where each row is from, and in what currency."""
    if all(query.table.is_shapeless for query in queries.values()):
        return
    if params.source_field:
        yield params.source_field, {handle: _label(query, handle) for handle, query in queries.items()}
    if params.currency_field:
        labels = {}
        for handle, query in queries.items():
            own = [terms[handle] for terms in fields.values() if handle in terms]
            units = list(
                dict.fromkeys([*currencies(own), *(t.traits.scaled[0] for t in own if t.traits.scaled)])
            )
            if len(units) > 1:
                raise dale.InvalidParamsError(
                    f"{dale.quote(handle)} has fields in several currencies, so 'currency_field' cannot name "
                    "one. Keep the fields of one currency with select_fields."
                )
            labels[handle] = _label(query, units[0] if units else None)
        yield params.currency_field, labels


def _label(query: dale.Query, text: str | None) -> dale.Term:
    term = query.constant(text).text()
    return replace(term, traits=dale.Traits())


def _disagreement(
    name: str, terms: _Terms, dtype: pl.DataType, params: ConcatParams, wanted: Callable[[str], bool]
) -> dale.DaleError | None:
    """The stop for a field that the tables hold in ways that cannot be added up or grouped together."""
    field = dale.clip(name, 60)
    units = {unit: [*terms][place] for unit, place in dale.clashing_currencies([*terms.values()]).items()}
    # A currency field that no later step reads keeps nothing apart.
    if units and not (
        params.currency_field and any(map(wanted, filter(None, [params.currency_field, params.source_field])))
    ):
        one, other, *_ = map(dale.quote, units.values())
        return dale.TypeMismatchError(
            f"{dale.quote(name)} is in one currency in {one} and in another in {other}. Set "
            '"currency_field" to give each row its currency, and then group or convert by that. If they '
            f'are one currency, set "types": {{"{field}": "number"}}.',
            {"field": field, "settle": ["currency_field", "types"]},
            found=list(units),
        )
    if dtype != dale.MIXED or name in params.types or any(term.kind == "mixed" for term in terms.values()):
        return None
    (one, a), *others = ((handle, term) for handle, term in terms.items() if term.kind != "null")
    other, b = next(each for each in others if dale.common_type([a.dtype, each[1].dtype]) == dale.MIXED)
    repair, choice = (
        "Their values would never be equal. Set",
        _CONVERTIBLE.get(frozenset({a.kind, b.kind} - {"str"})),
    )
    if a.kind == b.kind == "datetime":
        repair, choice = "Only one has a time zone. Give the other its zone with to_time first, or set", None
    choices = f'"{choice}" to convert them, ' if choice else ""
    return dale.TypeMismatchError(
        f"{dale.quote(name)} is {a.kind} in {dale.quote(one)} but {b.kind} in {dale.quote(other)}. {repair} "
        f'"types": {{"{field}": "text"}} for codes, {choices}or "mixed" to leave each value as it is.',
        {"field": field, "settle": ["types"]},
    )


def _respelt_values(
    name: str, terms: _Terms, queries: Mapping[str, dale.Query], params: ConcatParams
) -> dale.DaleError | None:
    """The stop for values that fit one type, but that one table has written in another way."""
    field = dale.clip(name, 60)
    if handle := _with_bare_percentages(terms, queries):
        return dale.TypeMismatchError(
            f"{dale.quote(name)} has numbers above 1 in {dale.quote(handle)}, but percentages in another "
            "list, where 12% is 0.12. If they are percentages too, divide them by 100 first. To stack them "
            f'as they are, set "types": {{"{field}": "number"}}.',
            {"field": field, "settle": ["types"]},
        )
    if params.types.get(name) != "text" or params.keep_apart or all(t.kind != "str" for t in terms.values()):
        return None
    texts = pl.concat(
        queries[handle].column(term).values.unique() for handle, term in terms.items() if term.kind == "str"
    )
    padded = texts.filter(texts.str.contains("^0[0-9]+$"))
    twins = padded.filter(padded.str.replace("^0+([0-9])", "$1").is_in(texts.implode())).sort()
    if twins.is_empty():
        return None
    return dale.TypeMismatchError(
        f"{dale.quote(name)} has a code both with and without its leading zeros. If those are one code, set "
        f'"types": {{"{field}": "number"}}. If they are two, set "keep_apart": true.',
        {"field": field, "settle": ["types", "keep_apart"]},
        found=twins[0],
    )


def _with_bare_percentages(terms: _Terms, queries: Mapping[str, dale.Query]) -> str | None:
    """A handle that has numbers such as 15 where another's were written like 12%."""
    if all(term.traits.unit != "%" for term in terms.values()):
        return None
    bare = {
        handle: term for handle, term in terms.items() if term.dtype.is_numeric() and not term.traits.unit
    }
    return next(
        (handle for handle, term in bare.items() if _occurs(term.expr.abs() > 1, queries[handle])), None
    )


def _occurs(mask: pl.Expr, query: dale.Query) -> bool:
    return query.filter(mask).head(1).height > 0


def _one_below_another(pieces: list[dale.Table], order: list[str | None]) -> dale.Table:
    present = {name for piece in pieces for name in piece.schema}
    names = [name for name in order if name in present]
    if not names:
        return dale.Table.of([], sum(piece.height for piece in pieces))
    plan = pl.concat([piece.lazy for piece in pieces], how="diagonal").select(map(dale.column_named, names))
    rows, counted = sum(piece.max_rows for piece in pieces), all(piece.rows.counted for piece in pieces)
    # The widths of fields are taken from the table that is extended, so that is the largest.
    return max(pieces, key=lambda piece: piece.max_rows).extended(plan, rows, *pieces, counted=counted)


def _notes(
    tables: Mapping[str, dale.Table], spellings: Spellings, fields: Mapping[str, _Terms]
) -> Iterator[str]:
    if fields and any(table.open_ended and not table.max_rows for table in tables.values()):
        yield "One list is empty. Any field that it might have had is missing."
    respelt = {own: name for names in spellings.values() for name, own in names.items() if own != name}
    if respelt:
        pairs = ", ".join(f"{dale.quote(own)} under {dale.quote(name)}" for own, name in respelt.items())
        yield f"Stacked {dale.clip(pairs, 300)}."
    if partial := [name for name, terms in fields.items() if len(terms) < sum(map(bool, spellings.values()))]:
        yield f"Not every list has {dale.clip(', '.join(map(dale.quote, partial)), 300)}."


def _estimate(registry: dale.DataRegistry, params: ConcatParams) -> dale.CostEstimate:
    stack = _stack(registry, params)
    repeats = len(set(params.handles)) < len(params.handles)
    return dale.CostEstimate(stack.table.max_rows, stack.size, grows=repeats)


def _says(params: ConcatParams) -> str:
    parts = [f"stack the rows of {', '.join(params.handles)}"]
    parts += [f"take {dale.in_words(old)} as {dale.in_words(new)}" for old, new in params.rename.items()]
    parts += [f"read {dale.in_words(name)} as {kind}" for name, kind in params.types.items()]
    parts += ["keep fields with similar names apart"] * params.keep_apart
    added = {"source": params.source_field, "currency": params.currency_field}
    parts += [f"add {name} = each row's {what}" for what, name in added.items() if name]
    return "; ".join(parts)


@dale.primitive(
    "concat",
    ConcatParams,
    cost_estimator=_estimate,
    decimals=True,
    # All names are needed to notice one spelt two ways. Polars still reads only the fields in use.
    needs="all",
    says=_says,
    splits=lambda params: dale.ByRow(keeps_rows=True),
    creates_handle=True,
    keywords="stack append union combine together files",
    example=dale.Example(
        data={"may": [{"id": 1}], "june": [{"id": 2, "note": "late"}]},
        params={"handles": ["may", "june"], "source_field": "month"},
        gives=[{"id": 1, "note": None, "month": "may"}, {"id": 2, "note": "late", "month": "june"}],
    ),
)
def concat(registry: dale.DataRegistry, params: ConcatParams) -> dale.Table:
    """Stack lists, lining fields up by name.

    Case, spaces and underscores in a name do not count, and a field that a list lacks is missing in its rows.
    The step stops if two names may be one field (set `rename` or `keep_apart`), if a field's types disagree
    (set `types`), or if its currencies do (set `currency_field`, or `types` to `number` if they are one).
    """
    return _stack(registry, params).table
