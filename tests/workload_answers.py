"""The seven workloads solved in plain Python, as the rows that `dale run --json` should print."""

import csv
import json
from bisect import bisect_right
from collections import defaultdict
from datetime import datetime, timedelta

TIERS = ["gold", "silver", "bronze"]


def read(folder, stem, **types):
    with (folder / f"{stem}.csv").open(newline="", encoding="utf-8") as file:
        return [
            {name: types.get(name, str)(cell) for name, cell in row.items()} for row in csv.DictReader(file)
        ]


def inventory(folder):
    stock = {row["sku"]: row for row in read(folder, "stock", on_hand=int) if row["on_hand"] > 0}
    prices = {row["sku"]: row for row in read(folder, "prices", cost=float, price=float)}
    rows = [
        p | stock[p["sku"]] | prices[p["sku"]]
        for p in read(folder, "products")
        if p["sku"] in stock and p["sku"] in prices
    ]
    rows = [row | {"margin": round(row["price"] - row["cost"], 2)} for row in rows]
    return sorted(rows, key=lambda row: (-row["margin"], row["sku"]))


def logins(folder):
    events = read(folder, "logins", event_id=int, at=datetime.fromisoformat)
    failures = defaultdict(list)
    for event in sorted(events, key=lambda event: event["at"]):
        if event["outcome"] == "failure":
            failures[event["ip"]].append(event["at"])
    bursts = []
    for event in events:
        times, now = failures[event["ip"]], event["at"]
        count = bisect_right(times, now) - bisect_right(times, now - timedelta(seconds=300))
        if count >= 5:
            bursts.append(event | {"at": now.isoformat(), "burst_count": count, "burst": True})
    return bursts


def churn(folder):
    active = {event["account"] for event in read(folder, "events")}
    idle = [
        row | {"feature": None} for row in read(folder, "accounts", mrr=int) if row["account"] not in active
    ]
    return sorted(idle, key=lambda row: (-row["mrr"], row["account"]))


def permissions(folder):
    managers = {row["id"]: row["manager"] for row in read(folder, "staff")}
    rules = defaultdict(list)
    for rule in read(folder, "rules"):
        rules[rule["id"]].append(rule)
    rows = []
    for person in managers:
        effects, above = {}, person
        while above in managers:
            for rule in rules.get(above, ()):
                if effects.get(rule["resource"]) != "deny":
                    effects[rule["resource"]] = rule["effect"]
            above = managers[above]
        rows += [{"node_id": person, "resource": name, "effect": effect} for name, effect in effects.items()]
    return rows


def differences(now, before):
    return [
        {
            "key": list(key) if isinstance(key, tuple) else key,
            "status": "new" if key not in before else "removed" if key not in now else "changed",
            "previous_value": before.get(key),
            "current_value": now.get(key),
        }
        for key in now | before
        if now.get(key) != before.get(key)
    ]


def migration(folder):
    now, before = (
        {(r["tenant"], r["row_id"]): r for r in read(folder, stem, row_id=int)}
        for stem in ("target", "source")
    )
    return differences(now, before)


def licenses(folder):
    held = defaultdict(set)
    for grant in json.loads((folder / "grants.json").read_text()):
        held[grant["email"]].add(grant["tier"])
    now = {email: next(tier for tier in TIERS if tier in tiers) for email, tiers in held.items()}
    return differences(now, json.loads((folder / "previous.json").read_text()))


def orders(folder):
    return [
        {"order": record["order"], "customer": record["customer"], **item}
        for record in json.loads((folder / "response.json").read_text())["records"]
        for item in record["items"]
        if item["quantity"] >= 7
    ]


ANSWERS = {
    solve.__name__: solve for solve in (inventory, logins, churn, permissions, migration, licenses, orders)
}
UNORDERED = {"permissions", "migration", "licenses"}


def is_right(name, folder, rows):
    """Whether `rows` is the workload's answer, in its order where the task implies one."""
    expected = ANSWERS[name](folder)
    if name in UNORDERED:
        rows, expected = (
            sorted(json.dumps(row, sort_keys=True) for row in side) for side in (rows, expected)
        )
    return rows == expected
