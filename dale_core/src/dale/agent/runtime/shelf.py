"""The shelf: handles whose rows are not kept, but only the step that can make them again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from dale.agent.runtime.draft import Step
from dale.engine.later import Later, look_ahead
from dale.primitives.params import HandleRef
from dale.primitives.references import References


class Shelf(dict[str, Step]):
    """Steps by the name of their handle, which is built when a plan uses it.

    A table of a database is here until it is used. So is a large handle that was built with only the fields
    that its plan needed, as the next plan may need others.
    """

    def behind(self, names: Iterable[str]) -> list[Step]:
        """The steps that bring these handles back, in the order in which they must run."""
        needed: dict[str, Step] = {}

        def visit(name: str) -> None:
            if name in self and name not in needed:
                for source in self[name].reads:
                    visit(source)
                needed[name] = self[name]

        for name in names:
            visit(name)
        return list(needed.values())

    def built_on(self, names: Collection[str]) -> list[str]:
        """The handles here that are made straight from any of these."""
        return [name for name, step in self.items() if not set(step.reads).isdisjoint(names)]

    def drop_orphans(self, live: Collection[str]) -> None:
        """Forget the steps whose sources the host has released."""
        while lost := [n for n, s in self.items() if any(r not in live and r not in self for r in s.reads)]:
            for name in lost:
                del self[name]


def wants(steps: Sequence[Step], whole: Iterable[str]) -> list[Later]:
    """What the later steps need of each step's result, if only the `whole` handles are wanted after."""
    calls = [step.call for step in steps if step.call]
    if not calls:
        return []
    handles = [(name, HandleRef()) for name in whole]
    reader = replace(calls[-1].primitive, needs="all", creates_handle=False)
    end = replace(calls[-1], primitive=reader, references=References(handles=handles))
    return look_ahead([*calls, end])[0][:-1]
