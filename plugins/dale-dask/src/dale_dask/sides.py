"""Chooses what to do with the two sides of a step by key: store one, copy it to every task, or sift one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import dale
from dale_dask import waiting
from dale_dask.chains import Link
from dale_dask.errors import PieceError
from dale_dask.moves import Moves
from dale_dask.spread import Spread

# A side of this many rows is always cheaper to copy to every task than the other is to move.
FEW_ROWS = 120_000


def can_be_whole(split: dale.ByKey, side: int) -> bool:
    """Whether the step works on all of this side beside any share of the other."""
    return (split.broadcast if side else split.broadcast_first) is not None


class Sides:
    """The choices for one step.

    Attributes:
        fit: For each side that was tried by itself, whether every task can be given all of it.
        decisions: What the step decided beside the first side that was fit.
        were_sifted: Whether a side has lost rows, so that its pieces cannot speak for it.
    """

    def __init__(self, moves: Moves, link: Link, step: dale.SplitStep) -> None:
        self._moves, self._workers, self._link, self._step = moves, moves.workers, link, step
        self.fit: dict[int, bool] = {}
        self.decisions: Mapping[str, Any] = {}
        self.were_sifted = False

    def tried(self, spreads: Sequence[Spread], whole: int) -> list[dale.CostEstimate] | None:
        """Try a side by itself, and give the step's price if it can wait. An unfit one is a `PieceError`."""
        self.fit[whole] = False
        trial = waiting.try_beside(self._moves, self._link, spreads, whole)
        self.fit[whole] = True
        if not (self.decisions or spreads[whole].numbered_in):
            self.decisions = trial.decisions
        return trial.estimates

    def sized(self, split: dale.ByKey, inputs: Sequence[Spread]) -> list[Spread]:
        """Both sides, with the one that is likely the smaller stored, so that its size is known."""
        spreads = list(inputs)
        small = int(spreads[1].likely_rows <= spreads[0].likely_rows)
        # A side that has kept most of its rows would rule out few of the other's.
        most = spreads[small].counted and 4 * spreads[small].rows > spreads[small].first_rows
        if most and not spreads[1 - small].counted and not self.worth_copying(split, spreads, small):
            # A filter may have cut the other side down further.
            small = 1 - small
        tells = not spreads[small].counted or 8 * spreads[small].rows < spreads[1 - small].rows
        if tells and (split.broadcast or split.droppable):
            spreads[small] = self._moves.stored(spreads[small])
        return spreads

    def can_copy(self, split: dale.ByKey, spreads: Sequence[Spread], whole: int) -> bool:
        """Whether every task can have all of one side."""
        declared = can_be_whole(split, whole) and (whole or spreads[1].ordered)
        return bool(declared) and self.fit.get(whole, True) and spreads[whole].size <= self._workers.room // 2

    def worth_copying(self, split: dale.ByKey, spreads: Sequence[Spread], whole: int) -> bool:
        if not self.can_copy(split, spreads, whole):
            return False
        copied, other = spreads[whole], spreads[1 - whole]
        tasks = len(other.parts) or max(other.size // self._workers.piece, self._workers.slots)
        # Each task indexes the copy anew, which costs as much for a row as moving about six bytes does.
        moved = max(other.likely_rows, other.size / 6 if other.sizes else 0)
        few = copied.rows <= max(FEW_ROWS, moved / tasks)
        return not self._step.keys()[0] or (few and copied.size <= self._workers.piece)

    def sifted(self, split: dale.ByKey, spreads: Sequence[Spread]) -> list[Spread]:
        """The sides, less most of the rows of a much larger one that cannot match."""
        sifted = list(spreads)
        for side in split.droppable if len(spreads) == 2 else ():
            other = spreads[1 - side]
            if other.sizes is not None and 2 * other.rows < spreads[side].rows:
                if self._workers.recorded and 1 - side not in self.fit and can_be_whole(split, 1 - side):
                    with suppress(PieceError):
                        self.tried(spreads, 1 - side)
                sifted[side] = self._moves.sifted(spreads[side], other, self._link, side)
                self.fit.pop(side, None)
                self.were_sifted = True
        return sifted
