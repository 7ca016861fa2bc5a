"""Generated parameters: the example's, with one at a time set to another value that its type allows."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from dale.grammar.measures import Computed, Measure
from dale.grammar.model import FieldRef
from dale.grammar.nodes import Node
from dale.primitives.params import FileRef, HandleRef
from dale.primitives.spec import Primitive
from dale.testing.cases import Case, naming

# Small, since a number may be a width or a count that nothing prices.
_BY_TYPE: Mapping[Any, list[Any]] = {
    bool: [True, False],
    int: [0, 1, 2, -1, 100],
    float: [0.0, 0.5, 1.0, -1.0, 100.0],
    str: ["", "x", ".*("],
    NoneType: [None],
}
_LARGEST_BOUND = 1_000


def option_cases(spec: Primitive, bases: Sequence[Case]) -> Iterator[Case]:
    """Each of `bases` under each change of one parameter. Dispatch turns away those that are not valid."""
    fields = list(dict.fromkeys(name for table in bases[0].tables.values() for name in table.names))
    for change, params in _changes(spec.param_schema, bases[0].params, fields):
        if all(params.get(name) == value for name, value in naming(spec).items()):
            for base in bases:
                yield base.but("option", f"{change}, on {base.label}", params=params)


def _changes(
    model: type[BaseModel], given: Mapping[str, Any], fields: list[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, info in model.model_fields.items():
        key = info.alias or name
        now = given.get(key, info.default)
        values = _values(info.annotation, info.metadata, now, fields)
        for spelt, value in {repr(value): value for value in values}.items():
            if spelt != repr(now):
                yield f"{key}={spelt}", {**given, key: value}
        if key in given and not info.is_required():
            yield f"no {key}", {other: value for other, value in given.items() if other != key}


def _values(annotation: Any, metadata: Sequence[Any], now: Any, fields: list[str]) -> Iterator[Any]:
    """Values of this type that are worth trying in place of `now`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if any(isinstance(marker, HandleRef | FileRef) for marker in metadata):
        return
    if origin is Annotated:
        inner = (part.metadata if isinstance(part, FieldInfo) else [part] for part in arguments[1:])
        yield from _values(arguments[0], [*metadata, *(m for each in inner for m in each)], now, fields)
    elif origin in (Union, UnionType):
        for argument in arguments:
            yield from _values(argument, metadata, now, fields)
    elif origin in (list, Sequence) and arguments:
        first, *rest = now if isinstance(now, list) and now else [None]
        yield []
        yield from [[first, first, *rest]] * (first is not None)
        yield from ([value, *rest] for value in _values(arguments[0], (), first, fields))
    elif origin is Literal:
        yield from arguments
    elif any(isinstance(marker, FieldRef) for marker in metadata) and annotation is str:
        yield from fields
    elif isinstance(annotation, type):
        yield from _of_class(annotation, metadata, now, fields)


def _of_class(kind: type, metadata: Sequence[Any], now: Any, fields: list[str]) -> Iterator[Any]:
    if issubclass(kind, Enum):
        yield from (choice.value for choice in kind)
    elif issubclass(kind, BaseModel):
        # The grammar is DALE's own to test.
        if isinstance(now, Mapping) and not issubclass(kind, Node | Measure | Computed):
            yield from (params for _, params in _changes(kind, now, fields))
    else:
        yield from _BY_TYPE.get(kind, [])
        for bound in (getattr(each, end, None) for each in metadata for end in ("ge", "le")):
            if kind in (int, float) and bound is not None and abs(bound) <= _LARGEST_BOUND:
                yield bound
