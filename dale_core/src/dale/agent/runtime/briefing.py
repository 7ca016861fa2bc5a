"""Tells a model what there is to work with: the primitives, the inputs and the handles."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from dale.agent.privacy.maps import map_keys
from dale.agent.privacy.names import StandIns, keys_of_alike_values, unsure_names
from dale.agent.privacy.twins import twin_of
from dale.agent.privacy.view import Listing, ModelView, Part
from dale.agent.prompt.catalog import describe_catalog, describe_matches
from dale.agent.prompt.instructions import RULES, instructions
from dale.agent.prompt.search import words_of
from dale.agent.prompt.shapes import describe_fields, fields_about, spell
from dale.agent.runtime.inputs import Offered, Sources
from dale.agent.runtime.rehearsal import Rehearsal, shapes
from dale.agent.runtime.runner import Runner
from dale.data.table import Table
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.engine.steps import for_suffix
from dale.errors import DaleError, InvalidParamsError, clip
from dale.primitives.spec import Primitive

# Takes an input's name, its field names, and those that may be data. Returns True to send those too.
ReviewNames = Callable[[str, Sequence[str], Sequence[str]], bool]

MAX_TASK_CHARS = 20_000
_HANDLE_CHARS = 1800
_HANDLES_CHARS = 6000
_LISTED_HANDLES = 40
_LISTED_TABLES = 25
_READ_SHEETS = 8


class Briefing:
    """Each method gives one message for the model, and logs it as shown.

    Attributes:
        review_names: In private mode, is shown each input's field names once, before any is sent.
        said: Words that the person wrote. In private mode, a field name that is among them is not withheld.
    """

    rules = RULES

    def __init__(self, registry: DataRegistry, log: ActionLog, primitives: Iterable[str] | None) -> None:
        self.registry, self.log = registry, log
        catalog = registry.catalog
        allowed = list(catalog) if primitives is None else [catalog.get(name) for name in primitives]
        self.allowed = {spec.name: spec for spec in allowed}
        self.review_names: ReviewNames | None = None
        self.said = ""
        self._stand_ins, self._reviewed = StandIns(), dict[tuple[str, ...], bool]()
        # Whether a private plan has started on the real rows, and not yet ended.
        self._performing = False
        self._real = Runner(registry, log, self.allowed, Sources(registry))
        # The runner whose results the model is told. In private mode it runs on empty tables.
        self._stage = Rehearsal(self._real, self._twin) if registry.privacy_mode else self._real
        self.view = ModelView(self._stage.registry, self._stage.log, log.shown, registry.files)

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
        """The primitives and functions that suit `task` in full, and the others by name."""
        self._refresh()
        return self.view.tell("catalog", self._catalog(task))

    def handles(self, about: str = "") -> str:
        """The files and the live handles. Of very many fields, those nearest to `about` are listed."""
        self._refresh()
        return self.view.tell("handles", *self._state(about))

    def opening(self, task: str) -> str:
        """The first message of a run: the catalog, the handles and the task."""
        if not task.strip() or len(task) > MAX_TASK_CHARS:
            raise InvalidParamsError(
                f"Describe the task in 1 to {MAX_TASK_CHARS:,} characters, and give its data as files."
            )
        self._refresh()
        return self.view.tell("task", self._catalog(task), *self._state(task), f"Task: {task}", limit=100_000)

    def _refresh(self) -> None:
        """Catch up with what the host has loaded, released or registered since the last message."""
        if self._real.sources.files != list(self.registry.files.inputs):
            self._real.sources = Sources(self.registry)
        self._real.stock()
        # While a private plan waits at the gate, its real handles are half made.
        if isinstance(self._stage, Rehearsal) and not self._performing:
            self._stage.mirror()
            self._stage.stock()

    def _twin(self, source: str, table: Table) -> Table:
        hidden, key = unsure_names(table, self.said) | map_keys(table), (source, *table.names)
        hidden |= keys_of_alike_values(table, self.said)
        if key not in self._reviewed:
            unsure = [name for name in table.names if name in hidden]
            self._reviewed[key] = bool(self.review_names and self.review_names(source, table.names, unsure))
        hidden -= set(table.names) if self._reviewed[key] else set()
        return twin_of(table, hidden, lambda name: self._stand_ins.of(source, name))

    def _found(self, query: str) -> list[Part]:
        registry, data = self._stage.registry, list[Part]()
        for meta in registry.list_handles()[:_LISTED_HANDLES]:
            wide = len(meta.fields) > 30 and not meta.source_handles
            if wide and (names := fields_about(meta.fields, query)):
                some = registry.stored(meta.handle).head(0).keeping(set(names).__contains__)
                data += ["Matching fields in", Listing(meta.handle, None, 600, query, some)]
        tables = [each for each in self._tables(query) if _closeness(each, query)][:_READ_SHEETS]
        data += self._describe_tables(tables, query)
        lines = describe_matches(self.offered, list(self.registry.catalog.records.values()), query)
        return [*lines, *data]

    def _catalog(self, task: str) -> str:
        files, catalog, needed = self.registry.files, self.registry.catalog, list[Primitive]()
        wanted = [(catalog.loader_for, files.input(file)) for file in self._unread()[:4]]
        wanted += [(catalog.exporter_for, output.path) for output in files.outputs.values()][:4]
        for find, path in wanted:
            with suppress(DaleError):
                needed.append(for_suffix(find, path.name))
        needed = [spec for spec in needed if spec.name in self.allowed]
        listed = [meta.fields for meta in self._stage.registry.list_handles()]
        listed += [each.table.fields for each in self._tables(task)]
        taken = sum(min(len(json.dumps(dict(fields))), _HANDLE_CHARS) + 30 for fields in listed)
        return describe_catalog(self.offered, list(catalog.records.values()), task, needed, taken)

    def _unread(self) -> list[str]:
        """The files that are neither loaded nor listed table by table, or whose load failed."""
        loads = [e for e in self._stage.log.entries if e.handle and not (e.reads or e.off_plan)]
        listed = {each.file for each in self._real.sources.offered}
        return [
            file
            for file in self.registry.files.inputs
            if not any(file in load.params.values() for load in loads)
            and (file not in listed or self._failed_load(file))
        ]

    def _failed_load(self, file: str) -> list[Part]:
        failures = [e for e in self._stage.log.entries if e.error and file in e.params.values()]
        failures = [entry for entry in failures if not entry.off_plan]
        return [f"Loading {spell(file)} failed:", failures[-1]] if failures else []

    def _state(self, about: str) -> list[Part]:
        stage, files, unread = self._stage, self.registry.files, self._unread()
        made = {n: s.entries[-1].handle for n, s in stage.shelf.items() if not s.implied}
        metas = {**made, **{meta.handle: meta for meta in stage.registry.list_handles()}}
        given = [n for n, meta in metas.items() if meta and not meta.source_handles][: _LISTED_HANDLES - 10]
        listed = given + [name for name in metas if name not in given][len(given) - _LISTED_HANDLES :]
        room, shelved = min(_HANDLE_CHARS, _HANDLES_CHARS // max(1, len(listed))), shapes(stage, listed)
        tables = self._tables(about)
        parts: list[Part] = ["Handles:" if metas or tables else "No handles yet."]
        parts += [Listing(name, metas[name], room, about, shelved.get(name)) for name in listed]
        if len(metas) > len(listed):
            parts.append("and " + clip(", ".join(name for name in metas if name not in listed), 1000))
        parts += self._describe_tables(tables[:_LISTED_TABLES], about)
        if rest := [each.step["name"] for each in tables[_LISTED_TABLES:]]:
            parts.append(f"and {len(rest):,} more tables: {clip(', '.join(rest), 1000)}")
        parts += [part for file in unread for part in self._failed_load(file)]
        groups = {
            "Files to load": {name: files.inputs[name] for name in unread},
            "Loaded from": {name: path for name, path in files.inputs.items() if name not in unread},
            "Outputs": {name: output.path for name, output in files.outputs.items()},
        }
        for title, paths in groups.items():
            names = ", ".join(
                f"{spell(name)} ({self._form(name, path.suffix)})" for name, path in paths.items()
            )
            parts += [f"{title}: {clip(names, 1000)}"] if paths else []
        return parts

    def _form(self, name: str, suffix: str) -> str:
        several = self.registry.files.is_group(name)
        return suffix[:12] + " files; load with file_field for each row's file name" * several

    def _tables(self, about: str) -> list[Offered]:
        """The sources' tables that are not loaded. If not all can be listed, the nearest to `about` lead."""
        shelf = self._stage.shelf
        tables = [each for each in self._real.sources.offered if each.step["name"] in shelf]
        tables = [each for each in tables if shelf[each.step["name"]].implied]
        return sorted(tables, key=lambda each: -_closeness(each, about) * (len(tables) > _READ_SHEETS))

    def _describe_tables(self, tables: Sequence[Offered], about: str) -> list[Part]:
        """A source may declare a table's fields. Otherwise they are read, if the file is small."""
        sources, room = self._real.sources, min(_HANDLE_CHARS, _HANDLES_CHARS // max(1, len(tables)))
        undeclared = [each for each in tables if not each.table.fields]
        # What private mode sends must not depend on a file's size.
        quick = [each for each in undeclared if self.registry.privacy_mode or not sources.is_large(each.file)]
        read = shapes(self._stage, [each.step["name"] for each in quick[:_READ_SHEETS]])
        parts: list[Part] = []
        for each in tables:
            name, table = each.step["name"], each.table
            if name in read:
                parts.append(Listing(name, None, room, about, read[name]))
                continue
            links = {
                field: f"{kind} -> {to}"
                for field, kind in table.fields.items()
                if (to := table.links.get(field))
            }
            fields = (
                describe_fields({**table.fields, **links}, room, about) if table.fields else "not yet read"
            )
            parts.append(
                f"{name}: {f'{spell(table.name)} in ' * (name != table.name)}{spell(each.file)} {fields}"
            )
        return parts


def _closeness(offered: Offered, about: str) -> int:
    """How many words of `about` are in a table's name, which counts most, or in its fields' names."""
    name, fields = offered.table.name.casefold(), " ".join(offered.table.fields).casefold()
    stems = [word.removesuffix("s") for word in words_of(about) if len(word) > 2]
    return sum(5 * (stem in name) + (stem in fields) for stem in stems)
