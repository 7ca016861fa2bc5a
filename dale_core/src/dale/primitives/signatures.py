"""A primitive's parameters in short words, for people and for models."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.json_schema import SkipJsonSchema

from dale.data.text import to_jsonable
from dale.grammar.measures import Computed, Measure
from dale.grammar.model import FieldRef
from dale.grammar.nodes import Comparison, Const
from dale.grammar.order import SortKey
from dale.primitives.params import FileRef, HandleRef
from dale.primitives.spec import Primitive

# The grammar is explained once, so its types go by name. A union is known by one of its members.
_NAMED: dict[Any, str] = {
    Comparison: "Predicate",
    Const: "Value",
    SortKey: "SortKey",
    Measure: "Measure",
    Computed: "Named",
}
# A quotation mark costs two characters in a request, and a name often says what its type would.
_NEEDLESS = (
    (r'"(\w+)"', r"\1"),
    (r"(handle\??): (?:list |list/dict )?handle", r"\1"),
    (r"\{as: str, value: Value\}", "Named"),
    (r"(_field\??): field(?![|\w])", r"\1"),
    (r"(?<=[\w?]): (?![^()]*\))", ":"),
)


@dataclass(frozen=True)
class Parameter:
    """`default` is JSON, `required`, or blank when leaving the parameter out simply means none."""

    name: str
    type: str
    default: str
    description: str

    @property
    def terse(self) -> str:
        """The parameter as `how?: "left"|"inner"="left" (its description)`, which is how a lock has it."""
        text = self.name if self.default == "required" else f"{self.name}?"
        text += "" if self.type == self.name else f": {self.type}"
        text += "" if self.default in ("required", "") else f"={self.default}"
        return f"{text} ({self.description})" if self.description else text


def describe_parameters(model: type[BaseModel], enclosing: tuple[type, ...] = ()) -> list[Parameter]:
    """The parameters of a model, with `name` and `description` last."""
    if not getattr(model, "__pydantic_fields_complete__", False):
        # Rebuilding resolves forward references, but also builds a validator, which is slow.
        model.model_rebuild()
    described = []
    for name, info in shown_fields(model).items():
        default = None if info.is_required() else to_jsonable(info.get_default(call_default_factory=True))
        shown = (
            "required" if info.is_required() else "" if default in (None, "", [], {}) else json.dumps(default)
        )
        kind = _type(info.annotation, info.metadata, (*enclosing, model))
        described.append(Parameter(info.alias or name, kind, shown, info.description or ""))
    return sorted(described, key=lambda parameter: parameter.name in ("name", "description"))


def shown_fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """A model's fields, but for those marked `SkipJsonSchema`, which it fills in itself."""
    fields = model.model_fields.items()
    return {name: info for name, info in fields if not any(type(m) is SkipJsonSchema for m in info.metadata)}


def signature(spec: Primitive) -> str:
    """A primitive's parameters in as few characters as a model needs, without `name` and `description`."""
    naming = ("name", "description") if spec.creates_handle else ()
    try:
        text = ", ".join(p.terse for p in describe_parameters(spec.param_schema) if p.name not in naming)
    except Exception:
        # One plugin's faulty model must not spoil a listing of the whole catalog. A call names the fault.
        return ", ".join(name for name in spec.param_schema.model_fields if name not in naming)
    for needless, kept in _NEEDLESS:
        text = re.sub(needless, kept, text)
    return text


def _type(annotation: Any, markers: Sequence[Any], enclosing: tuple[type, ...]) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(arguments[0], arguments[1:], enclosing)
    if origin is Literal:
        return "|".join(json.dumps(choice) for choice in arguments)
    if origin in (Union, UnionType):
        if {bool, int, float, str} <= {argument for argument in arguments if isinstance(argument, type)}:
            return "scalar"
        members = [_type(argument, markers, enclosing) for argument in arguments if argument is not NoneType]
        return next(
            (name for name in ("Predicate", "Value") if name in members), "|".join(dict.fromkeys(members))
        )
    if origin is dict:
        return f"{{{_type(arguments[0], (), enclosing)}: {_type(arguments[1], (), enclosing)}}}"
    if arguments:
        return f"[{_type(arguments[0], markers, enclosing)}]"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return _model(annotation, enclosing)
    return _marked(markers) or ("number" if annotation is float else getattr(annotation, "__name__", "any"))


def _model(model: type[BaseModel], enclosing: tuple[type, ...]) -> str:
    if model in _NAMED or model in enclosing or model.__module__ == Const.__module__:
        return _NAMED.get(model, model.__name__)
    return "{" + ", ".join(parameter.terse for parameter in describe_parameters(model, enclosing)) + "}"


def _marked(markers: Sequence[Any]) -> str | None:
    for marker in markers:
        if isinstance(marker, HandleRef):
            return f"{'/'.join(marker.kinds)} handle".strip()
        if isinstance(marker, FieldRef):
            return "field"
        if isinstance(marker, FileRef):
            return "output file" if marker.output else "file"
    return None


def choices_of(spec: Primitive) -> str:
    """The fixed words that a primitive's own parameters choose between, such as the names of tests."""
    annotations = [info.annotation for info in spec.param_schema.model_fields.values()]
    annotations += [inner for annotation in annotations for inner in get_args(annotation)]
    return " ".join(
        str(word) for each in annotations if get_origin(each) is Literal for word in get_args(each)
    )
