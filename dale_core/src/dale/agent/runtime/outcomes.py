"""How a run with a model ended, and what it cost."""

from dataclasses import dataclass
from typing import Any

from dale.agent.prompt.tools import DaleResult
from dale.errors import DaleError


class AgentError(DaleError):
    """The model did not finish the task. From `dale.ask`, it also has the run's `usage` and `log`."""

    code = "AGENT_FAILED"


class BlockedError(AgentError):
    """The model says that the task cannot be done, and why. `after` is the last failure that it met."""

    code = "BLOCKED"
    after: DaleError | None = None

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        # What is missing often comes last, so the reason is not cut short as other messages are.
        self.safe_message = reason

    @property
    def message(self) -> str:
        """The model's reason, and then what it ran into."""
        return self.safe_message + (f" It gave up after this: {self.after}" if self.after else "")


class ModelError(AgentError):
    """No model is set up, or the one chosen cannot be reached or refuses the request."""

    code = "MODEL_ERROR"


@dataclass
class Usage:
    """What one run cost.

    Attributes:
        requests: Requests that the model answered. Retries of one request count once.
        peak_context_tokens: The input of the largest request.
        cost_usd: From a bundled price table; `None` for a model that is not in it.
        host_seconds: Time spent on steps and on wording their results.
        model_seconds: Time spent waiting for the model, with retries.
        disclosed_bytes: How much of the cell values the model was sent.
    """

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    peak_context_tokens: int = 0
    cost_usd: float | None = None
    host_seconds: float = 0.0
    model_seconds: float = 0.0
    disclosed_bytes: int = 0

    @property
    def total_tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    def __str__(self) -> str:
        cached = f", {self.cache_read_tokens:,} cached" if self.cache_read_tokens else ""
        cost = "" if self.cost_usd is None else f", ${self.cost_usd:.4f}"
        values = f"{self.disclosed_bytes:,} bytes of" if self.disclosed_bytes else "no"
        return (
            f"{self.requests} request{'s' * (self.requests != 1)}, {self.input_tokens:,} tokens in "
            f"(peak {self.peak_context_tokens:,}{cached}), {self.output_tokens:,} out{cost}; "
            f"model {self.model_seconds:.1f}s, host {self.host_seconds:.2f}s; {values} cell values shown"
        )


@dataclass(frozen=True)
class AgentRun:
    """The end of a run, good or bad.

    Attributes:
        result: pydantic-ai's result, whose `output` is a `DaleResult`, if the model ended the task.
        failure: Why there is no answer.
    """

    usage: Usage
    result: Any = None
    failure: DaleError | None = None

    @property
    def success(self) -> bool:
        """Whether there is an answer."""
        return self.failure is None

    @property
    def error(self) -> str | None:
        """The failure as text for the person."""
        return None if self.failure is None else str(self.failure)

    @property
    def output(self) -> DaleResult | None:
        """How the model ended the task, if it did."""
        return None if self.result is None else self.result.output

    @property
    def blocked(self) -> str | None:
        """The model's reason for giving up, or its question."""
        return self.output.blocked if self.output else None
