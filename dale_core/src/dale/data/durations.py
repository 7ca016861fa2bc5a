"""Lengths of time, read from text such as `37:15:00`, `9h 30m` or `PT1H30M`."""

import polars as pl

_AMOUNT = r"[0-9]{1,7}(?:\.[0-9]+)?"
_COLONS = (
    r"^(?P<minus>-)?(?:(?P<d>[0-9]{1,5}) days?,? )?(?P<h>[0-9]{1,9}):(?P<m>[0-5][0-9])"
    r"(?::(?P<s>[0-5][0-9](?:\.[0-9]+)?))?$"
)
_UNITS = (
    rf"(?i)^(?P<minus>-)?(?:(?P<d>{_AMOUNT}) ?d(?:ays?)?,? ?)?(?:(?P<h>{_AMOUNT}) ?h(?:(?:ou)?rs?)?,? ?)?"
    rf"(?:(?P<m>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<s>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?$"
)
_ISO = (
    rf"^(?P<minus>-)?P(?:(?P<d>{_AMOUNT})D)?"
    rf"(?:T(?:(?P<h>{_AMOUNT})H)?(?:(?P<m>{_AMOUNT})M)?(?:(?P<s>{_AMOUNT})S)?)?$"
)
_MICROSECONDS = {"d": 86_400 * 10**6, "h": 3600 * 10**6, "m": 60 * 10**6, "s": 10**6}
DURATION = pl.Duration("us")
DURATION_SPELLINGS = (_COLONS, _UNITS, _ISO)


def read_durations(text: pl.Series) -> pl.Series:
    """The cells that are lengths of time, and any others as missing. `25:30` is hours and minutes."""
    plain = text.alias("").str.strip_chars()
    lengths = pl.Series(dtype=pl.Int64).clear(len(text))
    for pattern in DURATION_SPELLINGS:
        if lengths.null_count() > plain.null_count():
            lengths = lengths.fill_null(_microseconds(plain, pattern))
    return lengths.cast(DURATION)


def _microseconds(text: pl.Series, pattern: str) -> pl.Series:
    parts = [
        (pl.col(unit).cast(pl.Float64) * size).round().cast(pl.Int64) for unit, size in _MICROSECONDS.items()
    ]
    total = pl.sum_horizontal(parts) * pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    filled = pl.any_horizontal(pl.col(*_MICROSECONDS).is_not_null())
    # Python writes one hour below zero as `-1 day, 23:00:00`, where the minus is the day's alone.
    mixed = pl.col("minus").is_not_null() & pl.col("d").is_not_null() & (pattern == _COLONS)
    total = pl.when(mixed).then(total.abs() - 2 * parts[0]).otherwise(total)
    found = text.str.extract_groups(pattern).struct.unnest()
    return found.select(pl.when(filled).then(total)).to_series().alias("")
