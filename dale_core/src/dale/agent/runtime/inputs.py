"""The inputs as the host takes them in: loaded before a model starts, or listed table by table."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dale.agent.privacy.maps import map_keys
from dale.agent.runtime.draft import settings_of
from dale.data.rows import SMALL_BYTES
from dale.data.table import Table
from dale.engine.gate import Approve
from dale.engine.journal import excuse
from dale.engine.later import Later
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.engine.steps import handle_name, load_step, run_step
from dale.errors import DaleError, InternalError, LoadError, PolicyError
from dale.primitives.spec import Primitive, SourceTable


def load_inputs(
    registry: DataRegistry, log: ActionLog, approve: Approve | None = None, files: Iterable[str] | None = None
) -> None:
    """Load each input, or each of `files`, under its own name, with the loader that its suffix calls for.

    Rows are read no sooner than the loader must, and a database's tables when a plan uses them. Outside
    private mode, a load that stops for want of one of its loader's options is left for the model to settle.
    """
    log.seed_from_registry(registry)
    names = registry.files.inputs if files is None else files
    for file, step in [(file, load_step(registry, file)) for file in names]:
        spec = registry.catalog.get(step["primitive"])
        options = {n: info for n, info in spec.param_schema.model_fields.items() if n not in step}
        if spec.contents and any(info.is_required() for info in options.values()):
            _contents(registry, spec, file)
            continue
        try:
            run_step(registry, step, log, approve, Later())
        except DaleError as error:
            if _is_choice_of_table(registry, spec, file, error):
                continue
            named = isinstance(error, LoadError) and options.keys() & re.findall(r"\w+", error.safe_message)
            if registry.privacy_mode or not (error.details.get("settle") or named):
                raise


def _is_choice_of_table(registry: DataRegistry, spec: Primitive, file: str, error: DaleError) -> bool:
    """Whether a load only wants to know which of several tables is meant. The model is offered them all."""
    settle = set(error.details.get("settle", ()))
    tables = _contents(registry, spec, file) if settle else []
    return len(tables) > 1 and all(settle <= table.params.keys() for table in tables)


@dataclass(frozen=True)
class Offered:
    """One table of a source that has several, and the step that loads it as a handle."""

    file: str
    table: SourceTable
    step: dict[str, Any]


class Sources:
    """The tables that the inputs hold, and what loading one gives."""

    def __init__(self, registry: DataRegistry) -> None:
        self._registry, self.files = registry, list(registry.files.inputs)
        self._shapes: dict[str, Table | None] = {}

    @cached_property
    def offered(self) -> list[Offered]:
        """The tables of each database, and the sheets of each workbook that has several."""
        registry, offered = self._registry, list[Offered]()
        taken = {*registry.handle_names(), *map(handle_name, self.files)}
        for file, step in self._plain_loads.items():
            spec = registry.catalog.get(step["primitive"])
            try:
                tables = _contents(registry, spec, file)
            except DaleError:
                # Loading the file says what is wrong with it.
                continue
            for table in tables if len(tables) > 1 or step["name"] not in registry else ():
                name = handle_name(table.name)
                while name in taken:
                    name = (
                        handle_name(f"{file}_{table.name}") if name == handle_name(table.name) else f"{name}_"
                    )
                taken.add(name)
                load = {**step, **table.params, "name": name, "intent": f"read {table.name} of {file}"}
                offered.append(Offered(file, table, load))
        return offered

    def is_table(self, step: dict[str, Any]) -> bool:
        """Whether a step loads one of the tables on offer, with no option of its own."""
        return any(settings_of(each.step) == settings_of(step) for each in self.offered)

    def is_plain(self, step: dict[str, Any]) -> bool:
        """Whether a load reads an input as the host would, so that its names are the input's own."""
        return self.is_table(step) or settings_of(step) in map(settings_of, self._plain_loads.values())

    def label(self, step: dict[str, Any]) -> str:
        """The name of the input or the table that a plain load reads."""
        loads = [*self._plain_loads.values(), *(each.step for each in self.offered)]
        return next(str(load["name"]) for load in loads if settings_of(load) == settings_of(step))

    def is_large(self, file: str) -> bool:
        """Whether an input is worth reading field by field. A server's size is unknown, so it is."""
        try:
            return not 0 < self._registry.files.size(file) <= SMALL_BYTES
        except DaleError:
            return False

    def changed(self) -> list[str]:
        """The inputs that differ from when they were read."""
        return self._registry.files.changed()

    def shape(self, step: dict[str, Any]) -> Table | None:
        """An empty table like the one that a plain load gives, or `None` if the load fails."""
        key, real = json.dumps(settings_of(step), sort_keys=True), self._registry
        if key not in self._shapes:
            scratch = DataRegistry(real.limits, real.files, catalog=real.catalog)
            excuse(scratch)
            try:
                run_step(scratch, {**step, "name": "shape"}, ActionLog(), later=Later())
                table = scratch.stored("shape")
                self._shapes[key] = table.head(0).changed(unsure_names=table.unsure_names | map_keys(table))
            except DaleError:
                self._shapes[key] = None
        return self._shapes[key]

    @cached_property
    def _plain_loads(self) -> dict[str, dict[str, Any]]:
        steps = {}
        for file in self.files:
            try:
                steps[file] = load_step(self._registry, file)
            except (LoadError, PolicyError):
                continue
        return steps


def _contents(registry: DataRegistry, spec: Primitive, file: str) -> list[SourceTable]:
    try:
        return list(spec.contents(registry, file)) if spec.contents else []
    except DaleError:
        raise
    except Exception as error:
        # The exception's own text may hold an address.
        message = f"{spec.name} failed with {type(error).__name__}. This is a bug in {spec.owner}."
        raise InternalError(message, {"plugin": spec.distribution}) from None
