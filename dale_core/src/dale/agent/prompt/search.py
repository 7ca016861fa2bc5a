"""Ranks primitives against a task, with SQLite's full-text search and no model."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing

from dale.primitives.spec import Primitive

_MAX_WORDS = 200
_FILLER = re.compile(
    "a|an|and|are|as|at|be|by|do|does|for|from|give|how|i|in|is|it|its|me|my|of|on|or|our|that|the|their|this"
    "|to|was|we|were|what|which|with"
)


def words_of(text: str) -> list[str]:
    """The words that are worth searching for, each once."""
    words = dict.fromkeys(re.findall(r"[^\W_]+", text.casefold()))
    return [word for word in words if not _FILLER.fullmatch(word)][:_MAX_WORDS]


def search(specs: Sequence[Primitive], query: str) -> list[Primitive]:
    """The primitives that match any word of `query`, best first. One that it names exactly leads."""
    words = words_of(query)
    if not words:
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE docs USING fts5(name, keywords, summary, doc, tokenize=porter)")
        index.executemany(
            "INSERT INTO docs (rowid, name, keywords, summary, doc) VALUES (?, ?, ?, ?, ?)",
            [(place, s.name, s.keywords, s.summary, s.doc[:600]) for place, s in enumerate(specs)],
        )
        rows = index.execute(
            "SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY bm25(docs, 4, 4, 1, 0.1), rowid",
            [" OR ".join(f'"{word}"' for word in words)],
        ).fetchall()
    named = set(re.findall(r"\w+", query))
    return sorted((specs[place] for (place,) in rows), key=lambda spec: spec.name not in named)
