"""The kit tells a true claim about splitting from a false one."""

import polars as pl
import pytest

import dale
from dale.testing.splits import split_difference

ROWS = dale.to_table([{"shop": n * 3 % 5, "total": n % 4 + 0.1 * n} for n in range(30)])


class Params(dale.NewHandleParams):
    handle: dale.ListHandle


def difference(make, split):
    def run(registry, params):
        """A toy."""
        return make(registry.table(params.handle))

    toy = dale.Primitive(
        "toy", run, Params, bounded_by_input=True, creates_handle=True, splits=lambda _: split
    )
    return split_difference(dale.Catalog([toy]), "toy", {"handle": "rows", "name": "made"}, {"rows": ROWS})


def doubled(rows):
    return rows.with_columns(twice=pl.col("total") * 2)


def share_of_shop(rows):
    return rows.with_columns(share=pl.col("total") / pl.col("total").max().over("shop"))


def best_of_shop(rows):
    return rows.group_by("shop", maintain_order=True).agg(pl.col("total").max())


def middle_of_shop(rows):
    return rows.group_by("shop", maintain_order=True).agg(pl.col("total").median())


AGAIN = dale.Partial(lambda piece: piece.run(*piece.bare))


@pytest.mark.parametrize(
    ("make", "split"),
    [
        (doubled, dale.ByRow()),
        (share_of_shop, dale.ByKey([["shop"]])),
        (best_of_shop, dale.ByKey([["shop"]], order="groups", partial=AGAIN)),
        (lambda rows: rows.sort("shop", maintain_order=True), dale.InOrder([dale.SortKey(field="shop")])),
        (share_of_shop, None),
    ],
)
def test_a_true_claim(make, split):
    assert difference(make, split) is None


@pytest.mark.parametrize(
    ("make", "split", "words"),
    [
        (share_of_shop, dale.ByRow(), "by row into 2 pieces, it gives other values"),
        (lambda rows: rows.head(3), dale.ByRow(), "gives 6 rows, and whole it gives 3"),
        (share_of_shop, dale.ByKey([["total"]]), "by key"),
        (best_of_shop, dale.ByKey([["shop"]]), "does not keep the fields"),
        (
            lambda rows: best_of_shop(rows).sort("shop"),
            dale.ByKey([["shop"]], order="groups"),
            "another order",
        ),
        (middle_of_shop, dale.ByKey([["shop"]], order="groups", partial=AGAIN), "for partial results"),
        (lambda rows: rows.clear(), dale.ByKey([["shop"]], keeps_keys=True), "0 rows for 5 keys"),
        (lambda rows: rows.reverse(), dale.ByKey([["shop"]]), "another order"),
        (lambda rows: rows.sort("total"), dale.InOrder([dale.SortKey(field="shop")]), "in order"),
    ],
)
def test_a_false_claim(make, split, words):
    assert words in difference(make, split)


@pytest.mark.parametrize("values", [[3, None, 1, 3, 7], [0.1, 1e9, None, -1e9, 0.7], [None] * 5], ids=str)
def test_each_measure_that_merges_gives_the_same_bits(values):
    rows = dale.to_table(pl.DataFrame({"key": [n % 3 for n in range(20)], "x": values * 4}))
    placed = dale.with_place(rows, pl.int_range(20, eager=True))
    records = dale.DataRegistry().catalog.records.values()
    names = [record.name for record in records if getattr(record, "merges", None)]
    measures = [dale.Measure.model_validate({"fn": name, "field": "x", "as": name}) for name in names]
    assert {"sum", "mean", "count_distinct", "last"} <= set(names)
    for by in (["key"], []):
        shares = [placed.with_rows(share) for share in (*placed.frame.iter_slices(7), placed.frame.clear())]
        parts = [dale.summarise_partly(share, by, measures, dale.PLACE) for share in shares]
        partials = dale.in_place_order(parts[0].with_rows(pl.concat(part.frame for part in parts)))
        merged = dale.merge_summaries(partials, rows.head(0), by, measures, dale.PLACE)
        assert dale.without_place(merged).frame.equals(dale.summarise(rows, by, measures).frame)
