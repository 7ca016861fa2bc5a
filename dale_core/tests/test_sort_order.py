"""Sort keys against Python's stable sort."""

import random

import pytest

import dale


@pytest.mark.parametrize("size", [1, 30, 20_000])
@pytest.mark.parametrize(
    "spelling", ["text", "-text", "-number text", "number -text", "-number", "full -number"]
)
def test_ties_keep_their_order_and_gaps_come_last(size, spelling):
    pick = random.Random(size).choice
    rows = [
        {"text": pick(["", "a", "B", "é", None]), "number": pick([0.0, -0.0, 2.5, None]), "full": pick("xy")}
        for _ in range(size)
    ]
    keys = [dale.SortKey(field=w.lstrip("-"), order="desc" if "-" in w else "asc") for w in spelling.split()]
    expected = list(range(size))
    for key in reversed(keys):
        cells = [row[key.field] for row in rows]
        filled = [n for n in expected if cells[n] is not None]
        filled.sort(key=cells.__getitem__, reverse=key.order == "desc")
        expected = filled + [n for n in expected if cells[n] is None]
    assert dale.sort_order(dale.to_table(rows), keys).to_list() == expected
