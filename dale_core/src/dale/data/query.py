"""Extends a table with expressions, without building its rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

import polars as pl

from dale.data.column import Column
from dale.data.from_python import to_series
from dale.data.rows import Rows
from dale.data.sizes import cell_width, json_width
from dale.data.stages import Stages
from dale.data.table import Table, collision
from dale.data.term import SCALAR_TEXT, Term, literal
from dale.data.times import settle_traits
from dale.data.typed import PLAIN
from dale.data.types import MAX_PLACES, NESTED, column_named, inner_types, kind_of, pattern_for
from dale.errors import FieldNotFoundError, RegistryLimitError

# Polars works on about this many rows at a time.
_ROWS_AT_ONCE = 100_000
_JSON_GROWTH = 12


class Query:
    """Terms over one table. `select` and `filter` give a table whose rows are built only when they are read.

    Attributes:
        fields: The terms that `define` has added. They hide fields of the same name.
        ceiling: Bounds on text that come near this many bytes are tightened by measuring.
        by_row: A promise that no term looks at other rows. Later filters and totals then get quicker plans.
        fields_read: The table's fields that any term uses.
        remarks: Functions that count something about the result, and say it, if anyone asks.
    """

    def __init__(
        self,
        table: Table,
        places: Mapping[str, str] | None = None,
        ceiling: int = 500_000_000,
        *,
        by_row: bool = False,
    ) -> None:
        self.table, self.stages = table, Stages(table.rows, places)
        self.ceiling, self.by_row = ceiling, by_row
        self.fields_read: set[str] = set()
        self.fields: dict[str, Term] = {}
        self.remarks: list[Callable[[], str | None]] = []

    @property
    def names(self) -> list[str]:
        """The table's fields, and then those that were defined."""
        return list(dict.fromkeys([*self.table.names, *self.fields]))

    def define(self, name: str, term: Term) -> None:
        """Let later terms read `term` as a field."""
        expr = self.stages.stage(term.expr)
        self.fields[name] = replace(term, name=name, expr=expr, constant=None, is_field=True)

    def field(self, name: str) -> Term:
        """The field `name`. A dotted name reaches into records, unless a field has exactly that name."""
        table = self.table
        if name in self.fields:
            return self.fields[name]
        if name in table:
            self.fields_read.add(name)
            dtype, doubt, traits = table.schema[name], table.doubts.get(name), table.traits.get(name, PLAIN)
            return Term(
                name, column_named(name), dtype, self.stages, doubt, traits, None, self._width(name), True
            )
        tops = [self.field(top) for top in self.names if name.startswith(top + ".")]
        found = next(filter(None, (self._reach(top, name) for top in tops)), None)
        if found is None and (table.open_ended or table.is_shapeless):
            return Term(name, self.stages.stage(pl.lit(None)), pl.Null(), self.stages, is_field=True)
        if found is None:
            raise table.unknown_field(name, self.fields)
        return found

    def constant(self, value: Any) -> Term:
        """A value written in a plan. A plain number such as 0.07 is an exact decimal."""
        values = to_series([as_written(value)])
        width = len(value.encode()) if isinstance(value, str) else SCALAR_TEXT
        return Term(
            str(value)[:40],
            literal(values),
            values.dtype,
            self.stages,
            None,
            settle_traits(values),
            values,
            width,
        )

    def select(self, terms: Iterable[Term], **shape: Any) -> Table:
        """A list of these terms, each under its `name`. A repeated name is `FIELD_COLLISION`."""
        chosen: dict[str, Term] = {}
        for term in terms:
            if term.name in chosen:
                raise collision(term.name)
            chosen[term.name] = term
        # A constant becomes a column first, or a selection of constants alone would have one row.
        columns = [
            (t.expr if t.constant is None else self.stages.stage(t.expr)).alias(t.name)
            for t in chosen.values()
        ]
        widths = {name: self.stored_width(term) for name, term in chosen.items()}
        doubts = {name: term.doubt for name, term in chosen.items() if term.doubt}
        traits = {name: term.traits for name, term in chosen.items() if term.traits is not PLAIN}
        kept = {name for name, term in chosen.items() if term.is_field and term.expr.meta.eq(pl.col(name))}
        staged = self._staged()

        def change(plan: pl.LazyFrame, carried: list[str]) -> pl.LazyFrame:
            return (
                staged(plan).select(*columns, *carried)
                if columns or carried
                else plan.drop(pl.selectors.all())
            )

        rows = self.table.rows.row_by_row(change, kept, widths, list(self.stages.checks))
        return Table(
            self._as_promised(rows), doubts=doubts, traits=traits, remarks=tuple(self.remarks), **shape
        )

    def filter(self, mask: pl.Expr, early: Iterable[pl.Expr] = ()) -> Table:
        """The table's rows where `mask` is true. It implies the `early` tests, which may move ahead."""
        mask = mask if mask.meta.root_names() else self.stages.stage(mask)
        staged, hidden, source = self._staged(), self.stages.names, self.table.rows
        source = source.where(list(early)) if source.narrow and self.by_row else source
        widths = {name: source.width(name) for name in self.table.names}

        def change(plan: pl.LazyFrame, carried: list[str]) -> pl.LazyFrame:
            return staged(plan).filter(mask).drop(hidden)

        rows = source.row_by_row(change, widths, widths, list(self.stages.checks), sifts=True)
        return self.table.with_rows(self._as_promised(rows)).changed(remarks=tuple(self.remarks))

    def column(self, term: Term) -> Column:
        """A term's values, worked out now."""
        return self.select([term]).column(term.name)

    def measured(self, term: Term) -> Term:
        """Computed text with its real size in place of its bound, which grows looser with each call."""
        if term.kind != "str" or term.is_field or term.constant is not None or not self._text_fits():
            return term
        size = self.stages.plan().select(term.expr.str.len_bytes().fill_null(0).mean())
        width = min(self.table.rows.derived(size, self.stages.checks).build().item() or 0, term.text_width)
        self.stages.text_width -= term.text_width - width
        return replace(term, text_width=width)

    def _text_fits(self) -> bool:
        # Measuring must never be what uses up the memory.
        return self.stages.text_width * min(self.table.max_rows, _ROWS_AT_ONCE) < min(
            self.table.rows.room(), 2**30
        )

    def _as_promised(self, rows: Rows) -> Rows:
        if not self.by_row:
            rows.unsorted = rows.narrow = None
        return rows

    def _staged(self) -> Callable[[pl.LazyFrame], pl.LazyFrame]:
        """What adds the hidden columns to a query on the table, once the checks that are due have passed."""
        if self.stages.text_width * min(self.table.max_rows, _ROWS_AT_ONCE) > self.table.rows.room():
            raise RegistryLimitError("The text that the step builds does not fit in max_total_bytes.")
        self.stages.check_at_once()
        return self.stages.over

    def _width(self, name: str) -> float:
        """A bound on a field's cells as text."""
        rows, kind = self.table.rows, kind_of(self.table.schema[name])
        if kind in ("str", "mixed"):
            return max(rows.width(name) - cell_width(pl.String()), 0)
        if kind not in NESTED:
            return SCALAR_TEXT
        return json_width(rows.build().get_column(name)) if rows.is_built else _JSON_GROWTH * rows.width(name)

    def stored_width(self, term: Term) -> float:
        """A bound on the bytes that a cell of `term` takes, on average."""
        if term.kind in NESTED and term.expr.meta.is_column() and term.expr.meta.output_name() in self.table:
            return self.table.rows.width(term.expr.meta.output_name())
        return cell_width(term.dtype) + term.text_width * (term.kind in ("str", "mixed", *NESTED))

    def _reach(self, term: Term, path: str) -> Term | None:
        """Follow a dotted path below `term`. Names may hold dots, so longer ones are tried first."""
        if term.kind in ("mixed", "null"):
            return self._reach_by_value(term, path)
        if not isinstance(term.dtype, pl.Struct) or term.kind != "record":
            return None
        parts = dict(zip((part.name for part in term.dtype.fields), inner_types(term.dtype), strict=True))
        for part in sorted(parts, key=len, reverse=True):
            name = f"{term.name}.{part}"
            if f"{path}.".startswith(f"{name}."):
                traits = term.traits.parts.get(part, PLAIN)
                expr = term.expr.struct.field(pattern_for(part))
                inner = replace(term, name=name, expr=expr, dtype=parts[part], doubt=None, traits=traits)
                if found := inner if name == path else self._reach(inner, path):
                    return found
        return None

    def _reach_by_value(self, term: Term, path: str) -> Term | None:
        """Only its cells can tell what is inside a mixed field, so they are read as a loader would."""
        self.table.rows.build()
        try:
            found = Table.of([self.column(term)]).column(path)
        except FieldNotFoundError:
            return None
        expr = self.stages.stage(pl.lit(found.values))
        return replace(term, name=path, expr=expr, dtype=found.dtype, doubt=None, traits=found.traits)


def as_written(value: Any) -> Any:
    """A float with few places as the decimal that was written, and any other value as it is."""
    if isinstance(value, float) and abs(value) < 1e15:
        written = Decimal(repr(value))
        if -int(written.as_tuple().exponent) <= MAX_PLACES:
            return written
    return value
