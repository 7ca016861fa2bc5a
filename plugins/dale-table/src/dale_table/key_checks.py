"""What a join's keys alone can tell: how many pairs there are, and whether the answer could be misread."""

from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase, digits, punctuation

import polars as pl

import dale
from dale_table.join_plans import smaller_first
from dale_table.sides import Side

# Text with no spaces, no accents and one letter case cannot differ from other such text in those ways.
_ONE_CASE = [(digits + punctuation + letters).encode() for letters in (ascii_uppercase, ascii_lowercase)]
_MUCH_LARGER = 8
_PADDED = r"^(?:0[0-9]+|[0-9]+\.0+|)$"


@dataclass(frozen=True)
class Pairs:
    """The pairs of rows with equal keys.

    Attributes:
        count: Their number or, if a side is `unique`, a bound on it.
        size: Their bytes.
        alone: The rows of the left and of the right that have no partner, or bounds on those.
        unique: The side in which no key repeats, if one was found.
        shared_repeat: A key that repeats on both sides.
    """

    count: int
    size: int
    alone: tuple[int, int]
    unique: Side | None = None
    shared_repeat: object = None


def count_pairs(registry: dale.DataRegistry, left: Side, right: Side, *, repeats: bool = True) -> Pairs:
    """The pairs. If the smaller side's key is unique, the other side is not read at all.

    `repeats` says that a key may well repeat on both sides.
    """
    if not left.keys:
        rows = left.table.height, right.table.height
        left.hold(registry), right.hold(registry)
        size = rows[0] * right.table.max_bytes + rows[1] * left.table.max_bytes
        return Pairs(rows[0] * rows[1], size, (0, 0) if all(rows) else rows)
    small, large = smaller_first(left, right)
    small.table.rows.build()
    if large.table.rows.is_small:
        # Either is cheap to test, and the right one is usually the table that is looked up.
        small, large = right, left
    for one, other in ((small, large), (large, small)):
        if one is large and (large.table.rows.depth > 1 or large.table.rows.is_small):
            large.hold(registry)
        # Testing the key of a somewhat larger file is quicker than counting the pairs.
        is_near = one.table.rows.depth <= 1 and one.table.max_rows < _MUCH_LARGER * small.table.max_rows
        if (one.table.rows.is_built or (is_near and not repeats)) and one.is_unique:
            return looked_up(one, other, (left.table.max_rows, right.table.max_rows))
    return _counted(small, large, left)


def require_expected(left: Side, right: Side, expect: str) -> None:
    """Raise if a key repeats on a side that `expect` calls `one`."""
    for side, word, wanted in zip((left, right), ("left", "right"), expect.split("_to_"), strict=True):
        if wanted == "one" and side.keys and not side.is_unique:
            keys = side.table.columns(side.keys)
            gaps = pl.select(pl.any_horizontal(pl.lit(key.values).is_null() for key in keys)).to_series()
            # Each row with a missing key is made unlike the rest, so that the error counts the real rows.
            apart = dale.Column("", dale.blank_where(dale.row_numbers(len(gaps)), ~gaps))
            first = dale.first_rows([*keys, apart])
            row = (first != dale.row_numbers(len(first))).arg_true()[0]
            raise dale.DuplicateKeyError(
                f"The join expects each {_named(side)} once on the {word}, but rows {first[row] + 1} and "
                f"{row + 1} repeat it. Remove the repeat, or match on more keys. If repeats are right, "
                "change 'expect'.",
                {"rows": [first[row] + 1, row + 1], "settle": ["expect"]},
                found=_shown([key.cell(row) for key in keys]),
            )


def many_to_many(left: Side, key: object) -> dale.DuplicateKeyError:
    """The stop for a key that repeats on both sides."""
    return dale.DuplicateKeyError(
        f"A value of {_named(left)} repeats on both sides, so the join would multiply rows and inflate "
        "totals. Match on more keys, or first keep one row for each key on one side, with distinct, top_k or "
        'aggregate. If every pair is wanted, set "expect": "many_to_many".',
        {"settle": ["expect"]},
        found=key,
    )


