"""Stacking tables."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil

import polars as pl

import dale
from dale_table import splits
from dale_table.concat_checks import Terms, disagreement, respelt_values
from dale_table.concat_params import ConcatParams
from dale_table.one_field import cell_bound, currencies, in_one_type
from dale_table.spellings import Spellings, line_up, require_alike_inside, require_no_respelling

_CONVERSIONS = {"text": "to_text", "number": "to_number", "time": "to_time", "duration": "to_duration"}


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
        if stop := disagreement(name, terms, alike[0].dtype, params, registry.wanted):
            if registry.wanted(name):
                raise stop
            continue
        if registry.wanted(name) and (stop := respelt_values(name, terms, queries, params)):
            raise stop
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
) -> dict[str, Terms]:
    fields: dict[str, Terms] = {}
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
    queries: Mapping[str, dale.Query], fields: Mapping[str, Terms], params: ConcatParams
) -> Iterator[tuple[str, Terms]]:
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
    tables: Mapping[str, dale.Table], spellings: Spellings, fields: Mapping[str, Terms]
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
    splits=splits.concat,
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
