"""What a model may see. Every text bound for one is made by `ModelView.tell`."""

import json
from dataclasses import dataclass
from weakref import WeakSet

from pydantic_core import to_json

from dale.agent.privacy.maps import fields_without, map_keys
from dale.agent.privacy.masks import PLACES, mask_cells, mask_keys, mask_paths, tokens_of
from dale.agent.privacy.names import file_of, has_new_words, may_move_header, settings_of, spreads_cells
from dale.agent.prompt.shapes import describe_fields, describe_kind
from dale.data.table import Table
from dale.engine.log import ActionLog, LogEntry, Shown
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, DuplicateHandleError, PolicyError, clip
from dale.primitives.handles import HandleMeta
from dale.primitives.signatures import signature
from dale.primitives.spec import Primitive

VALUE_BYTES_PER_CALL = 4096
VALUE_BYTES_PER_RUN = 16_384
MESSAGE_BYTES = 32_000
_REMARKS_BYTES = 900
_SMALLEST_GLIMPSE = 100


@dataclass(frozen=True)
class Listing:
    """A handle to describe, with `room` characters for its fields, preferring those `about` this."""

    meta: HandleMeta
    room: int
    about: str = ""


# Plain text is DALE's own wording or the person's. All that comes from data or from a plugin is another type.
Part = str | Listing | LogEntry | DaleError


