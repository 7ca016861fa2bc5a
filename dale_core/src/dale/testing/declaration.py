"""The checks that need no run: a primitive's parameters and its summary."""

import ast
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from dale.errors import clip
from dale.grammar.measures import Measure
from dale.grammar.nodes import Node
from dale.primitives.params import FileRef, HandleRef
from dale.primitives.references import markers_of, parameter_marked
from dale.primitives.spec import Primitive
from dale.testing.findings import Finding

_SCALARS = (str, int, float, bool, NoneType, date, datetime)
_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_TYPED = "Use str, int, float, bool, a Literal, dale.Scalar, a nested dale.Params, or a list of one of these."
_HANDLES = (
    "Type it dale.ListHandle (or DictHandle, SetHandle, Handle), and its fields dale.FieldName. "
    "DALE then checks them, and knows which steps a saved plan needs."
)
_FILES = "Use dale.InputFile or dale.OutputFile, and open it with registry.files. Only the host knows paths."


def check_declaration(spec: Primitive) -> Iterator[Finding]:
    """Faults in how a primitive is declared."""
    if not spec.summary:
        yield Finding("example", "It has no docstring.", "Write one sentence: it is what the model reads.")
    if spec.example is None:
        yield Finding(
            "example",
            "It has no example, so nothing could be run.",
            "Give @dale.primitive example=dale.Example(data={...}, params={...}, gives=...).",
        )
    try:
        spec.param_schema.model_rebuild()
        findings = [*_of_model(spec.param_schema, "", ()), *_unmarked(spec)]
        if not findings:
            spec.param_schema.model_json_schema()
    except Exception as error:
        problem = f"Pydantic cannot build its parameters: {clip(str(error).partition(chr(10))[0], 200)}"
        findings = [Finding("parameters", problem, _TYPED)]
    yield from findings


def check_import(module: str, reaches: Sequence[str]) -> Iterator[Finding]:
    """An environment variable that a primitive's module reads as it is imported, before any watch is on."""
    try:
        statements = ast.parse(inspect.getsource(sys.modules[module])).body
    except (KeyError, OSError, TypeError):
        return
    for statement in () if "environment" in reaches else statements:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            names = {getattr(node, "attr", getattr(node, "id", "")) for node in ast.walk(statement.value)}
            if names & {"environ", "getenv"}:
                problem = f"Its module reads the environment at {module}:{statement.lineno}."
                yield Finding("isolation", problem, "Take a parameter, or declare reaches=['environment'].")


def _of_model(model: type[BaseModel], place: str, enclosing: tuple[type, ...]) -> Iterator[Finding]:
    model.model_rebuild()
    if model.model_config.get("extra") == "allow":
        repair = "Extend dale.Params or dale.NewHandleParams, and declare each parameter."
        yield Finding("parameters", f"{model.__name__} allows unknown keys.", repair)
    for name, info in model.model_fields.items():
        key = info.alias or name
        if not _PORTABLE_NAME.fullmatch(key):
            repair = "Name it with at most 64 ASCII letters, digits and underscores."
            yield Finding("portable", f"{place + key!r} is not a name that every provider takes.", repair)
        yield from _of_type(info.annotation, place + key, (*enclosing, model))


def _of_type(annotation: Any, place: str, enclosing: tuple[type, ...]) -> Iterator[Finding]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in enclosing:
        repair = "Flatten it to a list. For conditions and formulas, use dale.Predicate and dale.Value."
        yield Finding("portable", f"{place!r} is recursive, which some providers refuse.", repair)
    elif inner := getattr(annotation, "__value__", None) or getattr(annotation, "__supertype__", None):
        yield from _of_type(inner, place, (*enclosing, annotation))
    elif origin in (Annotated, Union, UnionType, list, Sequence) and arguments:
        for argument in arguments[:1] if origin is Annotated else arguments:
            yield from _of_type(argument, place, enclosing)
    elif origin in (dict, Mapping) and arguments:
        if not _is_text(arguments[0]):
            repair = "JSON keys are text. Use a list of records, each with the key as a field."
            yield Finding("portable", f"{place!r} has keys that are not text.", repair)
        yield from _of_type(arguments[1], place, enclosing)
    elif _is_a(annotation, BaseModel):
        # The grammar is recursive, but DALE words it for each provider itself.
        if not issubclass(annotation, Node | Measure):
            yield from _of_model(annotation, f"{place}.", enclosing)
    elif not (origin is Literal or annotation in _SCALARS or _is_a(annotation, Enum)):
        yield _refusal(origin or annotation, place)


def _refusal(kind: Any, place: str) -> Finding:
    name = getattr(kind, "__name__", str(kind))
    if kind in (tuple, set, frozenset):
        repair = "Use a list, or a nested dale.Params with a name for each part."
        return Finding("portable", f"{place!r} is a {name}, which not every provider's schema has.", repair)
    if _is_a(kind, os.PathLike):
        return Finding("parameters", f"{place!r} is a path.", _FILES)
    if kind in (Callable, type):
        repair = "A plan holds no code. Offer a Literal of choices, or take a dale.Predicate or dale.Value."
        return Finding("parameters", f"{place!r} is a callable.", repair)
    return Finding("parameters", f"{place!r} takes {name}, which is not a closed JSON type.", _TYPED)


def _unmarked(spec: Primitive) -> Iterator[Finding]:
    """A handle or file of the example that only a plain string names."""
    model, example = spec.param_schema, spec.example
    if example is None:
        return
    files = {PurePath(name).stem for name in (*example.files, *example.outputs)}
    for name, info in model.model_fields.items():
        key = info.alias or name
        value = None if markers_of(model)[name] else example.params.get(key)
        named = {each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)}
        # Beside a marked parameter, another that spells the same name is most likely a label.
        if named & example.data.keys() and ("handle" in key or not parameter_marked(model, HandleRef)):
            yield Finding("parameters", f"{key!r} names a handle, but is not marked as one.", _HANDLES)
        elif named & files and not parameter_marked(model, FileRef):
            yield Finding("parameters", f"{key!r} names a file, but is not marked as one.", _FILES)


def _is_text(annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return all(isinstance(choice, str) for choice in arguments)
    return _is_text(arguments[0]) if origin is Annotated else _is_a(annotation, str)


def _is_a(annotation: Any, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)
