"""The stops for a field whose values would be split or mixed up if the tables were stacked as they are."""

from collections.abc import Callable, Mapping

import polars as pl

import dale
from dale_table.concat_params import ConcatParams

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
Terms = dict[str, dale.Term]


def disagreement(
    name: str, terms: Terms, dtype: pl.DataType, params: ConcatParams, wanted: Callable[[str], bool]
) -> dale.DaleError | None:
    """The stop for a field that the tables hold in ways that cannot be added up or grouped together."""
    field = dale.clip(name, 60)
    units = {unit: [*terms][place] for unit, place in dale.clashing_currencies([*terms.values()]).items()}
    # A currency field that no later step reads keeps nothing apart.
    labels = filter(None, [params.currency_field, params.source_field])
    if units and not (params.currency_field and any(map(wanted, labels))):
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
    for handle, term in ((one, a), (other, b)):
        # Which way its dates or amounts are written is for its own load to settle.
        if term.doubt and {"date_order", "century", "decimal", "negative"} & {*term.doubt.settle}:
            return term.mismatch("the same type in each list").within(f"In {dale.quote(handle)}")
    repair = "Their values would never be equal. Set"
    choice = _CONVERTIBLE.get(frozenset({a.kind, b.kind} - {"str"}))
    if a.kind == b.kind == "datetime":
        repair, choice = "Only one has a time zone. Give the other its zone with to_time first, or set", None
    choices = f'"{choice}" to convert them, ' if choice else ""
    return dale.TypeMismatchError(
        f"{dale.quote(name)} is {a.kind} in {dale.quote(one)} but {b.kind} in {dale.quote(other)}. {repair} "
        f'"types": {{"{field}": "text"}} for codes, {choices}or "mixed" to leave each value as it is.',
        {"field": field, "settle": ["types"]},
    )


def respelt_values(
    name: str, terms: Terms, queries: Mapping[str, dale.Query], params: ConcatParams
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
    sides = (queries[handle].select([term]).rows for handle, term in terms.items() if term.kind == "str")
    texts = pl.concat(rows.run(rows.plan.unique()).to_series().alias("") for rows in sides)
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


def _with_bare_percentages(terms: Terms, queries: Mapping[str, dale.Query]) -> str | None:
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
