"""Graph algorithms on numbered nodes. SciPy is slow to load, so import this only when a step runs."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array  # type: ignore[import-untyped, unused-ignore]

Numbers = NDArray[Any]


def components(size: int, sources: Numbers, targets: Numbers) -> Numbers:
    """Each node's connected group, numbered from 0 in order of the groups' lowest nodes."""
    count, labels = csgraph.connected_components(_matrix(size, sources, targets), directed=False)
    # SciPy promises which nodes share a label, but not which label that is.
    lowest = np.full(count, size)
    np.minimum.at(lowest, labels, np.arange(size))
    is_lowest = np.zeros(size, bool)
    is_lowest[lowest] = True
    numbers: Numbers = (np.cumsum(is_lowest) - 1)[lowest[labels]]
    return numbers


def on_a_loop(size: int, sources: Numbers, targets: Numbers) -> Numbers:
    """For each edge, whether its target leads back to its source."""
    labels = csgraph.connected_components(_matrix(size, sources, targets), connection="strong")[1]
    looping: Numbers = labels[sources] == labels[targets]
    return looping


def _matrix(size: int, sources: Numbers, targets: Numbers) -> Any:
    return csr_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))


def array(numbers: pl.Series) -> Numbers:
    """Node numbers in the form that SciPy works on."""
    return numbers.cast(pl.Int32).to_numpy()
