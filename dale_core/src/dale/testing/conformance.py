"""Checks a primitive, a function, a measure, or everything that a distribution adds."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dale.catalog.catalog import Catalog, default_catalog
from dale.catalog.commands import commands_of
from dale.catalog.curation.installed import CORE, canonical, core_version
from dale.catalog.offers import offer, refusal
from dale.catalog.plugin import CALL_HOOKS, Plugin
from dale.errors import InvalidParamsError, PolicyError, quote, suggest
from dale.grammar.built_in import BUILT_IN
from dale.grammar.records import Record
from dale.primitives.spec import Primitive
from dale.testing.behaviour import check_case, describe_failure
from dale.testing.calls import catalog_for, prepare, run
from dale.testing.cases import Case, example_case
from dale.testing.findings import Advice, Finding, Report
from dale.testing.records import as_primitive
from dale.testing.suite import Suite, first_of_each
from dale.testing.trials import Bench


def check(subject: str | Primitive | Record, *, seed: int = 0) -> Report:
    """Check one declaration, or an installed distribution by name. `seed` picks the generated inputs.

    A distribution is checked under the policy in force: one that it excludes is never imported.
    """
    if isinstance(subject, str):
        catalog = default_catalog()
        return _check_plugin(_find_plugin(subject, catalog), catalog, seed)
    report = Report(subject.name)
    Suite(catalog_for(subject) if isinstance(subject, Primitive) else Catalog(), report, seed).check(subject)
    return report


def assert_conforms(subject: str | Primitive | Record, *, seed: int = 0) -> None:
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
    if findings := [finding for finding in findings if not isinstance(finding, Advice)]:
        raise AssertionError("\n" + "\n".join(map(str, first_of_each(findings, spec.name))))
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


def _check_plugin(plugin: Plugin, catalog: Catalog, seed: int) -> Report:
    report = Report(plugin.owner)
    specs, records, commands = plugin.primitives(), plugin.records(), commands_of(plugin)
    if plugin.fault:
        repair = "Repair it and install it again. Until then, DALE works without what is broken."
        report.findings.append(Finding("plugin", f"It is broken: {plugin.fault}.", repair))
    if not any(re.search("<|==|~=", versions) for versions in plugin.installed.core_ranges.values()):
        major, minor = map(int, core_version().split(".")[:2])
        wanted = f"{CORE}>={major}.{minor},<{major + 1 if major else f'0.{minor + 1}'}"
        report.notes.append(f"Require {wanted}, so that a core with another API refuses the plugin by name.")
    for name in sorted(BUILT_IN.keys() & {record.name for record in records}):
        report.findings.append(
            Finding("plugin", f"{quote(name)} is one of DALE's own.", "Choose another name.")
        )
    allowed = [spec for spec in specs if not refusal(catalog.policy, offer(spec))]
    usable = [*allowed, *(record for record in records if catalog.policy.functions.allows(record.name))]
    suite = Suite(catalog, report, seed, allowed)
    declared: list[Primitive | Record] = [*specs, *records]
    for each in sorted(declared, key=lambda each: each.name):
        if any(each is other for other in usable):
            suite.check(each)
        else:
            report.notes.append(f"{each.name} was not checked: the policy does not allow it.")
    if not (specs or records):
        # A command has been built, which is all that can be done without running it.
        report.cases |= {f"dale {command.name}": 1 for command in commands}
    _check_hooks(plugin, catalog, report)
    if report.passed and not (usable if specs or records else report.cases):
        repair = "List what it adds in a hook, and check it under a policy that allows some of that."
        report.findings.append(Finding("coverage", "Nothing was checked.", repair))
    return report


def _check_hooks(plugin: Plugin, catalog: Catalog, report: Report) -> None:
    """Let the plugin's call hooks see one step, which they may veto."""
    if hooks := [hook for hook in CALL_HOOKS if hook in plugin.hooks]:
        spec = as_primitive(BUILT_IN["lower"], ["A"])
        with TemporaryDirectory(prefix="dale-check-") as folder:
            trial = Bench(spec, catalog, Path(folder)).run(example_case(spec, Path(folder)))
        report.cases |= dict.fromkeys(hooks, 1)
        if trial.crashed and trial.error and trial.error.details.get("plugin") == plugin.distribution:
            problem = f"A call hook fails. {describe_failure(trial, min(plugin.packages))}"
            report.findings.append(Finding("plugin", problem, "Allow for any primitive's call."))
