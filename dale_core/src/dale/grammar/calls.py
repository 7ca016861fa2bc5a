"""Applies a function's record to its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from dale.data.align import currency_of, one_type, require_one_currency
from dale.data.query import Query
from dale.data.remarks import Remark
from dale.data.rules import Rule
from dale.data.term import SCALAR_TEXT, Term
from dale.data.typed import PLAIN, Traits, first_doubt, shared_traits
from dale.data.types import NESTED, TIMES
from dale.errors import DaleError, NumberOverflowError, quote
from dale.grammar.records import READERS, Fault, Function

_NOT_FINITE = "gives a result that is too large to hold, or is no number. Scale it, or guard it with a case."


def apply_function(
    function: Function, given: Sequence[Term], options: Mapping[str, Any], query: Query
) -> Term:
    """The function's result, which stops the query at any of its faults."""
    terms = [READERS[function.takes_at(place)](term) for place, term in enumerate(given)]
    if function.takes == "amount":
        require_one_currency(terms)
    if function.takes == "alike":
        terms = [term.staged() for term in one_type(terms)]
    if function.size and _swells(
        function.size(*(term.text_width for term in terms), **options), terms, query
    ):
        terms = list(map(query.measured, terms))
    result = function.result(function.expr(*terms, **options), terms[0])
    present = pl.all_horizontal(term.expr.is_not_null() for term in terms)
    for fault in function.faults:
        if fault.of_type in (None, result.kind):
            result = _checked(result if fault.when else result.staged(), fault, terms, options, present)
    if result.kind == "float" and not function.keeps:
        result = result.staged()
        result = terms[0].checked(result, ~result.expr.is_finite(), _NOT_FINITE, NumberOverflowError)
    if function.may_miss:
        missed = query.stages.narrowed(present & result.expr.is_null())
        query.remarks.append(
            _missed(query, missed, f"{function.name} gave nothing for {quote(terms[0].name)}")
        )
    return _described(result, function, terms, options)


def _swells(width: float, terms: list[Term], query: Query) -> bool:
    return (
        width > 1.5 * sum(term.text_width for term in terms)
        and 2 * width * query.table.max_rows > query.ceiling
    )


def _checked(
    result: Term, fault: Fault, terms: list[Term], options: Mapping[str, Any], present: pl.Expr
) -> Term:
    bad = fault.when(*terms, **options) if fault.when else result.expr.is_null()
    if bad is None or fault.argument >= len(terms):
        return result
    if not fault.most and not bad.meta.root_names() and not pl.select(bad).item():
        return result
    if not fault.most:
        return terms[fault.argument].checked(result, bad & present, fault.problem, fault.error)
    names = " and ".join(quote(term.name) for term in terms[:4])
    rule = Rule(_judge_most, (fault.error, f"In most rows of {names}, {fault.problem}"))
    excused = fault.unless(*terms, **options).any() if fault.unless else pl.lit(True)
    counts = {"bad": bad.sum().cast(pl.Int64), "rows": pl.len().cast(pl.Int64), "excused": excused}
    return result.becomes(result.stages.watch(result.expr, bad, rule, lambda rows: rows.select(**counts)))


def _judge_most(counts: pl.DataFrame, error: type[DaleError], message: str) -> None:
    if 2 * counts["bad"].sum() > counts["rows"].sum() * counts["excused"].any():
        raise error(message, {"settle": []})


def _described(result: Term, function: Function, terms: list[Term], options: Mapping[str, Any]) -> Term:
    """The result with its name, its traits and the bound on its size."""
    widths, width = [term.text_width for term in terms], float(SCALAR_TEXT)
    if result.kind in ("str", "mixed", *NESTED):
        width = min(function.size(*widths, **options) if function.size else sum(widths), 2.0**62)
        result.stages.text_width += width
    # A time that was worked out from one with an offset is in UTC, and has lost its own calendar day.
    shifted = result.kind in TIMES and result.traits.shifted
    traits = replace(_money(function, terms), shifted=shifted)
    return replace(
        result,
        name=f"{function.name}({terms[0].name[:40]})",
        doubt=first_doubt(terms) if function.keeps else None,
        traits=shared_traits(terms) if function.keeps else traits,
        text_width=width,
        is_field=False,
        written=result.written if traits.shifted and not function.keeps else None,
    )


def _money(function: Function, terms: list[Term]) -> Traits:
    """What is known of the result's currency."""
    amounts = [term for term in terms if currency_of(term) or term.traits.scaled]
    if function.takes == "amount":
        return shared_traits(amounts or terms)
    factors = [term for term in terms if term not in amounts]
    scaled = function.scales == "any" or (function.scales == "first" and amounts == terms[:1])
    if not scaled or len(amounts) != 1:
        return PLAIN
    # A count or a percentage leaves the currency as it is. Any other field may be an exchange rate.
    if any(t.constant is None and t.kind != "int" and not t.traits.unit for t in factors):
        return PLAIN
    constants = "".join(f"{function.name} {t.constant[0]};" for t in factors if t.constant is not None)
    unit, earlier = amounts[0].traits.scaled or (str(currency_of(amounts[0])), "")
    return Traits(scaled=(unit, earlier + constants)) if earlier + constants else Traits(unit=unit)


def _missed(query: Query, missed: pl.Expr, what: str) -> Remark:
    return Remark(
        lambda: query.table.rows.run(query.stages.plan().filter(missed).select(pl.len())).row(0),
        lambda count: f"{what} in {count:,} of the rows that have a value.",
    )
