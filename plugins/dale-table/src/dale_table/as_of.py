"""As-of lookups, such as the latest rate on or before a day, by a sorted search in place of every pair."""

from collections.abc import Sequence

import polars as pl

import dale
from dale_table.pairing import Sides

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
# A group and a rank are packed into one number, which then sorts by the first and then by the second.
_HIGH = 2**32


def nearest_matches(
    sides: Sides, where: dale.Predicate | None, best: Sequence[dale.SortKey]
) -> dale.Matches | None:
    """Each left row's match, if `where` bounds a right field by a left one and `best` takes the nearest."""
    members = sides.matches.members
    if members is None or where is None or not best or (bound := _bound(sides, where)) is None:
        return None
    right, op, left = bound
    downward = op in ("<", "<=")
    if (best[0].field, best[0].order == "desc") != (right.name, downward):
        return None
    if any(sides.find(key.field)[0] == "left" for key in best):
        return None
    ranks = pl.concat(dale.comparable(left, right, ordered=True)).rank("dense", descending=downward)
    left_ranks, right_ranks = ranks.head(sides.left.height), ranks.slice(sides.left.height)
    # `where` and `best` can read text differently: as times with offsets, or by the clock beside a date.
    if right.kind == "str" and not right_ranks.rank().equals(right.ordered().rank(descending=downward)):
        return None
    wanted = sides.matches.group.cast(pl.Int64) * _HIGH + left_ranks
    rights = members.to_frame("row").with_row_index("group").explode("row")
    places = rights["group"].cast(pl.Int64) * _HIGH + right_ranks.gather(rights["row"])
    ties = dale.sort_order(sides.right, best[1:]).arg_sort().gather(rights["row"])
    ladder = rights.with_columns(place=places, tie=ties).drop_nulls().sort("place", "tie")
    found = ladder["place"].search_sorted(wanted, "left" if "=" in op else "right")
    # A search may run on into the next group, or off the end.
    groups, rows = (ladder[name].extend_constant(None, 1).gather(found) for name in ("group", "row"))
    missed = ((groups != sides.matches.group) | wanted.is_null()).fill_null(True)
    return dale.Matches(dale.blank_where(rows, missed).alias(""))


def _bound(sides: Sides, where: dale.Predicate) -> tuple[dale.Column, str, dale.Column] | None:
    """`where` as a right field, an ordering and a left field, if that is all that it is."""
    op = getattr(where, "op", "")
    if op not in _MIRRORED:
        return None
    subject, operand = getattr(where, "field", None), getattr(where, "value", None)
    names = getattr(subject, "field", subject), getattr(operand, "field", None)
    found = [sides.find(name) for name in names if isinstance(name, str)]
    columns = dict(found)
    if len(columns) < 2:
        return None
    return columns["right"], op if found[0][0] == "right" else _MIRRORED[op], columns["left"]
