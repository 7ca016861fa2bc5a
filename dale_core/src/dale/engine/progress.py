"""Lines about a run, on stderr."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

from dale.errors import clip

if TYPE_CHECKING:
    from dale.engine.log import LogEntry

# Control characters can repaint a terminal, and direction marks can reorder what it shows.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SMALL_ROWS = 20_000


def plain(text: str) -> str:
    """`text` on one line, with anything that a terminal would obey spelt out instead."""
    return UNSAFE.sub(lambda found: ascii(found.group())[1:-1], text)


def say(text: str) -> None:
    """Print one line on stderr."""
    print(plain(text), file=sys.stderr, flush=True)


def show_step(entry: LogEntry) -> None:
    """An `ActionLog` listener that keeps a live line for each step, with its notes beneath."""
    live = sys.stderr.isatty()
    line = f"{entry.number:>2}. {clip(entry.intent or entry.says, 200) or entry.primitive}"
    if entry.status == "running":
        if live:
            print(f"{plain(line)[:70]} ...", end="", file=sys.stderr, flush=True)
        return
    if live:
        print("\r\x1b[K", end="", file=sys.stderr)
    outcome = entry.error.code if entry.error else entry.outcome
    say(f"{line}  [{clip(entry.primitive, 60)} -> {outcome}, {entry.seconds:.2f}s]")
    for note in entry.notes(count=_is_small(entry)):
        say(f"      note: {note}")
    for warning in entry.output.warnings if entry.output else ():
        say(f"      warning: {warning}")


def _is_small(entry: LogEntry) -> bool:
    """Whether a step's remarks cost next to nothing. Those of larger steps are for the log and the report."""
    sizes = [meta.known_size for meta in (entry.handle, *entry.sources) if meta]
    return all(size is not None and size <= _SMALL_ROWS for size in sizes)
