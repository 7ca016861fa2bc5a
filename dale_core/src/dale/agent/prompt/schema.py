"""A JSON schema for a whole plan, in the subset that a local server can turn into a sampling grammar."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from dale.grammar.measures import Computed, Measure
from dale.grammar.model import FieldRef, NewField
from dale.grammar.nodes import Comparison, Const, Operator
from dale.grammar.order import SortKey
from dale.grammar.records import Function, Record
from dale.primitives.params import HandleRef
from dale.primitives.signatures import shown_fields
from dale.primitives.spec import Primitive

Schema = dict[str, Any]
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_NAMED: dict[Any, str] = {Measure: "Measure", Computed: "Named", SortKey: "SortKey"}
_NEW_FIELD = get_args(NewField)[1].metadata
# Every list is bounded, as a small model will otherwise repeat itself until it is cut off.
_MAX_ITEMS = 12


@dataclass(frozen=True)
class Vocabulary:
    """The names that a plan may use. Its length is at most that of `new_handles`."""

    handles: list[str]
    new_handles: list[str]
    fields: list[str]
    new_fields: list[str]


def plan_schema(
    specs: Sequence[Primitive], records: Sequence[Record], words: Vocabulary, *, may_be_empty: bool
) -> Schema:
    """The schema of `{"steps": [...]}` with these primitives, functions, measures and names."""
    definitions = {
        "Handle": _enum(words.handles + words.new_handles),
        "NewHandle": _enum(words.new_handles),
        "Field": _enum(words.fields),
        "NewField": _enum(words.new_fields),
        **_grammar(records),
    }
    steps = _list({"anyOf": list(map(_step, specs))}, 0 if may_be_empty else 1, len(words.new_handles))
    return {**_object({"steps": steps}), "$defs": definitions}


def _step(spec: Primitive) -> Schema:
    own = _model(spec.param_schema, (), skip=("name", "description"))
    head = {"primitive": _enum([spec.name]), "intent": {"type": "string", "minLength": 1, "maxLength": 80}}
    optional = own["properties"].keys() - set(own["required"])
    # With the name last, a small model would write it in place of the optional parameters.
    return _object({**head, "name": _ref("NewHandle"), **own["properties"]}, *optional)


def _grammar(records: Sequence[Record]) -> dict[str, Schema]:
    field, scalar, value, predicate = map(_ref, ("Field", "Scalar", "Value", "Predicate"))
    nulls, lists = ["is_null", "is_not_null"], ["in", "not_in", "between"]
    single = [op for op in get_args(Operator) if op not in nulls + lists]
    operand = {"anyOf": [scalar, value]}
    branch = _object({"when": predicate, "then": operand})
    functions = [record.name for record in records if isinstance(record, Function)]
    subject = {"anyOf": [field, value]}
    return {
        "Measure": {"anyOf": _measures([r for r in records if not isinstance(r, Function)], subject)},
        "Named": {"anyOf": [field, _object({"value": value, "as": _ref("NewField")})]},
        "SortKey": {"anyOf": [field, _object({"field": subject, "order": _enum(["asc", "desc"])})]},
        "Scalar": {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean")]},
        "Predicate": {
            "anyOf": [
                _object({"field": field, "op": _enum(single), "value": operand}),
                _object({"field": field, "op": _enum(lists), "value": _list(scalar)}),
                _object({"field": field, "op": _enum(nulls)}),
                _row(subject, _enum(single), operand),
                _row(subject, _enum(lists), _list(scalar)),
                _row(subject, _enum(nulls)),
                _object({"and": _list(predicate)}),
                _object({"or": _list(predicate)}),
                _object({"not": predicate}),
            ]
        },
        "Value": {
            "anyOf": [
                _object({"field": field}),
                _object({"const": scalar}),
                _object({"fn": _enum(functions), "args": _list(operand)}),
                _object({"case": _list(branch), "else": operand}, "else"),
            ]
        },
    }


def _measures(measures: Sequence[Record], subject: Schema) -> list[Schema]:
    """A variant for each set of arguments that some measures take, so that none can be forgotten."""
    by_arguments: dict[tuple[str, ...], list[str]] = {}
    for measure in measures:
        operands = ("field", "with")[: len(measure.operands)]
        options = [name for name in measure.parameters if name not in measure.operands]
        by_arguments.setdefault((*operands, *options), []).append(measure.name)
        if measure.operands[0].endswith("?"):
            by_arguments.setdefault((), []).append(measure.name)
    variants = []
    for arguments, names in by_arguments.items():
        own = {a.removesuffix("?"): subject if a in ("field", "with") else _ref("Scalar") for a in arguments}
        parts = {"fn": _enum(names), **own, "as": _ref("NewField"), "where": _ref("Predicate")}
        variants.append(_object(parts, "where", *(a[:-1] for a in arguments if a.endswith("?"))))
    return variants


def _model(model: type[BaseModel], enclosing: tuple[type, ...], skip: Sequence[str] = ()) -> Schema:
    model.model_rebuild()
    fields = {info.alias or name: info for name, info in shown_fields(model).items() if name not in skip}
    parts = {name: _of(info.annotation, info.metadata, (*enclosing, model)) for name, info in fields.items()}
    optional = [name for name, info in fields.items() if not info.is_required()]
    subject = next((name for name in optional if parts[name] == _ref("Field")), None)
    if subject is None or not enclosing:
        return _object(parts, *optional)
    # Servers put optional keys last, where a small model forgets them. Two variants keep this one in place.
    without = {name: part for name, part in parts.items() if name != subject}
    return {"anyOf": [_object(parts, *set(optional) - {subject}), _object(without, *optional)]}


def _of(annotation: Any, markers: Sequence[Any], enclosing: tuple[type, ...]) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _of(arguments[0], arguments[1:], enclosing)
    if origin is Literal:
        return _enum(list(arguments))
    if origin in (Union, UnionType):
        members = set(_members(annotation))
        if Comparison in members:
            return _ref("Predicate")
        if Const in members:
            return {"anyOf": [_ref("Field"), _ref("Value")]} if str in members else _ref("Value")
        choices = [_of(argument, markers, enclosing) for argument in arguments if argument is not NoneType]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    if origin is dict:
        return {"type": "object", "additionalProperties": _of(arguments[1], (), enclosing)}
    if arguments:
        return _list(_of(arguments[0], markers, enclosing))
    if annotation in _NAMED:
        return _ref(_NAMED[annotation])
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {"type": "object"} if annotation in enclosing else _model(annotation, enclosing)
    return _plain(annotation, markers)


def _plain(annotation: Any, markers: Sequence[Any]) -> Schema:
    constraints = [part for marker in markers for part in getattr(marker, "metadata", [marker])]
    if any(isinstance(marker, HandleRef) for marker in markers):
        return _ref("Handle")
    if any(isinstance(marker, FieldRef) for marker in markers):
        return _ref("Field")
    if all(constraint in constraints for constraint in _NEW_FIELD):
        return _ref("NewField")
    return (
        {"type": _TYPES[annotation]}
        if isinstance(annotation, type) and annotation in _TYPES
        else _ref("Scalar")
    )


def _members(annotation: Any) -> Iterator[type]:
    """The classes that a union is made of."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        for argument in get_args(annotation):
            yield from _members(argument)
    elif isinstance(annotation, type):
        yield annotation


def _object(properties: dict[str, Schema], *optional: str) -> Schema:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _list(items: Schema, fewest: int = 1, most: int = _MAX_ITEMS) -> Schema:
    return {"type": "array", "items": items, "minItems": fewest, "maxItems": most}


def _row(*items: Schema) -> Schema:
    return {"type": "array", "prefixItems": list(items), "minItems": len(items), "maxItems": len(items)}


def _enum(choices: list[Any]) -> Schema:
    return {"enum": choices}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}
