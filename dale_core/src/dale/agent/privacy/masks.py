"""Finds cell values and paths in text that should hold none. It backs up a primitive's own care."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from dale.data.table import Table
from dale.data.text import to_text
from dale.data.types import NUMBERS, kind_of, list_items, record_parts
from dale.errors import DaleError
from dale.sources.files import FileRegistry

TOKEN = re.compile(r"\w+(?:[-.@:/+]\w+)*")
NUMBER = re.compile(r"\d+(?:\.\d+)?")
QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")""")
KEY = "<key>"
# Row numbers and counts, such as "row 12" or "3 keys". A model may see these outside private mode.
_FIGURES = (
    r"(?i:\b(?:rows?|lines?|items?|records?) \d+(?:,\d{3})*(?:(?:, | and | to )\d+(?:,\d{3})*)*"
    r"|\b\d[\d,]*(?: of (?:the )?\d[\d,]*)? (?:\w+ )?(?:rows?|lines?|keys?|cells?|values?)\b)"
)
_SHORTEST = 3
_WORD = re.compile(r"\w+")
# Of rows that are not in memory, no more than these are read for the sake of a message.
_SEARCHED_ROWS = 10_000


def tokens_of(value: Any) -> set[str]:
    """The words and numbers in some text or JSON."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return {*TOKEN.findall(text), *_WORD.findall(text)}


def mask_paths(text: str, files: FileRegistry) -> str:
    """`text` without the registered files' paths and folders."""
    paths = [*files.inputs.values(), *(output.path for output in files.outputs.values())]
    paths = [each for path in paths if path.is_absolute() for each in (path, path.resolve())]
    places = {str(place) for path in paths for place in (path, path.parent) if place.name}
    for place in sorted(places, key=len, reverse=True):
        text = text.replace(place, "<path>")
    return text


def mask(text: str, safe: Sequence[str], known: set[str], keys: set[str], tables: Iterable[Table]) -> str:
    """`text` without the words that it may have taken from these tables' cells, or from these `keys`.

    The `safe` phrases stay, and so do the words that the model has seen or written, which are `known`.
    """
    phrases = [re.escape(phrase) for phrase in sorted(safe, key=len, reverse=True)]
    # After the split, the pieces at even indexes are those not known to be safe.
    pieces = re.split(f"({'|'.join([*phrases, _FIGURES])})", text)
    filled = "\n".join(pieces[::2])
    unknown = set(TOKEN.findall(filled)) - known
    # An ordinary word often occurs inside a cell by chance, so it is masked only if it is a whole cell.
    prose = {word for word in unknown if _is_prose(word, text)}
    prose -= set(TOKEN.findall(" ".join(QUOTED.findall(text))))
    listed, tables = "\n".join(keys), list(tables)
    hidden = dict.fromkeys(in_cells(unknown - prose, tables) | whole_cells(prose, tables), "<value>")
    hidden |= {word: KEY for word in unknown if word in (keys if word in prose else listed)}
    pieces[::2] = [TOKEN.sub(lambda word: hidden.get(word[0], word[0]), piece) for piece in pieces[::2]]
    return "".join(pieces)


def in_cells(tokens: set[str], tables: Iterable[Table]) -> set[str]:
    """The tokens that are a number in these tables, or part of a text or a time."""
    sought = {token for token in tokens if len(token) >= _SHORTEST}
    numbers = {token: float(token) for token in sought if NUMBER.fullmatch(token)}
    found: set[str] = set()
    for cells in _cells_like(sought, tables):
        if kind_of(cells.dtype) in NUMBERS:
            sizes = cells.cast(pl.Float64).abs()
            held = set(sizes.filter(sizes.is_in(list(numbers.values()))).unique())
            found |= {token for token, number in numbers.items() if number in held}
        else:
            text = to_text(cells)
            text = text.filter(text.str.contains_any(list(sought))).unique()
            found |= {token for token in sought - found if text.str.contains(token, literal=True).any()}
    return found


def whole_cells(words: set[str], tables: Iterable[Table]) -> set[str]:
    """The words that are the whole text of a cell."""
    texts = map(to_text, _cells_like(words, tables))
    return {word for text in texts for word in text.filter(text.is_in(list(words))).unique()}


def _is_prose(word: str, text: str) -> bool:
    """Whether a word reads as ordinary prose: it is whole, and has a capital only to start a sentence."""
    within = (
        re.search(rf"[^.?!\n] {word}\b", text) if word.isalpha() and word.istitle() else not word.islower()
    )
    return word.isalpha() and not within and f"{word}..." not in text


def _cells_like(sought: set[str], tables: Iterable[Table]) -> Iterator[pl.Series]:
    """Each flat column that could hold one of `sought`. Numbers and times cannot, if none has a digit."""
    digits = any(NUMBER.search(token) for token in sought)
    for table in tables if sought else ():
        for column in _at_hand(table):
            yield from (leaf for leaf in _leaves(column) if digits or kind_of(leaf.dtype) in ("str", "mixed"))


def _at_hand(table: Table) -> pl.DataFrame:
    if table.rows.is_built:
        return table.frame
    if not table.rows.depth:
        with suppress(DaleError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return table.head(_SEARCHED_ROWS).frame
    return pl.DataFrame()


def _leaves(values: pl.Series) -> Iterator[pl.Series]:
    kind = kind_of(values.dtype)
    if kind == "list":
        yield from _leaves(list_items(values))
    elif kind in ("record", "tuple"):
        for part in record_parts(values).values():
            yield from _leaves(part)
    elif kind not in ("bool", "null"):
        yield values.alias("")
