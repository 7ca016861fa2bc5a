"""Tests what a primitive declares: that types follow from types, its needs, its splits and its words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dale.data.table import Table
from dale.engine.later import Later, needs_of
from dale.errors import clip
from dale.primitives.calls import Call
from dale.primitives.references import find_references
from dale.primitives.spec import Primitive
from dale.testing.behaviour import describe_failure
from dale.testing.findings import Advice, Finding
from dale.testing.isolation import Watch, watching
from dale.testing.markers import TEXT
from dale.testing.splits import REPAIR, split_difference
from dale.testing.trials import Bench, CatalogWith, Trial, same_frame
from dale.testing.variations import cells_of, table_like


def check_types(bench: Bench, trials: Sequence[Trial]) -> Iterator[Finding]:
    """Empty tables must give the schema that full ones give, since a dry run learns it from them."""
    found = Finding if _knows_the_rule(bench.spec) else Advice
    repair = (
        "State each new field's dtype, and make the same fields for no rows as for many. If they must depend "
        "on the values, declare data_typed=True."
    )
    twins: dict[str, Trial] = {}
    for trial in () if bench.spec.data_typed else trials:
        tables = trial.case.tables
        if not (trial.succeeded and trial.made and tables) or trial.case.files or not _typed(trial):
            continue
        key = repr((trial.case.params, [(t.kind, t.schema, t.traits) for t in tables.values()]))
        if key not in twins:
            empty = replace(trial.case, tables={name: table.head(0) for name, table in tables.items()})
            twins[key] = bench.run(empty, dry_run=True)
        twin = twins[key]
        if not (twin.succeeded and twin.made):
            problem = f"It has no result for empty tables. {describe_failure(twin, bench.package)}"
            allow = "Give an empty result of the usual types, at least when registry.dry_run is true."
            yield found("types", problem, allow, case=trial.case.label)
        elif list(twin.made.schema.items()) != list(trial.made.schema.items()):
            problem = (
                f"It gives {_spelt(trial.made)}, but for empty tables of the same types {_spelt(twin.made)}."
            )
            yield found("types", problem, repair, case=trial.case.label)


def check_needs(bench: Bench, trials: Sequence[Trial]) -> Iterator[Finding]:
    """A plan may drop the fields that a primitive says it does not need, so they must not matter."""
    for trial in trials:
        if not (
            trial.succeeded and trial.made and trial.case.kind in ("example", "repeated", "gaps", "option")
        ):
            continue
        call = Call(bench.spec, trial.params, find_references(trial.params))
        needs = needs_of(call, Later(frozenset()))
        wide = {name: _widened(table) for name, table in trial.case.tables.items()}
        if needs.names is not None and wide:
            narrow = {name: table.keeping(needs.wants) for name, table in wide.items()}
            declared = (
                bench.spec.needs if isinstance(bench.spec.needs, str) else bench.spec.needs(trial.params)
            )
            if _differs(bench, trial, wide, narrow, declared == "named"):
                problem = (
                    f"It declares needs={declared!r}, but its result depends on fields that it does not name."
                )
                repair = "Use 'carried' if other fields only pass through it, and 'all' if it reads them."
                yield Finding("claims", problem, repair, case=trial.case.label)
        for name in wide.keys() & set(bench.spec.consults(trial.params) if bench.spec.consults else ()):
            narrow = wide | {name: wide[name].keeping(needs_of(call, Later(), name).wants)}
            if _differs(bench, trial, wide, narrow, whole=True):
                problem = (
                    f"It declares that it only consults {name!r}, but uses fields that it does not name."
                )
                yield Finding("claims", problem, "Leave that handle out of consults.", case=trial.case.label)


def _differs(
    bench: Bench, trial: Trial, wide: dict[str, Table], narrow: dict[str, Table], whole: bool
) -> bool:
    full, cut = (bench.run(replace(trial.case, tables=tables)) for tables in (wide, narrow))
    return bool(full.made and not (cut.made and _agree(full.made, cut.made, whole)))


def check_splits(bench: Bench, trials: Sequence[Trial]) -> Iterator[Finding]:
    """A primitive that declares `splits` must give the same in pieces as it does whole."""
    catalog = CatalogWith(bench.catalog, bench.spec)
    # Pieces are slow, so one case stands for each kind of table, and one for each set of parameters.
    accepted = [
        t.case for t in trials if t.succeeded and t.case.kind in ("example", "repeated", "gaps", "option")
    ]
    chosen = {(case.kind, repr(case.params)): case for case in accepted if not case.files}
    for case in chosen.values() if bench.spec.splits else ():
        with watching(Watch(bench.package, bench.inputs, bench.outputs, bench.spec.reaches)):
            problem = split_difference(catalog, bench.spec.name, case.params, case.tables)
        if problem:
            yield Finding("splits", problem, REPAIR, case=case.label)
            return


def check_says(spec: Primitive, trials: Sequence[Trial]) -> Iterator[Finding]:
    """`says` must have words for every call that is valid."""
    for trial in trials:
        if spec.says and trial.params is not None:
            try:
                said: object = spec.says(trial.params)
            except Exception as error:
                said = error
            if not (isinstance(said, str) and said):
                problem, repair = (
                    f"Its `says` gives {clip(repr(said), 200)}.",
                    "Return a phrase for every call.",
                )
                yield Finding("claims", problem, repair, case=trial.case.label)


def _knows_the_rule(spec: Primitive) -> bool:
    """Whether it uses a newer declaration. If not, it may predate the rule about empty tables' types."""
    return bool(spec.needs != "all" or spec.says or spec.decimals or spec.splits)


def _typed(trial: Trial) -> bool:
    """Only its cells can tell what a mixed field holds, and an empty table with no fields has no type."""
    return all(
        t.schema and not any("mixed" in kind for kind in t.types.values()) for t in trial.case.tables.values()
    )


def _spelt(table: Table) -> str:
    return clip(str({name: str(dtype) for name, dtype in table.schema.items()}), 200)


def _widened(table: Table) -> Table:
    """The table with a further field, which tells its rows apart and has gaps."""
    unnamed = [None if row % 3 == 1 else f"{TEXT}{row}" for row in range(table.height)]
    return table if table.holds == "value" else table_like(table, cells_of(table) | {"zz_unnamed": unnamed})


def _agree(whole: Table, cut: Table, same_fields: bool) -> bool:
    if not same_fields:
        shared = [name for name in cut.names if name in whole]
        return whole.height == cut.height and all(
            same_frame(*(table.column(name).values.to_frame() for table in (whole, cut))) for name in shared
        )
    return same_frame(whole.frame, cut.frame)
