"""Rows by key: grouping, repeats and matching, with the same meaning of "equal" everywhere.

Rows are counted from 0. A missing key forms a group of its own, but never matches.
"""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import polars as pl

from dale.data.align import aligned
from dale.data.column import Column
from dale.data.types import gather, list_items, missing, row_numbers, run_totals
from dale.errors import DuplicateKeyError, quote

# Hashes only propose matches, so no result depends on the seed, and no file can be made to collide.
_SEED = random.SystemRandom().getrandbits(63)
_EARLY_ROWS, _ROWS_AT_ONCE = 10_000, 30_000
_PRINTABLE = bytes(range(32, 127))
_INVISIBLE = r"[\s\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]+"
_PLAIN_FORMS = {"ß": "ss", "ς": "σ", "i\u0307": "i"} | {
    mark: plain for marks, plain in [("‘’ʼ′", "'"), ("“”", '"'), ("‐‒–—―−", "-")] for mark in marks
}


def key_frame(columns: Sequence[Column]) -> pl.DataFrame:
    """The keys as a frame with the safe names `k0`, `k1`, ..., to group by. A repeated one counts once."""
    return _named(column.keys() for column in dict.fromkeys(columns))


def count_keys(columns: Sequence[Column]) -> int:
    """The number of distinct keys."""
    keys = key_frame(columns)
    return keys.height if _surely_distinct(keys) else keys.n_unique()


def are_distinct(columns: Sequence[Column]) -> bool:
    """Whether no key repeats. Unlike `count_keys`, it may tell from the first rows alone."""
    keys = key_frame(columns)
    return _surely_distinct(keys) or all(part.n_unique() == part.height for part in _early_then_all(keys))


def first_rows(columns: Sequence[Column]) -> pl.Series:
    """For each row, the first row with the same key: a group label that sorts by first appearance."""
    keys = key_frame(columns)
    if _surely_distinct(keys):
        return row_numbers(keys.height)
    return keys.with_row_index("row").select(pl.col("row").first().over(keys.columns)).to_series().alias("")


def require_unique(columns: Sequence[Column], repair: str) -> None:
    """Raise `DUPLICATE_KEY`, with the rows and `repair`, if a key is repeated."""
    first = first_rows(columns)
    repeats = (first != row_numbers(len(first))).arg_true()
    if len(repeats):
        row = repeats[0]
        names = ", ".join(quote(column.name) for column in columns[:4])
        key = [column.cell(row) for column in columns]
        raise DuplicateKeyError(
            f"Rows {first[row] + 1} and {row + 1} have the same {names}. {repair}",
            {"rows": [first[row] + 1, row + 1]},
            found=key[0] if len(key) == 1 else tuple(key),
        )


