"""Types a table of text as a whole, though it may come in pieces and may not fit in memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import polars as pl

import dale
from dale_loaders.grids import clocks, dates
from dale_loaders.grids.columns import Reader, names_dates, names_versions
from dale_loaders.grids.names import listed, matched
from dale_loaders.grids.scan import scan
from dale_loaders.grids.tally import Look, Piece, Tally
from dale_loaders.grids.type_options import TypeParams
from dale_loaders.grids.verdicts import Verdict, judge
from dale_loaders.threads import ahead

Setting = TypeVar("Setting", bound=str)

_NOTES_SHOWN = 12
_ROWS_WORTH_THREADS = 200_000
_CELLS_SAMPLED = 20_000
_PIECES_TO_A_SHARE = 2


@dataclass(frozen=True, eq=False)
class Texts:
    """A piece whose text is in memory."""

    columns: Mapping[str, pl.Series]
    height: int
    locate: Callable[[int], str]

    def texts(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """The cells of these fields."""
        return {name: self.columns[name] for name in names}

    def place(self, row: int) -> str:
        """Where a row is."""
        return self.locate(row)


def type_columns(text: pl.DataFrame, params: TypeParams | None = None, *, first_line: int = 1) -> dale.Table:
    """Columns of text as numbers, dates and so on, by the rules of `load_csv`.

    Args:
        params: The overrides. A loader whose parameters inherit `TypeParams` can pass its own.
        first_line: The line of the file that holds the first row, for messages.
    """
    columns = {cells.name: cells.alias("").cast(pl.String).replace("", None) for cells in text}
    typist = Typist(readers_for(list(columns), params or TypeParams()), ".")
    typist.take(Texts(columns, text.height, lambda row: f"line {first_line + row}"))
    return typist.table()


def readers_for(names: Sequence[str], params: TypeParams, *, escaped: bool = False) -> dict[str, Reader]:
    """Each field's reader, as far as the parameters settle it."""
    asked = matched(params.types, names)
    for name in params.types.keys() - asked.keys():
        raise dale.FieldNotFoundError(
            f"types names {dale.quote(name)}, which is no field. Load without types to see the fields."
        )
    wanted: dict[str, str] = dict.fromkeys(matched(params.codes, names).values(), "text")
    wanted |= {field: params.types[name] for name, field in asked.items()}
    marks, orders = _by_field(params.decimal, names), _by_field(params.date_order, names)
    usual = Reader(None, None, None, params.date_format, params.century, params.negative, escaped)
    order = dates.order_of(params.date_format)
    return {
        name: replace(
            usual,
            versioned=names_versions(name),
            dated=names_dates(name),
            wanted=wanted.get(name),
            mark=marks.get(name),
            order=order or orders.get(name),
        )
        for name in names
    }


def _by_field(setting: Setting | Mapping[str, Setting] | None, names: Sequence[str]) -> Mapping[str, str]:
    if isinstance(setting, Mapping):
        return {field: setting[name] for name, field in matched(setting, names).items()}
    return dict.fromkeys(names, setting) if setting else {}


