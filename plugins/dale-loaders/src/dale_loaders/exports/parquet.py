"""Writing Parquet."""

import io
import json
from typing import IO

import polars as pl

import dale
from dale_loaders.records.parquet_footer import MIXED_FIELDS


def write_parquet(table: dale.Table, file: IO[bytes]) -> None:
    """Write the rows. A mixed field is JSON text, and is listed in the metadata so that it loads back."""
    mixed = [column.name for column in table.frame if _has_mixed(column.dtype)]
    columns = [
        dale.Column(column.name, column.values.cast(pl.String)) if column.kind == "mixed" else column
        for column in table.columns()
    ]
    # Pages follow a frame's chunks, which depend on how it was made.
    frame = dale.Table.of(columns).frame.rechunk()
    # In memory first, since Polars does not pass a full disk on as an OSError.
    packed = io.BytesIO()
    frame.write_parquet(packed, metadata={MIXED_FIELDS: json.dumps(mixed)}, row_group_size=1 << 17)
    file.write(packed.getbuffer())


def _has_mixed(dtype: object) -> bool:
    if isinstance(dtype, pl.Struct):
        return any(_has_mixed(field.dtype) for field in dtype.fields)
    return _has_mixed(dtype.inner) if isinstance(dtype, pl.List) else dtype == dale.MIXED
