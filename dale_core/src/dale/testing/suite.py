"""Runs all the checks on one primitive, function or measure."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from dale.catalog.catalog import Catalog
from dale.errors import PolicyError, clip
from dale.grammar.records import Record
from dale.primitives.spec import Primitive
from dale.testing.behaviour import check_case, check_renamed, describe_failure, same_value
from dale.testing.cases import example_case
from dale.testing.claims import check_needs, check_says, check_splits, check_types
from dale.testing.declaration import check_declaration, check_import
from dale.testing.findings import Advice, Finding, Report
from dale.testing.growth import check_growth
from dale.testing.numbers import check_decimals, check_overflow
from dale.testing.record_checks import (
    check_record,
    check_record_declaration,
    in_its_terms,
    record_cases,
)
from dale.testing.records import as_primitive
from dale.testing.round_trip import check_round_trip
from dale.testing.rows import check_dropped_rows, check_refusals
from dale.testing.trials import Bench, Trial
from dale.testing.variations import variations


class Suite:
    """Checks declarations under one catalog, and adds what it finds to `report`.

    Attributes:
        siblings: The plugin's primitives, among which an exporter's loader is looked for.
    """

    def __init__(
        self, catalog: Catalog, report: Report, seed: int, siblings: Sequence[Primitive] = ()
    ) -> None:
        self.catalog, self.report, self.seed, self.siblings = catalog, report, seed, siblings

    def check(self, subject: Primitive | Record) -> None:
        """Check one primitive, function or measure."""
        self.report.cases.setdefault(subject.name, 0)
        with TemporaryDirectory(prefix="dale-check-") as folder:
            if isinstance(subject, Primitive):
                findings = first_of_each(self._of_primitive(subject, Path(folder)), subject.name)
            else:
                findings = first_of_each(self._of_record(subject, Path(folder)), subject.name)
        for finding in findings:
            if isinstance(finding, Advice):
                self.report.notes.append(f"{subject.name}: {finding.problem} {finding.repair}")
            else:
                self.report.findings.append(finding)

    def _of_primitive(self, spec: Primitive, folder: Path) -> Iterator[Finding]:
        yield from check_declaration(spec)
        yield from check_import(spec.fn.__module__, spec.reaches) if spec.version else ()
        if not (spec.example and spec.param_schema.__pydantic_complete__):
            return
        bench, trials = Bench(spec, self.catalog, folder), list[Trial]()
        yield from self._run_cases(bench, None, trials)
        if trials:
            yield from check_dropped_rows(trials[0], trials[1:])
            yield from check_needs(bench, trials)
            yield from check_says(spec, trials)
            yield from check_splits(bench, trials)
            yield from check_round_trip(bench, trials, self.siblings)

    def _of_record(self, record: Record, folder: Path) -> Iterator[Finding]:
        yield from check_record_declaration(record)
        if record.example is None:
            return
        try:
            spec = as_primitive(record, *record.example)
        except (TypeError, ValueError):
            repair = "Give the arguments and the result, as in ([9], 3.0). A measure's fields are lists."
            yield Finding("example", "Its example cannot be set up.", repair)
            return
        expr = inspect.unwrap(record.expr)
        bench, trials = (
            Bench(spec, self.catalog, folder, getattr(expr, "func", expr).__module__),
            list[Trial](),
        )
        yield from map(in_its_terms, self._run_cases(bench, record, trials))
        yield from check_record(record, bench, trials, Random(self.seed))
        yield from map(in_its_terms, check_splits(bench, trials))

    def _run_cases(self, bench: Bench, record: Record | None, trials: list[Trial]) -> Iterator[Finding]:
        """The checks that primitives and records share. Unless the example fails, `trials` gets every run."""
        spec, random = bench.spec, Random(self.seed)
        try:
            example = bench.run(example_case(spec, bench.inputs))
        except Exception as error:
            repair = "Give data as lists, dicts or sets by handle name, and files as text by file name."
            yield Finding("example", f"Its example cannot be set up: {clip(repr(error), 200)}", repair)
            return
        yield from self._of_example(bench, example)
        if not example.succeeded:
            return
        trials.append(example)
        cases = list(variations(spec, example.case, self.seed, lambda case: bench.run(case).succeeded))
        for case in record_cases(record, cases, random) if record else cases:
            trial = bench.run(case)
            if case.kind == "option" and trial.params is None and not trial.crashed:
                continue
            trials.append(self._counted(trial))
            findings = [
                *check_case(bench, trial),
                *(check_renamed(example, trial) if case.kind == "renamed" else ()),
            ]
            yield from (replace(finding, case=case.label) for finding in findings)
        yield from check_refusals(example, trials)
        yield from check_types(bench, trials)
        yield from check_overflow(bench, example.case)
        yield from check_decimals(bench, example.case) if spec.decimals else ()
        yield from (
            check_growth(bench, cases[0], random) if example.case.tables and not example.case.files else ()
        )

    def _of_example(self, bench: Bench, example: Trial) -> Iterator[Finding]:
        gated = not (example.succeeded or example.error)
        if isinstance(example.error, PolicyError) or (gated and self.catalog.policy.ceilings):
            problem = (
                f"It was not checked: its example is refused. {describe_failure(example, bench.package)}"
            )
            yield Finding("coverage", problem, "Allow what it needs, or deny it too.")
            return
        findings = [
            replace(each, case=example.case.label) for each in check_case(bench, self._counted(example))
        ]
        yield from findings
        if example.succeeded:
            assert example.spec.example
            got = example.value.to_python() if example.made else example.value
            stated = example.spec.example.gives
            if not same_value(got, stated):
                problem = f"Its example gives {clip(repr(got), 300)}, not {clip(repr(stated), 300)}."
                yield Finding("example", problem, "Correct the code, or what the example says that it gives.")
        elif not (findings and (example.tried or example.crashed)):
            yield Finding(
                "example", f"Its example fails. {describe_failure(example, bench.package)}", "Correct it."
            )

    def _counted(self, trial: Trial) -> Trial:
        name, report = trial.spec.name, self.report
        report.cases[name] += 1
        report.refused[name] = report.refused.get(name, 0) + bool(trial.error and not trial.crashed)
        return trial


def first_of_each(findings: Iterable[Finding], name: str) -> list[Finding]:
    """One fault shows in many inputs, so only the first to need each repair is kept."""
    kept: dict[tuple[type, str, str], Finding] = {}
    for finding in findings:
        key = (type(finding), finding.check, finding.repair if finding.case else finding.problem)
        kept.setdefault(key, replace(finding, primitive=name))
    return list(kept.values())
