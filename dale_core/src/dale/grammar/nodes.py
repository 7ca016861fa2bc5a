"""Predicates and values, as they appear in a plan."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, Self, Union

from pydantic import BeforeValidator, Field, PrivateAttr, TypeAdapter, model_validator
from pydantic_core import core_schema

from dale.data.typed import Collate
from dale.grammar.limits import check_expression_size
from dale.grammar.model import FieldName, Params, Scalar, scalar
from dale.grammar.records import Function
from dale.grammar.vocabulary import known, required

Operator = Literal[
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "between",
    "in",
    "not_in",
    "starts_with",
    "ends_with",
    "contains",
    "is_null",
    "is_not_null",
]


_NUMERIC = ("float", "number", "amount", "whole")


class Node(Params):
    """Any predicate or value."""


class FieldValue(Node):
    field: FieldName


class Const(Node):
    const: Scalar


class BareText(Const):
    """Text that was written without `const`. It is a constant, unless a field has that name."""


class FunctionCall(Node):
    fn: str
    args: list["_Value"]
    _function: Function = PrivateAttr()

    @property
    def function(self) -> Function:
        """The declaration of `fn`."""
        return self._function

    @property
    def operands(self) -> list["_Value"]:
        """The arguments that may differ from row to row."""
        function = self.function
        return [value for place, value in enumerate(self.args) if not function.option_at(place)]

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that are constants of the plan, such as a unit, by name."""
        function, options = self.function, {}
        for place, value in enumerate(self.args):
            if name := function.option_at(place):
                if not isinstance(value, Const):
                    raise ValueError(f"in {function.signature}, {name} must be a constant")
                options[name] = function.read_option(name, value.const)
        return {name: option for name, option in options.items() if option is not None}

    @model_validator(mode="before")
    @classmethod
    def _read_bare_fields(cls, raw: Any) -> Any:
        function = known(raw.get("fn"), Function) if isinstance(raw, dict) else None
        if function is None or not isinstance(raw.get("args"), list):
            return raw
        args = [
            {"field": value} if isinstance(value, str) and _must_be_a_field(function, place, value) else value
            for place, value in enumerate(raw["args"])
        ]
        return {**raw, "args": args}

    @model_validator(mode="after")
    def _check_arguments(self) -> Self:
        self._function = required(self.fn, Function)
        self._function.check_count(len(self.args))
        _ = self.options
        return self


def _must_be_a_field(function: Function, place: int, text: str) -> bool:
    """Whether text could only be a field: where a number belongs, or as the one thing to work on."""
    if function.option_at(place) or re.match(r"\d{4}-\d\d-\d\d", text):
        return False
    takes = [function.takes_at(n) for n in range(len(function.operands))]
    here = function.takes_at(sum(not function.option_at(n) for n in range(place)))
    return here in (*_NUMERIC, "time", "clock") or sum(each not in _NUMERIC for each in takes) == 1


class Branch(Params):
    when: "_Predicate"
    then: "_Value"


class Case(Node):
    case: list[Branch] = Field(min_length=1)
    else_: Union["_Value", None] = None


class Comparison(Node):
    field: "_Subject"
    op: Operator
    value: "_Operand" = None
    collate: Collate | None = None

    @model_validator(mode="after")
    def _check_operand(self) -> Self:
        if self.op in ("is_null", "is_not_null"):
            if self.value is not None:
                raise ValueError(f"'{self.op}' takes no value")
        elif self.value is None or (isinstance(self.value, list) and None in self.value):
            raise ValueError(f"'{self.op}' needs a value other than null; find gaps with 'is_null'")
        elif self.op == "between":
            if not (isinstance(self.value, list) and len(self.value) == 2):
                raise ValueError("'between' needs a list of the lowest and the highest value")
        elif isinstance(self.value, list) and any(isinstance(item, Node) for item in self.value):
            raise ValueError("a list holds constants only; use 'or' to compare with several fields")
        elif self.op in ("in", "not_in"):
            if not isinstance(self.value, list | Node):
                raise ValueError(f"'{self.op}' needs a list of values")
        elif isinstance(self.value, list) and self.op not in ("==", "!="):
            raise ValueError(f"'{self.op}' takes one value; use 'in' with a list, or 'or'")
        return self


class And(Node):
    and_: list["_Predicate"] = Field(min_length=1)