class ModelView:
    """Turns handles, steps and errors into text under the privacy rules, and logs that text."""

    def __init__(self, registry: DataRegistry, log: ActionLog) -> None:
        self.registry, self.log = registry, log
        self.disclosed_bytes = 0
        # Words that the model has been sent or has written, which it is no secret to repeat.
        self.known: set[str] = set()
        self._keys, self._plain_names, self._searched = set[str](), set[str](), WeakSet[Table]()

    @property
    def value_bytes_left(self) -> int:
        """How much more of the cell values the model may be shown in this run."""
        left = VALUE_BYTES_PER_RUN - self.disclosed_bytes
        return 0 if self.registry.privacy_mode or left < _SMALLEST_GLIMPSE else left

    @property
    def may_disclose(self) -> bool:
        """Whether the model may still be shown cell values in this run."""
        return self.value_bytes_left > 0

    def tell(self, label: str, *parts: Part, limit: int = MESSAGE_BYTES) -> str:
        """The parts as one message for the model. Its last parts say what to do next, so they always stay."""
        before, lines, room = self.disclosed_bytes, [], limit
        for place, part in enumerate(parts):
            if room > VALUE_BYTES_PER_CALL or place >= len(parts) - 4:
                lines.append(clip(self._render(part), limit))
                room -= len(lines[-1].encode())
            elif lines[-1:] != ["..."]:
                lines.append("...")
        text = "\n".join(filter(None, lines))
        self.known |= tokens_of(text)
        self.log.shown.append(Shown(label, text, values=self.disclosed_bytes > before))
        return text

    def inputs(self) -> list[Table]:
        """The live tables that the host made or that were read from a file."""
        return [self.registry.data(m.handle) for m in self.registry.list_handles() if self._is_input(m)]

    def unseen_keys(self) -> set[str]:
        """The keys of the inputs' maps, except those that the model has been shown or has written."""
        for table in self.inputs():
            if table not in self._searched:
                self._searched.add(table)
                keys = map_keys(table)
                self._keys |= keys
                self._plain_names |= set(table.names) - keys
        return {key for key in self._keys - self._plain_names if not tokens_of(key) <= self.known}

    def names_cells(self, entry: LogEntry) -> bool:
        """Whether a step made field names out of cell values, as a pivot or a load from another row does."""
        spec = self._spec(entry.primitive)
        if entry.handle is None or spec is None:
            return False
        if spec.reads:
            return self._may_move_header(entry) and has_new_words(entry, spec, self._before(entry))
        return spreads_cells(entry, spec, list(dict.fromkeys(self._live(*entry.reads) + self.inputs())))

    def _may_move_header(self, entry: LogEntry) -> bool:
        spec = self._spec(entry.primitive)
        if spec is None or not isinstance(file_of(entry, spec), str):
            return False
        return may_move_header(entry, spec, self.registry.files, self._before(entry))

    def _before(self, entry: LogEntry) -> list[LogEntry]:
        return self.log.entries[: entry.step - 1]

    def _render(self, part: Part) -> str:
        if isinstance(part, Listing):
            return self._listing(part)
        if isinstance(part, LogEntry):
            return self._step(part)
        if isinstance(part, DaleError):
            return f"{part.code}: {mask_paths(part.safe_message, self.registry.files)}"
        return part

    def _listing(self, listing: Listing) -> str:
        meta = listing.meta
        open_ = not self.registry.privacy_mode or self._is_input(meta)
        fields = meta.fields
        if keys := self.unseen_keys():
            # A handle may be freed before the step that made it is told of.
            fields = (
                fields_without(self.registry.data(meta.handle), keys) if meta.handle in self.registry else {}
            )
        text = f"{describe_kind(meta, open_)} {describe_fields(fields, listing.room, listing.about)}"
        if meta.description:
            text += f" {json.dumps(clip(meta.description, 200), ensure_ascii=False)}"
        if open_ and meta.notes:
            notes = clip(" ".join(meta.notes), min(_REMARKS_BYTES, listing.room // 3))
            tables = self._live(meta.handle) + self.inputs()
            text += f"\n note: {self._masked(notes, meta.created_by, tables)}"
        return text

    def _step(self, entry: LogEntry) -> str:
        private, output = self.registry.privacy_mode, entry.output
        if entry.error is not None or output is None:
            error = entry.error or DaleError("The step was interrupted.")
            message = PLACES.sub(r"\1 N", error.safe_message) if private else error.safe_message
            text = f"{error.code}: {self._masked(message, entry.primitive, self._tables_behind(entry))}"
            refused_by_loader = not isinstance(error, PolicyError | DuplicateHandleError)
            return self._values(text) if refused_by_loader and self._may_move_header(entry) else text
        if entry.status != "ok":
            return "" if private else f"{output.estimate}."
        spec = self._spec(entry.primitive)
        lines = [self._listing(Listing(entry.handle, 600, json.dumps(entry.params)))] if entry.handle else []
        if lines and self.names_cells(entry):
            lines = [self._values(lines[0])]
        if spec and spec.reveals_values and output.result is not None:
            result = to_json(
                output.result, bytes_mode="base64", inf_nan_mode="strings", fallback=repr
            ).decode()
            lines.append(f"{entry.primitive}: {self._values(mask_paths(result, self.registry.files))}")
        if output.warnings and not private:
            warnings = clip(" ".join(output.warnings), _REMARKS_BYTES)
            lines.append(f" warning: {self._masked(warnings, entry.primitive, self._tables_behind(entry))}")
        outcome = f"wrote {', '.join(entry.writes)}" if entry.writes else "done"
        return "\n".join(lines) or f"{entry.primitive}: {outcome}"

    def _values(self, text: str) -> str:
        """Text that holds cell values, as far as the budget allows."""
        if not self.may_disclose:
            return "(withheld: no cell values may be shown now)"
        text = clip(text, min(VALUE_BYTES_PER_CALL, self.value_bytes_left) - len("..."))
        self.disclosed_bytes += len(text.encode())
        return text

    def _masked(self, text: str, primitive: str, tables: list[Table]) -> str:
        spec = self._spec(primitive)
        keys = self.unseen_keys()
        shapes = [[h, fields_without(self.registry.data(h), keys)] for h in self.registry.handle_names()]
        known = self.known | tokens_of([shapes, self.registry.catalog.names(), spec and signature(spec)])
        text = mask_keys(mask_paths(text, self.registry.files), keys, known, spec)
        return mask_cells(text, dict.fromkeys(tables), known, spec)

    def _tables_behind(self, entry: LogEntry) -> list[Table]:
        """The inputs, and the handles that a step names. One that failed has only its raw parameters."""
        return list(dict.fromkeys(self._live(*tokens_of(list(settings_of(entry).values()))) + self.inputs()))

    def _live(self, *names: str) -> list[Table]:
        return [self.registry.data(name) for name in names if name in self.registry]

    def _is_input(self, meta: HandleMeta) -> bool:
        spec = self._spec(meta.created_by)
        return not meta.source_handles and (spec is None or bool(spec.reads))

    def _spec(self, name: str) -> Primitive | None:
        try:
            return self.registry.catalog.get(name)
        except DaleError:
            return None
