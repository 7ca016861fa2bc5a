"""How a primitive is declared, and what it gives back."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel

from dale.data.table import Kind, Table
from dale.primitives.handles import HandleMeta
from dale.primitives.splitting import Split


@dataclass(frozen=True)
class CostEstimate:
    """What a step would cost. An estimator gives the first two, never too low; the gate fills in the rest.

    Attributes:
        estimated_rows: Rows of the result, or pairs compared on the way if those are more.
        estimated_bytes: Size of the result, as `dale.size_of` measures it.
        approvable: False when the ceiling passed is a policy's, which no approval raises.
        grows: An estimator sets this to false if each row is only extended or dropped, as by a computed field
            or a lookup. The gate then objects only to bytes that are many times the input's.
    """

    estimated_rows: int
    estimated_bytes: int = 0
    threshold_rows: int | None = None
    threshold_bytes: int | None = None
    exceeds_threshold: bool = False
    approvable: bool = True
    primitive: str = ""
    grows: bool = True

    def __str__(self) -> str:
        return (
            f"{self.primitive} is priced at {self.estimated_rows:,} rows and {self.estimated_bytes:,} bytes; "
            f"the ceilings are {self.threshold_rows or 0:,} rows and {self.threshold_bytes or 0:,} bytes"
        )


@dataclass(frozen=True)
class PrimitiveOutput:
    """How a call ended: with a new `handle`, a small `result`, or refused by the gate with its `estimate`."""

    status: Literal["ok", "cost_gate_exceeded"] = "ok"
    handle: HandleMeta | None = None
    result: Any = None
    estimate: CostEstimate | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Example:
    """One worked call, shown in the docs and to the model, and run by the conformance kit.

    Attributes:
        params: The step's parameters, without `name` and `description`.
        gives: The new handle as a Python value, or the result.
        data: Python values for the handles that `params` names.
        files: The inputs by file name (`params` names the stem): text, or a function that writes one.
        outputs: File names for the outputs.
    """

    params: Mapping[str, Any]
    gives: Any
    data: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, str | Callable[[Path], object]] = field(default_factory=dict)
    outputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class SourceTable:
    """One table of a source that has several, such as a database or a workbook. A model is told all of it.

    Attributes:
        name: What the source calls it. A model may use this as a handle, and the table is then loaded.
        params: What picks it in the loader's step, such as `{"table": "Invoice"}`.
        fields: Each field's type as `Table.types` words it, if that is known without reading rows.
        links: For each foreign key, the `table.field` that it refers to.
    """

    name: str
    params: Mapping[str, Any]
    fields: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)


Needs = Literal["all", "named", "carried"]
Returned = Table | pl.DataFrame | PrimitiveOutput


@dataclass(frozen=True)
class Primitive:
    """A catalog entry. `dale.primitive` makes one, and documents its fields."""

    name: str
    fn: Callable[[Any, Any], Returned]
    param_schema: type[BaseModel]
    cost_estimator: Callable[[Any, Any], CostEstimate] | None = None
    bounded_by_input: bool = False
    creates_handle: bool = False
    reveals_values: bool = False
    example: Example | None = None
    keywords: str = ""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    distribution: str = "host"
    version: str = ""
    needs: Needs | Callable[[Any], Needs] = "all"
    decimals: bool = False
    data_typed: bool = False
    is_check: bool = False
    converts_to: Kind | None = None
    says: Callable[[Any], str] | None = None
    splits: Callable[[Any], Split | None] | None = None
    renamed: Mapping[str, str] = field(default_factory=dict, hash=False)
    builds_on: tuple[str, ...] = ()
    reaches: tuple[str, ...] = ()
    basic: bool = False
    contents: Callable[[Any, str], Sequence[SourceTable]] | None = None
    consults: Callable[[Any], Iterable[str]] | None = None

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise TypeError(f"Primitive {self.name!r} {problem}.")

    def __call__(self, registry: Any, params: Any) -> Returned:
        return self.fn(registry, params)

    @property
    def doc(self) -> str:
        """The function's docstring."""
        return inspect.getdoc(self.fn) or ""

    @property
    def summary(self) -> str:
        """The docstring's first paragraph, on one line."""
        return " ".join(self.doc.partition("\n\n")[0].split())

    @property
    def owner(self) -> str:
        """The distribution and version that ship this primitive."""
        return f"{self.distribution} {self.version}".strip()

    def _problem(self) -> str | None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            return "needs a name that is an identifier"
        if not (isinstance(self.param_schema, type) and issubclass(self.param_schema, BaseModel)):
            return "needs a pydantic model for its parameters"
        parameters = self.param_schema.model_fields.keys()
        if parameters & {"primitive", "intent"}:
            return "cannot have a parameter called 'primitive' or 'intent'"
        if self.creates_handle and not parameters >= {"name", "description"}:
            return "creates a handle, so it needs 'name' and 'description': extend dale.NewHandleParams"
        if self.creates_handle and not (self.bounded_by_input or self.cost_estimator):
            return "creates a handle, so it needs bounded_by_input=True or a cost_estimator"
        return None
