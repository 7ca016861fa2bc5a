"""Seeded inputs of any size for the seven workloads, whose plans are in docs/examples."""

import csv
import json
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from workload_answers import TIERS

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def write(folder, stem, header, rows):
    with (folder / f"{stem}.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(header.split())
        table.writerows(rows)


def shuffled(random, items):
    items = list(items)
    random.shuffle(items)
    return items


def inventory(random, size, folder):
    def skus():
        return (f"P-{number * 7:09}" for number in shuffled(random, range(size)))

    def money(low, high):
        return random.randrange(low * 100, high * 100) / 100

    products = (
        (sku, f"Article {random.getrandbits(20)}", f"department {random.randrange(50)}") for sku in skus()
    )
    write(folder, "products", "sku title category", products)
    write(folder, "stock", "sku on_hand", ((sku, max(0, random.randrange(-150, 300))) for sku in skus()))
    write(
        folder,
        "prices",
        "sku cost price",
        ((s, money(1, 80), money(80, 220)) for s in skus() if random.randrange(20)),
    )


def logins(random, size, folder):
    monday, events = datetime(2026, 9, 7), []
    while len(events) < size:
        host, start = random.randrange(size // 50 + 1), random.randrange(604_800)
        attack = not random.randrange(100)
        for _ in range(random.randrange(3, 13) if attack else 1):
            at = monday + timedelta(seconds=start + attack * random.randrange(420))
            outcome = "failure" if attack or not random.randrange(10) else "success"
            address = ".".join(map(str, (10, *host.to_bytes(3))))
            events.append((at.isoformat(), address, f"staff{random.randrange(8000)}", outcome))
    numbered = ((number, *event) for number, event in enumerate(shuffled(random, events[:size])))
    write(folder, "logins", "event_id at ip user outcome", numbered)


def churn(random, size, folder):
    accounts = [f"CUST{number:07}" for number in range(size // 20 + 5)]
    active = [account for account in accounts if random.randrange(5)]
    write(folder, "accounts", "account mrr", ((account, random.randrange(20, 8000)) for account in accounts))
    events = (
        (random.choice(active), f"screen_{random.randrange(40)}", f"2026-10-{random.randrange(1, 32):02}")
        for _ in range(size)
    )
    write(folder, "events", "account feature day", events)


def permissions(random, size, folder):
    people = size // 4 + 5
    staff = [(f"S{n}", f"S{n // random.randrange(2, 8)}" if n else "") for n in range(people)]
    write(folder, "staff", "id manager", shuffled(random, staff))
    # Most rules sit near the top of the chart, where they reach the most people.
    holders = (int(people ** random.random()) - 1 for _ in range(people // 50 + 4))
    rules = {
        (f"S{n}", f"service_{random.randrange(4)}"): "allow" if random.randrange(10) else "deny"
        for n in holders
    }
    write(folder, "rules", "id resource effect", ((*place, effect) for place, effect in rules.items()))


def migration(random, size, folder):
    source = [(f"client_{random.randrange(250)}", n, f"x{random.getrandbits(56):014x}") for n in range(size)]
    target = []
    for tenant, row_id, digest in source:
        luck = random.randrange(100)
        if luck:
            target.append((tenant, row_id, digest.upper() if luck == 1 else digest))
        if luck == 2:
            target.append((tenant, size + row_id, digest))
    write(folder, "source", "tenant row_id digest", shuffled(random, source))
    write(folder, "target", "tenant row_id digest", shuffled(random, target))


def licenses(random, size, folder):
    grants = [
        {"email": f"m{random.randrange(size // 2 + 1)}@example.org", "tier": random.choice(TIERS)}
        for _ in range(size)
    ]
    best = {grant["email"]: tier for tier in reversed(TIERS) for grant in grants if grant["tier"] == tier}
    previous = {
        email if random.randrange(100) else f"former.{email}": tier
        if random.randrange(30)
        else random.choice(TIERS)
        for email, tier in best.items()
    }
    (folder / "grants.json").write_text(json.dumps(grants))
    (folder / "previous.json").write_text(json.dumps(previous))


def orders(random, size, folder):
    def items():
        count = random.randrange(7)
        return [
            {"sku": f"P-{random.randrange(20_000)}", "quantity": random.randrange(1, 10)}
            for _ in range(count)
        ]

    records = [
        {"order": n, "customer": f"K{random.randrange(90_000)}", "items": items()}
        for n in range(size // 3 + 5)
    ]
    (folder / "response.json").write_text(json.dumps({"complete": True, "records": records}))


MAKERS = {
    make.__name__: make for make in (inventory, logins, churn, permissions, migration, licenses, orders)
}


def make(name, size, folder, seed=0):
    """Write a workload's inputs, about `size` rows in the largest, and give their paths by name."""
    folder.mkdir(parents=True, exist_ok=True)
    MAKERS[name](Random(seed), size, folder)
    return inputs(name, folder)


def plan(name):
    return json.loads((EXAMPLES / name / "plan.json").read_text())


def inputs(name, folder):
    return {
        step["file"]: next(folder.glob(step["file"] + ".*")) for step in plan(name)["steps"] if "file" in step
    }
