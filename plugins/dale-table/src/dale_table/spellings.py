"""Which fields of several tables are one field, spelt in different ways."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import combinations, islice, product

import polars as pl

import dale

# For each handle, each field's name in the result and its own name.
Spellings = dict[str, dict[str, str]]
_ALIKE = 0.8
_MAX_COMPARISONS = 20_000


def line_up(tables: Mapping[str, dale.Table], rename: Mapping[str, str]) -> Spellings:
    """Names that differ only in case, spaces or underscores take the first spelling, unless in one table."""
    renamed = {handle: [rename.get(name, name) for name in table.names] for handle, table in tables.items()}
    apart = set[str]()
    for handle, names in renamed.items():
        seen: dict[str, str] = {}
        if len(set(names)) < len(names):
            raise dale.FieldCollisionError(f"'rename' gives two fields of {dale.quote(handle)} one name.")
        apart |= {_folded(name) for name in names if seen.setdefault(_folded(name), name) != name}
    first = {_folded(name): name for name in rename.values()}
    return {
        handle: {
            name if _folded(name) in apart else first.setdefault(_folded(name), name): own
            for name, own in zip(renamed[handle], table.names, strict=True)
        }
        for handle, table in tables.items()
    }


def require_no_respelling(
    tables: Mapping[str, dale.Table], spellings: Spellings, wanted: Callable[[str], bool]
) -> None:
    """Stop if two tables each have a field that the other lacks, and those may be one field."""
    layouts = {tuple(names): handle for handle, names in reversed(spellings.items())}
    together = [set(layout) for layout in layouts]
    pairs = (
        (ours, theirs, a, b)
        for ours, theirs in combinations(reversed(layouts), 2)
        for a, b in product(_without(ours, theirs), _without(theirs, ours))
    )
    for ours, theirs, a, b in islice(pairs, _MAX_COMPARISONS):
        one, other = layouts[ours], layouts[theirs]
        in_place = len(ours) == len(theirs) and ours.index(a) == theirs.index(b)
        types = [tables[handle].schema[spellings[handle][name]] for handle, name in ((one, a), (other, b))]
        alike = dale.common_type(types) != dale.MIXED and pl.Null not in types
        # A plan that reads only one of two fields would lose the other's rows unseen. One that carries both
        # may still rank or filter by one, if it is all that tells the tables' layouts apart.
        swapped = (
            in_place and alike and len(_without(ours, theirs)) == 1 < len(ours) and types[0] != pl.String
        )
        replaced = (in_place or alike) if wanted(a) != wanted(b) else (swapped and not _numbered(a, b))
        suspect = (wanted(a) or wanted(b)) and (replaced or _resemble(a, b))
        if suspect and not any({a, b} <= names for names in together):
            raise dale.FieldNotFoundError(
                f"{dale.quote(one)} has {dale.quote(a)} where {dale.quote(other)} has {dale.quote(b)}. "
                f'If they are one field, set "rename": {{"{spellings[other][b][:60]}": "{a[:60]}"}}. '
                'If they are two, set "keep_apart": true.',
                {"field": a[:60], "settle": ["rename", "keep_apart"]},
            )


def require_alike_inside(tables: Mapping[str, dale.Table], wanted: Callable[[str], bool]) -> None:
    """Stop if a later step names a field inside records, which two tables spell or type differently."""
    # Records that are only carried along may differ as they like.
    if wanted(dale.hidden_name()):
        return
    first: dict[str, tuple[str, str, pl.DataType]] = {}
    for handle, table in tables.items():
        for path, dtype in (
            each for top in table.schema.items() for each in _inside(*top) if wanted(each[0])
        ):
            one, spelling, theirs = first.setdefault(_folded(path), (handle, path, dtype))
            clash = dale.MIXED not in (theirs, dtype) and dale.common_type([theirs, dtype]) == dale.MIXED
            if one != handle and (clash or spelling != path):
                raise dale.TypeMismatchError(
                    f"{dale.quote(one)} has {dale.quote(spelling)} as {dale.kind_of(theirs)}, where "
                    f"{dale.quote(handle)} has {dale.quote(path)} as {dale.kind_of(dtype)}. "
                    "If they are one field, take each out of its record with select_fields first. "
                    'If not, set "keep_apart": true.',
                    {"field": path[:60], "settle": ["keep_apart"]},
                )


def _inside(name: str, dtype: pl.DataType) -> Iterator[tuple[str, pl.DataType]]:
    for part, inner in pl.Schema(dtype.to_schema()).items() if isinstance(dtype, pl.Struct) else ():
        yield f"{name}.{part}", inner
        yield from _inside(f"{name}.{part}", inner)


def _without(names: tuple[str, ...], others: tuple[str, ...]) -> list[str]:
    unwanted = set(others)
    return [name for name in names if name not in unwanted]


def _folded(name: str) -> str:
    # A mark between digits is part of a number: "1-10" is not "11-0".
    plain = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"(?<!\d)[\s_\u200b\ufeff-]+|[\s_\u200b\ufeff-]+(?!\d)", "", plain)


def _numbered(a: str, b: str) -> bool:
    """Whether two names differ only in their numbers, as those of two years do."""
    return re.sub(r"\d+", "0", a) == re.sub(r"\d+", "0", b)


def _resemble(a: str, b: str) -> bool:
    """Whether one name is a misspelling, an abbreviation or a part of the other."""
    short, long = sorted((_folded(a)[:100], _folded(b)[:100]), key=len)
    if _numbered(short, long):
        return False
    letters = iter(long)
    abbreviates = len(short) > 1 and short[0] == long[0] and all(letter in letters for letter in short)
    contains = len(short) > 2 and short in long
    words = [sorted(re.findall(r"[^\W_]+", name.casefold())) for name in (a, b)]
    return (
        abbreviates
        or contains
        or words[0] == words[1]
        or SequenceMatcher(None, short, long).ratio() >= _ALIKE
    )
