"""Works out measures in two stages: partial results for any share of the rows, and then their merger."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from dale.data.column import Column
from dale.data.query import Query
from dale.data.table import Table
from dale.data.term import Term
from dale.grammar.measures import Measure
from dale.grammar.records import Merge
from dale.grammar.summaries import By, assembled, group_terms


def partial_keys(by: By) -> list[str]:
    """The names that the keys have in partial results."""
    return [f"by{number}" for number in range(len(by))]


def depends_on_order(measures: Sequence[Measure]) -> bool:
    """Whether shares must be rows that follow one another. Of values that rank alike, the first is picked."""
    return any(not leaf.record.any_order or leaf.collate == "natural" for leaf in _leaves(measures))


def summarise_partly(table: Table, by: By, measures: Sequence[Measure], place: str) -> Table:
    """Each group's keys, the parts of its measures, and the least of its field `place`."""
    query, inputs = Query(table), list[Term]()

    def given(term: Term) -> Term:
        inputs.append(replace(term, name=f"in{len(inputs)}"))
        return replace(term, expr=pl.col(inputs[-1].name), constant=None)

    labels = dict(zip(partial_keys(by), (group_terms([key], query)[0] for key in by), strict=True))
    keys, parts = [], {place: given(query.field(place)).expr.min()}
    for name, label in labels.items():
        respelt = label.keys() is not label
        keys.append(given(label.keys()).expr.alias(f"key_{name}" if respelt else name))
        parts |= {name: given(label).expr.first()} if respelt else {}
    for number, leaf in enumerate(_leaves(measures)):
        made = _merge_of(leaf).parts(*map(given, leaf.terms(query)), **leaf.settings)
        parts |= {f"m{number}_{each}": part for each, part in enumerate(made)}
    rows = query.select(inputs).rows
    plan = rows.plan.group_by(keys).agg(**parts) if keys else rows.plan.select(**parts)
    # Only the streaming engine notices when a grouped sum of decimals overflows.
    frame = rows.derived(plan.drop_nulls(place).select(*dict.fromkeys([*labels, *parts]))).build("streaming")
    doubts = {name: label.doubt for name, label in labels.items() if label.doubt}
    return Table(frame, doubts=doubts, traits={name: label.traits for name, label in labels.items()})


def merge_summaries(partials: Table, shape: Table, by: By, measures: Sequence[Measure], place: str) -> Table:
    """What `summarise` would give, with `place`. `partials` are in its order, and `shape` is their source."""
    source, query, leaves = Query(shape), Query(partials), _leaves(measures)
    shown = dict(zip(partial_keys(by), (group_terms([key], source)[0] for key in by), strict=True))
    keys = [replace(query.field(name).keys(), name=f"key_{name}") for name in shown]
    rows = query.select([*map(query.field, partials.names), *keys]).rows
    respelt = [name for name in shown if (label := query.field(name)).keys() is not label]
    figures, terms = {name: pl.col(name).first() for name in (*respelt, place)}, []
    for number, leaf in enumerate(leaves):
        terms.append(leaf.terms(source))
        parts = [pl.col(name) for name in partials.names if name.startswith(f"m{number}_")]
        made = _merge_of(leaf).merged(parts, *terms[-1], **leaf.settings)
        figures[str(number)] = leaf.record.result(made, terms[-1][0]).expr
    plan = (
        rows.plan.group_by(key.name for key in keys).agg(**figures) if keys else rows.plan.select(**figures)
    )
    found = rows.run(plan.sort(place), "streaming")
    labels = {
        label.name: Column(
            label.name, found[name if name in respelt else f"key_{name}"], label.doubt, label.traits
        )
        for name, label in shown.items()
    }
    columns = [leaf.column(found[str(n)], terms[n][0]) for n, leaf in enumerate(leaves)]
    return assembled(list(labels.values()), columns, measures).with_columns(
        Column(place, found[place].fill_null(0))
    )


def _leaves(measures: Sequence[Measure]) -> list[Measure]:
    return [leaf for measure in measures for leaf in measure.leaves()]


def _merge_of(leaf: Measure) -> Merge:
    assert leaf.record.merges is not None
    return leaf.record.merges
