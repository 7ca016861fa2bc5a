"""Values planted in generated data. No parameter holds one, so any that reaches a model came from a cell."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# Text has a mark at each end, so that a cell is still recognised when it has been cut short.
_START = "zq7"
TEXT = f"{_START}planted9xj"
NUMBER = 867_500
_PLANTED = re.compile(rf"{_START}|7plant|ted9|9xj|(?<![\d.,])867,?5\d\d(?!\d)", re.IGNORECASE)
_DATE_OR_NUMBER = re.compile(r"[-+\d][\d\s.,:/TZ+-]*")


def is_planted_in(text: str) -> bool:
    """Whether `text` holds a planted word or number."""
    return _PLANTED.search(text) is not None


def plant(cell: Any, spared: set[str], kinds: tuple[type, ...] = (str,), both_ends: bool = False) -> Any:
    """`cell` with a marker in each value of these `kinds`. Equal cells stay equal, so that keys still match.

    Text in `spared`, and text that spells a date or a number, stays as it is for the step to recognise.
    """
    if isinstance(cell, dict):
        return {key: plant(inner, spared, kinds, both_ends) for key, inner in cell.items()}
    if isinstance(cell, list | tuple):
        return type(cell)(plant(inner, spared, kinds, both_ends) for inner in cell)
    if type(cell) not in kinds:
        return cell
    if isinstance(cell, str):
        return cell if cell in spared or _DATE_OR_NUMBER.fullmatch(cell) else _START * both_ends + cell + TEXT
    return NUMBER + cell % 97


def texts_in(value: Any) -> Iterator[str]:
    """Every text in a nested value, apart from the keys of its dicts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple | set):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(inner)
