"""Checks a model's claim to be done against its plan, and gathers what the person should know of it."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from dale.agent.privacy.notes import without_guesses
from dale.agent.privacy.view import ModelView
from dale.agent.prompt.tools import DaleResult, Ending
from dale.agent.runtime.draft import Step, parts_of, settings_of
from dale.agent.runtime.runner import Runner
from dale.engine.steps import handle_name
from dale.errors import ExportError, InvalidParamsError, clip, quote

NOTE_BYTES = 2000
_DROPPED = "The model chose to leave that step out."


def answer_of(ending: Ending, runner: Runner) -> str | None:
    """The handle that an ending names, by itself or through an output."""
    writers = [step for step in runner.draft.accepted if ending.exported_to in step.writes]
    return ending.handle or (writers[-1].passes_on if writers else None)


def conclude(ending: Ending, runner: Runner, view: ModelView) -> DaleResult:
    """The result that an ending stands for. Raises if it names nothing real."""
    steps, exported = runner.draft.accepted, ending.exported_to or None
    if exported and not any(step.call and exported in step.call.references.outputs for step in steps):
        raise ExportError(f"No step has written {quote(exported)}. Export to it, or give 'handle' alone.")
    handle = runner.answer(answer_of(ending, runner))
    if handle is None and exported is None:
        raise InvalidParamsError("Give the answer's 'handle', or 'exported_to', or else 'blocked'.")
    if not (ending.handle or exported) and steps[-1].writes:
        exported = steps[-1].writes[0]
    tables = [runner.registry.stored(handle)] if handle else []
    return DaleResult(
        handle, exported, without_guesses(clip(ending.note or "", NOTE_BYTES), view.known, tables)
    )


def misdirected(handle: str | None, steps: Sequence[Step], outputs: Collection[str]) -> list[str]:
    """A warning if the answer was made after the last export step, so that no output holds it."""
    writers = [step for step in steps if step.writes and not step.repeats]
    if not (writers and handle) or set(outputs) - {name for step in writers for name in step.writes}:
        return []
    makers = [step.call for step in steps[steps.index(writers[-1]) :] if step.name == handle and step.call]
    stray = any(not call.primitive.is_check for call in makers)
    return [f"Output {quote(writers[0].writes[0])} does not hold the answer, {quote(handle)}."] * stray


def left_out(handle: str | None, runner: Runner) -> list[str]:
    """A warning for each input that the plan does not use although it has the fields of one that it does."""
    steps, registry = runner.draft.accepted, runner.registry
    used = {handle, *(name for step in steps if step.writes for name in step.reads)}
    for step in reversed(steps):
        used |= set(step.reads) if step.name in used else set()
    given = [name for name in map(handle_name, runner.sources.files) if name in registry]
    fields = {name: {field.strip().casefold() for field in registry.meta(name).fields} for name in given}
    return [
        f"The plan does not use {quote(name)}, which has the same fields as {quote(twin)}."
        for name in given
        if name not in used and fields[name]
        for twin in [other for other in given if other in used and fields[other] == fields[name]][:1]
    ]


def warnings_of(steps: Sequence[Step], handle: str | None) -> list[str]:
    """The warnings of the steps that the answer and the outputs came from."""
    wanted = {handle, *(name for step in steps if step.writes and not step.repeats for name in step.reads)}
    found: list[str] = []
    for step in reversed(steps):
        if step.entries and step.name in wanted and (output := step.entries[0].output):
            wanted = (wanted - {step.name}) | set(step.reads)
            found[:0] = output.warnings
    return found


def choices_of(runner: Runner, since: int) -> list[str]:
    """How the model settled each stop, and any other option that it gave a loader.

    The task began after `since` entries of the log. The host's own loads, which may stop too, came before.
    """
    # How the model deals with a bad row is also a choice that the person should hear of.
    stops = [e for e in runner.log.entries if e.error and e.error.details.keys() & {"settle", "row"}]
    stops = [entry for entry in stops if entry.step > since or not (entry.reads or entry.off_plan)]
    steps = [step for step in runner.draft.accepted if step.entries]
    told, explained = [], set[Step]()
    for stop in stops:
        assert stop.error is not None
        settling, before = stop.error.details.get("settle", ()), list(parts_of(dict(stop.params)))
        picks = {
            step: {k: v for k, v in parts_of(step.bound) if k in settling and (k, v) not in before}
            for step in steps
            if step.bound["primitive"] == stop.primitive
        }
        explained.update(step for step in picks if picks[step])
        chosen = "; ".join(_spelt(pick) for pick in picks.values() if pick)
        # The repair may be a new function or step rather than a parameter, so describe the later steps.
        repairs = [step.entries[0].says for step in steps if step.entries[0].step > stop.step]
        changed = f"The model chose to {clip('; '.join(repairs[:3]), 600)}." if repairs else _DROPPED
        how = f"The model chose {chosen}." if chosen else changed
        place = f"Step {stop.step} ({stop.primitive})"
        if chosen or stop.step > since:
            told.append(f"{place} stopped: {stop.error.safe_message.removeprefix(f'{place}: ')} {how}")
    for step in steps:
        files = step.call.references.inputs if step.call else ()
        if files and step not in explained and not runner.sources.is_plain(step.bound):
            options = {k: v for k, v in settings_of(step.bound).items() if k != "primitive" and v != files[0]}
            told.append(
                f"The model read {quote(files[0])} with {_spelt(options) or step.bound['primitive']}."
            )
    return list(dict.fromkeys(told))


def _spelt(options: dict[str, Any]) -> str:
    pairs = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in options.items())
    return clip(", ".join(pairs), 400)
