"""Writing Parquet."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import polars as pl
from polars.io.plugins import register_io_source

import dale
from dale_loaders.records.parquet_footer import MIXED_FIELDS
from dale_loaders.records.parquet_types import scalars_in

_GROUP_ROWS = 1 << 17


class _Relay(io.RawIOBase):
    """Stands between Polars and our rows and file, since it would turn their errors into its own."""

    def __init__(self, groups: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
        self._groups, self._file = groups, file
        self.rows = 0
        self.error: BaseException | None = None

    def groups(self, *_: object) -> Iterator[pl.DataFrame]:
        try:
            for group in self._groups:
                if self.error:
                    return
                self.rows += group.height
                yield group
        except (Exception, pl.exceptions.PanicException) as error:
            self.error = error

    def write(self, data: Any) -> int:
        try:
            if self.error is None:
                self._file.write(data)
        except OSError as error:
            self.error = error
        return len(data)


def write_parquet(table: dale.Table, file: IO[bytes]) -> dict[str, Any]:
    """Write the rows. A mixed field is JSON text, and is listed in the metadata so that it loads back."""
    mixed = [name for name, dtype in table.schema.items() if dale.MIXED in scalars_in(dtype)]
    groups = _row_groups(table)
    first = next(groups)
    relay: Any = _Relay(chain([first], groups), file)
    source = register_io_source(relay.groups, schema=first.schema)
    source.sink_parquet(relay, metadata={MIXED_FIELDS: json.dumps(mixed)}, row_group_size=_GROUP_ROWS)
    if relay.error:
        raise relay.error
    return {"rows": relay.rows}


def _row_groups(table: dale.Table) -> Iterator[pl.DataFrame]:
    """Frames of one size and one chunk, since pages follow the chunks, which depend on how rows were made."""
    waiting = table.head(0).frame
    for batch in table.batches():
        waiting = waiting.vstack(batch.frame)
        while waiting.height > _GROUP_ROWS:
            yield _storable(waiting.head(_GROUP_ROWS))
            waiting = waiting.slice(_GROUP_ROWS)
    yield _storable(waiting)


def _storable(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(dale.MIXED).cast(pl.String)).rechunk()
