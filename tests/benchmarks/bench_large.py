"""A large CSV file, filtered and totalled in little memory: `python bench_large.py [GIGABYTES]`."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from decimal import Decimal
from pathlib import Path
from random import Random

STEPS = [
    {"primitive": "filter_where", "handle": "sales", "predicate": ["day", ">=", "2025-07-01"]},
    {"primitive": "aggregate", "by": ["shop"], "measures": [{"fn": "sum", "field": "amount", "as": "total"}]},
]


def write_sales(path, size):
    """Write copies of one block of rows, and give each shop's true total."""
    draw, lines, totals = Random(0).randrange, [], Counter()
    for number in range(200_000):
        shop, month, amount = f"shop {draw(50)}", draw(1, 13), Decimal(draw(100, 99_999)).scaleb(-2)
        lines.append(f"{number},{shop},2025-{month:02}-{draw(1, 29):02},{amount},customer {draw(10**6)}\n")
        totals[shop] += amount * (month >= 7)
    block = "".join(lines).encode()
    copies = -(-size // len(block))
    with path.open("wb") as file:
        file.write(b"id,shop,day,amount,customer\n")
        for _ in range(copies):
            file.write(block)
    return {shop: total * copies for shop, total in totals.items()}


if __name__ == "__main__":
    gigabytes = float((sys.argv[1:] or [10])[0])
    with tempfile.TemporaryDirectory() as folder:
        expected = write_sales(Path(folder, "sales.csv"), int(gigabytes * 10**9))
        Path(folder, "plan.json").write_text(json.dumps({"version": 1, "steps": STEPS}))
        start, command = (
            time.perf_counter(),
            [sys.executable, "-m", "dale", "run", "plan.json", "sales.csv", "--json"],
        )
        rows = json.loads(subprocess.check_output(command, cwd=folder), parse_float=Decimal)
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    assert {row["shop"]: row["total"] for row in rows} == expected
    print(f"{gigabytes:g} GB in {seconds:.0f} s, with a peak of {peak / 1024:.0f} MiB")
