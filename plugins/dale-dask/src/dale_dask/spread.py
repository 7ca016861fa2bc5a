"""A table whose rows are spread over the workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

import dale
from dale_dask.chains import Chain, Link, Where
from dale_dask.unread import unreadable

# Where parts follow one another, a row's place is its part's number times this, plus its own number.
PART_SPAN = 2**32


@dataclass(frozen=True)
class Recipe:
    """How a worker makes a part's rows from its sources.

    Attributes:
        source: The shape of the sources.
        ties: If above 1, the most rows that share a place. Their order within the part then sets them apart.
        chain: The steps that have waited for this.
    """

    source: dale.Table
    ties: int = 1
    chain: Chain = ()

    @property
    def ordered(self) -> bool:
        """Whether each part's rows follow those of the part before. If not, they have the field `PLACE`."""
        return dale.PLACE not in self.source

    def then(self, chain: Chain) -> "Recipe":
        return replace(self, chain=(*self.chain, *chain))


@dataclass(frozen=True, eq=False)
class Spread:
    """The parts of a table, and what is known of them.

    Attributes:
        parts: Each part's sources: futures of `Result`, or pickled queries that read files.
        shape: The table with no rows, and without `PLACE`.
        rows: The number of rows or, if not `counted`, a bound on it.
        widths: The bytes of a cell of each field, on average.
        places: A bound on the places, if they are a field.
        sizes: The bytes of each part, if the rows are stored just as they are.
        file: The loader's rows, which can tell why a file cannot be read.
        share: A guess at how much of `rows` there really is.
        first_rows: The rows that there were before any filter.
        pending: For a join that has no parts yet, gives the whole table once its chain is known.
        numbered_in: If rows that cannot match were dropped, the table whose places these rows have.
    """

    recipe: Recipe
    parts: Sequence[Sequence[Any]]
    shape: dale.Table
    rows: int
    counted: bool
    widths: Mapping[str, float]
    places: int = 0
    sizes: Sequence[int] | None = None
    file: dale.Table | None = field(default=None, repr=False)
    share: float = 1
    first_rows: int = 0
    pending: Callable[["Spread"], "Spread"] | None = None
    numbered_in: "Spread | None" = None

    @property
    def ordered(self) -> bool:
        return self.recipe.ordered

    @property
    def span(self) -> int:
        """A number above every place."""
        return len(self.parts) * PART_SPAN if self.ordered else self.places * self.recipe.ties

    @property
    def size(self) -> int:
        """The bytes of the rows, or an estimate from the bound on their number."""
        return int(self.rows * sum(self.widths[name] for name in self.shape.names))

    @property
    def likely_rows(self) -> float:
        return self.rows * self.share

    @property
    def joins(self) -> bool:
        """Whether making the rows takes a join."""
        links = (link for link in self.recipe.chain if isinstance(link, Link))
        return self.pending is not None or any(len(link.shapes) > 1 for link in links)

    @property
    def stand_in(self) -> dale.Table:
        """A table of this shape and size, which cannot be read."""
        return unreadable(self.shape, self.rows, self.counted, self.widths)

    def settled(self) -> "Spread":
        """These rows in parts."""
        return self.pending(self) if self.pending else self

    def keeping(self, names: Sequence[str]) -> "Spread":
        """These rows with only some of their fields."""
        if list(names) == self.shape.names:
            return self
        shape = self.shape.keeping(set(names).__contains__)
        return replace(self, recipe=self.recipe.then((tuple(names),)), shape=shape)

    def then(
        self, link: Link, shape: dale.Table, widths: Mapping[str, float], share: float | None
    ) -> "Spread":
        """These rows after a step that keeps about this `share` of them, or all. Nothing runs yet."""
        return replace(
            self,
            recipe=self.recipe.then((link, tuple(shape.names))),
            shape=shape,
            counted=self.counted and share is None,
            widths=widths,
            sizes=None,
            share=self.share * (1 if share is None else share),
        )

    def followed_by(self, chain: Chain, shape: dale.Table) -> "Spread":
        """These rows after a whole chain, which gives this shape."""
        recipe, widths = self.recipe.then(chain), widths_of(shape, [self])
        return replace(self, recipe=recipe, shape=shape, widths=widths, counted=False, sizes=None)

    def where(self, tests: Sequence[pl.Expr]) -> "Spread":
        """The rows that pass these tests."""
        if not tests:
            return self
        recipe = self.recipe.then((Where(tests),))
        return replace(self, recipe=recipe, counted=False, sizes=None, share=self.share / 2)

    def before(self, link: int) -> "Spread":
        """The rows that the step at this position in the chain is given."""
        return replace(self, recipe=replace(self.recipe, chain=self.recipe.chain[:link]))


def placed_shape(shape: dale.Table) -> dale.Table:
    """A table with no rows, and with the field `PLACE`."""
    return dale.with_place(shape, dale.missing(0).cast(int))


def widths_of(shape: dale.Table, sources: Sequence[Spread]) -> dict[str, float]:
    """The likely bytes of a cell of each field, in a table that is made from these."""
    known = {name: width for each in reversed(sources) for name, width in each.widths.items()}
    unknown = dale.Table.scan(shape.lazy, 0).rows
    return {name: known.get(name) or unknown.width(name) for name in shape.names}