def require_no_near_miss(registry: dale.DataRegistry, left: Side, right: Side, both_ways: bool) -> None:
    """Raise if a text key has no match, but would have one but for its spelling, or is blank."""
    names = [f"k{place}" for place in range(len(left.keys))]
    types = {name: left.table.schema[key] for name, key in zip(names, left.keys, strict=True)}
    text = {name: pl.col(name) for name in names if types[name] == pl.String}
    # In a mixed field, 7 and "7" are spellings of one key too.
    mixed = [name for name in names if types[name] == dale.MIXED]
    text |= {name: pl.col(name).map_batches(dale.to_text, pl.String, is_elementwise=True) for name in mixed}
    if not text:
        return
    held = [side.hold(registry) for side in (left, right)]
    if all(held) and not mixed:
        cells = ([side.table.frame[side.keys[names.index(name)]] for side in (left, right)] for name in text)
        if all(_in_one_case(both) or _spelt_one_way(both) for both in cells):
            return
    # A blank part of a longer key matches its like, as a middle name may be blank on both sides.
    loose = [dale.loose_key(text[name]).fill_null("").alias(name) if name in text else name for name in names]
    a, b = (
        side.present_keys.unique() if is_held else side.present_keys
        for side, is_held in zip((left, right), held, strict=True)
    )
    near = a.select(*loose, a=pl.struct(names)).join(b.select(*loose, b=pl.struct(names)), on=names)
    pairs = left.table.extended(near.select("a", "b").unique(), None, right.table)
    found = pairs.rows.run(pairs.lazy)
    if [*types.values()] == [pl.String] and (found["a"].struct.field("k0").str.strip_chars() == "").any():
        raise dale.TypeMismatchError(
            f'{_named(left)} is blank in rows of both sides. Set "match": "loose" to leave those rows '
            'unmatched, as a missing key is, or "exact" to pair them with each other.',
            {"settle": ["match"]},
        )
    alike = found.filter(pl.col("a") == pl.col("b")).select("a")
    misses = found.join(alike, on="a", how="anti")
    if both_ways and misses.is_empty():
        misses = found.join(alike, left_on="b", right_on="a", how="anti")
    if misses.height:
        raise dale.TypeMismatchError(
            f"Some values of {_named(left)} {dale.NEAR_MISS}",
            {"settle": ["match"]},
            found=[_shown(list(key.values())) for key in misses.sort("a", "b").row(0)],
        )


def _in_one_case(cells: list[pl.Series]) -> bool:
    if not any(all(dale.has_only(part, allowed) for part in cells) for allowed in _ONE_CASE):
        return False
    # Codes of one length are padded alike.
    lengths = pl.concat(cells).str.len_bytes()
    return 0 != lengths.min() == lengths.max() or not any(each.str.contains(_PADDED).any() for each in cells)


def _spelt_one_way(cells: list[pl.Series]) -> bool:
    """Whether values that differ still do when they are matched loosely, and none is blank."""
    distinct = pl.concat(cells).to_frame("key").lazy().drop_nulls().unique()
    loose = distinct.select(dale.loose_key(pl.col("key"))).collect().to_series()
    return not loose.has_nulls() and loose.hash().n_unique() == len(loose)


def looked_up(unique: Side, other: Side, alone: tuple[int, int]) -> Pairs:
    """The pairs when one side's key is unique: no more than the other has rows."""
    # Rows that are looked up share their text, so a few long cells are no reason to ask.
    widest = (
        min(int(dale.row_bytes(unique.table.frame).top_k(1).sum()), 1_500)
        if unique.table.rows.is_small
        else 0
    )
    added = widest or min(unique.table.rows.row_width, 1_500)
    return Pairs(
        other.table.max_rows, other.table.max_bytes + int(added * other.table.max_rows), alone, unique
    )


def _counted(small: Side, large: Side, left: Side) -> Pairs:
    names = [f"k{place}" for place in range(len(small.keys))]
    tallies = _sized_keys(small).group_by(names).agg(few=pl.len(), few_bytes=pl.col("bytes").sum())
    matched = _sized_keys(large)
    if large.table.max_rows > _MUCH_LARGER * small.table.max_rows:
        matched = matched.join(tallies.select(names), on=names, how="semi")
    groups = (
        matched.group_by(names).agg(many=pl.len(), many_bytes=pl.col("bytes").sum()).join(tallies, on=names)
    )
    found = large.table.rows.run(groups.cast({"few": pl.Float64, "many": pl.Float64}))
    few, many = found["few"], found["many"]
    alone = small.table.max_rows - int(few.sum()), large.table.max_rows - int(many.sum())
    repeats = found.filter((few > 1) & (many > 1)).select(names)
    return Pairs(
        int((few * many).sum()),
        int((few * found["many_bytes"] + many * found["few_bytes"]).sum()) + 1,
        alone if small is left else (alone[1], alone[0]),
        shared_repeat=_shown([dale.to_values(key)[0] for key in repeats.sort(names).head(1)])
        if repeats.height
        else None,
    )


def _sized_keys(side: Side) -> pl.LazyFrame:
    """The keys, with the bytes of each one's row."""
    table = side.table
    size = pl.lit(dale.row_bytes(table.frame)) if table.rows.is_built else pl.lit(table.rows.row_width)
    keys = {f"k{place}": key for place, key in enumerate(side.keys)}
    return (
        table.lazy.with_columns(size.cast(pl.Float64).alias(sized := dale.hidden_name()))
        .select(**keys, bytes=sized)
        .drop_nulls()
    )


def _named(side: Side) -> str:
    return ", ".join(map(dale.quote, side.labels[:4]))


def _shown(key: list[object]) -> object:
    return key[0] if len(key) == 1 else tuple(key)
