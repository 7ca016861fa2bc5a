"""The workloads as a Polars user would write them: lazy, with no checks and no promise of row order."""

import json

import polars as pl

TIERS = pl.Enum(["gold", "silver", "bronze"])


def save(frame, path):
    frame = frame.lazy().collect()
    frame.write_json(path) if path.suffix == ".json" else frame.write_csv(path)


def inventory(folder):
    products, stock, prices = (
        pl.scan_csv(folder / f"{stem}.csv") for stem in ("products", "stock", "prices")
    )
    return (
        products.join(stock.filter(pl.col("on_hand") > 0), on="sku")
        .join(prices, on="sku")
        .with_columns(margin=pl.col("price") - pl.col("cost"))
        .sort("margin", "sku", descending=[True, False])
    )


def logins(folder):
    failed = (pl.col("outcome") == "failure").cast(pl.Int32)
    return (
        pl.scan_csv(folder / "logins.csv", schema_overrides={"at": pl.Datetime})
        .sort("at")
        .with_columns(burst_count=failed.rolling_sum_by("at", "300s").over("ip"))
        .filter(pl.col("burst_count") >= 5)
    )


def churn(folder):
    idle = pl.scan_csv(folder / "accounts.csv").join(
        pl.scan_csv(folder / "events.csv"), on="account", how="anti"
    )
    return idle.sort("mrr", "account", descending=[True, False])


def permissions(folder):
    reports = pl.read_csv(folder / "staff.csv").rename({"id": "report", "manager": "id"})
    levels = [
        pl.read_csv(folder / "rules.csv").with_columns(pl.col("effect").cast(pl.Enum(["deny", "allow"])))
    ]
    while levels[-1].height:
        levels.append(
            levels[-1]
            .join(reports, on="id")
            .select(id="report", resource="resource", effect="effect")
            .unique()
        )
    return pl.concat(levels).lazy().group_by("id", "resource").agg(pl.col("effect").min())


def changes(both, now, before):
    status = pl.when(before.is_null()).then(pl.lit("new")).when(now.is_null()).then(pl.lit("removed"))
    return both.filter(now.ne_missing(before)).with_columns(status=status.otherwise(pl.lit("changed")))


def migration(folder):
    target, source = (pl.scan_csv(folder / f"{stem}.csv") for stem in ("target", "source"))
    both = target.join(source, on=["tenant", "row_id"], how="full", coalesce=True, suffix="_before")
    return changes(both, pl.col("digest"), pl.col("digest_before"))


def licenses(folder):
    previous = json.loads((folder / "previous.json").read_bytes())
    before = pl.LazyFrame({"email": list(previous), "before": list(previous.values())})
    best = pl.col("tier").cast(TIERS).min().cast(pl.String)
    now = pl.read_json(folder / "grants.json").lazy().group_by("email").agg(best)
    return changes(now.join(before, on="email", how="full", coalesce=True), pl.col("tier"), pl.col("before"))


def orders(folder):
    records = pl.read_json(folder / "response.json")["records"].explode().struct.unnest()
    return records.lazy().explode("items").unnest("items").filter(pl.col("quantity") >= 7)
