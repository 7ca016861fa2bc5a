"""What `run_plan` and `ask` take and give."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from dale.data.build import to_table
from dale.data.table import Table
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.plans.plan import Plan
from dale.sources.files import PathLike

Outputs = PathLike | Mapping[str, PathLike] | None


@dataclass(frozen=True)
class Answer:
    """The end of a successful run.

    Attributes:
        data: The final handle's table, if the run ended in one.
        result: The last step's result, if it ended in that instead, as an export does.
        plan: The steps that give this answer again.
        note: A model's account of what it computed.
        usage: What the model cost.
        written: The table that the last step wrote out, if it was an export.
    """

    data: Table | None
    result: Any
    plan: Plan
    log: ActionLog
    note: str = ""
    usage: Any = None
    written: Table | None = None

    @property
    def value(self) -> Any:
        """The answer as a fresh list, dict or set, or else the last step's result."""
        return self.result if self.data is None else self.data.to_python()

    @property
    def table(self) -> pl.DataFrame | None:
        """The answer as a Polars frame."""
        return None if self.data is None else self.data.frame.clone()

    def __repr__(self) -> str:
        return f"Answer({self.result if self.data is None else self.data.frame!r})"


def bind(registry: DataRegistry, data: Mapping[str, Any], out: Outputs = None) -> None:
    """Give a registry its inputs and outputs: a path becomes a file, and any other value a handle."""
    for name, value in data.items():
        if isinstance(value, str | os.PathLike):
            registry.files.register(name, value)
        else:
            table = to_table(value)
            registry.create(table.kind, table, name=name)
    outputs = out if isinstance(out, Mapping) else {} if out is None else {Path(out).stem: out}
    for name, path in outputs.items():
        registry.files.register_output(name, path)
