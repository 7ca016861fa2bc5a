"""What `run_plan` and `ask` take and give."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from dale.catalog.catalog import Catalog
from dale.data.build import to_table
from dale.data.table import Table
from dale.engine.journal import keep_log, require_log
from dale.engine.limits import RegistryLimits
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.errors import InvalidParamsError, quote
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
        shown = self.data.frame if self.data is not None and self.data.rows.is_built else self.data
        return f"Answer({self.result if shown is None else shown!r})"


def bind(
    registry: DataRegistry, data: Mapping[str, Any], out: Outputs = None, log_file: PathLike | None = None
) -> None:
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
    if log_file is not None:
        keep_log(registry, log_file)
    require_log(registry)


def check_options(**options: Any) -> None:
    """Refuse data that was passed under an option's name, such as `catalog=rows`."""
    path = (str, os.PathLike)
    expected: dict[str, Any] = {"limits": RegistryLimits, "catalog": Catalog, "approve": Callable}
    for name, value in options.items():
        parts = value.values() if name == "out" and isinstance(value, Mapping) else [value]
        if value is not None and not all(isinstance(part, expected.get(name, path)) for part in parts):
            raise InvalidParamsError(
                f"{quote(name)} is an option, and cannot be a {type(value).__name__} like this one. "
                "If it is meant as an input, give it another name."
            )