class Typist:
    """Takes a table's pieces in order, and then gives the table.

    Attributes:
        usual_mark: The decimal mark to assume where no column proves one.
        names: The fields that are wanted. The others are read only if they could settle a doubt.
        keep: Whether the values are held. If not, the table reads its pieces again when it is used.
        stored: Fields whose decimal mark is a workbook's own, and says nothing of its text.
    """

    def __init__(
        self,
        readers: Mapping[str, Reader],
        usual_mark: str | None,
        wanted: Callable[[str], bool] | None = None,
    ) -> None:
        self.usual_mark, self.keep, self.stored = usual_mark, True, set[str]()
        self.names = list(filter(wanted, readers)) if wanted else list(readers)
        self.names = self.names or list(readers)[:1]
        self.tallies = {name: Tally(name, reader) for name, reader in readers.items()}
        self.pieces: list[Piece] = []
        self._held: list[dict[str, dict[str, pl.Series]]] = []
        self._waiting: list[tuple[Piece, Mapping[str, Look]]] | None = []
        self._sizes = dict.fromkeys(self.names, 0)

    @property
    def nbytes(self) -> int:
        """What the values so far take, or would take if they were held."""
        return sum(self._sizes.values())

    def assume(self, name: str, **known: Any) -> None:
        """Tell a field's reader what the file's format says of it. Call it before any piece comes."""
        self.tallies[name].reader = replace(self.tallies[name].reader, **known)

    def look(self, texts: Mapping[str, pl.Series], *, verbatim: bool = False) -> dict[str, Look]:
        """Read a piece's wanted fields, if their readers are chosen yet. Any thread may call it."""
        return {name: self.tallies[name].look(texts[name], verbatim=verbatim) for name in self.names}

    def add(self, piece: Piece, looks: Mapping[str, Look]) -> None:
        """Count in the next piece, which `look` has seen."""
        if self._waiting is None:
            values = {name: self.tallies[name].add(piece, look) for name, look in looks.items()}
            for name, ways in values.items():
                cells = next(iter(ways.values()), looks[name].text)
                self._sizes[name] += int(cells.estimated_size()) + 16 * len(cells) * (
                    cells.dtype == pl.String
                )
            self.pieces.append(piece)
            self._held.append(values if self.keep else {})
        else:
            self._waiting.append((piece, looks))
            if sum(each.height for each, _ in self._waiting) * len(self.names) >= _CELLS_SAMPLED:
                self._choose_readers()

    def take(self, piece: Piece) -> None:
        """Read and count in the next piece."""
        self.add(piece, self._look_at_once(piece.texts(self.names), piece.height))

    def is_filled(self, name: str) -> bool:
        """Whether a wanted field has any cell, once every piece has come."""
        self._choose_readers()
        return self.tallies[name].filled > 0

    def drop(self, names: Iterable[str]) -> None:
        """Leave these fields out of the table."""
        for name in names:
            del self.tallies[name]
        self.names = [name for name in self.names if name in self.tallies]

    def _choose_readers(self) -> None:
        """The first pieces choose together, so that one short file does not speak for a folder."""
        waiting, self._waiting = self._waiting, None
        for name in self.names if waiting else ():
            self.tallies[name].fit(pl.concat([looks[name].text for _, looks in waiting or ()]))
        for piece, looks in waiting or ():
            self.add(
                piece, self._look_at_once({name: look.text for name, look in looks.items()}, piece.height)
            )

    def _look_at_once(self, texts: Mapping[str, pl.Series], height: int) -> dict[str, Look]:
        if height < _ROWS_WORTH_THREADS or self._waiting is not None:
            return self.look(texts)
        looks = ahead(lambda name: self.tallies[name].look(texts[name]), self.names)
        return dict(zip(self.names, looks, strict=True))

    def let_go(self) -> None:
        """Hold no values from now on."""
        self.keep, self._held = False, [{} for _ in self._held]

    def table(
        self,
        notes: Iterable[str] = (),
        decided: Mapping[str, list[str]] | None = None,
        checks: Iterable[Callable[[], None]] = (),
    ) -> dale.Table:
        """The typed table. `decided` has further notes, each with its fields."""
        verdicts = self._verdicts()
        shape: dict[str, Any] = {
            "notes": (*notes, *_summary(verdicts, decided or {})),
            "doubts": {name: each.doubt for name, each in verdicts.items() if each.doubt},
            "traits": {name: each.traits for name, each in verdicts.items() if each.traits},
            "decisions": _decisions({n: each for n, each in verdicts.items() if n not in self.stored}),
        }
        rules = {name: each.rule for name, each in verdicts.items()}
        if not self.keep:
            height = sum(piece.height for piece in self.pieces)
            widths = {name: self._sizes[name] / max(height, 1) for name in rules}
            starts = range(0, len(self.pieces), _PIECES_TO_A_SHARE)
            shares = [scan(self.pieces[start : start + _PIECES_TO_A_SHARE], rules) for start in starts]
            plan = scan(self.pieces, rules)
            return dale.Table.scan(plan, height, widths=widths, checks=checks, pieces=shares, **shape)
        parts: dict[str, list[pl.Series]] = {name: [] for name in rules}
        for piece, held in zip(self.pieces, self._held, strict=True):
            values = {
                name: rule.widened(ways[rule.way])
                for name, rule in rules.items()
                if (ways := held.get(name)) and rule.reader is self.tallies[name].reader
            }
            again = (
                piece.texts([name for name in rules if name not in values])
                if len(values) < len(rules)
                else {}
            )
            for name, rule in rules.items():
                parts[name].append(values[name] if name in values else rule.read(again[name]))
        return dale.Table(pl.DataFrame({name: pl.concat(each) for name, each in parts.items()}), **shape)

    def _verdicts(self) -> dict[str, Verdict]:
        self._choose_readers()
        for name in self.names:
            self.tallies[name].fit(pl.Series(dtype=pl.String), last=True)
        self._require_format_used()
        lengths = [name for name in self.names if _turned_out_lengths(self.tallies[name])]
        for name in lengths:
            self.tallies[name] = Tally(name, replace(self.tallies[name].reader, kind="duration"))
        self._tally_again(lengths)
        if kinds := {self.tallies[name].reader.kind for name in self.names if self.tallies[name].is_open}:
            self._tally_again(
                [name for name in self._fitted_others() if self.tallies[name].reader.kind in kinds]
            )
        seen = [
            each
            for name, each in self.tallies.items()
            if each.ways and each.filled and name not in self.stored
        ]
        conventions = {proof for each in seen if (proof := each.proof)}
        if self.usual_mark and not conventions & {".", ","}:
            conventions.add(self.usual_mark)
        return {name: judge(self.tallies[name], conventions) for name in self.names}

    def _fitted_others(self) -> list[str]:
        """The fields that are not wanted, with readers chosen by the first piece."""
        others = [name for name in self.tallies if name not in set(self.names)] if self._is_pruned else []
        for name, text in self.pieces[0].texts(others).items() if others else ():
            self.tallies[name].fit(text)
        return others

    @property
    def _is_pruned(self) -> bool:
        return len(self.names) < len(self.tallies)

    def _tally_again(self, names: list[str]) -> None:
        for piece, held in zip(self.pieces, self._held, strict=True) if names else ():
            for name, text in piece.texts(names).items():
                self.tallies[name].add(piece, self.tallies[name].look(text))
                held.pop(name, None)

    def _require_format_used(self) -> None:
        """A format that fits nothing would leave the dates that it was meant for as text or numbers."""
        if not any(each.reader.date_format for each in self.tallies.values()):
            return
        self._fitted_others()
        if all(each.reader.kind != "date" and each.reader.cells for each in self.tallies.values()):
            raise dale.LoadError(
                "date_format fits no column. Give the format that the dates have, or leave it out.",
                {"settle": ["date_format"]},
            )


