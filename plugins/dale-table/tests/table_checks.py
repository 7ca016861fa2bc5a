"""Generated rows, and a way to run a step that also checks its estimate."""

import random

import pytest
from hypothesis import settings
from hypothesis import strategies as st

import dale
from dale.testing import call

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

small = st.none() | st.integers(0, 3)
words = st.none() | st.sampled_from(["", "a", "B", "é", "a word too long to be stored inline"])
anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.text(max_size=6)
    | st.dates()
    | st.just(0.5),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


def rows_of(**fields):
    return st.lists(
        st.tuples(*fields.values()).map(lambda cells: dict(zip(fields, cells, strict=True))),
        min_size=1,
        max_size=9,
    )


def sort_keys(*fields, min_size=1):
    key = st.fixed_dictionaries({"field": st.sampled_from(fields), "order": st.sampled_from(["asc", "desc"])})
    return st.lists(key, min_size=min_size, max_size=2)


def sorted_by(rows, keys):
    for key in reversed(keys):
        field = key["field"]
        present = [row for row in rows if row[field] is not None]
        present.sort(key=lambda row, field=field: row[field], reverse=key.get("order") == "desc")
        rows = present + [row for row in rows if row[field] is None]
    return rows


def grouped(rows, fields):
    groups = {}
    for row in rows:
        key = tuple(row[field] for field in fields)
        groups.setdefault(key[0] if len(key) == 1 else key, []).append(row)
    return groups


def many_rows(count=40_000, keys=5_000, seed=0):
    """Enough rows for Polars to share them between threads."""
    rng = random.Random(seed)
    return [
        {"id": row, "k": f"customer no. {rng.randrange(keys)}", "n": rng.choice([None, *range(20)])}
        for row in range(count)
    ]


def priced(primitive, *, exact_rows=False, **params):
    """The step's result, once its estimate is known to cover it."""
    output, registry = call(primitive, **params)
    table, estimate = registry.data("result"), output.estimate
    if estimate is not None:
        assert estimate.estimated_bytes >= table.nbytes
        assert estimate.estimated_rows >= table.height
        assert estimate.estimated_rows == table.height or not (exact_rows and estimate.grows)
    return table.to_python()


def result_of(primitive, **params):
    return call(primitive, **params)[1].data("result")


def failure(error, primitive, **params):
    with pytest.raises(error) as caught:
        call(primitive, **params)
    return caught.value.safe_message


def doubted(rows, field):
    """A table in which a loader could not tell what `field` is."""
    doubt = dale.Doubt("date", "day and month cannot be told apart.")
    return dale.Table(dale.to_frame(rows), doubts={field: doubt})
