"""Tries a model's steps on empty twins of the real tables.

In private mode this is the only registry that a model hears of, and the real one runs the finished plan. So
nothing that the model is sent can depend on a row.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dale.agent.privacy.twins import unknown_table
from dale.agent.runtime.draft import Step, settings_in, settings_of
from dale.agent.runtime.runner import Runner
from dale.agent.runtime.shelf import Shelf
from dale.catalog.catalog import Catalog
from dale.catalog.plugin import Plugin
from dale.data.table import Table
from dale.engine.gate import Approve
from dale.engine.later import Later
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.engine.steps import split_step
from dale.errors import (
    CheckFailedError,
    DaleError,
    InternalError,
    InvalidParamsError,
    TypeMismatchError,
)
from dale.primitives.handles import HandleMeta
from dale.primitives.spec import Primitive, PrimitiveOutput
from dale.sources.files import FileRegistry

# Gives the twin of an input, from its name and its table.
Twin = Callable[[str, Table], Table]


class _Unwatched(Catalog):
    """A catalog without its call hooks, which are for the steps that really run."""

    def __init__(self, catalog: Catalog) -> None:
        vars(self).update(vars(catalog))
        self._watched = catalog

    def get(self, name: str) -> Primitive:
        return self._watched.get(name)

    def watchers(self, hook: str) -> tuple[Plugin, ...]:
        return ()


class Rehearsal(Runner):
    """A runner whose registry has no rows and no input files, and whose outputs are thrown away."""

    def __init__(self, real: Runner, twin: Twin) -> None:
        private, catalog = real.registry.privacy_mode, _Unwatched(real.registry.catalog)
        registry = DataRegistry(real.registry.limits, privacy_mode=private, catalog=catalog)
        registry.dry_run = True
        super().__init__(registry, ActionLog(), real.allowed, real.sources)
        self._real, self._twin = real, twin
        self._mirrored: dict[str, HandleMeta] = {}

    def mirror(self) -> None:
        """Follow what the host has done to the real registry's handles."""
        real, self.sources = self._real.registry, self._real.sources
        live = {meta.handle: meta for meta in real.list_handles()}
        for name, meta in self._mirrored.items():
            if live.get(name) is not meta and name in self.registry:
                self.registry.release(name)
        for name, meta in live.items():
            if self._mirrored.get(name) is not meta:
                self._adopt(meta)
        self.catch_up()

    def run(self, approve: Approve | None, finishing: bool, answer: str | None = None) -> None:
        with self._scratch_outputs():
            super().run(approve, finishing, answer)

    def write(self, approve: Approve | None, answer: str | None, every: bool) -> None:
        with self._scratch_outputs():
            super().write(approve, answer, every)

    @contextmanager
    def _scratch_outputs(self) -> Iterator[None]:
        outputs, self.registry.files = self._real.registry.files.outputs, FileRegistry()
        with TemporaryDirectory(prefix="dale-") if outputs else nullcontext("") as folder:
            for place, (name, output) in enumerate(outputs.items()):
                suffix = "".join(output.path.suffixes[-2:])
                self.registry.files.register_output(name, Path(folder, f"{place}{suffix}"))
            yield

    def catch_up(self) -> None:
        """Mark the real handles as mirrored. Only the model's steps changed them, and those ran here too."""
        self._mirrored = {meta.handle: meta for meta in self._real.registry.list_handles()}

    def _adopt(self, meta: HandleMeta) -> None:
        maker, catalog = self._real.maker_of(meta.handle), self.registry.catalog
        self.shelf.pop(meta.handle, None)
        if meta.handle in self.registry:
            self.registry.release(meta.handle)
        if maker is None:
            spec = catalog.get(meta.created_by) if meta.created_by in catalog else None
            from_rows = spec and spec.data_typed and not spec.reads
            table = self._real.registry.stored(meta.handle)
            self._create(meta.handle, None if from_rows else self._twin(meta.handle, table), meta)
            return
        # An earlier task may have made this handle. Rerun its step, so that no type comes from rows.
        try:
            self._dispatch(self.hosts_own({"primitive": maker.primitive, **maker.params}), None, None)
        except DaleError:
            self._create(meta.handle, None, meta)

    def _create(self, name: str, table: Table | None, like: HandleMeta) -> None:
        table = table or unknown_table()
        self.registry.create(
            table.kind,
            table,
            name=name,
            description=like.description,
            created_by=like.created_by,
            source_handles=like.source_handles,
        )

    def _is_large(self, steps: Iterable[Step]) -> bool:
        return False

    def _add_doubts(self, step: Step) -> None:
        """Do nothing: an empty table lacks every value, so the warnings would mean nothing."""

    def _dispatch(self, step: Step, approve: Approve | None, later: Later | None) -> LogEntry:
        if step.call is None or step.releases:
            return super()._dispatch(step, None, None)
        spec, named = step.call.primitive, step.call.references
        if named.inputs:
            for file in named.inputs:
                self._real.registry.files.input(file)
            return self._pretend(step, self._loaded(step))
        # A step that may touch the outside world must not run twice.
        acts = spec.reaches or not (step.call.new_handle or named.outputs)
        if acts or any(map(self._is_unknown, step.reads)):
            return self._pretend(step, None)
        try:
            entry = super()._dispatch(step, lambda _: True, None)
        except DaleError as error:
            if not _may_want_rows(error, spec):
                raise
            return self._pretend(step, self.registry.stored(step.reads[0]) if spec.is_check else None)
        if step.name and entry.handle and (spec.data_typed or not entry.handle.fields):
            # The real rows may bring more fields, or other types.
            likely = self.registry.stored(step.name).changed(open_ended=True)
            self.registry.release(step.name)
            return self._pretend(step, likely)
        return entry

    def _is_unknown(self, name: str) -> bool:
        return name in self.registry and self.registry.stored(name).open_ended

    def _loaded(self, step: Step) -> Table | None:
        """The twin of an input. Options could make any row the header, so with them nothing is known."""
        if not (step.call and self.sources.is_plain(step.bound)):
            return None
        real, same = self._real, settings_of(step.bound)
        makers = ((name, real.maker_of(name)) for name in real.registry.handle_names())
        name = next((name for name, maker in makers if maker and settings_in(maker) == same), None)
        table = real.registry.stored(name) if name else self.sources.shape(step.bound)
        return table and self._twin(self.sources.label(step.bound), table)

    def _pretend(self, step: Step, table: Table | None) -> LogEntry:
        """Log a step without running it. Its result is `table`, or else has fields that are not known."""
        assert step.call is not None
        self.check_wiring(step)
        primitive, params, intent = split_step(step.bound)
        entry, meta = LogEntry(len(self.log.entries) + 1, primitive, intent, params, "ok"), None
        if name := step.call.new_handle:
            table, about = table or unknown_table(), getattr(step.call.params, "description", "")
            meta = self.registry.create(
                table.kind,
                table,
                name=name,
                description=about,
                created_by=primitive,
                source_handles=step.reads,
            )
        entry.note_wiring(step.call)
        entry.output = PrimitiveOutput(handle=meta)
        self.log.entries.append(entry)
        return entry


