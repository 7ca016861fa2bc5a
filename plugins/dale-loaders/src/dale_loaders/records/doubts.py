"""JSON text that spells numbers or dates. It stays text, but in text order "10" comes before "9"."""

import re

import dale
from dale_loaders.grids.columns import are_versions, counts_past_nine, names_versions
from dale_loaders.grids.numbers import are_codes
from dale_loaders.grids.shapes import sample, shape_of

_PADDED_OR_PHONE = re.compile(r"0[0-9]+|\+[0-9 ]{7,}")
_YEAR_FIRST = re.compile(r"[0-9]{4}[-/.][0-9]{2}[-/.][0-9]{2}")
_QUOTED_NUMBERS = dale.Doubt("number", "the JSON has its numbers in quotes. Convert it with to_number.")
_SPELT_DATES = dale.Doubt("date", "its dates are not ISO 8601. Convert it with to_time and a format.")


def with_doubts(table: dale.Table, as_text: set[str]) -> dale.Table:
    """`table`, with a refusal to order the fields whose text order would mislead."""
    columns = table.columns(name for name in table.value_fields if name not in as_text)
    found = {column.name: doubt for column in columns if (doubt := doubt_of(column))}
    return table.changed(doubts=found) if found else table


def doubt_of(column: dale.Column) -> dale.Doubt | None:
    """Why this field should not be ordered as text, if it should not."""
    if column.kind != "str" or column.is_blank:
        return None
    cells = sample(column.values)
    shapes = [shape_of(cell) for cell in cells]
    if shapes.count("date") * 2 > len(cells):
        dates = (cell for cell, shape in zip(cells, shapes, strict=True) if shape == "date")
        return None if all(map(_YEAR_FIRST.match, dates)) else _SPELT_DATES
    if shapes.count("number") * 2 <= len(cells):
        return None
    # Versions get the stop that offers `collate`. As numbers, 3.10 would be 3.1.
    if (names_versions(column.name) or counts_past_nine(cells)) and are_versions(cells):
        return None
    if are_codes(cells) or any(map(_PADDED_OR_PHONE.fullmatch, cells)):
        return None
    # Digits of one length, as identifiers often are, have the same order either way.
    text = column.values.drop_nulls()
    same_order = text.str.len_bytes().n_unique() == 1 and text.str.contains("^[0-9]*$").all()
    return None if same_order else _QUOTED_NUMBERS
