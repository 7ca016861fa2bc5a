"""Brings terms of different types to one, to be compared or chosen between, without altering a value."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from dale.data.convert import TOO_LARGE, canonical_cells, cast_single, common_type, convert
from dale.data.durations import read_durations
from dale.data.term import SCALAR_TEXT, Term, literal
from dale.data.typed import PLAIN, Typed, shared_traits
from dale.data.types import MIXED, NESTED, NUMBERS, TIMES, contains_kind, inner_types, zone_of
from dale.errors import NumberOverflowError, TypeMismatchError, quote

# Rounding leaves a quotient, or a sum of them, within this share of its true value.
ROUNDING = 2.0**-50


def aligned(left: Term, right: Term, *, ordered: bool = False) -> tuple[Term, Term]:
    """Stand-ins of one dtype that are equal (or `ordered`) exactly as the values are.

    Beside a date, a time counts as its day. Unless they are `ordered`, floats lose their rounding error. Text
    against numbers, or any other pair that could never match, is `TYPE_MISMATCH`.
    """
    kinds = {left.kind, right.kind}
    if kinds == {"str"} and not (ordered and (left.doubt or right.doubt)):
        return _aligned_texts(left, right, ordered)
    if kinds & TIMES and kinds <= TIMES | {"str"}:
        return _aligned_times(left, right)
    if ordered:
        left.ordered(tie_breaker=True), right.ordered(tie_breaker=True)
    if "null" in kinds:
        dtype = (right if left.kind == "null" else left).keys().dtype
        a, b = (as_type(term if term.kind == "null" else term.keys(), dtype) for term in (left, right))
        return a, b
    if kinds <= NUMBERS:
        require_one_currency([left, right])
        left, right = _beside_percentages(left, right), _beside_percentages(right, left)
        return (_aligned_keys if "float" in kinds and not ordered else _aligned_numbers)(left, right)
    if left.dtype == right.dtype and not contains_kind(left.dtype, "mixed"):
        return left, right
    if kinds == {"duration"}:
        return as_type(left, pl.Duration("us")), as_type(right, pl.Duration("us"))
    if not ordered and ("mixed" in kinds or kinds <= NESTED):
        _require_alike_inside(left, right)
        return left.mapped(canonical_cells, MIXED), right.mapped(canonical_cells, MIXED)
    raise clash(left, right)


def one_type(terms: Sequence[Term], *, allow_mixed: bool = False) -> list[Term]:
    """Alternatives for one field, in one dtype. Types that share none clash, unless `mixed` is allowed."""
    if not allow_mixed and any(term.kind in TIMES for term in terms):
        # JSON has no times, so text beside times is read as one.
        terms = [term.times() if term.kind == "str" else term for term in terms]
    if not allow_mixed and any(term.kind == "duration" for term in terms):
        terms = list(map(_as_length, terms))
    if not allow_mixed:
        require_one_currency(terms)
    dtype = shared_type(terms, allow_mixed)
    return [as_type(term, dtype) for term in terms]


def shared_type(fields: Sequence[Typed], allow_mixed: bool) -> pl.DataType:
    """The dtype that holds all these fields' values."""
    dtype = common_type(each.dtype for each in fields)
    if dtype == MIXED and not allow_mixed and all(each.kind != "mixed" for each in fields):
        raise next(clash(a, b) for a in fields for b in fields if common_type([a.dtype, b.dtype]) == MIXED)
    return dtype


def as_type(term: Term, dtype: pl.DataType) -> Term:
    """A term in a type from `common_type`."""
    if term.dtype == dtype:
        return term
    if dtype.is_nested() or (term.kind != "null" and dtype == MIXED):
        # Text may need escapes as JSON, and a record gains the others' fields.
        wider = replace(term, text_width=6 * term.text_width + SCALAR_TEXT + 2 * len(str(dtype)))
        return wider.mapped(partial(convert, dtype=dtype), dtype)
    if term.kind not in ("int", "decimal") or (term.kind == "decimal" and dtype.is_float()):
        return term.becomes(cast_single(term.expr, term.dtype, dtype), dtype)
    term = term.staged()
    if isinstance(dtype, pl.Decimal) and _whole_digits(term.dtype) <= _whole_digits(dtype):
        return term.becomes(term.expr.cast(dtype, strict=False), dtype)
    return term.converted(cast_single(term.expr, term.dtype, dtype), dtype, TOO_LARGE, NumberOverflowError)


