"""Predicates and values, as they appear in a plan."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, Union

from pydantic import BaseModel, BeforeValidator, Discriminator, Field, PrivateAttr, Tag, model_validator

from dale.data.typed import Collate
from dale.grammar.limits import check_expression_size
from dale.grammar.model import FieldName, Params, Scalar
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
    """Whether constant text would make no sense here: where a number belongs, or as the one thing to work on."""
    if function.option_at(place) or re.match(r"\d{4}-\d\d-\d\d", text):
        return False
    takes = [function.takes_at(n) for n in range(len(function.operands))]
    here = function.takes_at(sum(not function.option_at(n) for n in range(place)))
    return here in (*_NUMERIC, "time") or sum(each not in _NUMERIC for each in takes) == 1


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


def _by_key(expected: str, *keys: str) -> Discriminator:
    """Chooses a node by the key that it has, so that an error is about that node alone."""

    def tag(raw: Any) -> str | None:
        present = (
            type(raw).model_fields if isinstance(raw, BaseModel) else raw if isinstance(raw, dict) else ()
        )
        return next((f"<{key}>" for key in keys if key in present or f"{key}_" in present), None)

    return Discriminator(tag, custom_error_type="grammar", custom_error_message=f"expected {expected}")


def _bare_constant(raw: Any) -> Any:
    if isinstance(raw, str):
        return BareText(const=raw)
    return {"const": raw} if raw is None or isinstance(raw, int | float) else raw


def _operand_shape(raw: Any) -> str:
    if isinstance(raw, dict | Node):
        return "<value>"
    return "<list>" if isinstance(raw, list | tuple | set) else "<scalar>"


_Value = Annotated[
    Annotated[FieldValue, Tag("<field>")]
    | Annotated[Const, Tag("<const>")]
    | Annotated[FunctionCall, Tag("<fn>")]
    | Annotated[Case, Tag("<case>")],
    _by_key(
        '{"field": NAME}, {"const": X}, {"fn": F, "args": [...]} or {"case": [...]}',
        "fn",
        "case",
        "const",
        "field",
    ),
    BeforeValidator(_bare_constant),
]
_Predicate = Annotated[
    Annotated[Comparison, Tag("<field>")]
    | Annotated[And, Tag("<and>")]
    | Annotated[Or, Tag("<or>")]
    | Annotated[Not, Tag("<not>")],
    _by_key(
        '{"field", "op", "value"}, {"and": [...]}, {"or": [...]} or {"not": ...}', "and", "or", "not", "field"
    ),
]
_Subject = Annotated[
    Annotated[FieldName, Tag("<name>")] | Annotated[_Value, Tag("<value>")],
    Discriminator(lambda raw: "<value>" if isinstance(raw, dict | Node) else "<name>"),
]
_Item = Annotated[
    Annotated[Scalar, Tag("<scalar>")] | Annotated[_Value, Tag("<value>")],
    Discriminator(lambda raw: "<value>" if isinstance(raw, dict | Node) else "<scalar>"),
]
_Operand = Annotated[
    Annotated[Scalar, Tag("<scalar>")]
    | Annotated[list[_Item], Tag("<list>")]
    | Annotated[_Value, Tag("<value>")],
    Discriminator(_operand_shape),
]

Value = Annotated[_Value, BeforeValidator(check_expression_size)]
Predicate = Annotated[_Predicate, BeforeValidator(check_expression_size)]
FieldOrValue = Annotated[_Subject, BeforeValidator(check_expression_size)]
