"""A table whose rows are spread over the workers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import dale

# Where parts follow one another, a row's place is its part's number times this, plus its own number.
PART_SPAN = 2**32


@dataclass(frozen=True)
class Link:
    """A step, as a worker needs it. `number` tells it from the run's other steps."""

    number: int
    primitive: str
    params: Mapping[str, Any]
    shapes: Sequence[dale.Table]
    later: dale.Later | None


@dataclass(frozen=True)
class Recipe:
    """How a worker makes a part's rows from its sources.

    Attributes:
        source: The shape of the sources.
        ties: If above 1, the most rows that share a place. Their order within the part then sets them apart.
        chain: Steps that work row by row, and lists of the fields to keep, which all run as one query.
    """

    source: dale.Table
    ties: int = 1
    chain: tuple[Link | tuple[str, ...], ...] = ()

    @property
    def ordered(self) -> bool:
        """Whether each part's rows follow those of the part before. If not, they have the field `PLACE`."""
        return dale.PLACE not in self.source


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

    def keeping(self, names: Sequence[str]) -> "Spread":
        """These rows with only some of their fields."""
        if list(names) == self.shape.names:
            return self
        recipe = replace(self.recipe, chain=(*self.recipe.chain, tuple(names)))
        return replace(self, recipe=recipe, shape=self.shape.keeping(set(names).__contains__))

    def then(self, link: Link, shape: dale.Table, keeps_rows: bool) -> "Spread":
        """These rows after a step that works row by row and makes no more of them. Nothing runs yet."""
        unknown = dale.Table.scan(shape.lazy, 0).rows
        return replace(
            self,
            recipe=replace(self.recipe, chain=(*self.recipe.chain, link, tuple(shape.names))),
            shape=shape,
            counted=self.counted and keeps_rows,
            widths={name: self.widths.get(name) or unknown.width(name) for name in shape.names},
            sizes=None,
        )

    def before(self, link: int) -> "Spread":
        """The rows that the step at this position in the chain is given."""
        return replace(self, recipe=replace(self.recipe, chain=self.recipe.chain[:link]))
