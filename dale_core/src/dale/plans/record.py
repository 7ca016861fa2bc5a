"""A whole run, as a report tells it."""

from dataclasses import dataclass, field

from dale.engine.log import ActionLog
from dale.plans.answer import Answer


@dataclass
class RunRecord:
    """A run so far. `answer` is set on success, and `error` is whatever ended the run otherwise."""

    task: str
    private: bool
    log: ActionLog
    files: list[str] = field(default_factory=list)
    answer: Answer | None = None
    error: BaseException | None = None