def shapes(runner: Runner, names: Iterable[str]) -> dict[str, Table]:
    """An empty table with all the fields of each of these handles that is on the shelf."""
    wanted = [name for name in names if name in runner.shelf]
    if not wanted:
        return {}
    if isinstance(runner, Rehearsal):
        # A rehearsal shelves only the sources' own tables, so each one is a load step.
        loaded = {name: runner._loaded(runner.shelf[name]) for name in wanted}
        return {name: table or unknown_table() for name, table in loaded.items()}
    trial = Rehearsal(runner, lambda _, table: table.head(0))
    for meta in runner.registry.list_handles():
        trial._create(meta.handle, runner.registry.stored(meta.handle).head(0), meta)
    trial.shelf = Shelf({name: replace(step, entries=[]) for name, step in runner.shelf.items()})
    found = {}
    for name in wanted:
        try:
            trial.restore([name])
            found[name] = trial.registry.stored(name)
        except DaleError:
            found[name] = unknown_table()
    return found


def _may_want_rows(error: DaleError, spec: Primitive) -> bool:
    """Whether a step may have failed only because its tables are empty."""
    declares_nothing = spec.needs == "all" and not spec.decimals
    unsure = declares_nothing and isinstance(error, TypeMismatchError | InvalidParamsError)
    return unsure or isinstance(error, CheckFailedError | InternalError) or type(error) is DaleError
