"""The slash commands. None of them involves the model."""

import shlex
from itertools import count
from pathlib import Path

import dale
from dale.cli import Desk, plain, print_answer, print_table, side_files
from dale_dialogue.agent import AgentProcessor, Failure
from dale_dialogue.chat.turns import catch_up
from dale_dialogue.messages import EgressMessage, Message
from dale_dialogue.processor import Processor

# Each command's arguments and purpose. `[HANDLE]` defaults to the last answer.
COMMANDS = {
    "/handles": ("", "List the live handles."),
    "/show": ("[HANDLE]", "Show a handle's first rows."),
    "/log": ("", "Show every step so far, and any cell values that the model saw."),
    "/export": ("[HANDLE] FILE", "Write a handle, in the format of the file's suffix."),
    "/save": ("[HANDLE] FILE", "Save the steps behind a handle as a plan for `dale run`."),
    "/help": ("", "List these commands."),
    "/quit": ("", "Leave, as Ctrl-D does."),
}
_READ_ROWS = ("/handles", "/show", "/export")


class Command(Message):
    """A line that starts with a slash."""


class Done(EgressMessage):
    """A command worked, with a remark or none."""


class Goodbye(EgressMessage):
    """The person is leaving."""


class SlashCommands(Processor[Command, Done | Failure | Goodbye]):
    def __init__(self, agent: AgentProcessor, desk: Desk, keep_formulas: bool) -> None:
        super().__init__()
        self._agent, self._registry, self._keep_formulas = agent, agent.registry, keep_formulas
        self._desk = desk

    async def _process(self, message: Command) -> Done | Failure | Goodbye:
        try:
            name, *words = _split(message.content)
            if name == "/quit":
                return Goodbye("")
            if name in _READ_ROWS:
                catch_up(self._agent, self._desk)
            arguments = self._arguments(name, words)
            return Done(getattr(self, f"_{name[1:]}")(*arguments))
        except dale.DaleError as error:
            return Failure(str(error))

    def _arguments(self, name: str, words: list[str]) -> list[str]:
        if name not in COMMANDS:
            raise dale.InvalidParamsError(f"No command {dale.quote(name)}. {dale.suggest(name, COMMANDS)}")
        usage = COMMANDS[name][0]
        wanted, last = len(usage.split()), self._agent.last_answer
        if "[HANDLE]" in usage and len(words) == wanted - 1:
            if last is None:
                raise dale.InvalidParamsError(f"There is no last answer, so name a handle: {name} {usage}")
            return [last, *words]
        if len(words) != wanted:
            hint = ", with quotes around a path that has spaces" * ("FILE" in usage)
            raise dale.InvalidParamsError(f"Write it as: {name} {usage}".strip() + hint)
        return words

    def _handles(self) -> None:
        rows: list[tuple[str, str, str, str]] = [
            (meta.handle, meta.kind, _size(meta), dale.clip(", ".join(meta.fields), 200))
            for meta in self._registry.list_handles()
        ]
        rows += [(name, "", "", "read when it is used") for name in self._agent.session.shelved]
        print_table(["handle", "kind", "size", "fields"], rows, right=["size"])

    def _show(self, handle: str) -> None:
        self._agent.session.restore(handle)
        print_answer(self._registry.data(handle))

    def _log(self) -> None:
        print(*map(plain, self._agent.log.render().split("\n")), sep="\n")

    def _help(self) -> None:
        print_table(["command", "what it does"], [(f"{n} {u}", does) for n, (u, does) in COMMANDS.items()])

    def _export(self, handle: str, file: str) -> str:
        files, path = self._registry.files, _path(file)
        given = (name for name, output in files.outputs.items() if output.path.resolve() == path.resolve())
        own = next(free for n in count() if (free := "export" + "_" * n) not in files.outputs)
        name = next(given, own)
        if name == own:
            files.register_output(name, path, escape_formulas=not self._keep_formulas)
        try:
            with self._desk.working():
                self._agent.session.restore(handle)
                dale.run_step(self._registry, dale.export_step(self._registry, handle, name), self._agent.log)
                files.require_unchanged()
        finally:
            # Left registered, it would be the model's to overwrite.
            files.outputs.pop(own, None)
        return f"Wrote {handle} to {file}."

    def _save(self, handle: str, file: str) -> str:
        files, path = self._registry.files, _path(file)
        if handle not in self._agent.session.shelved:
            self._registry.meta(handle)
        plan = self._agent.with_task(self._desk.plan("", handle))
        side_files(self._registry, {"plan": path}).write_text("plan", plan.to_json())
        named = {value for step in plan.steps for value in step.values() if isinstance(value, str)}
        words = [_argument(name, files.given(name)) for name in files.inputs if name in named]
        for name in filter(named.__contains__, files.outputs):
            words += ["--out", _argument(name, str(files.outputs[name].path))]
        return f"Saved the plan for {handle}. To repeat it: {shlex.join(['dale', 'run', str(path), *words])}"


def _argument(name: str, place: str) -> str:
    return place if Path(place).stem == name else f"{name}={place}"


def _size(meta: dale.HandleMeta) -> str:
    """Counting the rows of a handle that was never built could take as long as its plan."""
    return "" if meta.known_size is None else f"{meta.known_size:,}"


def _split(line: str) -> list[str]:
    words = shlex.shlex(line, posix=True)
    # A backslash separates folders on Windows, and `#` may be part of a file's name.
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise dale.InvalidParamsError("A quote is never closed.") from None


def _path(file: str) -> Path:
    try:
        path = Path(file).expanduser()
        path.resolve()
    except (RuntimeError, ValueError, OSError):
        raise dale.ExportError(f"{dale.quote(file)} is not a usable path.") from None
    return path
