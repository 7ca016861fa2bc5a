"""The workloads as a practised pandas user would write them."""

import json

import numpy as np
import pandas as pd

TIERS = pd.CategoricalDtype(["gold", "silver", "bronze"], ordered=True)


def save(frame, path):
    frame.to_json(path, orient="records") if path.suffix == ".json" else frame.to_csv(path, index=False)


def inventory(folder):
    products, stock, prices = (
        pd.read_csv(folder / f"{stem}.csv") for stem in ("products", "stock", "prices")
    )
    rows = products.merge(stock[stock.on_hand > 0], on="sku").merge(prices, on="sku")
    rows["margin"] = rows.price - rows.cost
    return rows.sort_values(["margin", "sku"], ascending=[False, True])


def logins(folder):
    events = pd.read_csv(folder / "logins.csv")
    seconds = pd.to_datetime(events["at"], format="ISO8601").to_numpy("datetime64[s]").astype(np.int64)
    # Each address gets its own stretch of one number line, which is far quicker than groupby.rolling.
    places = (events.ip.factorize()[0] << 34) + seconds
    failures = np.sort(places[events.outcome == "failure"])
    events["burst_count"] = failures.searchsorted(places, "right") - failures.searchsorted(
        places - 300, "right"
    )
    return events[events.burst_count >= 5]


def churn(folder):
    both = pd.read_csv(folder / "accounts.csv").merge(
        pd.read_csv(folder / "events.csv"), on="account", how="left"
    )
    return both[both.feature.isna()].sort_values(["mrr", "account"], ascending=[False, True])


def permissions(folder):
    reports = pd.read_csv(folder / "staff.csv").rename(columns={"id": "report", "manager": "id"})
    rules = pd.read_csv(folder / "rules.csv")
    levels = [rules.assign(effect=rules.effect == "deny")]
    while len(levels[-1]):
        below = levels[-1].merge(reports, on="id").drop(columns="id").rename(columns={"report": "id"})
        levels.append(below.drop_duplicates())
    rows = pd.concat(levels).groupby(["id", "resource"], sort=False, as_index=False).effect.any()
    return rows.assign(effect=np.where(rows.effect, "deny", "allow"))


def changes(both, now, before):
    rows = both[both[now] != both[before]]
    return rows.assign(
        status=np.where(rows[before].isna(), "new", np.where(rows[now].isna(), "removed", "changed"))
    )


def migration(folder):
    target, source = (pd.read_csv(folder / f"{stem}.csv") for stem in ("target", "source"))
    both = target.merge(source, on=["tenant", "row_id"], how="outer", suffixes=("", "_before"))
    return changes(both, "digest", "digest_before")


def licenses(folder):
    grants = pd.read_json(folder / "grants.json").astype({"tier": TIERS})
    now = grants.groupby("email", sort=False).tier.min().astype(str)
    before = pd.Series(json.loads((folder / "previous.json").read_bytes()), name="before")
    return changes(pd.concat([now, before], axis=1).reset_index(), "tier", "before")


def orders(folder):
    records = json.loads((folder / "response.json").read_bytes())["records"]
    lines = pd.json_normalize(records, record_path="items", meta=["order", "customer"])
    return lines[lines.quantity >= 7]