def clash(left: Typed, right: Typed) -> TypeMismatchError:
    """The error for two fields whose values could never be equal."""
    for each in (left, right):
        if each.doubt:
            return each.mismatch("the same type on both sides")
    if left.kind == right.kind == "datetime":
        return TypeMismatchError(
            f"Only one of {quote(left.name)} and {quote(right.name)} has a time zone. "
            "Give the other its zone with to_time."
        )
    kinds = {left.kind, right.kind}
    repair = "Use the same type on both sides, or convert one with to_number, to_text or to_time."
    if "str" in kinds and kinds & NUMBERS:
        repair += " to_text spells a number one way, so for text such as 007 or 1.5 use to_number."
    if "duration" in kinds:
        repair = "Write a length of time like '1h 30m', or use to_duration. to_number gives its seconds."
    return TypeMismatchError(
        f"{quote(left.name)} is {left.kind} but {quote(right.name)} is {right.kind}. {repair}"
    )


def currency_of(field: Typed) -> str | None:
    """The currency that a loader took off a field. A percentage has a unit too, but is no amount."""
    return None if field.traits.unit == "%" else field.traits.unit


def clashing_currencies(fields: Sequence[Typed]) -> dict[str, int]:
    """The place of a field in each currency, if there are several. No constant is the rate of two."""
    by_factor: dict[str, dict[str, int]] = {}
    for place, each in enumerate(fields):
        unit, factor = each.traits.scaled or (currency_of(each), "")
        if unit:
            by_factor.setdefault(factor, {}).setdefault(unit, place)
    return next((units for units in by_factor.values() if len(units) > 1), {})


def require_one_currency(fields: Sequence[Typed]) -> None:
    """Amounts that were written in different currencies can be neither added nor compared."""
    if named := {unit: quote(fields[place].name) for unit, place in clashing_currencies(fields).items()}:
        raise TypeMismatchError(
            f"{' and '.join(named.values())} are in different currencies. Multiply one by its exchange "
            "rate. If that is done, or they are one currency, wrap it in to_number.",
            {"settle": []},
            found=list(named),
        )


def is_time_and_day(time: Typed, day: Typed) -> bool:
    """Whether the first field holds times and the second dates, as such or as ISO 8601 text."""
    return (time.traits.time or time.dtype) == pl.Datetime and (day.traits.time or day.dtype) == pl.Date


def _as_length(term: Term) -> Term:
    """JSON has no durations, so a constant beside them may be 0, or text such as `1h 30m`."""
    if term.constant is None or not (term.kind == "str" or (term.kind == "int" and term.constant[0] == 0)):
        return term
    length = read_durations(term.constant if term.kind == "str" else pl.Series(["0s"]))
    return term if length.has_nulls() else term.becomes(literal(length), length.dtype)


def _whole_digits(dtype: pl.DataType) -> int:
    return (dtype.precision or 38) - dtype.scale if isinstance(dtype, pl.Decimal) else 19


def _aligned_numbers(left: Term, right: Term) -> tuple[Term, Term]:
    # A field that keeps its own type can be tested while its file is being read.
    if (fitted := _fitted(right, left.dtype)) is not None:
        return left, fitted
    if (fitted := _fitted(left, right.dtype)) is not None:
        return fitted, right
    if {left.kind, right.kind} == {"int", "float"}:
        return _place_on_the_line(left), _place_on_the_line(right)
    dtype = common_type([left.dtype, right.dtype])
    return as_type(left, dtype), as_type(right, dtype)


def _beside_percentages(term: Term, other: Term) -> Term:
    """A field that writes 15% as 15 can neither match nor be ranked against one where it is 0.15."""
    if other.traits.unit != "%" or term.traits.unit or not term.is_field or term.kind == "float":
        return term
    problem = (
        f"is compared with the percentages of {quote(other.name)}, where 15% is 0.15. If it is one too, "
        "divide it by 100. If not, wrap it in to_number."
    )
    return term.checked(term, term.expr.abs() >= 2, problem)


def _aligned_keys(left: Term, right: Term) -> tuple[Term, Term]:
    """Keys that only rounding error separates are equal, as 0.30000000000000004 and 0.3 are."""
    if "int" in (left.kind, right.kind):
        return _aligned_numbers(_tidied(left), _tidied(right))
    a, b = _aligned_numbers(left, right)
    return _tidied(a), _tidied(b)


def _tidied(term: Term) -> Term:
    """A float as the number of 15 digits that it misses only by rounding, if there is one."""
    if term.kind != "float":
        return term
    x = term.staged().expr
    short = x.round_sig_figs(15)
    # Among larger numbers, neighbouring whole ones are as close as that.
    near = ((x - short).abs() <= x.abs() * ROUNDING) & (x.abs() < 1e14)
    return term.becomes(pl.when(near).then(short).otherwise(x))


