"""What a model may see. Every text bound for one is made by `ModelView.tell`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakSet

from pydantic_core import to_json

from dale.agent.privacy.maps import fields_without, map_keys
from dale.agent.privacy.masks import mask, mask_paths, tokens_of, whole_cells
from dale.agent.privacy.names import pieces_of
from dale.agent.prompt.shapes import describe_fields, describe_kind
from dale.data.table import Table
from dale.engine.log import ActionLog, LogEntry, Shown
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, LoadError, clip
from dale.primitives.handles import HandleMeta
from dale.primitives.signatures import signature
from dale.primitives.spec import Primitive
from dale.sources.files import FileRegistry

VALUE_BYTES_PER_CALL = 4096
VALUE_BYTES_PER_RUN = 16_384
MESSAGE_BYTES = 32_000
_REMARKS_BYTES = 900
_SMALLEST_GLIMPSE = 100


@dataclass(frozen=True)
class Listing:
    """A handle to describe, with `room` characters for its fields, preferring those `about` this.

    `shape` has the fields of a handle that is not built. `meta` is there if it ever was.
    """

    name: str
    meta: HandleMeta | None
    room: int
    about: str = ""
    shape: Table | None = None


@dataclass(frozen=True)
class Ran:
    """A step that ran, under its number in the model's plan. With `counted`, its remarks are worked out."""

    entry: LogEntry
    number: int = 0
    counted: bool = False
    shape: Table | None = None


@dataclass(frozen=True)
class Values:
    """Text that holds cell values."""

    text: str


# A part's type says how safe it is. Plain text is DALE's own wording or the person's, and goes as it is.
Part = str | Values | Listing | Ran | LogEntry | DaleError