class Or(Node):
    or_: list["_Predicate"] = Field(min_length=1)


class Not(Node):
    not_: "_Predicate"


def walk(part: Any) -> Iterator[Node]:
    """A node and every node inside it."""
    if isinstance(part, Node):
        yield part
    if isinstance(part, Params | list):
        for inner in part if isinstance(part, list) else vars(part).values():
            if isinstance(inner, Params | list):
                yield from walk(inner)


@dataclass(frozen=True)
class _ReadBy:
    """Has pydantic call `read` for a union of nodes.

    Left to itself, it builds the whole recursive grammar again for each primitive, in every process.
    """

    read: Callable[[Any], Any]
    nodes: tuple[type[Node], ...]
    plain: Any = None

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        # The outermost union defines every node, and those inside it only refer to them.
        defined: dict[type[Node], Any] = {
            node: TypeAdapter(node).core_schema for node in (*_VALUES, *_PREDICATES)
        }
        choices: list[Any] = [TypeAdapter(self.plain).core_schema] if self.plain else []
        choices += [core_schema.definition_reference_schema(defined[node]["ref"]) for node in self.nodes]
        union, outermost = core_schema.union_schema(choices), not _describing.get()
        token = _describing.set(True)
        try:
            return handler(
                core_schema.definitions_schema(union, list(defined.values())) if outermost else union
            )
        finally:
            _describing.reset(token)


_describing = ContextVar("describing", default=False)
_VALUES, _PREDICATES = (FieldValue, Const, FunctionCall, Case), (Comparison, And, Or, Not)


def _by_key(raw: Any, nodes: Mapping[str, type[Node]], expected: str) -> Node:
    """Chooses a node by the key that it has, so that an error is about that node alone."""
    if isinstance(raw, Node) and isinstance(raw, tuple(nodes.values())):
        return raw
    for key, node in nodes.items() if isinstance(raw, dict) else ():
        if key in raw or f"{key}_" in raw:
            return node.model_validate(raw)
    raise ValueError(f"expected {expected}")


def _value(raw: Any) -> Node:
    if raw is None or isinstance(raw, str | int | float | Decimal):
        return (BareText if isinstance(raw, str) else Const)(const=raw)  # type: ignore[arg-type]
    nodes: dict[str, type[Node]] = {"fn": FunctionCall, "case": Case, "const": Const, "field": FieldValue}
    return _by_key(raw, nodes, '{"field": NAME}, {"const": X}, {"fn": F, "args": [...]} or {"case": [...]}')


def _predicate(raw: Any) -> Node:
    if isinstance(raw, list) and len(raw) in (2, 3) and isinstance(raw[1], str):
        raw = dict(zip(("field", "op", "value"), raw, strict=False))
    if isinstance(raw, dict) and "fn" in raw and "op" not in raw:
        return Comparison(field=_value(raw), op="==", value=True)  # type: ignore[arg-type]
    nodes: dict[str, type[Node]] = {"and": And, "or": Or, "not": Not, "field": Comparison}
    return _by_key(raw, nodes, '[FIELD, OP, VALUE], {"and": [...]}, {"or": [...]} or {"not": ...}')


def _subject(raw: Any) -> Node | str:
    if not isinstance(raw, str | dict | Node):
        raise ValueError("give a field's name or a value")
    return raw if isinstance(raw, str) else _value(raw)


def _operand(raw: Any, may_be_list: bool = True) -> Any:
    if may_be_list and isinstance(raw, list | tuple | set):
        return [_operand(item, may_be_list=False) for item in raw]
    return _value(raw) if isinstance(raw, dict | Node) else scalar(raw)


_Value = Annotated[FieldValue | Const | FunctionCall | Case, _ReadBy(_value, _VALUES)]
_Predicate = Annotated[Comparison | And | Or | Not, _ReadBy(_predicate, _PREDICATES)]
_Subject = Annotated[FieldName | _Value, _ReadBy(_subject, _VALUES, str)]
_Operand = Annotated[
    Scalar | list[Scalar | _Value] | _Value, _ReadBy(_operand, _VALUES, Scalar | list[Scalar])
]

Value = Annotated[_Value, BeforeValidator(check_expression_size)]
Predicate = Annotated[_Predicate, BeforeValidator(check_expression_size)]
FieldOrValue = Annotated[_Subject, BeforeValidator(check_expression_size)]
