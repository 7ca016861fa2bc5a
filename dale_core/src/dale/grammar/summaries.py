"""Works out measures for each group of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import polars as pl

from dale.data.column import Column
from dale.data.keys import first_rows
from dale.data.query import Query
from dale.data.rows import Engine, Rows, too_large
from dale.data.stages import hidden_name
from dale.data.table import Table, collision
from dale.data.term import Term
from dale.data.types import missing, row_numbers
from dale.errors import quote
from dale.grammar.limits import DEFAULT_CEILING
from dale.grammar.measures import Computed, Measure
from dale.grammar.terms import term_of

By = Sequence[str | Computed]


def summarise(table: Table, by: By, measures: Sequence[Measure]) -> Table:
    """A row for each group, in order of first appearance. With no `by` there is always exactly one."""
    groups = _Groups(table, by, [leaf for measure in measures for leaf in measure.leaves()])
    return assembled(*groups.worked_out(), measures).changed(remarks=tuple(groups.query.remarks))


def assembled(labels: Sequence[Column], figures: Sequence[Column], measures: Sequence[Measure]) -> Table:
    """The summary, from the groups' keys and a figure for each plain measure."""
    if all(measure.value is None for measure in measures):
        return Table.of([*labels, *figures], 1)
    unused = iter(figures)
    result = Table.of(labels, len(labels[0].values) if labels else 1)
    for measure in measures:
        own = [next(unused) for _ in measure.leaves()]
        result = result.with_columns(own[0] if measure.value is None else _combined(measure, result, own))
    return result


def summarise_in_place(table: Table, by: By, measure: Measure) -> Column:
    """The figure for each row's group, repeated in every row of the group."""
    if not by:
        figure = summarise(table, by, [measure]).column(measure.as_)
        return replace(figure, values=figure.values.new_from_index(0, table.height))
    query = Query(table)
    first = first_rows(query.select(group_terms(by, query)).columns())
    group = Column(
        hidden_name(), ((first == row_numbers(len(first))).cum_sum() - 1).gather(first).cast(pl.Int64)
    )
    figures = summarise(table.with_columns(group), [group.name], [measure])
    return figures.column(measure.as_).take(group.values)


def summary_bytes(table: Table, by: By, measures: Sequence[Measure], ceiling: int = DEFAULT_CEILING) -> int:
    """A bound on the size of `summarise`: no figure outweighs a number for its group and its own field."""
    query = Query(table)
    leaves = [leaf for measure in measures for leaf in measure.leaves()]
    picked = [*group_terms(by, query), *(leaf.terms(query)[0] for leaf in leaves if leaf.record.keeps)]
    groups = table.max_rows if by else 1
    return ceil(sum(map(query.stored_width, picked)) * max(table.max_rows, 1) + 16 * len(measures) * groups)


def group_terms(by: By, query: Query) -> list[Term]:
    """The keys, each once."""
    terms: dict[str, tuple[object, Term]] = {}
    for key in by:
        term = query.field(key) if isinstance(key, str) else key.term(query)
        source = term.name if term.is_field and (isinstance(key, str) or not key.as_) else key
        if terms.setdefault(term.name, (source, term))[0] != source:
            raise collision(term.name)
    return [term for _, term in terms.values()]


def _combined(measure: Measure, earlier: Table, parts: Sequence[Column]) -> Column:
    """A function of measures, which may also read the keys and the measures before it."""
    query = Query(earlier.with_columns(*parts))
    for part, leaf in zip(parts, measure.leaves(), strict=True):
        query.fields[part.name] = replace(
            query.field(part.name), name=f"{leaf.fn} for {measure.as_}", is_field=False
        )
    assert measure.value is not None
    return query.column(term_of(measure.value, query)).named(measure.as_)


@dataclass(frozen=True)
class _Figure:
    """A plain measure, and its arguments as columns of the rows to be grouped."""

    measure: Measure
    terms: list[Term]

    def expressed(self, make: Callable[..., pl.Expr | Term | None], terms: Sequence[Term]) -> pl.Expr | None:
        made = make(*terms, **self.measure.settings)
        return None if made is None else self.measure.record.result(made, terms[0]).expr


