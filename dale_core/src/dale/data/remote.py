"""Rows that are held by other processes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

import polars as pl
from polars.io.plugins import register_io_source

from dale.data.rows import Rows
from dale.errors import DaleError


class RemoteRows(Rows, ABC):
    """Rows that come here a frame at a time, and only if they are read."""

    def __init__(
        self, schema: Mapping[str, pl.DataType], max_rows: int, counted: bool, widths: Mapping[str, float]
    ) -> None:
        self._failure: DaleError | None = None
        plan = register_io_source(self._source, schema=dict(schema))
        super().__init__(plan, max_rows, counted=counted, widths=widths, checks=[self._raise_failure])

    @abstractmethod
    def fetch(self) -> Iterator[pl.DataFrame]:
        """The rows in order."""

    @abstractmethod
    def measure(self) -> tuple[int, int]:
        """The number of rows and their bytes, found where they are."""

    def count(self) -> int:
        if not self.counted:
            self.max_rows, self.counted = self.measure()[0], True
        return self.max_rows

    def batches(self) -> Iterator[pl.DataFrame]:
        return super().batches() if self.is_built else self.fetch()

    def build_if_within(self, most: int, engine: object = None) -> bool:
        if not self.is_built:
            (self.max_rows, size), self.counted = self.measure(), True
            if self.max_rows > most or size > self.room():
                return False
            self._keep(pl.concat([pl.DataFrame(schema=self.schema), *self.fetch()]))
        return True

    def _source(
        self, names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        try:
            for frame in self.fetch():
                if limit is not None:
                    frame, limit = frame.head(limit), limit - min(frame.height, limit)
                frame = frame if predicate is None else frame.filter(predicate)
                yield frame if names is None else frame[names]
                if limit == 0:
                    return
        except DaleError as error:
            # Polars would turn this error into one of its own.
            self._failure = error
            raise pl.exceptions.ComputeError("the rows could not be fetched") from None

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure
