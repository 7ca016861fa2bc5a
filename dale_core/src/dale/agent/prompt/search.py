"""Ranks primitives, functions and measures against a task, with SQLite's full-text search and no model."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import TypeVar

from dale.grammar.records import Record
from dale.primitives.signatures import choices_of
from dale.primitives.spec import Primitive

Entry = TypeVar("Entry", Primitive, Record)
_MAX_WORDS = 200
_FILLER = re.compile(
    "a|an|and|are|as|at|be|by|do|does|for|from|give|how|i|in|is|it|its|me|my|of|on|or|our|that|the|their|this"
    "|to|was|we|were|what|which|with"
)


def words_of(text: str) -> list[str]:
    """The words that are worth searching for, each once."""
    words = dict.fromkeys(re.findall(r"[^\W_]+", text.casefold()))
    return [word for word in words if not _FILLER.fullmatch(word)][:_MAX_WORDS]


def search(entries: Sequence[Entry], query: str, by_name: bool = False) -> list[Entry]:
    """Those that match any word of `query`, best first. One that it names exactly leads.

    Only what an entry says of itself to a model counts: its name and, unless `by_name`, its keywords,
    summary and fixed choices.
    """
    # The stemmer does not bring "significantly" back to "significant".
    words = [form for word in words_of(query) for form in (word, re.sub(r"(?<=\w{5})ly$", "", word))]
    words = list(dict.fromkeys(words))
    if not words:
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(
            "CREATE VIRTUAL TABLE docs USING fts5(name, keywords, summary, choices, tokenize=porter)"
        )
        index.executemany(
            "INSERT INTO docs (rowid, name, keywords, summary, choices) VALUES (?, ?, ?, ?, ?)",
            [
                (place, e.name, e.keywords, e.summary, choices_of(e) if isinstance(e, Primitive) else "")
                for place, e in enumerate(entries)
            ],
        )
        rows = index.execute(
            "SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY bm25(docs, 4, 4, 1, 2), rowid",
            [" OR ".join("name:" * by_name + f'"{word}"' for word in words)],
        ).fetchall()
    named = set(re.findall(r"\w+", query))
    return sorted((entries[place] for (place,) in rows), key=lambda entry: entry.name not in named)
