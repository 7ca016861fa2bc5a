"""The handles that a model works on, and how its steps are taken back."""

from dataclasses import replace
from typing import Any

from dale.agent.runtime.draft import Draft, Step
from dale.agent.runtime.inputs import Sources
from dale.agent.runtime.shelf import Shelf
from dale.data.query import Query
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry, unknown_handle
from dale.engine.steps import split_step
from dale.primitives.calls import parse_call


class Workspace:
    """A registry and its log, with the handles on the shelf and the draft of the task that is under way."""

    def __init__(self, registry: DataRegistry, log: ActionLog, sources: Sources) -> None:
        self.registry, self.log, self.sources = registry, log, sources
        self.draft, self.shelf = Draft(), Shelf()

    @property
    def names(self) -> list[str]:
        """Every handle that a step may use."""
        return [*self.registry.handle_names(), *self.shelf]

    def stock(self) -> None:
        """Put each table of the sources on the shelf, and take off it what can no longer be built."""
        for offered in self.sources.offered:
            if (name := offered.step["name"]) not in self.names:
                self.shelf[name] = self.hosts_own(offered.step)
        self.shelf.drop_orphans(self.registry.handle_names())
        for name in self.shelf.keys() & self.registry.handle_names():
            del self.shelf[name]

    def maker_of(self, name: str | None) -> LogEntry | None:
        """The entry that made the live handle of this name."""
        meta = self.registry.meta(name) if name and name in self.registry else None
        return next((e for e in reversed(self.log.entries) if meta and e.handle is meta), None)

    def check_wiring(self, step: Step) -> None:
        """Raise unless the handles and fields that a step names exist."""
        assert step.call is not None
        for name in step.reads:
            if name not in self.names:
                raise unknown_handle(name, self.names)
        for name, field in step.call.references.fields:
            if name in self.registry and field not in self.registry.stored(name):
                Query(self.registry.stored(name).head(0)).field(field)

    def undo(self, start: int) -> None:
        """Take back the draft's steps from this place on, so that they can run again."""
        draft = self.draft
        if any(step.entries and step.releases and not step.freed for step in draft.steps[start:]):
            # A step released a handle for good. Only starting over can make that handle again.
            start = 0
        for step in reversed(draft.steps[start:]):
            if step.entries and step.name:
                self.shelf.pop(step.name, None)
                if step.name in self.registry:
                    self.registry.release(step.name)
            for entry in step.entries:
                entry.off_plan = True
            step.entries, step.repeats, step.approved = [], False, False
            self._bring_back(step)
        draft.done = min(draft.done, start)

    def _set_aside(self, step: Step) -> None:
        """Keep what a step frees from before this task, so that the step can be taken back."""
        own = {other.name for other in self.draft.accepted if other.entries}
        reloaded = [step.name] if step.name and self._reloads(step) else []
        for name in [*(n for n in step.releases if n in self.registry and n not in own), *reloaded]:
            step.freed.append((self.registry.meta(name), self.registry.stored(name)))
        for name in reloaded:
            self.registry.release(name)

    def _reloads(self, step: Step) -> bool:
        """Whether a step loads a handle's own file again under its name, and nothing was built on it."""
        maker = self.maker_of(step.name)
        if not (step.call and maker and not maker.reads):
            return False
        later = [e for e in self.log.entries[maker.step :] if e.status == "ok" and not e.off_plan]
        used = any(step.name in entry.reads and (entry.handle or entry.writes) for entry in later)
        return not used and any(file in maker.params.values() for file in step.call.references.inputs)

    def _bring_back(self, step: Step) -> None:
        while step.freed:
            old, table = step.freed.pop()
            if old.handle not in self.registry:
                meta = self.registry.create(
                    table.kind,
                    table,
                    name=old.handle,
                    description=old.description,
                    created_by=old.created_by,
                    source_handles=old.source_handles,
                )
                for entry in self.log.entries:
                    if entry.output and entry.handle is old:
                        entry.output = replace(entry.output, handle=meta)
                self.log.inputs[:] = [meta if each is old else each for each in self.log.inputs]

    def hosts_own(self, step: dict[str, Any]) -> Step:
        catalog = self.registry.catalog
        call = parse_call(catalog.get(step["primitive"]), split_step(step)[1], catalog.records)
        return Step(step, implied=True, written=step, bound=step, call=call)
