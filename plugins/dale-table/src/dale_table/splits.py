"""How these primitives spread over a cluster, where one line on the decorator cannot say it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

import dale

# For top_k's partial results: where each row's group first appears.
_GROUP_PLACE = f"{dale.PLACE}group"


def select_fields(params: Any) -> dale.Split:
    def run(piece: dale.Piece) -> dale.Table:
        carried = params.keep and dale.PLACE in piece.tables[0]
        return piece.run(keep=[*params.keep, dale.PLACE]) if carried else piece.run()

    return dale.ByRow(keeps_rows=True, run=run)


def unpivot(params: Any) -> dale.Split:
    if params.fields:
        return dale.ByRow(keeps_rows=True)

    def run(piece: dale.Piece) -> dale.Table:
        return piece.run(
            *piece.bare, fields=[name for name in piece.shapes[0].names if name not in params.keep]
        )

    # Only the first rows of the whole table say whether a field is a total.
    return dale.ByRow(keeps_rows=True, run=run, first=dale.Piece.run)


def concat(params: Any) -> dale.Split:
    def spelt_one_way(piece: dale.Piece) -> dale.Table:
        (values,) = piece.tables
        tables = [values, *(values.head(0) for _ in piece.shapes[1:])]
        added = {"source_field": None, "currency_field": None}
        return piece.run(*tables, types={values.names[0]: "text"}, rename={}, **added)

    # The two spellings of a code may be in different pieces.
    codes = [name for name, kind in params.types.items() if kind == "text" and not params.keep_apart]
    return dale.ByRow(keeps_rows=True, compares=dict.fromkeys(codes, spelt_one_way))


def require_rows(params: Any) -> dale.Split:
    def count(piece: dale.Piece) -> None:
        if params.min_rows:
            piece.run(predicate=None, unique=[])

    def run(piece: dale.Piece) -> dale.Table:
        return piece.run(min_rows=None)

    if params.unique:
        return dale.ByKey([params.unique], run=run, keeps_rows=True, first=count)
    return dale.ByRow(keeps_rows=True, run=run, first=count)


def distinct(params: Any) -> dale.Split:
    def run(piece: dale.Piece) -> dale.Table:
        return piece.run(by=params.by or piece.shapes[0].names)

    return dale.ByKey(
        lambda shapes: [params.by or shapes[0].names], run=run, partial=dale.Partial(run), keeps_keys=True
    )


def top_k(params: Any) -> dale.Split:
    by = [key.value for key in params.by]
    if not by:
        return dale.ByKey([[]], partial=dale.Partial(lambda piece: piece.run(*piece.bare), dale.Piece.run))

    def start(piece: dale.Piece) -> dale.Table:
        (table,) = piece.tables
        first = dale.first_rows([dale.evaluate(key, table) for key in by])
        return piece.run(table.with_columns(table.column(dale.PLACE).take(first).named(_GROUP_PLACE)))

    def merge(piece: dale.Piece) -> dale.Table:
        (table,) = piece.tables
        keys = dale.key_frame([dale.evaluate(key, table) for key in by])
        groups = keys.with_columns(place=table.column(_GROUP_PLACE).values)
        first = groups.select(pl.col("place").min().over(keys.columns)).to_series()
        return piece.run(dale.with_place(table.with_rows(table.frame.drop(_GROUP_PLACE)), first))

    return dale.ByKey([by], partial=dale.Partial(merge, start), keeps_keys=params.k > 0)


def aggregate(params: Any) -> dale.Split:
    def by(shapes: Sequence[dale.Table]) -> list[str | dale.Computed]:
        return [*shapes[0].key_fields, *params.by]

    def keys(shapes: Sequence[dale.Table]) -> list[list[Any]]:
        return [[key if isinstance(key, str) else key.value for key in by(shapes)]]

    def run(piece: dale.Piece) -> dale.Table:
        (table,), result = piece.tables, piece.run(*piece.bare)
        if not by(piece.shapes):
            return result
        first = dale.first_rows([dale.evaluate(key, table) for key in keys(piece.shapes)[0]])
        return dale.with_place(result, table.column(dale.PLACE).values.filter(first.is_first_distinct()))

    def start(piece: dale.Piece) -> dale.Table:
        return dale.summarise_partly(piece.tables[0], by(piece.shapes), params.measures, dale.PLACE)

    def merge(piece: dale.Piece) -> dale.Table:
        (partials,), (shape,) = piece.tables, piece.shapes
        return dale.merge_summaries(partials, shape, by(piece.shapes), params.measures, dale.PLACE)

    leaves = [leaf for measure in params.measures for leaf in measure.leaves()]
    if not all(leaf.record.merges for leaf in leaves):
        return dale.ByKey(keys, run=run, keeps_keys=True)
    in_order = dale.depends_on_order(params.measures)
    merged = dale.Partial(merge, start, lambda shapes: [dale.partial_keys(by(shapes))], in_order)
    return dale.ByKey(keys, run=run, partial=merged, keeps_keys=True)


def dict_frequency(params: Any) -> dale.Split:
    def merge(piece: dale.Piece) -> dale.Table:
        (counts,) = piece.bare
        (name,) = counts.value_fields
        total = dale.Measure.model_validate({"fn": "sum", "field": name, "as": name})
        return dale.summarise(counts, counts.key_fields, [total]).as_dict(counts.key_fields, "value")

    return dale.ByKey([params.key_fields], order="groups", partial=dale.Partial(merge), keeps_keys=True)


def join(params: Any) -> dale.Split:
    def run(piece: dale.Piece) -> dale.Table:
        left, right = piece.tables
        if params.how != "full":
            return piece.run(left, dale.without_place(right))
        joined, theirs = piece.run(), dale.PLACE + params.suffix
        plan = joined.lazy.with_columns(pl.coalesce(dale.PLACE, dale.column_named(theirs)))
        return joined.extended(plan.drop(pl.selectors.by_name(theirs)))

    def beside_a_whole_side(unique: str, piece: dale.Piece) -> dale.Table:
        # A share cannot tell whether a key repeats on its own side, so none may on the whole one.
        unsettled = params.on and not (params.where or params.best or params.how in ("semi", "anti"))
        assumed = {"expect": unique} if unsettled and not params.expect else {}
        return piece.run(piece.tables[0], piece.bare[1], **assumed).changed(decisions=assumed)

    left, _, right = (params.expect or "many_to_many").partition("_to_")
    left_splits = params.how != "full" and left == "many"
    right_splits = params.how == "inner" and right == "many" and not params.best
    droppable = [params.how in ("inner", "semi") and left == "many", params.how != "full" and right == "many"]
    return dale.ByKey(
        [[key.left for key in params.on], [key.right for key in params.on]],
        run=run,
        broadcast=partial(beside_a_whole_side, "many_to_one") if left_splits else None,
        broadcast_first=partial(beside_a_whole_side, "one_to_many") if right_splits else None,
        droppable=tuple(side for side in (0, 1) if droppable[side]),
        keeps_rows=params.how in ("left", "full"),
        filterable=()
        if params.how == "full"
        else (0, 1)
        if params.how == "inner" and not params.best
        else (0,),
    )


def join_lookup(params: Any) -> dale.Split:
    def run(piece: dale.Piece) -> dale.Table:
        return piece.run(piece.tables[0], piece.bare[1])

    return dale.ByKey(
        lambda shapes: [params.on, shapes[1].key_fields],
        run=run,
        broadcast=run,
        droppable=(0, 1) if params.how == "inner" else (1,),
        keeps_rows=params.how == "left",
        filterable=(0,),
    )
