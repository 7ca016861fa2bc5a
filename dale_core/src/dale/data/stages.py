"""The hidden columns and the checks that expressions over one table need."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import count

import polars as pl

from dale.data.rows import Check, Rows
from dale.data.rules import Rule, hearing
from dale.data.to_python import to_values
from dale.errors import DaleError, quote

# No file can guess this, so a hidden column never takes a field's name.
HIDDEN = f"_{os.urandom(6).hex()}_"
_numbers = count()


def hidden_name() -> str:
    """A column name that no field has."""
    return f"{HIDDEN}{next(_numbers)}"


class Stages:
    """Columns worked out on the way to a result, so that no expression is written out twice.

    Attributes:
        text_width: The bytes of text that are made for each row on the way.
        places: Columns that say where a row came from, for errors. By default that is its own number.
    """

    def __init__(self, source: Rows, places: Mapping[str, str] | None = None) -> None:
        self.source, self.places = source, places
        self.checks: list[Check] = []
        self.text_width = 0.0
        self._levels: list[list[pl.Expr]] = []
        self._level_of: dict[str, int] = {}
        self._at_once: list[Check] = []
        self._active: list[pl.Expr] = []

    @property
    def names(self) -> list[str]:
        """The hidden columns."""
        return list(self._level_of)

    def stage(self, expr: pl.Expr) -> pl.Expr:
        """A hidden column that holds `expr`."""
        if expr.meta.is_column():
            return expr
        name = hidden_name()
        level = max((self._level_of.get(used, -1) + 1 for used in expr.meta.root_names()), default=0)
        if level == len(self._levels):
            self._levels.append([])
        self._levels[level].append(expr.alias(name))
        self._level_of[name] = level
        return pl.col(name)

    @contextmanager
    def only(self, mask: pl.Expr | None) -> Iterator[None]:
        """Within this, a fault counts only in rows where `mask` is true. That is how a `case` guards."""
        before = self._active
        self._active = before if mask is None else [*before, mask]
        try:
            yield
        finally:
            self._active = before

    def narrowed(self, mask: pl.Expr) -> pl.Expr:
        """`mask`, in the rows where a fault counts."""
        return pl.all_horizontal(*self._active, mask) if self._active else mask

    def blanked(self, value: pl.Expr) -> pl.Expr:
        """`value`, missing where a fault does not count, for an operation that fails by itself."""
        return pl.when(*self._active).then(value) if self._active else value

    def plan(self) -> pl.LazyFrame:
        """The source with its hidden columns."""
        self.check_at_once()
        return self.over(self.source.plan)

    def check_at_once(self) -> None:
        """Apply the rules that a built source can answer now."""
        while self._at_once:
            try:
                self._at_once.pop(0)()
            except pl.exceptions.PolarsError:
                for check in self.checks:
                    check()
                raise

    def guard(
        self, value: pl.Expr, bad: pl.Expr, name: str, cell: pl.Expr, problem: str, error: type[DaleError]
    ) -> pl.Expr:
        """`value`, which stops the query in a row where `bad` is true."""
        self.explain(bad, name, cell, problem, error)
        # A strict cast of -1 fails inside Polars, which also keeps it behind earlier filters and joins.
        passes = (-self.narrowed(bad).fill_null(False).cast(pl.Int8)).cast(pl.UInt8) == 0
        return self.stage(pl.when(passes).then(value))

    def explain(self, bad: pl.Expr, name: str, cell: pl.Expr, problem: str, error: type[DaleError]) -> None:
        """If the query fails, blame the first row where `bad` is true: "Row 3 of `name` `problem`"."""
        self.checks.append(partial(self._blame, self.narrowed(bad), name, cell, problem, error))

    def watch(
        self, value: pl.Expr, suspect: pl.Expr, rule: Rule, evidence: Callable[[pl.LazyFrame], pl.LazyFrame]
    ) -> pl.Expr:
        """`value`, under a rule about a whole field. Its `evidence` is read only if some row is `suspect`."""
        cleared, active, elsewhere = list[bool](), self._active, hearing.get()

        def gathered() -> pl.DataFrame:
            return evidence(self.over(self.source.plan).filter(active or True)).collect()

        def check() -> None:
            if not cleared:
                rule.apply(gathered())
                cleared.append(True)

        if elsewhere is not None:
            elsewhere.met.setdefault(rule, False)
            if rule in elsewhere.wanted and self.source.max_rows:
                elsewhere.evidence.setdefault(rule, pl.DataFrame()).vstack(gathered(), in_place=True)
            noted = self.narrowed(suspect).map_batches(
                partial(elsewhere.note, rule), pl.Boolean, is_elementwise=True
            )
            return self.stage(pl.when(noted).then(value))

        def passes(rows: pl.Series) -> pl.Series:
            if not cleared and rows.any():
                raise pl.exceptions.ComputeError("a rule about the whole field has yet to be checked")
            return rows.is_null() | rows.is_not_null()

        if self.source.is_built:
            self._at_once.append(check)
            return value
        self.checks.append(check)
        return self.stage(
            pl.when(self.narrowed(suspect).map_batches(passes, pl.Boolean, is_elementwise=True)).then(value)
        )

    def over(self, plan: pl.LazyFrame) -> pl.LazyFrame:
        """`plan`, which has the source's columns, with the hidden ones."""
        for level in self._levels:
            plan = plan.with_columns(level)
        return plan

    def _blame(self, bad: pl.Expr, name: str, cell: pl.Expr, problem: str, error: type[DaleError]) -> None:
        row = hidden_name()
        places = self.places or {"row": row}
        rows = self.over(self.source.plan.with_row_index(row)).filter(bad)
        first = rows.select(*places.values(), cell.alias("cell"))
        found = first.head(1).collect(optimizations=pl.QueryOptFlags(predicate_pushdown=False))
        if found.height:
            details = {place: found[column].item() + 1 for place, column in places.items()}
            where = " with ".join(
                f"{place.replace('_', ' ')} {n}" for place, n in details.items()
            ).capitalize()
            message = f"{where}{': ' if self.places else ' of '}{quote(name)} {problem}"
            raise error(message, details, found=to_values(found["cell"])[0])
