"""Tells a model what there is to work with: the primitives, the files and the live handles."""

from collections.abc import Iterable
from dataclasses import replace

from dale.agent.privacy.view import Listing, ModelView, Part
from dale.agent.prompt.catalog import RULES, describe_catalog, describe_primitive, instructions
from dale.agent.prompt.search import search
from dale.agent.prompt.shapes import fields_about, spell
from dale.errors import InvalidParamsError, clip
from dale.primitives.spec import Primitive

MAX_TASK_CHARS = 20_000
_HANDLE_CHARS = 1800
_HANDLES_CHARS = 6000
_LISTED_HANDLES = 40
_FOUND = 6


class Briefing:
    """Each method gives one message for the model, and logs it as shown."""

    rules = RULES

    def __init__(self, view: ModelView, primitives: Iterable[str] | None) -> None:
        self.view, self.registry, self.log = view, view.registry, view.log
        catalog = self.registry.catalog
        allowed = list(catalog) if primitives is None else [catalog.get(name) for name in primitives]
        self.allowed = {spec.name: spec for spec in allowed}

    @property
    def offered(self) -> list[Primitive]:
        """The primitives that the model is told of."""
        private = self.registry.privacy_mode
        return [
            s for s in self.allowed.values() if not (private and s.reveals_values and not s.creates_handle)
        ]

    def instructions(self, extra: str = "") -> str:
        """The rules and the grammar, which are the same for every task, and then the host's `extra`."""
        return self.view.tell("instructions", self.prefix(extra))

    def prefix(self, extra: str = "") -> str:
        """The text of `instructions`, which holds nothing of the data, without logging it."""
        return f"{instructions(self.registry.privacy_mode, self.rules)}\n{extra}".rstrip()

    def catalog(self, task: str = "") -> str:
        """The primitives that suit `task` in full, and the others by name."""
        return self.view.tell("catalog", self._catalog(task))

    def handles(self, about: str = "") -> str:
        """The files and the live handles. Of very many fields, those nearest to `about` are listed."""
        return self.view.tell("handles", *self._state(about))

    def opening(self, task: str) -> str:
        """The first message of a run: the catalog, the handles and the task."""
        if not task.strip() or len(task) > MAX_TASK_CHARS:
            raise InvalidParamsError(
                f"Describe the task in 1 to {MAX_TASK_CHARS:,} characters, and give its data as files."
            )
        return self.view.tell("task", self._catalog(task), *self._state(task), f"Task: {task}", limit=100_000)

    def _found(self, query: str) -> list[Part]:
        parts: list[Part] = [describe_primitive(spec) for spec in search(self.offered, query)[:_FOUND]]
        parts = parts or ["No primitive matches. Try other words, or end as blocked."]
        for meta in self.registry.list_handles()[:_LISTED_HANDLES]:
            if (
                len(meta.fields) > 30
                and not meta.source_handles
                and (names := fields_about(meta.fields, query))
            ):
                some = replace(meta, fields={name: meta.fields[name] for name in names}, notes=[])
                parts += ["Matching fields in", Listing(some, 600, query)]
        return parts

    def _catalog(self, task: str) -> str:
        return describe_catalog(self.offered, task, self.registry.files, bool(self._unread()))

    def _unread(self) -> list[str]:
        loads = [entry.params for entry in self.log.entries if entry.handle and not entry.reads]
        return [
            file for file in self.registry.files.inputs if not any(file in load.values() for load in loads)
        ]

    def _state(self, about: str) -> list[Part]:
        files, live, unread = self.registry.files, self.registry.list_handles(), self._unread()
        given = [meta for meta in live if not meta.source_handles][: _LISTED_HANDLES - 10]
        newest = [meta for meta in live if meta not in given][len(given) - _LISTED_HANDLES :]
        listed = given + newest
        room = min(_HANDLE_CHARS, _HANDLES_CHARS // max(1, len(listed)))
        parts: list[Part] = ["Handles:" if live else "No handles yet."]
        parts += [Listing(meta, room, about) for meta in listed]
        if len(live) > len(listed):
            parts.append("and " + clip(", ".join(m.handle for m in live if m not in listed), 1000))
        for file in unread:
            failures = [entry for entry in self.log.entries if entry.error and file in entry.params.values()]
            parts += [f"Loading {spell(file)} failed:", failures[-1]] if failures else []
        groups = {
            "Files to load": {name: files.inputs[name] for name in unread},
            "Files already loaded": {name: path for name, path in files.inputs.items() if name not in unread},
            "Outputs": {name: output.path for name, output in files.outputs.items()},
        }
        for title, paths in groups.items():
            names = ", ".join(f"{spell(name)} ({path.suffix[:9]})" for name, path in paths.items())
            parts += [f"{title}: {clip(names, 1000)}"] if paths else []
        return parts
