"""Turns what a model sends into the steps of a draft: repairs, parameters and all that it left out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from dale.agent.runtime.draft import Step, settings_in, settings_of
from dale.agent.runtime.inputs import Sources
from dale.agent.runtime.workspace import Workspace
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.engine.steps import split_step
from dale.errors import (
    InvalidParamsError,
    PrimitiveNotFoundError,
    quote,
    suggest,
)
from dale.plans.parameters import Parameter, filled, references, resolve
from dale.plans.shorthand import default_handle
from dale.primitives.calls import parse_call
from dale.primitives.spec import Primitive
from dale.primitives.validation import check_raw


class Editor(Workspace):
    """Edits the draft. It may use the `allowed` primitives. Its `parameters` last from task to task."""

    def __init__(
        self, registry: DataRegistry, log: ActionLog, allowed: Mapping[str, Primitive], sources: Sources
    ) -> None:
        super().__init__(registry, log, sources)
        self.allowed = allowed
        self.parameters: dict[str, Parameter] = {}

    def take(self, sent: Sequence[Any], number: int | None, parameters: Mapping[str, Parameter]) -> None:
        """Change the draft as a call asks: by more steps, or by steps in the place of step `number`."""
        draft = self.draft
        for step in sent:
            check_raw(step if isinstance(step, Mapping) else {})
        if number is not None:
            draft.require(number)
        resolve(parameters, {})
        before = set(draft.steps)
        if number is not None:
            self.undo(number - 1)
            draft.replace(number, sent, self.registry.catalog, self.names)
        elif sent or not parameters:
            del draft.steps[draft.done :]
            for step in sent:
                self._make_way(step)
            draft.append(sent, self.registry.catalog, self.names)
        self._declare(parameters)
        for step in [step for step in draft.steps if step not in before]:
            self._load_before_use(step)

    def answer(self, named: str | None) -> str | None:
        """The handle that a finish means: the one `named`, or else the last step's."""
        steps = [step for step in self.draft.steps if not step.implied]
        return named or (steps[-1].passes_on if steps else None)

    def _declare(self, parameters: Mapping[str, Parameter]) -> None:
        changed = {name for name, new in parameters.items() if self.parameters.get(name, new) != new}
        uses = (n for n, step in enumerate(self.draft.steps) if changed.intersection(references(step.sent)))
        self.undo(next(uses, len(self.draft.steps)))
        # A step of an earlier task keeps the value that it ran with, as a plain constant.
        for entry in self.log.entries if changed else ():
            if changed.intersection(references(dict(entry.as_written or {}))):
                entry.as_written = None
        self.parameters |= parameters
        self.log.parameters = self.parameters

    def _make_way(self, sent: Any) -> None:
        """Drop a step that is sent again in another form, and those built on it, as models resend plans."""
        if not isinstance(sent, dict) or self._is_load(sent):
            return
        steps, name, settings = self.draft.steps, sent.get("name"), settings_of(sent)
        dropped = [s for s in steps if name and s.name == name and name not in settings.values()]
        if not dropped or any(settings in (settings_of(s.sent), settings_of(s.written)) for s in dropped):
            return
        for step in steps:
            if step not in dropped and any(other.name in step.reads for other in dropped):
                dropped.append(step)
        # A check or an output must never vanish unasked.
        if not any(step.writes or (step.call and step.call.primitive.is_check) for step in dropped):
            self.undo(steps.index(dropped[0]))
            self.draft.drop(dropped)

    def _load_before_use(self, step: Step) -> None:
        """Move a new load of an input ahead of the draft's steps that used the old one."""
        maker, steps = self.maker_of(step.name), self.draft.steps
        if maker and not maker.reads and settings_in(maker) != settings_of(step.sent):
            users = [place for place, other in enumerate(self.draft.accepted) if step.name in other.reads]
            if users and self._is_load(step.sent):
                self.undo(users[0])
                for follower in steps[steps.index(step) + 1 :][:1]:
                    follower.opens_call |= step.opens_call
                steps.remove(step)
                steps.insert(users[0], step)
                steps[users[0] + 1].sent = steps[users[0] + 1].written

    def _is_load(self, sent: Any) -> bool:
        spec = self.allowed.get(str(sent.get("primitive")))
        return spec is not None and bool(spec.reads)

    def _sole_handle(self) -> str | None:
        names = [name for name in self.names if name in self.registry or self.shelf[name].entries]
        return names[0] if len(names) == 1 else None

    def _prepare(self, step: Step) -> None:
        """Fill in what the step left out, and parse it."""
        step.bound, step.call = {}, None
        name, params, _ = split_step(step.sent)
        if name not in self.allowed:
            # One that a policy denies is refused as such.
            with suppress(PrimitiveNotFoundError):
                self.registry.catalog.get(name)
            raise PrimitiveNotFoundError(
                f"No primitive {quote(name)} is on offer. {suggest(name, self.allowed)}"
            )
        spec, step.written = self.allowed[name], dict(step.sent)
        parameter, place = default_handle(spec.param_schema), self.draft.steps.index(step)
        if parameter and parameter not in (spec.renamed.get(key, key) for key in params):
            previous = self._sole_handle() if step.opens_call else self.draft.steps[place - 1].passes_on
            if previous is None:
                raise InvalidParamsError(f"Give {quote(parameter)} here: it could be any of several handles.")
            step.written[parameter] = previous
        step.bound = filled(step.written, resolve(self.parameters, {}))
        step.call = parse_call(spec, split_step(step.bound)[1], self.registry.catalog.records)
        step.repeats = self._repeats(step, self.draft.steps[:place])

    def _repeats(self, step: Step, earlier: Sequence[Step]) -> bool:
        """Whether a step would make the same handle again. Models resend plans, and load what is loaded."""
        assert step.call is not None
        same = settings_of(step.bound)
        if (maker := self.maker_of(step.name)) and step.call.references.inputs and settings_in(maker) == same:
            return set(self.sources.changed()).isdisjoint(step.call.references.inputs)
        if (shelved := self.shelf.get(step.name or "")) and shelved.entries and not shelved.reads:
            return settings_of(shelved.bound) == same
        for other in reversed(earlier) if step.name else ():
            if {step.name, *step.reads}.intersection(other.releases):
                return False
            if other.name == step.name and not other.repeats:
                return settings_of(other.bound) == same
        return False
