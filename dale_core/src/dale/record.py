"""A whole run, as a report tells it."""

from dataclasses import dataclass, field

from dale.answer import Answer
from dale.log import ActionLog


@dataclass
class RunRecord:
    """A run so far. `answer` is set on success, and `error` is whatever ended the run otherwise."""

    task: str
    private: bool
    log: ActionLog
    files: list[str] = field(default_factory=list)
    answer: Answer | None = None
    error: BaseException | None = None
