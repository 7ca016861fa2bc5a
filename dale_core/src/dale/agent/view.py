"""What a model may see. Every text bound for one is made by `ModelView.tell`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from dale.agent.masking import PLACES, any_is_a_cell, mask_cells, mask_paths, pieces_of, tokens_of
from dale.agent.shapes import describe_fields, describe_kind
from dale.calls import parse_call
from dale.data.table import Table
from dale.errors import DaleError, clip
from dale.handles import HandleMeta
from dale.log import ActionLog, LogEntry, Shown
from dale.params import FileRef
from dale.references import parameter_marked
from dale.registry import DataRegistry
from dale.signatures import signature
from dale.spec import Primitive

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

    def names_cells(self, entry: LogEntry) -> bool:
        """Whether a step made field names out of cell values, as a pivot does."""
        spec = self._spec(entry.primitive)
        if entry.handle is None or spec is None or spec.reads:
            return False
        tables = list(dict.fromkeys(self._live(*entry.reads) + self.inputs()))
        older = {pair for table in tables for pair in table.types.items()}
        made = dict(entry.handle.fields.items() - older)
        # A record's type spells out the names inside it.
        nested = tokens_of([kind for kind in made.values() if "{" in kind])
        fresh = pieces_of([*made.keys() - dict(older).keys(), *nested]) - tokens_of(_settings(entry))
        if fresh:
            familiar = tokens_of([list(older), spec.doc, signature(spec), repr(spec.example)])
            fresh -= pieces_of([*familiar, *dict(older)])
        return any_is_a_cell(fresh, tables)

    def picks_header(self, name: str, params: Mapping[str, Any]) -> bool:
        """Whether a step could make a file's row its field names: by a row number, or by the wrong loader."""
        spec = self._spec(name)
        if spec is None or not parameter_marked(spec.param_schema, FileRef):
            return False
        try:
            call = parse_call(spec, params)
        except DaleError:
            return False
        paths = [path for file, path in self.registry.files.inputs.items() if file in call.references.inputs]
        numbered = any(type(value) is int for value in call.params.model_dump(exclude_defaults=True).values())
        return bool(spec.reads) and any(numbered or not p.name.lower().endswith(spec.reads) for p in paths)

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
        text = f"{describe_kind(meta, open_)} {describe_fields(meta.fields, listing.room, listing.about)}"
        if meta.description:
            text += f" {json.dumps(clip(meta.description, 200), ensure_ascii=False)}"
        if open_ and meta.notes:
            notes = clip(" ".join(meta.notes), min(_REMARKS_BYTES, listing.room // 3))
            tables = self._live(meta.handle) + self.inputs()
            text += f"\n note: {self._masked(notes, meta.created_by, tables)}"
        return text

    def _step(self, entry: LogEntry) -> str:
        private, output = self.registry.privacy_mode, entry.output
        revealing = self.picks_header(entry.primitive, entry.params)
        if entry.error is not None or output is None:
            error = entry.error or DaleError("The step was interrupted.")
            message = PLACES.sub(r"\1 N", error.safe_message) if private else error.safe_message
            text = f"{error.code}: {self._masked(message, entry.primitive, self._tables_behind(entry))}"
            return self._values(text) if revealing else text
        if entry.status != "ok":
            return "" if private else f"{output.estimate}."
        spec = self._spec(entry.primitive)
        lines = [self._listing(Listing(entry.handle, 600, json.dumps(entry.params)))] if entry.handle else []
        if lines and (revealing or self.names_cells(entry)):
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
            return "(withheld: no more cell values may be shown in this run)"
        text = clip(text, min(VALUE_BYTES_PER_CALL, self.value_bytes_left) - len("..."))
        self.disclosed_bytes += len(text.encode())
        return text

    def _masked(self, text: str, primitive: str, tables: list[Table]) -> str:
        spec = self._spec(primitive)
        shapes = [[meta.handle, dict(meta.fields)] for meta in self.registry.list_handles()]
        known = self.known | tokens_of([shapes, self.registry.catalog.names(), spec and signature(spec)])
        return mask_cells(mask_paths(text, self.registry.files), dict.fromkeys(tables), known, spec)

    def _tables_behind(self, entry: LogEntry) -> list[Table]:
        """The inputs, and the handles that a step names. One that failed has only its raw parameters."""
        return list(dict.fromkeys(self._live(*tokens_of(_settings(entry))) + self.inputs()))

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


def _settings(entry: LogEntry) -> list[Any]:
    """A step's parameters, without those that only label its new handle."""
    return [value for key, value in entry.params.items() if key not in ("name", "description")]
