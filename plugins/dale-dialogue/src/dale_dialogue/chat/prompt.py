"""Where the person's lines come from: a prompt with history and completion, or else a pipe."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.output import create_output

import dale
from dale.cli import plain
from dale_dialogue.chat.slash import COMMANDS


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def read_lines(registry: dale.DataRegistry) -> Iterator[str]:
    """Each line, until the input ends."""
    if not is_interactive():
        yield from (line.decode(errors="replace") for line in sys.stdin.buffer)
        return
    session = PromptSession[str](
        "dale> ",
        history=InMemoryHistory() if registry.privacy_mode else open_history(),
        completer=NameCompleter(registry),
        complete_while_typing=False,
        output=create_output(sys.stderr),
    )
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                # Left to handle SIGINT, the prompt would displace the handler that stops a Polars query.
                yield session.prompt(handle_sigint=False)


def open_history() -> History:
    """History in a file that only its owner can read, or else in memory."""
    try:
        state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
        path = Path(state, "dale", "chat-history")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.chmod(0o600)
    except (OSError, RuntimeError):
        return InMemoryHistory()
    return FileHistory(path)


class NameCompleter(Completer):
    """Completes commands, handles and paths in a command, and handles and fields in a request."""

    def __init__(self, registry: dale.DataRegistry) -> None:
        self._registry = registry

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        word, handles = re.split(r"\s", line)[-1], self._registry.list_handles()
        names = [meta.handle for meta in handles]
        if not line.startswith("/"):
            names += [plain(field) for meta in handles for field in meta.fields]
        elif word == line:
            names = list(COMMANDS)
        for name in dict.fromkeys(names):
            if name.casefold().startswith(word.casefold()):
                yield Completion(name, -len(word))
        if word != line and "FILE" in COMMANDS.get(line.split(" ")[0], ("",))[0]:
            yield from PathCompleter(expanduser=True).get_completions(Document(word), complete_event)
