"""What reaches the terminal. The answer goes to stdout, and everything else to stderr."""

from __future__ import annotations

import json
import re
import signal
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from dale.engine.progress import UNSAFE, plain, say
from dale.errors import DaleError, clip

if TYPE_CHECKING:
    from dale.data.table import Table
    from dale.engine.gate import Approve

_SHOWN_ROWS = 50
_SHOWN_FAILURES = 10
_SHOWN_FIELDS = 40
_SHOWN_CELL_BYTES = 200
_JSON_BATCH_ROWS = 100_000
# A string, or infinity spelt as a number that many JSON readers refuse.
_INFINITY = re.compile(r'("(?:[^"\\]|\\.)*+")|(-?)1e999')


def agree(question: str) -> bool:
    """Whether a person at the terminal answers yes. With no terminal, nobody does."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    if hasattr(signal, "siginterrupt"):
        # Polars' own handler restarts a blocked read, which would make Ctrl-C wait for Enter.
        signal.siginterrupt(signal.SIGINT, True)
    print(f"\n{plain(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def approver(yes: bool) -> Approve:
    """Opens the gate for `--yes`, or when a person at the terminal agrees."""
    return lambda estimate: yes or agree(f"{estimate}. Run it anyway?")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[str] = ()) -> None:
    """Print text as a table on stdout, with the `right` columns aligned as numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        grid.add_column(Text(plain(name)), justify="right" if name in right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(plain(cell)) for cell in row))
    # Squeezed into too little room, a table is a column of letters.
    roomy = sys.stdout.isatty() and Console().width >= 12 * len(header)
    Console(width=None if roomy else 10_000).print(grid)


def print_json(value: Any) -> None:
    """Print a value as JSON on stdout."""
    print(json.dumps(value, indent=2))


def print_answer(data: Table | None, result: Any = None, *, as_json: bool = False) -> None:
    """Print a table's rows, or else a step's result."""
    from dale.data.text import to_jsonable

    if data is None:
        print_json(to_jsonable(result))
    elif as_json:
        _print_json_rows(data)
    else:
        _print_rows(data)


def print_failed_rows(rows: Table) -> None:
    """Print the first of the rows that failed a check, on stderr."""
    # A fault in a field that the check never read must not hide the check's own message.
    with redirect_stdout(sys.stderr), suppress(DaleError):
        if rows.max_rows:
            _print_rows(rows, _SHOWN_FAILURES, "`dale run --failed-rows FILE` writes all")


def _print_rows(data: Table, limit: int = _SHOWN_ROWS, how: str = "--json or --out gives all") -> None:
    from dale.data.text import to_text
    from dale.data.types import NUMBERS

    # One row more tells whether there are others, without counting them.
    top = data.keeping(set(data.names[:_SHOWN_FIELDS]).__contains__).head(limit + 1)
    more = top.frame.height > limit
    columns = top.head(limit).columns(data.names[:_SHOWN_FIELDS])
    cells = [[clip(cell or "", _SHOWN_CELL_BYTES) for cell in to_text(column.values)] for column in columns]
    numbers = [column.name for column in columns if column.kind in NUMBERS]
    print_table([column.name for column in columns], zip(*cells, strict=True), numbers)
    if more or len(data.names) > _SHOWN_FIELDS:
        height = f"{data.height:,}" if data.rows.counted else f"over {limit}" if more else top.height
        say(f"This is part of {height} rows and {len(data.names):,} fields; {how}.")
    elif not top.height:
        say("There are no rows." if limit != _SHOWN_ROWS else "The answer has no rows.")


def _print_json_rows(data: Table) -> None:
    from dale.data.text import to_json_text

    bare = data.holds == "value" and data.kind != "dict"
    frames = (frame for batch in data.rows.batches() for frame in batch.iter_slices(_JSON_BATCH_ROWS))
    sys.stdout.flush()
    out = sys.stdout.buffer
    out.write(b"[")
    for place, frame in enumerate(frame for frame in frames if frame.height):
        text = to_json_text(frame.to_series() if bare else frame).str.join(",\n").item()
        if "1e999" in text:
            text = _INFINITY.sub(lambda found: found[1] or f'"{found[2]}Infinity"', text)
        if sys.stdout.isatty():
            text = "\n".join(
                UNSAFE.sub(lambda c: f"\\u{ord(c.group()):04x}", line) for line in text.split("\n")
            )
        out.write((",\n" if place else "").encode() + text.encode())
    out.write(b"]\n")
    out.flush()