class ModelView:
    """Turns handles, steps and errors into text under the privacy rules, and logs that text in `shown`.

    In private mode, `registry` and `log` are those of the empty twins, so there is nothing to let slip.
    """

    def __init__(
        self, registry: DataRegistry, log: ActionLog, shown: list[Shown], files: FileRegistry
    ) -> None:
        self.registry, self.log, self._shown, self._files = registry, log, shown, files
        self.disclosed_bytes = 0
        # Words that the model has been sent or has written, which it is no secret to repeat.
        self.known: set[str] = set()
        self._keys, self._plain_names, self._searched = set[str](), set[str](), WeakSet[Table]()
        self._names_from_cells: set[str] = set()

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
            if room > VALUE_BYTES_PER_CALL or place >= len(parts) - 6:
                lines.append(clip(self._render(part), limit))
                room -= len(lines[-1].encode())
                self.known |= tokens_of(lines[-1])
            elif lines[-1:] != ["..."]:
                lines.append("...")
        text = "\n".join(filter(None, lines))
        self._shown.append(Shown(label, text, values=self.disclosed_bytes > before))
        return text

    def inputs(self) -> list[Table]:
        """The live tables that the host made or that were read from a file."""
        return [self.registry.stored(m.handle) for m in self.registry.list_handles() if not m.source_handles]

    def unseen_keys(self) -> set[str]:
        """The keys of the inputs' maps, except those that the model has been shown or has written."""
        for table in () if self.registry.privacy_mode else self.inputs():
            if table not in self._searched:
                self._searched.add(table)
                keys = map_keys(table)
                self._keys |= keys
                self._plain_names |= set(table.names) - keys
        return self._unseen(self._keys - self._plain_names)

    def withheld_names(self) -> set[str]:
        """The field names that are data, and that the model has yet to see."""
        return self.unseen_keys() | self._unseen(self._names_from_cells)

    def note_names(self, entry: LogEntry, chosen_rows: bool) -> None:
        """Remember the field names that a model's step made out of cells, which count as values.

        With `chosen_rows`, the step was a load whose options could have taken any row for the header.
        """
        spec, made = self._spec(entry.primitive), entry.handle
        if spec is None or made is None or self.registry.privacy_mode:
            return
        sources = self._live(*entry.reads)
        fresh = self._unseen(made.fields.keys() - {name for table in sources for name in table.names})
        if chosen_rows or (spec.data_typed and not spec.reads):
            self._names_from_cells |= fresh
        elif fresh and not spec.reads:
            # A primitive may spread cells into names without declaring it.
            own = pieces_of([*self.known, *tokens_of([spec.doc, signature(spec), repr(spec.example)])])
            if whole_cells(pieces_of(fresh) - own, [table for table in sources if table.rows.is_built]):
                self._names_from_cells |= fresh

    def _unseen(self, names: set[str]) -> set[str]:
        return {name for name in names if not tokens_of(name) <= self.known}

    def _render(self, part: Part) -> str:
        if isinstance(part, Listing):
            return self._listing(part)
        if isinstance(part, LogEntry | Ran):
            return self._step(part if isinstance(part, Ran) else Ran(part))
        if isinstance(part, DaleError):
            return f"{part.code}: {mask_paths(part.safe_message, self._files)}"
        return self._values(part.text) if isinstance(part, Values) else part

    def _listing(self, listing: Listing) -> str:
        name, meta, private = listing.name, listing.meta, self.registry.privacy_mode
        table = listing.shape or next(iter(self._live(name)), None)
        if table is None or (table.open_ended and not table.schema):
            return f"{name}: {'released' if table is None else 'its fields depend on the data'}"
        fields = self.fields(table)
        text = describe_kind(name, table, None if private or not meta else meta.known_size)
        text += f" {describe_fields(fields, listing.room, listing.about)}"
        text += " and any that the data brings" * table.open_ended
        if meta and meta.description:
            text += f" {json.dumps(clip(meta.description, 200), ensure_ascii=False)}"
        if self._unseen(self._names_from_cells & fields.keys()):
            text = self._values(text)
        if meta and meta.notes and not private:
            notes = clip(" ".join(meta.notes), min(_REMARKS_BYTES, listing.room // 3))
            text += f"\n note: {self._masked(notes, meta.created_by, self._live(name))}"
        return text

    def fields(self, table: Table) -> Mapping[str, str]:
        """A table's names and types, as a model is told them."""
        types = fields_without(table, self.unseen_keys())
        timed = {name for name, traits in table.traits.items() if traits.time and types.get(name) == "str"}
        return {n: "ISO time text" if n in timed else kind for n, kind in types.items()}

    def _step(self, ran: Ran) -> str:
        entry, private = ran.entry, self.registry.privacy_mode
        outcome = f"wrote {', '.join(entry.writes)}" if entry.writes else "done"
        if private and not any(entry is each for each in self.log.entries[entry.step - 1 : entry.step]):
            # The step is not in the rehearsal's log, so it ran on real rows and no detail may be told.
            return f"{entry.primitive}: {outcome if entry.status == 'ok' else 'the person has been told why'}"
        output, behind = entry.output, self._live(*entry.reads)
        if entry.error is not None or output is None:
            return self._failure(entry, entry.error or DaleError("The step was interrupted."))
        if entry.status != "ok":
            return f"{output.estimate}."
        spec, about = self._spec(entry.primitive), json.dumps(entry.params)
        made = entry.handle
        lines = [self._listing(Listing(made.handle, made, 600, about, ran.shape))] if made else []
        if spec and spec.reveals_values and output.result is not None:
            result = to_json(output.result, bytes_mode="base64", inf_nan_mode="strings", fallback=repr)
            lines.append(f"{entry.primitive}: {self._values(mask_paths(result.decode(), self._files))}")
        remarks = entry.handle.remarks() if entry.handle and ran.counted and not private else ()
        for title, said in (("note", remarks), ("warning", () if private else output.warnings)):
            if said:
                text = clip(" ".join(said), _REMARKS_BYTES)
                lines.append(f" {title}: {self._masked(text, entry.primitive, behind)}")
        return f"{ran.number}. " * bool(ran.number) + ("\n".join(lines) or f"{entry.primitive}: {outcome}")

    def _failure(self, entry: LogEntry, error: DaleError) -> str:
        message = self._masked(
            error.safe_message, entry.primitive, self._live(*entry.reads), error.safe_parts
        )
        text = f"{error.code}: {message}"
        # A loader's error may list the names that the model's own options took for the header.
        options = entry.params.keys() - {"name", "description"}
        quotes_data = isinstance(error, LoadError) and len(options) > 1
        return self._values(text) if quotes_data and not self.registry.privacy_mode else text

    def _values(self, text: str) -> str:
        """Text that holds cell values, as far as the budget allows."""
        if not self.may_disclose:
            return "(withheld: no cell values may be shown now)"
        text = clip(text, min(VALUE_BYTES_PER_CALL, self.value_bytes_left) - len("..."))
        self.disclosed_bytes += len(text.encode())
        return text

    def _masked(self, text: str, primitive: str, tables: list[Table], safe: Sequence[str] = ()) -> str:
        text = mask_paths(text, self._files)
        if self.registry.privacy_mode:
            return text
        spec, keys = self._spec(primitive), self.withheld_names()
        shapes = [[h, fields_without(self.registry.stored(h), keys)] for h in self.registry.handle_names()]
        names = [shapes, self.registry.catalog.names(), sorted(self.registry.dropped_fields - keys)]
        known = self.known | tokens_of([names, spec and signature(spec)])
        return mask(text, safe, known, keys, dict.fromkeys(tables + self.inputs()))

    def _live(self, *names: str) -> list[Table]:
        return [self.registry.stored(name) for name in names if name in self.registry]

    def _spec(self, name: str) -> Primitive | None:
        try:
            return self.registry.catalog.get(name)
        except DaleError:
            return None
