"""A plan's parameters: typed values that stand wherever a constant may, and can change from run to run."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from math import isfinite
from typing import Any, Literal

from dale.errors import InvalidParamsError, InvalidPlanError, quote, suggest
from dale.grammar.model import Params

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}


class Parameter(Params):
    """One parameter. With no `default`, every run must give it a value."""

    type: Literal[
        "str", "int", "decimal", "float", "bool", "date", "datetime", "time", "duration",
        "text", "string", "integer", "number", "boolean",
    ]  # fmt: skip
    default: Any = None
    description: str = ""


def resolve(
    declared: Mapping[str, Parameter], given: Mapping[str, Any], whole: bool = True
) -> dict[str, Any]:
    """Each parameter's value as a constant: the one given, or its default. If `whole`, each must have one."""
    for name in given.keys() - declared.keys():
        raise InvalidParamsError(f"The plan has no parameter {quote(name)}. {suggest(name, declared)}")
    values = {}
    for name, parameter in declared.items():
        read, wanted = _TYPES[_SYNONYMS.get(parameter.type, parameter.type)]
        if name not in given and parameter.default is None:
            if not whole:
                continue
            raise InvalidParamsError(
                f"Parameter {quote(name)} has no default. Give it {wanted}, with --set or plan.bind."
            )
        value = given.get(name, parameter.default)
        try:
            values[name] = read(value)
        except (ValueError, ArithmeticError):
            what = "Parameter" if name in given else "The default of parameter"
            raise InvalidParamsError(f"{what} {quote(name)} must be {wanted}.", found=value) from None
    return values


def samples(declared: Mapping[str, Parameter]) -> dict[str, Any]:
    """Some value of the right type for each parameter, to check a plan before it has its own."""
    return {name: _SAMPLES.get(_SYNONYMS.get(p.type, p.type), 1) for name, p in declared.items()}


def filled(part: Any, values: Mapping[str, Any], wrap: bool = False) -> Any:
    """A step, or a part of one, with each `{"param": NAME}` replaced by its value."""
    if _is_reference(part):
        if part["param"] not in values:
            raise InvalidPlanError(
                f"{quote(part['param'])} is not declared under 'parameters'. {suggest(part['param'], values)}"
            )
        return {"const": values[part["param"]]} if wrap else values[part["param"]]
    if isinstance(part, list):
        return [filled(item, values, wrap and not isinstance(item, list)) for item in part]
    if isinstance(part, dict):
        return {key: filled(item, values, _takes_a_value(part, key)) for key, item in part.items()}
    return part


def references(part: Any) -> Iterator[str]:
    """The parameters that a step names."""
    if _is_reference(part):
        yield part["param"]
    elif isinstance(part, list | dict):
        for item in part.values() if isinstance(part, dict) else part:
            yield from references(item)


def _is_reference(part: Any) -> bool:
    return isinstance(part, dict) and len(part) == 1 and isinstance(part.get("param"), str)


def _takes_a_value(node: Mapping[str, Any], key: str) -> bool:
    """Whether bare text here could be taken for a field's name, which a parameter never is."""
    if key == "value":
        return "op" not in node and not node.keys().isdisjoint({"as", "handle"})
    return key in ("args", "then", "else") or (key in ("field", "left", "right") and "op" in node)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError
    return value


def _number(value: Any) -> int | float:
    if isinstance(value, bool) or not _NUMBER.fullmatch(text := str(value).strip()):
        raise ValueError
    exact = Decimal(text)
    if exact == exact.to_integral_value() and abs(exact) < 2**63:
        return int(exact)
    # A plan's constant is a JSON number, which must give back every digit.
    if Decimal(repr(float(exact))) != exact:
        raise ValueError
    return float(exact)


def _whole(value: Any) -> int:
    if not isinstance(number := _number(value), int):
        raise ValueError
    return number


def _float(value: Any) -> float:
    if isinstance(value, bool) or not _NUMBER.fullmatch(str(value).strip()) or not isfinite(float(value)):
        raise ValueError
    return float(value)


def _truth(value: Any) -> bool:
    if (truth := _TRUTHS.get(str(value).strip().lower())) is None:
        raise ValueError
    return truth


def _iso(kind: type[date] | type[time], start: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        text = value.isoformat() if isinstance(value, date | time) else _text(value).strip()
        if not re.match(start, text):
            raise ValueError
        return kind.fromisoformat(text).isoformat()

    return read


def _duration(value: Any) -> str:
    if hasattr(value, "total_seconds"):
        minutes, seconds = divmod(_whole(abs(value.total_seconds())), 60)
        value = f"{'-' * (value.total_seconds() < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if not re.fullmatch(r"-?[0-9]+:[0-5][0-9]:[0-5][0-9](\.[0-9]+)?", _text(value)):
        raise ValueError
    return _text(value)


_DAY = r"\d{4}-\d\d-\d\d"
_SYNONYMS = {"text": "str", "string": "str", "integer": "int", "number": "decimal", "boolean": "bool"}
_SAMPLES = {
    "str": "text",
    "bool": True,
    "date": "2000-01-01",
    "datetime": "2000-01-01T00:00:00",
    "time": "00:00:00",
    "duration": "1:00:00",
}
_TYPES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "str": (_text, "text"),
    "int": (_whole, "a whole number, such as 1200"),
    "decimal": (_number, "a number of up to 15 digits, such as 1200.50"),
    "float": (_float, "a number, such as 0.25"),
    "bool": (_truth, "true or false"),
    "date": (_iso(date, _DAY), "a date, such as 2025-01-31"),
    "datetime": (_iso(datetime, _DAY), "a date and time, such as 2025-01-31T09:30"),
    "time": (_iso(time, r"\d\d:\d\d"), "a time of day, such as 09:30"),
    "duration": (_duration, "a duration, such as 36:30:00"),
}
