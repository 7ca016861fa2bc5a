"""How the diffs spread over a cluster: by key, with each line at the place of the row that it is about."""

from collections.abc import Sequence
from typing import Any

import polars as pl

import dale
from dale_diff.pairing import whole_key


def table_diff(params: Any) -> dale.Split:
    return dale.ByKey([params.key_fields, params.key_fields], order="groups")


def dict_diff(params: Any) -> dale.Split:
    def run(piece: dale.Piece) -> dale.Table:
        lines = piece.run(*piece.bare)
        return piece.placed(lines, [lines.column("key")], [[table.key()] for table in piece.tables])

    return dale.ByKey(lambda shapes: _if_alike([shape.key_fields for shape in shapes]), run=run)


def set_difference(params: Any) -> dale.Split:
    def keys(shapes: Sequence[dale.Table]) -> Sequence[Sequence[str]]:
        ours = _members(shapes[0], params.field)
        return _if_alike([ours, _members(shapes[1], params.other_field) or ours])

    def run(piece: dale.Piece) -> dale.Table:
        members, ours = piece.run(*piece.bare), piece.tables[0].columns(keys(piece.shapes)[0])
        return piece.placed(members, [members.column("value")], [[whole_key(ours)]])

    return dale.ByKey(keys, run=run, droppable=(1,))


def reconcile(params: Any) -> dale.Split:
    def run(piece: dale.Piece) -> dale.Table:
        lines, theirs = piece.run(), dale.PLACE + params.suffix
        places = pl.coalesce(dale.PLACE, dale.column_named(theirs))
        return lines.with_rows(lines.frame.with_columns(places).drop(pl.selectors.by_name(theirs)))

    return dale.ByKey([[pair.left for pair in params.on], [pair.right for pair in params.on]], run=run)


def _members(shape: dale.Table, field: str | None) -> Sequence[str]:
    if field is not None:
        return [field]
    return shape.key_fields or (shape.names if len(shape.names) == 1 else [])


def _if_alike(keys: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """A key of several fields cannot be paired with one tuple by position, so all rows then stay together."""
    return keys if len(keys[0]) == len(keys[1]) else [[], []]
