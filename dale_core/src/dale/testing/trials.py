"""Runs a case through dispatch, recording what the primitive did before dispatch could mask or mend it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any

import polars as pl

from dale.catalog.catalog import Catalog
from dale.data.build import to_table
from dale.data.normal import normalise
from dale.data.table import Table
from dale.engine.dispatch import call_primitive
from dale.engine.journal import excuse
from dale.engine.limits import RegistryLimits
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, InternalError
from dale.primitives.references import find_references
from dale.primitives.spec import CostEstimate, Primitive, PrimitiveOutput
from dale.testing.cases import Case
from dale.testing.isolation import Attempt, Watch, watching

_LIMITS = RegistryLimits(max_result_rows=200_000, max_result_bytes=50_000_000)


@dataclass
class Trial:
    """One run of a case.

    Attributes:
        estimate: What the estimator itself said.
        made: What the primitive itself returned, even if dispatch then refused it.
        value: What a caller gets: the new handle's table, or else the result.
        given_rows: The rows of the handles that the step named.
        altered: What it changed that is not its to change.
        params: The parameters as the primitive was given them.
        tried: What it reached for without having declared it.
        seconds: The processor time that it took.
        written: The bytes of each output.
    """

    spec: Primitive
    case: Case
    folder: Path
    output: PrimitiveOutput | None = None
    error: DaleError | None = None
    estimate: CostEstimate | None = None
    made: Table | None = None
    value: Any = None
    given_rows: int = 0
    altered: list[str] = field(default_factory=list)
    params: Any = None
    tried: list[Attempt] = field(default_factory=list)
    written: dict[str, bytes] = field(default_factory=dict)
    printed: str = ""
    seconds: float = 0.0

    @property
    def succeeded(self) -> bool:
        """Whether the step ran to its end."""
        return self.output is not None and self.output.status == "ok"

    @property
    def crashed(self) -> bool:
        """Whether it ended in a bug."""
        return isinstance(self.error, InternalError)


class CatalogWith(Catalog):
    """A catalog, with its policy and call hooks, in which one name leads to this primitive."""

    def __init__(self, catalog: Catalog, twin: Primitive) -> None:
        vars(self).update(vars(catalog))
        self._twin = twin

    def get(self, name: str) -> Primitive:
        return self._twin if name == self._twin.name else super().get(name)


class Bench:
    """Runs one primitive's cases, each in a fresh registry, with their files in `folder`.

    Attributes:
        package: The top-level package of the code under test, whose lines a finding gives.
    """

    def __init__(self, spec: Primitive, catalog: Catalog, folder: Path, module: str | None = None) -> None:
        self.spec, self.catalog, self.folder = spec, catalog, folder.resolve()
        self.package = (module or spec.fn.__module__).partition(".")[0]
        self.inputs, self.outputs = self.folder / "in", self.folder / "out"
        self.inputs.mkdir(exist_ok=True)
        self.outputs.mkdir(exist_ok=True)

    def run(self, case: Case, *, at_ceiling: bool = False, dry_run: bool = False) -> Trial:
        """Call the primitive. `at_ceiling` is an approved call over the ceilings, where estimates tighten."""
        limits = replace(_LIMITS, max_result_rows=1, max_result_bytes=1) if at_ceiling else _LIMITS
        trial, registry = self._set_up(case, limits)
        registry.dry_run = dry_run
        try:
            trial.output = call_primitive(registry, self.spec.name, {**case.params, "confirm": at_ceiling})
            handle = trial.output.handle if self.spec.creates_handle else None
            trial.value = registry.stored(handle.handle) if handle else trial.output.result
        except DaleError as error:
            trial.error = error
        trial.written = self._take_outputs()
        return trial

    def _take_outputs(self) -> dict[str, bytes]:
        written = {path.name: path.read_bytes() for path in self.outputs.iterdir() if path.is_file()}
        for name in written:
            (self.outputs / name).unlink()
        return written

    def _set_up(self, case: Case, limits: RegistryLimits) -> tuple[Trial, DataRegistry]:
        spec, trial = self.spec, Trial(self.spec, case, self.folder)
        estimator = spec.cost_estimator and self._observed(spec.cost_estimator, trial)
        twin = replace(spec, fn=self._observed(spec.fn, trial), cost_estimator=estimator)
        registry = DataRegistry(limits, catalog=CatalogWith(self.catalog, twin))
        excuse(registry)
        case.set_up(registry, self.inputs, self.outputs)
        return trial, registry

    def _observed(self, function: Callable[[DataRegistry, Any], Any], trial: Trial) -> Callable[..., Any]:
        @wraps(function)
        def observed(registry: DataRegistry, params: Any) -> Any:
            named, before, tables = find_references(params), repr(params), trial.case.tables
            trial.params = params
            trial.given_rows = sum(tables[name].height for name in named.handle_names or tables)
            watch = Watch(self.package, self.inputs, self.outputs, self.spec.reaches, trial.tried)
            start = time.process_time()
            try:
                with watching(watch):
                    returned = function(registry, params)
                    if isinstance(returned, CostEstimate):
                        trial.estimate = returned
                    elif self.spec.creates_handle:
                        # Lazy rows are built here, while the watch is on.
                        trial.made = _as_table(returned, registry)
            finally:
                trial.seconds += time.process_time() - start
                trial.printed += watch.printed.getvalue()
                trial.altered += self._alterations(trial.case, registry, named.released)
                trial.altered += ["changed its parameters"] * (repr(params) != before)
            return returned

        return observed

    def _alterations(self, case: Case, registry: DataRegistry, released: tuple[str, ...]) -> list[str]:
        expected = {*case.tables, case.params.get("name") if self.spec.creates_handle else None}
        found = [f"left a handle {name!r} behind" for name in registry.handle_names() if name not in expected]
        for name, table in case.tables.items():
            if name not in registry:
                found += [f"released {name!r}"] * (name not in released)
            elif not same_frame(registry.stored(name).frame, table.frame):
                found.append(f"changed the rows of {name!r}")
        for name, content in case.files.items():
            if not (self.inputs / name).is_file() or (self.inputs / name).read_bytes() != content:
                found.append(f"changed the file {name!r}")
        return found


def same_frame(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    """Whether two frames have the same fields, types and rows, in the same order."""
    return one.dtypes == other.dtypes and one.equals(other)


def _as_table(returned: object, registry: DataRegistry) -> Table | None:
    if isinstance(returned, PrimitiveOutput) and returned.handle and returned.handle.handle in registry:
        return registry.stored(returned.handle.handle)
    if not isinstance(returned, Table | pl.DataFrame | list | dict | set):
        return None
    table = Table(returned) if isinstance(returned, pl.DataFrame) else to_table(returned)
    return table.changed(frame=normalise(table.frame))
