"""Turns raw JSON into a model, or into a short error that names the parameter and the nearest choice."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dale.errors import DaleError, InvalidParamsError, clip, quote, suggest
from dale.grammar.limits import MAX_LEVELS, MAX_LIST_ITEMS

Model = TypeVar("Model", bound=BaseModel)
_MAX_DEPTH = 64
_MAX_VALUES = 200_000
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def validate(
    model: type[Model], raw: Mapping[str, Any], error: type[DaleError] = InvalidParamsError
) -> Model:
    """`raw` as a `model`. Unknown keys are rejected at every level, whatever the model's own settings."""
    try:
        return model.model_validate(raw, extra="forbid")
    except ValidationError as failure:
        # A misspelt key is both unknown and missing; the unknown one explains both.
        problems = sorted(failure.errors(include_url=False), key=lambda p: p["type"] != "extra_forbidden")
        raise error(" ".join(dict.fromkeys(_explain(model, problem) for problem in problems[:3]))) from None


def check_raw(raw: Mapping[str, Any]) -> None:
    """Refuse parameters that no step could take, before anything recurses into them."""
    level: list[Any] = [dict(raw)]
    for _ in range(_MAX_DEPTH):
        groups = [item for item in level if isinstance(item, dict | list | tuple)]
        if not groups:
            return
        if max(map(len, groups)) > MAX_LIST_ITEMS or sum(map(len, groups)) > _MAX_VALUES:
            raise InvalidParamsError(
                f"A list has more than {MAX_LIST_ITEMS:,} items. Load them from a file and join."
            )
        level = [item for group in groups for item in group]
        level += [item for group in groups if isinstance(group, dict) for item in group.values()]
        if any(
            _HALF_CHARACTER.search(item) for item in level if isinstance(item, str) and not item.isascii()
        ):
            raise InvalidParamsError("Some text holds half of a Unicode surrogate pair. Write it again.")
    raise InvalidParamsError(
        f"The parameters are nested more than {MAX_LEVELS} levels deep. Split the work over several steps."
    )


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    # Union members show up in the location as <tags> or as type names.
    path = [part for part in problem["loc"] if not re.match(r"<\w+>$|[\w-]+\[", str(part))]
    place = clip(".".join(map(str, path)), 100)
    if problem["type"] == "extra_forbidden":
        known = _keys(model) if len(path) == 1 else _nested_keys(model, set())
        return f"Unknown key {place!r}. {suggest(str(path[-1]), known)}"
    if problem["type"] == "missing":
        return f"{place!r} is required."
    if problem["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        if choices:
            return f"{place!r} cannot be {quote(problem['input'])}. {suggest(str(problem['input']), choices)}"
    reason = clip(problem["msg"].removeprefix("Value error, ").rstrip("."), 260)
    return f"{place!r}: {reason}." if place else f"{reason[:1].upper()}{reason[1:]}."


def _keys(model: type[BaseModel]) -> list[str]:
    return [info.alias or name for name, info in model.model_fields.items()]


def _nested_keys(annotation: Any, seen: set[type]) -> Iterator[str]:
    inner: Any = get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in seen:
        annotation.model_rebuild()
        if seen:
            yield from _keys(annotation)
        seen.add(annotation)
        inner = [info.annotation for info in annotation.model_fields.values()]
    for part in inner:
        yield from _nested_keys(part, seen)
