"""Whether the keys of JSON objects are names or data. Only names may reach the model."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

# A nested object with no more keys than this has names for keys, however few rows share them.
SURELY_NAMES = 16
_SURROGATE = re.compile("[\ud800-\udfff]")


def keys_of(records: Sequence[dict[str, Any]]) -> tuple[list[str], int]:
    """Every key in order of first appearance, and the number of cells."""
    cells = sum(map(len, records))
    if records and len(set().union(*records)) == len(records[0]):
        return list(records[0]), cells
    return list(dict.fromkeys(chain.from_iterable(records))), cells


def are_data(keys: tuple[list[str], int], records: Sequence[dict[str, Any]]) -> bool:
    """Whether nested objects must be kept whole, as `mixed`, since their keys cannot be fields."""
    names, cells = keys
    unshared = len(names) > SURELY_NAMES and len(names) * sum(map(bool, records)) > 8 * cells
    return unshared or not 0 < len(names) <= 200 or "$0" in names or not are_text(names)


def are_text(names: list[str]) -> bool:
    """Whether all have a spelling in UTF-8, which a lone surrogate has not."""
    return all(name.isascii() or not _SURROGATE.search(name) for name in names)


def unsure_names(counts: dict[str, int], rows: int) -> frozenset[str]:
    """The keys that may be values, given how many rows have each: many, that few rows share."""
    rare = [name for name, count in counts.items() if count == 1 < rows or 8 * count < rows]
    return frozenset(rare if len(rare) > 16 or 2 * len(rare) > len(counts) else ())
