"""JSON text that spells numbers or dates. It stays text, but in text order "10" comes before "9"."""

from dataclasses import replace

import dale

_NUMBER = r"^[+-]?(?:0|[1-9][0-9,]*)(?:\.[0-9]+)?$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"^(?:[0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}"
    rf"|[0-9]{{1,2}}[ -]{_MONTH}[ -][0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}})(?:$|,? (?:at )?[0-9]+:)"
)
_QUOTED_NUMBERS = dale.Doubt("number", "the JSON has its numbers in quotes. Convert it with to_number.")
_SPELT_DATES = dale.Doubt("date", "its dates are not ISO 8601. Convert it with to_time and a format.")


def with_doubts(table: dale.Table) -> dale.Table:
    """`table`, with a refusal to order the fields whose text order would mislead."""
    found = {
        column.name: doubt for column in table.columns(table.value_fields) if (doubt := doubt_of(column))
    }
    return replace(table, doubts=found) if found else table


def doubt_of(column: dale.Column) -> dale.Doubt | None:
    """Why this field should not be ordered as text, if it should not."""
    if column.kind != "str" or column.is_blank:
        return None
    text = column.values.drop_nulls()
    first = text[0]
    if len(first) > 40 or (first and not any(map(str.isdigit, first))):
        return None
    for pattern, doubt in ((_NUMBER, _QUOTED_NUMBERS), (_DATE, _SPELT_DATES)):
        if all(part.str.contains(f"{pattern}|^$").all() for part in (text.head(1), text)):
            # Digits of one length, as identifiers often are, have the same order either way.
            same_order = text.str.len_bytes().n_unique() == 1 and text.str.contains("^[0-9]*$").all()
            return None if same_order else doubt
    return None
