"""Predicates and values, as they appear in a plan."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, Union

from pydantic import BaseModel, BeforeValidator, Discriminator, Field, Tag, model_validator

from dale.grammar.functions import FUNCTIONS, FunctionName
from dale.grammar.limits import check_expression_size
from dale.grammar.model import FieldName, Params, Scalar

Operator = Literal[
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "in",
    "not_in",
    "starts_with",
    "ends_with",
    "contains",
    "is_null",
    "is_not_null",
]


class Node(Params):
    """Any predicate or value."""


class FieldValue(Node):
    field: FieldName


class Const(Node):
    const: Scalar


class FunctionCall(Node):
    fn: FunctionName
    args: list["_Value"]

    @property
    def operands(self) -> list["_Value"]:
        """The arguments that may differ from row to row."""
        return [value for place, value in enumerate(self.args) if not FUNCTIONS[self.fn].option_at(place)]

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that are constants of the plan, such as a unit, by name."""
        function, options = FUNCTIONS[self.fn], {}
        for place, value in enumerate(self.args):
            if name := function.option_at(place):
                if not isinstance(value, Const):
                    raise ValueError(f"in {function.signature}, {name} must be a constant")
                options[name] = function.read_option(name, value.const)
        return {name: option for name, option in options.items() if option is not None}

    @model_validator(mode="before")
    @classmethod
    def _allow_bare_options(cls, raw: Any) -> Any:
        # An option is never a field, so bare text there can only be one thing.
        function = FUNCTIONS.get(str(raw.get("fn"))) if isinstance(raw, dict) else None
        if function is None or not isinstance(raw.get("args"), list):
            return raw
        args = [
            {"const": value} if isinstance(value, str | None) and function.option_at(place) else value
            for place, value in enumerate(raw["args"])
        ]
        return {**raw, "args": args}

    @model_validator(mode="after")
    def _check_arguments(self) -> Self:
        FUNCTIONS[self.fn].check_count(len(self.args))
        _ = self.options
        return self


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

    @model_validator(mode="after")
    def _check_operand(self) -> Self:
        if self.op in ("is_null", "is_not_null"):
            if self.value is not None:
                raise ValueError(f"'{self.op}' takes no value")
        elif self.value is None or (isinstance(self.value, list) and None in self.value):
            raise ValueError(f"'{self.op}' needs a value other than null; find gaps with 'is_null'")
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


def name_only(raw: Any) -> Any:
    """Turn away a value where only a field's name may stand, with the repair."""
    if isinstance(raw, dict):
        raise ValueError("give a field's name. To use a computed value, add it as a field in an earlier step")
    return raw


def _by_key(expected: str, *keys: str) -> Discriminator:
    """Chooses a node by the key that it has, so that an error is about that node alone."""

    def tag(raw: Any) -> str | None:
        present = (
            type(raw).model_fields if isinstance(raw, BaseModel) else raw if isinstance(raw, dict) else ()
        )
        return next((f"<{key}>" for key in keys if key in present or f"{key}_" in present), None)

    return Discriminator(tag, custom_error_type="grammar", custom_error_message=f"expected {expected}")


def _bare_number(raw: Any) -> Any:
    # Bare text could be a field or a constant; a bare number can only be one thing.
    return {"const": raw} if isinstance(raw, int | float) else raw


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
    BeforeValidator(_bare_number),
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
_Operand = Annotated[
    Annotated[Scalar, Tag("<scalar>")]
    | Annotated[list[Scalar], Tag("<list>")]
    | Annotated[_Value, Tag("<value>")],
    Discriminator(_operand_shape),
]

Value = Annotated[_Value, BeforeValidator(check_expression_size)]
Predicate = Annotated[_Predicate, BeforeValidator(check_expression_size)]
