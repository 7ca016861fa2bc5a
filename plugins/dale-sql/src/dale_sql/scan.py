"""A table of a database as a Polars query, which asks only for the columns and rows that it needs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

import polars as pl
from polars.io.plugins import register_io_source

import dale
from dale_sql import filters, survey
from dale_sql.database import Database
from dale_sql.schema import Reading, Relation


class Scan:
    """Reads a table as often as Polars asks, always as it was when it was loaded."""

    def __init__(
        self,
        database: Database,
        reopen: Callable[[], Database],
        relation: Relation,
        ways: Mapping[str, list[Reading]],
    ) -> None:
        self._database, self._reopen, self._relation = database, reopen, relation
        self._census = database.census(relation)
        self._readings = survey.choose(database, relation, ways)
        self._failure: dale.DaleError | None = None

    def table(self, literal_text: set[str]) -> dale.Table:
        """The table, with its rows unread. Fields in `literal_text` are never taken for times."""
        database, relation, readings = self._database, self._relation, self._readings
        widths, traits = {}, {}
        for name in [name for name, each in readings.items() if each.dtype == pl.String]:
            first = survey.sample(database, relation, readings[name])
            widths[name] = dale.size_of(first) / len(first) if len(first) else dale.cell_width(pl.String())
            if name not in literal_text:
                traits[name] = survey.time_traits(database, relation, readings[name], first)
                readings[name] = (
                    survey.without_blanks(readings[name]) if traits[name].time else readings[name]
                )
        return dale.Table.scan(
            register_io_source(self._read, schema={name: each.dtype for name, each in readings.items()}),
            self._census[0],
            widths=widths,
            checks=[self._check],
            traits={name: each for name, each in traits.items() if each.time},
            doubts={name: each.doubt for name, each in readings.items() if each.doubt},
        )

    def _read(
        self, names: list[str] | None, mask: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        names = names or list(self._readings)
        readings = [self._readings[name] for name in names]
        # The limit applies before the filter.
        where = filters.where(mask, self._readings) if mask is not None and limit is None else None
        self._failure = None
        try:
            with self._connected() as database:
                for batch in database.scan(self._relation, readings, where or "TRUE", limit):
                    frame = pl.DataFrame(
                        {n: self._typed(n, cells) for n, cells in zip(names, batch, strict=True)}
                    )
                    yield frame if mask is None else frame.filter(mask)
        except dale.LoadError as error:
            self._failure = error
            raise

    def _typed(self, name: str, cells: pl.Series) -> pl.Series:
        reading = self._readings[name]
        if reading.dtype == pl.Null:
            return dale.missing(len(cells))
        try:
            return (reading.finish(cells) if reading.finish else cells).cast(reading.dtype)
        except (ValueError, pl.exceptions.InvalidOperationError):
            kind = dale.kind_of(reading.dtype)
            limits = {"decimal": "infinite or has over 38 digits", "float": "not a number"}
            raise dale.LoadError(
                f"{dale.quote(name)} of {dale.quote(self._relation.name)} has a {kind} that is "
                f"{limits.get(kind, 'infinite or outside the years 1 to 9999')}. "
                f"Set its entry in types to {'float or ' * (kind == 'decimal')}text.",
                {"field": name[:60], "settle": ["types"]},
            ) from None

    @contextmanager
    def _connected(self) -> Iterator[Database]:
        """The run's transaction or, once the run is over, a new one in which the table is still the same."""
        if self._database.is_open:
            yield self._database
            return
        with closing(self._reopen()) as database:
            if database.census(self._relation) != self._census:
                name = dale.quote(self._relation.name)
                raise database.error(f"has changed since {name} was loaded. Load it again.")
            yield database

    def _check(self) -> None:
        if self._failure:
            raise self._failure