def _turned_out_lengths(tally: Tally) -> bool:
    """Whether what seemed times of day has a cell such as 25:30:00."""
    if tally.reader.kind != "time" or tally.reader.wanted:
        return False
    unread = tally.ways[""].signs.get("unread")
    return unread is not None and clocks.are_lengths([unread.cell or ""])


def _decisions(verdicts: Mapping[str, Verdict]) -> dict[str, Any]:
    """The parameters that make another file be read as this one was."""
    decisions: dict[str, Any] = {}
    for parameter, choices in {"decimal": (".", ","), "date_order": ("day", "month")}.items():
        chosen = {name: each.convention for name, each in verdicts.items() if each.convention in choices}
        if chosen:
            decisions[parameter] = chosen if len(set(chosen.values())) > 1 else next(iter(chosen.values()))
    codes = [name for name, each in verdicts.items() if each.is_code]
    return decisions | ({"codes": codes} if codes else {})


def _summary(verdicts: Mapping[str, Verdict], decided: Mapping[str, list[str]]) -> list[str]:
    """One note for each decision, however many fields it was taken for."""
    decisions = {decision: list(names) for decision, names in decided.items() if names}
    for name, verdict in verdicts.items():
        for note in verdict.notes:
            decisions.setdefault(f"{note}.", []).append(name)
    for name, verdict in verdicts.items():
        if verdict.doubt:
            decisions.setdefault(f"left as text: {verdict.doubt.reason}", []).append(name)
    taken = list(decisions.items())
    notes = [f"{listed(names)}: {decision}" for decision, names in taken[:_NOTES_SHOWN]]
    if rest := list(dict.fromkeys(name for _, names in taken[_NOTES_SHOWN:] for name in names)):
        notes.append(f"{listed(rest)}: more decisions of these kinds were taken.")
    return notes