def aligned_keys(left: Sequence[Column], right: Sequence[Column]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both sides' keys, paired by position, as frames with the same safe names and dtypes."""
    pairs = [_as_keys(a, b) for a, b in zip(left, right, strict=True)]
    return _named(a for a, _ in pairs), _named(b for _, b in pairs)


def _as_keys(left: Column, right: Column) -> tuple[pl.Series, pl.Series]:
    a, b = aligned(left.term(), right.term())
    return left.values_of(a), right.values_of(b)


@dataclass(frozen=True, eq=False)
class Matches:
    """Which right rows each left row matches, held so that the pairs can be priced before any is built.

    Attributes:
        group: For each left row, its group of right rows; missing if it has none.
        members: Each group's right rows. If `None`, no right key repeats, and a group is its row's number.
    """

    group: pl.Series
    members: pl.Series | None = None

    @classmethod
    def on(
        cls,
        left: Sequence[Column],
        right: Sequence[Column],
        *,
        missing_matches: bool = False,
        right_unique: bool = False,
    ) -> Self:
        """Match rows with equal keys. `right_unique` vouches that no right key repeats, saving a check."""
        left, right = zip(*dict.fromkeys(zip(left, right, strict=True)), strict=True)
        a, b = aligned_keys(left, right)
        # Distinct keys can become equal on the way to another type, as two spellings of one time do.
        promised = right_unique and b.dtypes == [column.values.dtype for column in right]
        if (promised and pl.Float64 not in b.dtypes) or _surely_distinct(b):
            return cls(_find(a, b, missing_matches))
        groups = b.with_row_index("rows").group_by(b.columns).agg("rows")
        return cls(_find(a, groups.drop("rows"), missing_matches), groups["rows"].alias("").rechunk())

    @cached_property
    def counts(self) -> pl.Series:
        """For each left row, the number of its matches."""
        if self.members is None:
            return self.group.is_not_null().cast(pl.Int64)
        return self.members.list.len().cast(pl.Int64)[self.group].fill_null(0)

    def totals(self, weights: pl.Series) -> pl.Series:
        """For each left row, the sum of its matches' `weights`, which are whole numbers."""
        weights = weights.alias("").cast(pl.Int64).rechunk()
        if self.members is not None:
            weights = run_totals(weights[list_items(self.members)].fill_null(0), self.members.list.len())
        return weights[self.group].fill_null(0).alias("")

    def pairs(self, keep_unmatched: bool = False) -> tuple[pl.Series, pl.Series]:
        """The left and the right row of each pair, in that order. An unmatched row has a missing partner."""
        if keep_unmatched and self.members is None:
            return row_numbers(len(self.group)), self.group.alias("")
        pairs = pl.DataFrame({"left": row_numbers(len(self.group)), "right": self.group})
        if not keep_unmatched:
            pairs = pairs.drop_nulls("right")
        if self.members is not None:
            pairs = pairs.with_columns(right=self.members[pairs["right"]]).explode("right")
        return pairs["left"].alias(""), pairs["right"].alias("")


def _find(wanted: pl.DataFrame, distinct: pl.DataFrame, missing_matches: bool) -> pl.Series:
    """For each key in `wanted`, its row in `distinct`, or missing."""
    # Joining hashes in any order, and checking each hit, is several times faster than an ordered join.
    left = _hashes(wanted).to_frame("hash").with_row_index("left").lazy()
    right = _hashes(distinct).to_frame("hash").with_row_index("right").lazy()
    if not missing_matches and any(key.has_nulls() for key in distinct):
        # Missing keys may repeat, and all of one side's would meet all of the other's.
        right = right.filter(distinct.select(pl.all_horizontal(pl.all().is_not_null())).to_series())
    hits = left.join(right, on="hash").select("left", "right").collect().rechunk()
    # As frames, the keys are gathered and compared side by side.
    a, b = gather(wanted, hits["left"]), gather(distinct, hits["right"])
    equal = pl.Expr.eq_missing if missing_matches else pl.Expr.eq
    same = a.select(pl.all_horizontal(equal(pl.col(key.name), pl.lit(key)) for key in b)).to_series()
    if not same.all(ignore_nulls=False):
        hits = hits.filter(same)
    return missing(wanted.height, pl.UInt32()).scatter(hits["left"], hits["right"])


def _surely_distinct(keys: pl.DataFrame) -> bool:
    """Distinct hashes prove distinct keys, at a fraction of the cost of comparing text."""
    return keys.height < 2 or all(_hashes(part).n_unique() == part.height for part in _early_then_all(keys))


def _early_then_all(keys: pl.DataFrame) -> list[pl.DataFrame]:
    # Keys that repeat mostly show it early on.
    return [keys.head(_EARLY_ROWS), keys] if keys.height > _EARLY_ROWS else [keys]


def _hashes(keys: pl.DataFrame) -> pl.Series:
    return keys.hash_rows(_SEED)


def _named(keys: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([key.alias(f"k{place}") for place, key in enumerate(keys)])


def loose_key(text: pl.Expr) -> pl.Expr:
    """Text without its letter case, spaces, invisible characters or Unicode form. Blank text is missing.

    Curly quotes and dashes become plain ones, and a whole number loses its padding: 007 and 7.0 are 7.
    """
    return text.map_batches(_loosened, pl.String, is_elementwise=True)


def has_only(text: pl.Series, characters: bytes) -> bool:
    """Whether the cells are made of these ASCII characters alone. It is far quicker than a pattern."""
    parts = (text.slice(start, _ROWS_AT_ONCE) for start in range(0, len(text), _ROWS_AT_ONCE))
    return not any(part.str.join("").cast(pl.Binary).item().translate(None, characters) for part in parts)


@cache
def _garbled_letters() -> dict[str, str]:
    """Accented letters, by how their UTF-8 looks when it is read in a Windows code page."""
    letters = map(chr, range(0xC0, 0x180))
    forms = {each.encode().decode(page, "ignore"): each for each in letters for page in ("cp1250", "cp1252")}
    return {form: letter for form, letter in forms.items() if len(form) == 2}


def _loosened(text: pl.Series) -> pl.Series:
    if has_only(text, _PRINTABLE):
        text = text.str.replace_all(" ", "", literal=True).str.to_lowercase()
    else:
        text = text.str.replace_many(_garbled_letters())
        text = text.str.normalize("NFKC").str.replace_all(_INVISIBLE, "").str.to_lowercase()
        text = text.str.replace_many(_PLAIN_FORMS)
    if (text < ":").any():
        text = text.str.replace(r"^0*([0-9]+)(?:\.0+)?$", "$1")
    return text.replace("", None)
