"""Rules about a whole field, such as that most rows have both values. No single row can settle one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Rule:
    """A verdict on a field. It can be pickled, and equal rules are the same rule.

    Attributes:
        judge: Takes the evidence from all the rows, which may be stacked from parts, and then `about`. It
            raises if the rule is broken.
    """

    judge: Callable[..., None]
    about: tuple[object, ...]

    def apply(self, evidence: pl.DataFrame) -> None:
        """Raise if the evidence breaks the rule."""
        self.judge(evidence, *self.about)


class Hearing:
    """Where only some of the rows are at hand, notes the rules that are met, for a verdict elsewhere.

    Attributes:
        met: Each rule, and whether any row was suspect.
        evidence: What these rows say about the rules that are `wanted`.
    """

    def __init__(self, wanted: frozenset[Rule] = frozenset()) -> None:
        self.wanted = wanted
        self.met: dict[Rule, bool] = {}
        self.evidence: dict[Rule, pl.DataFrame] = {}

    def note(self, rule: Rule, suspects: pl.Series) -> pl.Series:
        """Record whether any row is suspect, and give true for each."""
        if suspects.any():
            self.met[rule] = True
        return suspects.is_null() | suspects.is_not_null()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Within this, rules are noted here and never judged."""
        token = hearing.set(self)
        try:
            yield
        finally:
            hearing.reset(token)


hearing: ContextVar[Hearing | None] = ContextVar("hearing", default=None)
