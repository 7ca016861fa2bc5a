"""Blank text among ISO 8601 times is a missing time, as it is in CSV."""

import polars as pl

import dale


def without_blank_times(values: pl.Series, traits: dale.Traits) -> pl.Series:
    """`values`, with missing values for the blanks wherever `traits` has times, at any depth."""
    if traits.time is None and not traits.parts:
        return values
    if values.dtype == pl.String:
        return dale.blank_where(values, values.str.contains(r"^\s*$").fill_null(False))
    if isinstance(values.dtype, pl.List):
        items = dale.list_items(values)
        filled = without_blank_times(items, traits)
        return values if filled is items else dale.make_lists(filled, values.list.len())
    parts = dale.record_parts(values)
    mended = {name: without_blank_times(parts[name], inner) for name, inner in traits.parts.items()}
    if all(mended[name] is parts[name] for name in mended):
        return values
    return dale.blank_where(pl.DataFrame(parts | mended).to_struct(), values.is_null())


def blank_times_missing(name: str, dtype: pl.DataType, traits: dale.Traits) -> pl.Expr:
    """The same for a field of a query."""
    values = dale.column_named(name)
    return values.map_batches(lambda cells: without_blank_times(cells, traits), dtype, is_elementwise=True)
