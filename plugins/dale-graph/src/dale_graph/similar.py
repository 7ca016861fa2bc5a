"""Pairs of similar texts, found a bounded batch at a time. Import this module only when a step runs."""

from collections.abc import Iterator

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

from dale_graph import sparse
from dale_graph.sparse import Numbers

Links = Iterator[tuple[Numbers, Numbers]]

_STRIP = 128
_BATCH = 2**19


def clusters(texts: list[str], block_sizes: Numbers, threshold: float) -> Numbers:
    """A label shared by texts that are linked by similar pairs. `texts` come block by block."""
    cells = np.array(texts, dtype=object)
    ends = np.cumsum(block_sizes)
    labels = np.arange(len(texts))
    pending: list[tuple[Numbers, Numbers]] = []
    waiting = 0
    for a, b in _links(cells, ends - block_sizes, ends, threshold):
        a, b = labels[a], labels[b]
        pending.append((a[a != b], b[a != b]))
        waiting += len(pending[-1][0])
        # Links may number the square of the texts, so they are folded into the labels as they come.
        if waiting > max(len(texts), _BATCH):
            labels, pending, waiting = _merged(labels, pending), [], 0
    return _merged(labels, pending) if pending else labels


def _merged(labels: Numbers, links: list[tuple[Numbers, Numbers]]) -> Numbers:
    sources, targets = map(np.concatenate, zip(*links, strict=True))
    merged: Numbers = sparse.components(len(labels), sources, targets)[labels]
    return merged


def _links(texts: Numbers, starts: Numbers, ends: Numbers, threshold: float) -> Links:
    large = ends - starts > _STRIP // 4
    for start, end in zip(starts[large], ends[large], strict=True):
        yield from _within_one_block(texts, start, end, threshold)
    yield from _within_small_blocks(texts, starts[~large], ends[~large], threshold)


def _within_one_block(texts: Numbers, start: int, end: int, threshold: float) -> Links:
    width = _BATCH // _STRIP
    for top in range(start, end, _STRIP):
        strip = texts[top : min(top + _STRIP, end)]
        for left in range(top, end, width):
            others = texts[left : min(left + width, end)]
            scores = process.cdist(strip, others, scorer=Indel.normalized_similarity, dtype=np.float64)
            rows, columns = np.nonzero(scores >= threshold)
            yield rows + top, columns + left


def _within_small_blocks(texts: Numbers, starts: Numbers, ends: Numbers, threshold: float) -> Links:
    """All the blocks of one size go together, since a call for each would cost more than its comparisons."""
    sizes = ends - starts
    for size in np.unique(sizes[sizes > 1]):
        first, second = np.triu_indices(size, 1)
        blocks, step = starts[sizes == size, None], _BATCH // len(first)
        for at in range(0, len(blocks), step):
            a, b = (blocks[at : at + step] + first).ravel(), (blocks[at : at + step] + second).ravel()
            scores = process.cpdist(texts[a], texts[b], scorer=Indel.normalized_similarity, dtype=np.float64)
            yield a[scores >= threshold], b[scores >= threshold]
