"""Text keys that differ only in case, spaces, invisible characters or Unicode form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

import dale

Match = Literal["exact", "loose"] | None
# In a mixed field, 7 and "7" are spellings of one key.
_SPELT = ("str", "mixed")


def as_matched(keys: Sequence[dale.Column], others: Sequence[dale.Column], match: Match) -> list[dale.Column]:
    """Stand-ins for one side's keys, which equal the other side's when `match` says that the keys do."""
    if match != "loose":
        return list(keys)
    mixed = {place for place, other in enumerate(others) if other.kind == "mixed"}
    return [
        _loose(key, len(keys)) if place in mixed or (key.kind in _SPELT and not key.traits.time) else key
        for place, key in enumerate(keys)
    ]


def loosely(match: Match) -> str:
    """The setting in words, to follow the names of the keys."""
    return " (ignoring case and spaces)" if match == "loose" else ""


def require_no_near_miss(left: Sequence[dale.Column], right: Sequence[dale.Column]) -> None:
    """Stop if any of these keys, which were not matched, would have been but for their spelling."""
    spelt = any(key.kind in _SPELT for key in (*left, *right))
    if not spelt or left[0].values.is_empty() or right[0].values.is_empty():
        return
    a, b = (keys.unique() for keys in dale.aligned_keys(left, right))
    names = a.columns
    ours, theirs = _beside_loose(a, "ours"), _beside_loose(b, "theirs")
    near = ours.join(theirs, on=names).filter(pl.col("ours") != pl.col("theirs")).select("ours", "theirs")
    found = near.collect()
    if found.height:
        first = found.sort("ours", "theirs").head(1)
        one, other = first.row(0)
        place = next(place for place, name in enumerate(names) if one[name] != other[name])
        raise dale.TypeMismatchError(
            f"Some values of {dale.quote(left[place].name)} {dale.NEAR_MISS}",
            {"field": left[place].name[:60], "settle": ["match"]},
            found=[dale.to_values(side.struct.unnest().to_series(place))[0] for side in first],
        )


def _beside_loose(keys: pl.DataFrame, name: str) -> pl.LazyFrame:
    loose = as_matched([dale.Column(key.name, key) for key in keys], (), "loose")
    return dale.Table.of(loose).frame.with_columns(keys.to_struct(name)).lazy()


def _loose(key: dale.Column, parts: int) -> dale.Column:
    # A blank part of a longer key matches its like, as a middle name may be blank on both sides.
    blank = pl.first().str.slice(0, 0) if parts > 1 else None
    loose = dale.to_text(key.values).to_frame("key").select(pl.coalesce(dale.loose_key(pl.first()), blank))
    return replace(key, values=loose.to_series())
