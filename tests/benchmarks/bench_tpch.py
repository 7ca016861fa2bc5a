"""The TPC-H plans beside DuckDB: `python bench_tpch.py DATA SQL [ROUNDS]`.

Make DATA with `tpchgen-cli parquet -s 1`. SQL is a folder with the TPC's queries as q01.sql to q22.sql.
"""

import json
import sys
from pathlib import Path

from against_duckdb import compare

PLANS = Path(__file__).parents[1] / "tpch"

if __name__ == "__main__":
    data, sql, *rounds = sys.argv[1:]
    cases = {
        path.stem: (json.loads(path.read_text()), Path(sql, f"{path.stem}.sql").read_text())
        for path in sorted(PLANS.glob("*.json"))
    }
    compare(cases, data, *map(int, rounds))
    steps = sum(len(json.dumps(plan["steps"], separators=(",", ":"))) for plan, _ in cases.values())
    text = sum(len(" ".join(query.split())) for _, query in cases.values())
    print(f"The plans are {steps / text:.2f} times as long as the SQL.")
