"""The values inside mixed cells, typed as they would have been on loading, so that amounts stay exact."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

import dale
from dale_loaders.records.json_columns import Columns
from dale_loaders.records.json_keys import keys_of
from dale_loaders.records.parsing import DECODER

_MAX_MISSING_CELLS = 20_000_000


class Opened:
    """A field's Python values, in `cells`, and the way back to columns for any parts of them."""

    def __init__(self, registry: dale.DataRegistry, column: dale.Column) -> None:
        self._columns: Columns | None = None
        self.cells: list[Any]
        try:
            if column.kind != "mixed":
                raise msgspec.DecodeError
            self.cells = DECODER.decode(b"[%b]" % b",".join(column.values.fill_null(b"null")))
            self._columns = Columns(registry, column.name, {})
        except msgspec.DecodeError:
            # Tuples, and values from Python that JSON cannot spell.
            self.cells = dale.to_values(column.values)

    def series(self, values: Sequence[Any]) -> pl.Series:
        """A column of values that were taken from the cells."""
        return self._columns.series(values, "") if self._columns else dale.to_series(values)

    def fields(self, records: list[dict[str, Any]]) -> list[dale.Column]:
        """A column for each key of records that were taken from the cells."""
        if (columns := self._columns) is None:
            return dale.Table(dale.to_frame(records)).columns()
        keys = keys_of(records)
        # The fields are built to price the step, so the gate cannot refuse them in time.
        if len(keys[0]) * len(records) > 50 * keys[1] + _MAX_MISSING_CELLS:
            raise dale.RegistryLimitError("The elements share almost no keys. Set 'as' to keep each whole.")
        found = columns.fields(records, keys)
        return [dale.Column(name, columns.spread(cells, len(records))) for name, cells in found.items()]
