"""Checks a primitive, or everything that a distribution adds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dale.catalog.catalog import Catalog, default_catalog
from dale.catalog.commands import commands_of
from dale.catalog.curation.installed import CORE, canonical, core_version
from dale.catalog.plugin import Plugin
from dale.errors import InternalError, InvalidParamsError, PolicyError, clip, quote, suggest
from dale.primitives.spec import Primitive
from dale.testing.behaviour import check_case, check_private, check_renamed, describe_failure
from dale.testing.cases import Case, example_case
from dale.testing.declaration import check_declaration
from dale.testing.findings import Finding, Report
from dale.testing.running import prepare, run
from dale.testing.trials import Bench, Trial
from dale.testing.variations import variations


def check(subject: str | Primitive, *, seed: int = 0) -> Report:
    """Check a primitive, or an installed distribution by name. `seed` picks the generated inputs.

    A distribution is checked under the policy in force: one that it excludes is never imported.
    """
    if isinstance(subject, Primitive):
        report = Report(subject.name)
        _check_primitive(subject, Catalog([subject]), seed, report)
        return report
    catalog = default_catalog()
    plugin = _find_plugin(subject, catalog)
    report = Report(plugin.owner)
    specs = plugin.primitives()
    commands_of(plugin)
    if plugin.fault:
        repair = "Repair it and install it again. Until then, DALE works without what is broken."
        report.findings.append(Finding("plugin", f"It is broken: {plugin.fault}.", repair))
    if not any(re.search("<|==|~=", versions) for versions in plugin.installed.core_ranges.values()):
        major, minor = map(int, core_version().split(".")[:2])
        wanted = f"{CORE}>={major}.{minor},<{major + 1 if major else f'0.{minor + 1}'}"
        report.notes.append(f"Require {wanted}, so that a core with another API refuses the plugin by name.")
    for spec in sorted(specs, key=lambda spec: spec.name):
        if catalog.policy.allows(spec.name):
            _check_primitive(spec, catalog, seed, report)
        else:
            report.notes.append(f"{spec.name} was not checked: the policy does not allow it.")
    return report


def assert_conforms(subject: str | Primitive, *, seed: int = 0) -> None:
    """Fail a test, with the report, unless `check` passes."""
    __tracebackhide__ = True
    report = check(subject, seed=seed)
    if not report.passed:
        raise AssertionError(f"\n{report}")


def run_checked(primitive: str | Primitive, /, **params: Any) -> Any:
    """Like `run`, but the call must also pass the checks that a generated input gets."""
    __tracebackhide__ = True
    given = {key: value for key, value in params.items() if key != "limits"}
    spec, registry, named = prepare(primitive, None, given)
    tables = {name: registry.data(name) for name in registry.handle_names()}
    files = {name + path.suffix: path.read_bytes() for name, path in registry.files.inputs.items()}
    outputs = {name: "".join(output.path.suffixes) for name, output in registry.files.outputs.items()}
    with TemporaryDirectory() as folder:
        bench = Bench(spec, registry.catalog, Path(folder))
        findings = list(check_case(bench, bench.run(Case("given", "", named, tables, files, outputs))))
    if findings:
        raise AssertionError("\n" + "\n".join(map(str, _first_of_each(findings, spec))))
    return run(primitive, **params)


def _find_plugin(name: str, catalog: Catalog) -> Plugin:
    by_name = {plugin.distribution: plugin for plugin in catalog.plugins}
    plugin = by_name.get(canonical(name))
    if plugin is None:
        raise InvalidParamsError(
            f"No plugin {quote(name)} is installed. A plugin is a distribution with an entry point in the "
            f"group 'dale'. {suggest(name, by_name)}"
        )
    if not plugin.allowed:
        raise PolicyError(f"The policy does not list {plugin.distribution}, so it cannot be imported.")
    return plugin


def _check_primitive(spec: Primitive, catalog: Catalog, seed: int, report: Report) -> None:
    findings = list(check_declaration(spec))
    report.cases[spec.name] = 0
    if spec.example and spec.param_schema.__pydantic_complete__:
        with TemporaryDirectory(prefix="dale-check-") as folder:
            describable = all(finding.check != "parameters" for finding in findings)
            findings += _run_cases(Bench(spec, catalog, Path(folder)), seed, report, describable)
    report.findings += _first_of_each(findings, spec)


def _run_cases(bench: Bench, seed: int, report: Report, with_model: bool) -> Iterator[Finding]:
    spec = bench.spec
    try:
        case = example_case(spec, bench.inputs)
        example = bench.run(case)
    except Exception as error:
        repair = "Give data as lists, dicts or sets by handle name, and files as text by file name."
        yield Finding("example", f"Its example cannot be set up: {clip(repr(error), 200)}", repair)
        return
    gated = not (example.succeeded or example.error)
    if isinstance(example.error, PolicyError) or (gated and bench.catalog.policy.ceilings):
        del report.cases[spec.name]
        report.notes.append(
            f"{spec.name} was not checked: its example is refused. {describe_failure(example)}"
        )
        return
    report.cases[spec.name] += 1
    findings = [replace(finding, case=case.label) for finding in check_case(bench, example)]
    yield from findings
    if not example.succeeded:
        if not (findings and (example.tried or isinstance(example.error, InternalError))):
            yield Finding("example", f"Its example fails. {describe_failure(example)}", "Correct it.")
        return
    yield from _wrong_answer(example)
    endings = set()
    for case in variations(spec, example.case, seed, lambda case: bench.run(case).succeeded):
        report.cases[spec.name] += 1
        trial = bench.run(case)
        findings = list(check_case(bench, trial))
        if case.kind == "renamed":
            findings += check_renamed(example, trial)
        # A whole session is slow, so private mode sees one case for each way that a step can end.
        ending = (case.kind, trial.error and trial.error.code, bool(trial.made and trial.made.warnings))
        if with_model and case.kind != "file" and ending not in endings:
            endings.add(ending)
            findings += check_private(bench, case)
        yield from (replace(finding, case=case.label) for finding in findings)


def _wrong_answer(trial: Trial) -> Iterator[Finding]:
    assert trial.spec.example and trial.output
    got, stated = trial.made.to_python() if trial.made else trial.output.result, trial.spec.example.gives
    if got != stated:
        problem = f"Its example gives {clip(repr(got), 300)}, not {clip(repr(stated), 300)}."
        yield Finding("example", problem, "Correct the primitive, or the example's `gives`.")


def _first_of_each(findings: Iterable[Finding], spec: Primitive) -> list[Finding]:
    """One fault shows in many inputs, so only the first to need each repair is kept."""
    kept: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        key = (finding.check, finding.repair if finding.case else finding.problem)
        kept.setdefault(key, replace(finding, primitive=spec.name))
    return list(kept.values())
