"""What the conformance kit reports."""

from dataclasses import asdict, dataclass, field
from typing import Any

CHECKS = {
    "plugin": "It loads, and its hooks give what they should.",
    "parameters": "The parameters are closed and typed, and handles and files are marked.",
    "portable": "Every provider's schema can express the parameters.",
    "example": "There is a summary, and an example that gives its stated result.",
    "coverage": "Something was run, and it accepts more rows than its example has.",
    "estimates": "No estimate of rows, bytes or work is low.",
    "bounded": "bounded_by_input is true.",
    "unchanged": "Inputs are left as they were.",
    "repeatable": "The same call gives the same result.",
    "missing": "No row is dropped, and no gap is made or filled, in silence.",
    "numbers": "No number wraps round, becomes infinite or loses its places.",
    "types": "The result's fields and types follow from the input's.",
    "claims": "What else it declares, such as needs or streamed, is true.",
    "splits": "It gives the same in pieces as whole.",
    "round_trip": "What it exports, the plugin's own loader reads back.",
    "errors": "Awkward data gives a result or a short DaleError.",
    "privacy": "No cell value or path is in anything that a model may read, or is printed.",
    "isolation": "It touches no socket, process, file or environment variable that it has not declared.",
}


@dataclass(frozen=True)
class Finding:
    """A failure of one of `CHECKS`: what went wrong, its repair, and the first input that shows it."""

    check: str
    problem: str
    repair: str
    primitive: str = ""
    case: str = ""

    def __str__(self) -> str:
        heading = f"{self.primitive} [{self.check}]".strip()
        given = f"\n  given:  {self.case}" if self.case else ""
        return f"{heading} {self.problem}{given}\n  repair: {self.repair}"


class Advice(Finding):
    """A finding that fails nothing. The report gives it as a note."""


@dataclass
class Report:
    """The outcome of a check.

    Attributes:
        cases: For each primitive, function or measure that was checked, how many inputs it was run on.
        refused: How many of those it answered with a `DaleError`.
        notes: What was left out, and advice that fails nothing.
    """

    subject: str
    cases: dict[str, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refused: dict[str, int] = field(default_factory=dict)

    @property
    def failed(self) -> set[str]:
        """The names of the checks that failed."""
        return {finding.check for finding in self.findings}

    @property
    def passed(self) -> bool:
        """Whether nothing failed."""
        return not self.findings

    def to_json(self) -> dict[str, Any]:
        """The report as `dale check --json` prints it."""
        return {"passed": self.passed, **asdict(self)}

    def __str__(self) -> str:
        lines = []
        for name, count in self.cases.items():
            failed = dict.fromkeys(each.check for each in self.findings if each.primitive == name)
            verdict = f"FAILED {', '.join(failed)}" if failed else "ok"
            counts = f"{count:>3} inputs  {self.refused.get(name, 0):>3} refused"
            lines.append(f"{name:{max(map(len, self.cases))}}  {counts}  {verdict}")
        parts = ["\n".join(lines), *map(str, self.findings), "\n".join(f"note: {n}" for n in self.notes)]
        ending = "passes" if self.passed else f"fails: {', '.join(c for c in CHECKS if c in self.failed)}"
        return "\n\n".join([*filter(None, parts), f"{self.subject} {ending}"])
