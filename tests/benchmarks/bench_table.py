"""Each table primitive, estimate included, beside hand-written Polars that gives the same rows in order.

Usage: python bench_table.py [ROWS] [WORD]; with WORD, only the cases whose name has it.
"""

import sys

import polars as pl
from polars import col
from timing import best_times, print_header, print_row

import dale

DESCENDING = [{"field": "amount", "order": "desc"}]
STABLE = {"descending": True, "nulls_last": True, "maintain_order": True}
ORDERED = {"maintain_order": "left_right"}


def make_tables(count):
    def pick(seed, size):
        return (pl.int_range(pl.len()).hash(seed) % max(size, 1)).cast(pl.Int64)

    def table(height, **fields):
        return pl.DataFrame(height=height).with_columns(**fields)

    def label(numbers):
        return pl.format("customer-{}", numbers + 10**7)

    ids, owners = pl.int_range(pl.len()), count // 20
    return {
        "sales": table(
            count,
            id=ids,
            ref=label(ids.shuffle(1)),
            owner=label(pick(2, owners)),
            skewed=label(pick(3, owners) * pick(4, 2)),
            amount=pick(5, 10**6) / 100,
            units=pick(6, 50),
            day=pick(7, 365),
        ),
        "notes": table(count, ref=label(ids.shuffle(8)), number=ids.shuffle(9), score=pick(10, 99)),
        "owners": table(owners, owner=label(ids), region=pl.format("region {}", pick(11, 12))),
        "rates": table(owners * 3, owner=label(ids // 3), since=pick(12, 365), rate=pick(13, 99) / 10),
        "sizes": table(10, size=ids),
        "long": table(count // 10, ref=pl.format("x" * 1000 + "{}", ids.shuffle(14)), n=ids),
        "wide": table(count // 100, id=ids, **{f"f{place}": pick(place, 99) for place in range(500)}),
    }


def row_cases(sales, wide, **_):
    over = {"field": "amount", "op": ">", "value": 5000}
    product = {"left": {"field": "amount"}, "right": {"field": "units"}}
    add = [
        {"as": "total", "value": {"fn": "multiply", "args": list(product.values())}},
        {"as": "code", "value": {"fn": "upper", "args": [{"field": "owner"}]}},
    ]
    total = (col("amount") * col("units")).alias("total")
    yield "filter_where", {"predicate": over}, lambda: sales.filter(col("amount") > 5000)
    yield "compute_field", {"as": "total", "op": "multiply", **product}, lambda: sales.with_columns(total)
    yield (
        "select_fields",
        {"add": add, "drop": ["ref"]},
        lambda: sales.with_columns(total, code=col("owner").str.to_uppercase()).drop("ref"),
    )
    yield "sort_by", {"keys": DESCENDING}, lambda: sales.sort("amount", **STABLE)
    yield (
        "sort_by, two keys",
        {"keys": [{"field": field, "order": "desc"} for field in ("units", "ref")]},
        lambda: sales.sort("units", "ref", **STABLE),
    )
    yield (
        "sort_by, 500 fields",
        {"handle": "wide", "keys": [{"field": "f0", "order": "desc"}]},
        lambda: wide.sort("f0", **STABLE),
    )
    yield (
        "top_k",
        {"k": 10, "keys": DESCENDING},
        lambda: sales.top_k(10, by=["amount", "id"], reverse=[False, True]),
    )
    for k in (1, 3):
        best = col("id").sort_by("amount", **STABLE).head(k)
        yield (
            f"top_k, {k} of each",
            {"k": k, "keys": DESCENDING, "by": ["owner"]},
            lambda best=best: sales[sales.group_by("owner", maintain_order=True).agg(best)["id"].explode()],
        )
    yield (
        "top_k, first of each",
        {"k": 1, "by": ["owner"]},
        lambda: sales.unique("owner", keep="first", maintain_order=True),
    )


def group_cases(sales, **_):
    measures = [
        {"fn": "sum", "field": "units", "as": "units"},
        {"fn": "max", "field": "amount", "as": "amount"},
    ]
    yield "index_by", {"key_fields": ["ref"]}, lambda: sales["ref"].n_unique()
    yield "group_by", {"key_fields": ["owner"]}, lambda: sales["owner"].n_unique()
    yield "group_by, two keys", {"key_fields": ["owner", "units"]}, lambda: sales.n_unique(["owner", "units"])
    yield (
        "dict_frequency",
        {"key_fields": ["owner"]},
        lambda: sales.group_by("owner", maintain_order=True).len(),
    )
    for name, key in [
        ("aggregate", "owner"),
        ("aggregate, all distinct", "ref"),
        ("aggregate, skewed", "skewed"),
    ]:
        yield (
            name,
            {"by": [key], "measures": measures},
            lambda key=key: sales.group_by(key, maintain_order=True).agg(
                col("units").sum(), col("amount").max()
            ),
        )
    yield "describe", {"field": "owner"}, lambda: sales["owner"].value_counts().top_k(10, by="count")


def join_cases(sales, notes, owners, rates, sizes, long, wide):
    def lookup(base, index, key):
        return {"base_handle": base, "index_handle": index, "on": [key]}

    def join(left, right, *on, **rest):
        return {"left_handle": left, "right_handle": right, "on": list(on), **rest}

    def as_of():
        pairs = sales.join(rates, on="owner", **ORDERED).filter(col("since") <= col("day"))
        return pairs.filter(col("since") == col("since").max().over("id")).unique(
            "id", keep="first", maintain_order=True
        )

    started = {"field": "since", "op": "<=", "value": {"field": "day"}}
    yield (
        "join_lookup, one to one",
        lookup("sales", "notes_by_ref", "ref"),
        lambda: sales.join(notes, on="ref", how="left", **ORDERED),
    )
    yield (
        "join_lookup, many to one",
        lookup("sales", "owners_by_owner", "owner"),
        lambda: sales.join(owners, on="owner", how="left", **ORDERED),
    )
    yield (
        "join_lookup, one to many",
        lookup("owners", "sales_by_owner", "owner"),
        lambda: owners.join(sales, on="owner", how="left", **ORDERED),
    )
    yield (
        "join, full",
        join("sales", "notes", "ref", how="full"),
        lambda: sales.join(notes, on="ref", how="full", coalesce=True, **ORDERED),
    )
    yield (
        "join, whole numbers",
        join("sales", "notes", {"left": "id", "right": "number"}),
        lambda: sales.join(notes, left_on="id", right_on="number", coalesce=False, **ORDERED),
    )
    yield (
        "join, many to many",
        join("sales", "rates", "owner", expect="many_to_many"),
        lambda: sales.join(rates, on="owner", **ORDERED),
    )
    yield (
        "join, skewed",
        join("owners", "sales", {"left": "owner", "right": "skewed"}),
        lambda: owners.join(sales, left_on="owner", right_on="skewed", coalesce=False, **ORDERED),
    )
    yield (
        "join, semi",
        join("sales", "owners", "owner", how="semi"),
        lambda: sales.join(owners, on="owner", how="semi", maintain_order="left"),
    )
    yield (
        "join, anti",
        join("owners", "sales", "owner", how="anti"),
        lambda: owners.join(sales, on="owner", how="anti", maintain_order="left"),
    )
    yield (
        "join, where",
        join("sales", "rates", "owner", where=started),
        lambda: sales.join(rates, on="owner", **ORDERED).filter(col("since") <= col("day")),
    )
    yield (
        "join, as of",
        join("sales", "rates", "owner", where=started, best=[{"field": "since", "order": "desc"}]),
        as_of,
    )
    yield "join, cross", join("rates", "sizes"), lambda: rates.join(sizes, how="cross", **ORDERED)
    yield "join, long keys", join("long", "long", "ref"), lambda: long.join(long, on="ref", **ORDERED)
    yield "join, 500 fields", join("wide", "wide", "id"), lambda: wide.join(wide, on="id", **ORDERED)


def shape_cases(sales, notes, wide, **_):
    def unpivot(frame, keep, fields):
        long = frame.unpivot(fields, index=keep, variable_name="field")
        return long.sort("id", maintain_order=True)

    yield "concat", {"handles": ["sales", "notes"]}, lambda: pl.concat([sales, notes], how="diagonal")
    yield "concat, 500 fields", {"handles": ["wide", "wide"]}, lambda: pl.concat([wide, wide])
    yield (
        "unpivot",
        {"keep": ["id", "owner"], "fields": ["units", "day"]},
        lambda: unpivot(sales, ["id", "owner"], ["units", "day"]),
    )
    yield (
        "unpivot, 500 fields",
        {"handle": "wide", "keep": ["id"]},
        lambda: unpivot(wide, ["id"], wide.columns[1:]),
    )


def make_registry(tables):
    registry = dale.DataRegistry(dale.RegistryLimits(max_result_rows=10**8, max_result_bytes=10**10))
    for name, frame in tables.items():
        registry.create("list", frame, name=name)
    for step, handle, key in [
        ("index_by", "notes", "ref"),
        ("index_by", "owners", "owner"),
        ("group_by", "sales", "owner"),
    ]:
        dale.call_primitive(
            registry, step, {"handle": handle, "key_fields": [key], "name": f"{handle}_by_{key}"}
        )
    return registry


def make_step(registry, name, params):
    spec = registry.catalog.get(name)
    defaults = {"handle": "sales", "name": "result"}
    params = {key: value for key, value in defaults.items() if key in spec.param_schema.model_fields} | params

    def step():
        if dale.call_primitive(registry, name, params).handle is None:
            return None
        table = registry.data("result")
        registry.release("result")
        return table

    return step


def main(count, word):
    tables = make_tables(count)
    registry = make_registry(tables)
    print_header(f"{count:,} rows", "DALE (ms)", "Polars (ms)", "ratio")
    for cases in (row_cases, group_cases, join_cases, shape_cases):
        for label, params, by_hand in cases(**tables):
            if word in label:
                step = make_step(registry, label.partition(",")[0], params)
                if (table := step()) and table.kind == "list":
                    assert table.frame.equals(by_hand()), f"{label}: the two results differ"
                ours, theirs = best_times(step, by_hand, rounds=9)
                print_row(label, ours * 1000, theirs * 1000, ours / theirs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2] if sys.argv[2:] else "")
