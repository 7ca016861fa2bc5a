"""As-of lookups, such as the latest rate on or before a day, by a sorted search in place of every pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

import dale
from dale_table.sides import Side

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class AsOf:
    """A `where` that bounds a right field by a left one, with a `best` that takes the nearest."""

    right: str
    op: str
    left: str
    best: Sequence[dale.SortKey]

    @classmethod
    def of(
        cls, left: Side, right: Side, where: dale.Predicate | None, best: Sequence[dale.SortKey]
    ) -> "AsOf | None":
        """The lookup that `where` and `best` amount to, if that is all that they are."""
        if not (isinstance(where, dale.Comparison) and where.op in _MIRRORED and best) or where.collate:
            return None
        one, other = (name_of(side) for side in (where.field, where.value))
        if not isinstance(where.value, dale.FieldValue) or any(
            name_of(key.field) not in right.fields for key in best
        ):
            return None
        one, op, other = (one, where.op, other) if one in right.fields else (other, _MIRRORED[where.op], one)
        nearest_first = name_of(best[0].field) == one and (best[0].order == "desc") == ("<" in op)
        if not (nearest_first and other in left.fields) or best[0].collate:
            return None
        return cls(one, op, other, best)

    def partners(self, left: Side, right: Side) -> pl.Series | None:
        """Each left row's right row, or `None` if `where` and `best` rank rows differently."""
        wanted, offered = left.table.column(self.left), right.table.column(self.right)
        a, b = dale.comparable(wanted, offered, ordered=True)
        stands_in = b.dtype != offered.dtype
        if stands_in and not b[offered.ordered().arg_sort()].drop_nulls().is_sorted():
            return None
        if a.null_count() == len(a) or b.null_count() == len(b):
            return dale.missing(len(a), pl.UInt32())
        if not (a.dtype.is_temporal() or a.dtype in (pl.Int64, pl.Float64)):
            ranks = pl.concat([a, b]).rank("dense")
            a, b = ranks.head(len(a)), ranks.slice(len(a))
        a, b = (
            points if points.dtype.is_float() else points.to_physical().cast(pl.Int64) for points in (a, b)
        )
        # Every lookup is made a search forwards, which takes the first of equal rows.
        a, b = (_reversed(a), _reversed(b)) if "<" in self.op else (a, b)
        groups = (
            dale.Matches.on(left.table.columns(left.keys), right.table.columns(right.keys))
            if left.keys
            else None
        )
        ours, theirs = _group_numbers(groups, len(a), len(b))
        rights = pl.DataFrame({"group": theirs, "at": b}).with_row_index("partner")
        if len(self.best) > 1 or stands_in:
            rights = rights[dale.sort_order(right.table, self.best)]
        lefts = pl.DataFrame({"group": ours, "at": a}).with_row_index("row").drop_nulls().sort("at")
        found = lefts.join_asof(
            rights.drop_nulls().sort("at", maintain_order=True),
            on="at",
            by="group",
            strategy="forward",
            allow_exact_matches="=" in self.op,
            check_sortedness=False,
        )
        return dale.missing(len(a), pl.UInt32()).scatter(found["row"], found["partner"])


def name_of(part: object) -> str:
    """The field that this is, or empty text if it is anything else."""
    return part.field if isinstance(part, dale.FieldValue) else part if isinstance(part, str) else ""


def _reversed(points: pl.Series) -> pl.Series:
    return -points if points.dtype.is_float() else -1 - points


def _group_numbers(matches: dale.Matches | None, lefts: int, rights: int) -> tuple[pl.Series, pl.Series]:
    if matches is None:
        return pl.zeros(lefts, pl.UInt32, eager=True), pl.zeros(rights, pl.UInt32, eager=True)
    if matches.members is None:
        return matches.group, dale.row_numbers(rights)
    members = matches.members.to_frame("row").with_row_index("group").explode("row")
    return matches.group, dale.missing(rights, pl.UInt32()).scatter(members["row"], members["group"])
