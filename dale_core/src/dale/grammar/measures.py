"""Measures, as they appear in a plan: what many rows come to. Every measure skips missing values."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import polars as pl
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from dale.data.column import Column
from dale.data.query import Query
from dale.data.stages import HIDDEN
from dale.data.table import Table
from dale.data.term import Term
from dale.data.typed import PLAIN, Collate, Typed
from dale.errors import NumberOverflowError, quote
from dale.grammar.built_in import MEASURES
from dale.grammar.limits import check_expression_size
from dale.grammar.model import FieldOf, NewField, Params, Scalar
from dale.grammar.nodes import FieldOrValue, FieldValue, Predicate, Value
from dale.grammar.records import READERS, Function, MeasureFunction
from dale.grammar.terms import mask_of, term_of
from dale.grammar.vocabulary import known, required

if TYPE_CHECKING:
    MeasureName = str
else:
    MeasureName = Literal[tuple(measure.name for measure in MEASURES)]


class Measure(Params):
    """One figure for a set of rows: a measure, or a function of measures such as the ratio of two sums.

    Attributes:
        options: The measure's own options, such as a quantile's `q`. A plan writes them beside `fn`.
        value: For a function of measures, the value that combines the `parts`.
    """

    fn: str
    field: FieldOrValue | None = None
    where: Predicate | None = None
    as_: NewField
    with_: FieldOrValue | None = None
    collate: Collate | None = None
    options: dict[str, Scalar] = Field({})
    parts: list["Measure"] = Field([])
    value: Annotated[Value | None, FieldOf(None)] = None
    _record: MeasureFunction | None = PrivateAttr(None)

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "parts" in raw:
            return raw
        raw = {key: item for key, item in raw.items() if item is not None}
        if known(raw.get("fn"), Function) or "case" in raw or "value" in raw:
            name = {key: raw.pop(key) for key in ("as", "as_") if key in raw}
            parts: list[Any] = []
            value = _without_measures(check_expression_size(raw.get("value", raw)), parts)
            return {"fn": str(raw.get("fn", "value")), "parts": parts, "value": value, **name}
        if isinstance(raw.get("args"), list) and "field" not in raw and len(raw["args"]) <= 2:
            raw |= zip(("field", "with"), raw.pop("args"), strict=False)
        record = required(raw.get("fn"), MeasureFunction) if "fn" in raw else None
        options = {name: raw.pop(name) for name in (record.options if record else ()) if name in raw}
        return {**raw, "options": options} if options else raw

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if self.value is None:
            self._record = required(self.fn, MeasureFunction)
            self.check_parts()
        return self

    @property
    def record(self) -> MeasureFunction:
        """The declaration of `fn`."""
        return self._record or required(self.fn, MeasureFunction)

    @property
    def settings(self) -> dict[str, Any]:
        """The options as the record's `expr` wants them."""
        read = {name: self.record.read_option(name, self.options.get(name)) for name in self.record.options}
        return {name: option for name, option in read.items() if option is not None}

    @property
    def q(self) -> float | None:
        """A quantile's place, from 0 to 1."""
        return self.settings.get("q")

    def check_parts(self) -> None:
        """Raise `ValueError` unless `field`, `with` and the options suit `fn`."""
        operands = self.record.operands
        if self.field is None and not operands[0].endswith("?"):
            raise ValueError(f"'{self.fn}' needs a 'field'")
        if (self.with_ is None) == (len(operands) > 1):
            need = "needs a second field in" if self.with_ is None else "takes no"
            raise ValueError(f"'{self.fn}' {need} 'with'")
        for name in self.options.keys() - self.record.options.keys():
            raise ValueError(f"'{self.fn}' takes no {quote(name)}")
        _ = self.settings

    def leaves(self) -> Iterator["Measure"]:
        """The plain measures that this one is, or is made of."""
        return iter([self]) if self.value is None else (leaf for part in self.parts for leaf in part.leaves())

    def terms(self, query: Query) -> list[Term]:
        """The arguments, type-checked, and missing in the rows that do not count.

        An `ordered` argument is followed by the stand-in that it is ranked by, if that is another.
        """
        mask = None if self.where is None else query.stages.stage(mask_of(self.where, query))
        with query.stages.only(mask):
            given = [term_of(each, query) for each in (self.field, self.with_) if each is not None]
            terms = [READERS[self.record.takes_at(place)](term) for place, term in enumerate(given)]
            if self.record.takes == "ordered":
                terms = self._with_rank(terms[0])
        terms = terms or [query.constant(True)]
        if len(given) > 1:
            paired = pl.all_horizontal(term.expr.is_not_null() for term in terms)
            mask = paired if mask is None else paired & mask
        return terms if mask is None else [term.becomes(pl.when(mask).then(term.expr)) for term in terms]

    def operands(self, table: Table) -> list[pl.Series]:
        """The values of `terms`, for a primitive that works a measure out over sets of its own."""
        query = Query(table)
        named = [replace(term, name=str(place)) for place, term in enumerate(self.terms(query))]
        # Float sums depend on where chunks end, and that depends on the number of threads.
        return [column.values.rechunk() for column in query.select(named).columns()]

    def column(self, values: pl.Series, source: Table | Typed) -> Column:
        """Figures as the field `as`, given their table or first argument. One too large is `OVERFLOW`."""
        source = self.terms(Query(source))[0] if isinstance(source, Table) else source
        if self.record.keeps:
            return Column(self.as_, values, source.doubt, source.traits)
        result = values.cast(pl.Int64, strict=False) if values.dtype.is_integer() else values
        if result.null_count() > values.null_count() or (
            values.dtype.is_float() and not values.is_finite().all()
        ):
            raise NumberOverflowError(
                f"The {self.fn} of {quote(source.name)} is too large to hold, or is no number. "
                "Divide the field first, or filter out its extreme values."
            )
        return Column(self.as_, result, None, source.traits if self.record.takes == "amount" else PLAIN)

    def _with_rank(self, term: Term) -> list[Term]:
        if term.kind == "tuple":
            raise term.mismatch("single values")
        rank = term.ordered(self.collate)
        stands_in = term.kind == "str" and (self.collate == "natural" or rank.kind != "str")
        return [term, rank] if stands_in else [term if term.kind == "null" else rank]