def _fitted(term: Term, dtype: pl.DataType) -> Term | None:
    """A term that already has this type, or a constant that has exactly the same value in it."""
    if term.dtype == dtype or term.constant is None:
        return term if term.dtype == dtype else None
    if term.constant.cast(dtype, strict=False).item() != term.constant.item():
        return None
    return term.becomes(term.expr.cast(dtype), dtype)


def _place_on_the_line(term: Term) -> Term:
    """One integer for each whole number or float, in their order, though a float cannot hold every int."""
    near = term.expr.cast(pl.Float64)
    bits = near.abs().reinterpret(dtype=pl.Int64).cast(pl.Int128) * near.sign().cast(pl.Int128, strict=False)
    rest = term.expr.cast(pl.Int128) - near.cast(pl.Int128) if term.kind == "int" else 0
    return term.becomes(bits * 4096 + rest, pl.Int128())


def _aligned_texts(left: Term, right: Term, ordered: bool) -> tuple[Term, Term]:
    for one, other in ((left, right), (right, left)):
        # As text, 23/04/2025 would never match an ISO 8601 date.
        if one.doubt and one.doubt.looks_like == "date" and other.traits.time:
            raise one.mismatch("dates")
    if not (left.traits.time and right.traits.time):
        return left, right
    by_time = ordered or is_time_and_day(left, right) or is_time_and_day(right, left)
    return _aligned_times(left, right) if by_time else _aligned_spellings(left, right)


def _aligned_spellings(left: Term, right: Term) -> tuple[Term, Term]:
    """A time has many spellings, and a date only one."""
    traits = shared_traits([left, right])
    if traits.time == pl.Date:
        return left, right
    a, b = (replace(term, traits=traits).keys() for term in (left, right))
    return a, b


def _aligned_times(left: Term, right: Term) -> tuple[Term, Term]:
    a, b = left.times(), right.times()
    if a.kind != b.kind and not _is_moment(left, a) and not _is_moment(right, b):
        return _day(a), _day(b)
    if not (zone_of(a.dtype) and zone_of(b.dtype)):
        # Beside a constant with no offset, a time counts by its own clock.
        a, b = _on_the_clock_of(a, b), _on_the_clock_of(b, a)
        a, b = _in_the_zone_of(a, b), _in_the_zone_of(b, a)
    dtype = shared_type([a, b], allow_mixed=False)
    return as_type(a, dtype), as_type(b, dtype)


def _is_moment(term: Term, times: Term) -> bool:
    """A time of day that is written in a plan is meant, so a date beside it counts as its midnight."""
    return times.kind == "datetime" and term.constant is not None


def _day(times: Term) -> Term:
    return times if times.kind == "date" else (own := times.local()).becomes(own.expr.dt.date(), pl.Date())


def _on_the_clock_of(times: Term, other: Term) -> Term:
    by_clock = other.kind == "date" or (other.constant is not None and not zone_of(other.dtype))
    return times.local() if by_clock else times


def _in_the_zone_of(times: Term, other: Term) -> Term:
    """A constant that has no offset, or UTC's, is a reading of the field's own clock."""
    if times.constant is None or times.traits.shifted or not times.kind == other.kind == "datetime":
        return times
    if bool(zone_of(times.dtype)) == bool(zone_of(other.dtype)):
        return times
    local = times.becomes(times.expr.dt.replace_time_zone(None), pl.Datetime("us"), traits=PLAIN)
    return as_type(local, pl.Datetime("us", zone_of(other.dtype)))


def _require_alike_inside(left: Term, right: Term) -> None:
    """Text never equals a number inside a list, a record or a tuple either."""
    kinds = {left.kind, right.kind}
    if len(kinds) == 1 and kinds <= NESTED:
        ours, theirs = _inner(left), _inner(right)
        for place in ours.keys() & theirs.keys():
            _require_alike_inside(ours[place], theirs[place])
    elif len(kinds) > 1 and not (kinds <= NUMBERS or kinds & {"null", "mixed", *NESTED}):
        raise clash(left, right)


def _inner(term: Term) -> dict[str, Term]:
    dtype = term.dtype
    places = [f".{part.name}" for part in dtype.fields] if isinstance(dtype, pl.Struct) else ["[]"]
    inner = zip(places, inner_types(dtype), strict=True)
    return {place: replace(term, name=term.name + place, dtype=part) for place, part in inner}
