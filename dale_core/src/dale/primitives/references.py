"""Finds the handles, fields and files that a step names, from the markers on its parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel

from dale.grammar.measures import Measure
from dale.grammar.model import FieldOf, FieldRef
from dale.grammar.nodes import FunctionCall, Node
from dale.grammar.records import Record
from dale.primitives.params import FileRef, HandleRef

Marker = HandleRef | FieldRef | FieldOf | FileRef


@dataclass
class References:
    """What one step names. `fields` and `expressions` are paired with the handle that they read."""

    handles: list[tuple[str, HandleRef]] = field(default_factory=list)
    fields: list[tuple[str, str]] = field(default_factory=list)
    expressions: list[tuple[str | None, Node]] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)

    @property
    def handle_names(self) -> tuple[str, ...]:
        """Each handle once, in order."""
        return tuple(dict.fromkeys(name for name, _ in self.handles))

    @property
    def released(self) -> tuple[str, ...]:
        """The handles that the step frees."""
        return tuple(name for name, marker in self.handles if marker.releases)


@cache
def markers_of(model: type[BaseModel]) -> dict[str, tuple[Marker, ...]]:
    """The markers on each parameter, wherever in its annotation they stand."""
    model.model_rebuild()
    return {
        name: tuple(_markers_in([*info.metadata, info.annotation]))
        for name, info in model.model_fields.items()
    }


def parameter_marked(model: type[BaseModel], marker: type[Marker]) -> str | None:
    """The first parameter that carries this kind of marker."""
    found = (
        name for name, markers in markers_of(model).items() if any(isinstance(m, marker) for m in markers)
    )
    return next(found, None)


def find_references(params: BaseModel) -> References:
    """Everything that these parameters name."""
    found = References()

    def handle_in(parameter: str | None) -> str | None:
        named = getattr(params, parameter) if parameter else None
        return named if isinstance(named, str) else None

    def visit(value: Any, markers: tuple[Marker, ...], owner: str | None, in_node: bool) -> None:
        if isinstance(value, BaseModel):
            found.records += _records_of(value)
            if isinstance(value, Node) and not in_node:
                found.expressions.append((owner, value))
            for name, inner in markers_of(type(value)).items():
                scope = next((handle_in(m.handle) for m in inner if isinstance(m, FieldOf)), owner)
                visit(getattr(value, name), inner, scope, in_node or isinstance(value, Node))
        elif isinstance(value, list | tuple | dict):
            for item in value:
                visit(item, markers, owner, in_node)
            for item in value.values() if isinstance(value, dict) else ():
                visit(item, (), owner, in_node)
        elif isinstance(value, str):
            _record(found, value, markers, owner)

    visit(params, (), handle_in(parameter_marked(type(params), HandleRef)), False)
    return found


def _records_of(part: BaseModel) -> list[Record]:
    if isinstance(part, Measure):
        return [part.record] if part.value is None else []
    return [part.function] if isinstance(part, FunctionCall) else []


def _record(found: References, name: str, markers: tuple[Marker, ...], owner: str | None) -> None:
    for marker in markers:
        if isinstance(marker, HandleRef):
            found.handles.append((name, marker))
        elif isinstance(marker, FileRef):
            (found.outputs if marker.output else found.inputs).append(name)
        elif isinstance(marker, FieldRef) and owner is not None:
            found.fields.append((owner, name))


def _markers_in(annotations: Any) -> Iterator[Marker]:
    for annotation in annotations:
        if isinstance(annotation, Marker):
            yield annotation
        else:
            yield from _markers_in(get_args(annotation))