def _without_measures(raw: Any, parts: list[Any]) -> Any:
    """A value with each measure in it moved to `parts`, and read back as a field."""
    if isinstance(raw, list):
        return [_without_measures(item, parts) for item in raw]
    if not isinstance(raw, dict):
        return raw
    if not known(raw.get("fn"), MeasureFunction):
        return {key: _without_measures(item, parts) for key, item in raw.items()}
    parts.append({**raw, "as": f"{HIDDEN}part{len(parts)}"})
    return {"field": parts[-1]["as"]}


class Computed(Params):
    """A value and the name that it gets. A plan may write `as` inside the value."""

    as_: NewField | None = None
    value: Value

    @model_validator(mode="before")
    @classmethod
    def _name_inside(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "value" in raw:
            return raw
        name = {key: raw[key] for key in ("as", "as_") if key in raw}
        return {**name, "value": {key: item for key, item in raw.items() if key not in name}}

    @property
    def plain_field(self) -> str | None:
        """The field that this is, if it is one under its own name."""
        name = self.value.field if isinstance(self.value, FieldValue) else None
        return name if self.as_ in (None, name) else None

    def term(self, query: Query) -> Term:
        """The value under its name, which by default is its field's or like `lower(town)`."""
        term = term_of(self.value, query)
        return replace(term, name=self.as_ or term.name)


GroupKey = Annotated[Computed, BeforeValidator(lambda raw: {"field": raw} if isinstance(raw, str) else raw)]
