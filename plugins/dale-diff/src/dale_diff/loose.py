"""Text keys that differ only in case, spaces, invisible characters or Unicode form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

import dale

Match = Literal["exact", "loose"] | None


def as_matched(keys: Sequence[dale.Column], match: Match) -> list[dale.Column]:
    """Stand-ins for the keys, which are equal when `match` says that the keys are."""
    return [
        _loose(key) if match == "loose" and key.kind == "str" and not key.traits.time else key for key in keys
    ]


def loosely(match: Match) -> str:
    """The setting in words, to follow the names of the keys."""
    return " (ignoring case and spaces)" if match == "loose" else ""


def require_no_near_miss(left: Sequence[dale.Column], right: Sequence[dale.Column]) -> None:
    """Stop if any of these keys, which were not matched, would have been but for their spelling."""
    text = [place for place, (a, b) in enumerate(zip(left, right, strict=True)) if a.kind == b.kind == "str"]
    if not text or left[0].values.is_empty() or right[0].values.is_empty():
        return
    a, b = dale.aligned_keys(left, right)
    # ISO 8601 text may have been read as dates.
    names, text = a.columns, [place for place in text if a.dtypes[place] == pl.String]
    keys = [
        dale.loose_key(pl.col(name)) if place in text else pl.col(name) for place, name in enumerate(names)
    ]
    ours = a.lazy().unique().select(*keys, ours=pl.struct(names))
    theirs = b.lazy().unique().select(*keys, theirs=pl.struct(names))
    near = ours.join(theirs, on=names).filter(pl.col("ours") != pl.col("theirs")).select("ours", "theirs")
    found = near.collect()
    if found.height:
        one, other = found.sort("ours", "theirs").row(0)
        place = next(place for place in text if one[names[place]] != other[names[place]])
        raise dale.TypeMismatchError(
            f"Some values of {dale.quote(left[place].name)} {dale.NEAR_MISS}",
            {"field": left[place].name[:60], "settle": ["match"]},
            found=[one[names[place]], other[names[place]]],
        )


def _loose(key: dale.Column) -> dale.Column:
    return replace(key, values=key.values.to_frame("key").select(dale.loose_key(pl.col("key"))).to_series())