class _Groups:
    def __init__(self, table: Table, by: By, measures: Sequence[Measure]) -> None:
        self.query, self._inputs = Query(table, by_row=True), list[Term]()
        self._labels = group_terms(by, self.query)
        self._keys = [self._input(label.keys()).expr for label in self._labels]
        # Keys that were respelt for grouping are shown as the group's first row has them.
        self._respelt = {
            place: self._input(label).expr.first().alias(f"shown{place}")
            for place, label in enumerate(self._labels)
            if label.keys() is not label
        }
        self._figures = [_Figure(each, list(map(self._input, each.terms(self.query)))) for each in measures]
        named = [replace(term, name=f"in{place}") for place, term in enumerate(self._inputs)]
        self._rows: Rows = self.query.select(named).rows

    def worked_out(self) -> tuple[list[Column], list[Column]]:
        """The groups' keys, and their figures."""
        streams = {
            str(place): expr
            for place, figure in enumerate(self._figures)
            if figure.measure.record.streamed
            and (expr := figure.expressed(figure.measure.record.streamed, figure.terms)) is not None
        }
        rest = [place for place in range(len(self._figures)) if str(place) not in streams]
        if rest:
            self._rows.build()
        # If no figure streams, the pass that takes the groups whole also gives their keys.
        found = self._streamed(streams) if streams or self._respelt or not rest else None
        floats = [
            figure
            for figure in (() if found is None else found)
            if figure.name in streams and figure.dtype.is_float()
        ]
        rest += [int(figure.name) for figure in floats if figure.is_nan().any()]
        in_order = self._in_order(rest) if rest else pl.DataFrame()
        found = in_order if found is None else found
        labels = [
            Column(
                label.name,
                found[f"shown{n}"] if n in self._respelt else found.to_series(n),
                label.doubt,
                label.traits,
            )
            for n, label in enumerate(self._labels)
        ]
        figures = [
            figure.measure.column((in_order if place in rest else found)[str(place)], figure.terms[0])
            for place, figure in enumerate(self._figures)
        ]
        return labels, figures

    def _input(self, term: Term) -> Term:
        same = (n for n, other in enumerate(self._inputs) if term.is_field and other.expr.meta.eq(term.expr))
        place = next(same, len(self._inputs))
        if place == len(self._inputs):
            self._inputs.append(term)
        return replace(term, expr=pl.col(f"in{place}"), constant=None)

    def _streamed(self, figures: dict[str, pl.Expr]) -> pl.DataFrame:
        # Only the streaming engine notices when a grouped sum of decimals overflows.
        engine: Engine | None = "streaming" if any(term.kind == "decimal" for term in self._inputs) else None
        plan, keys = self._rows.plan, [key.alias(f"key{place}") for place, key in enumerate(self._keys)]
        any_order = all(each.measure.record.any_order for each in self._figures) and not self._respelt
        unsorted = self._rows.unsorted if any_order else None
        if unsorted is None:
            self._rows.require_sortable()
        plan = unsorted.plan if unsorted else plan
        if not keys:
            return self._rows.run(plan.select(**figures), engine) if figures else pl.DataFrame()
        few_groups = self._rows.is_small or all(key.kind != "int" for key in self._labels)
        if unsorted is None and (few_groups or not any_order):
            groups = plan.group_by(keys, maintain_order=True).agg(*self._respelt.values(), **figures)
        else:
            # Sorting the groups by where each first appears spares keeping all the rows in order.
            first = pl.col(unsorted.place if unsorted else "arrival")
            if unsorted is None or unsorted.has_ties:
                plan = plan.with_row_index("arrival")
                first = first.cast(pl.Int128) * 2**32 + pl.col("arrival") if unsorted else first
            groups = plan.group_by(keys).agg(**figures, first=first.min()).sort("first")
        return self._rows.derived(groups).build(engine)

    def _in_order(self, places: Sequence[int]) -> pl.DataFrame:
        """Figures whose bits depend on the order of the rows. Each group is taken whole, by one thread."""
        frame = self._rows.build().rechunk()
        kept = [
            self._figures[place] for place in places if self._figures[place].measure.record.gives == "list"
        ]
        if (
            sum(self._rows.width(each.terms[0].expr.meta.output_name()) for each in kept) * frame.height
            > self._rows.room()
        ):
            raise too_large()
        frame = frame if frame.height or self._keys else frame.clear(1)
        columns, problems = {}, {}
        for place in places:
            figure, record = self._figures[place], self._figures[place].measure.record
            gaps = any(frame[term.expr.meta.output_name()].has_nulls() for term in figure.terms)
            terms = (
                [replace(term, expr=term.expr.drop_nulls()) for term in figure.terms]
                if gaps
                else figure.terms
            )
            columns[str(place)] = figure.expressed(record.expr, terms)
            for fault in record.faults:
                if fault.when and (bad := fault.when(*terms, **figure.measure.settings)) is not None:
                    problems[name := hidden_name()] = (figure, fault)
                    columns[name] = bad
        keys = [key.alias(f"key{place}") for place, key in enumerate(self._keys)] or [pl.col("all")]
        # Asking for a list keeps Polars from splitting a group between threads.
        whole = pl.col("all").implode().list.len().alias("rows")
        groups = (
            frame.with_columns(all=missing(frame.height, pl.Boolean()))
            .lazy()
            .group_by(keys, maintain_order=True)
        )
        found = groups.agg(whole, **columns).collect(engine="in-memory")
        for name, (figure, fault) in problems.items():
            if found[name].any():
                group = found[name].arg_true()[0]
                where = f" in group {group + 1}" * bool(self._keys)
                raise fault.error(
                    f"{figure.measure.fn}: {quote(figure.terms[fault.argument].name)}{where} {fault.problem}"
                )
        return found
