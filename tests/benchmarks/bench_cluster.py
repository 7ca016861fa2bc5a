"""The TPC-H plans on two workers, beside one process: `python bench_cluster.py DATA [MEMORY] [PLAN...]`.

Make DATA with `tpchgen-cli parquet -s 10`. A PLAN may be a folder of plans, such as `tests/tpch/stepwise`.
Each figure is for a whole command, so the cluster's includes starting and stopping it. The last line has
that cost alone.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

PLANS = Path(__file__).parents[1] / "tpch"


def measured(*arguments):
    """A command's output, its seconds, its CPU seconds, its first process's peak bytes, and its notes."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as notes:
        start, before, peak = time.perf_counter(), _cpu(), 0
        process = psutil.Popen([sys.executable, "-m", "dale", *arguments, "--json"], stdout=out, stderr=notes)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        out.seek(0), notes.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(notes.read())
        return out.read(), time.perf_counter() - start, _cpu() - before, peak, notes.read()


def _cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(data, memory="1.5GB", *names):
    cluster = ["--workers", "2", "--worker-memory", memory]
    totals = [0.0] * 5
    print("plan    run s  cluster s   run CPU  cluster CPU  shuffled MB   run MB  driver MB")
    given, ratios = list(map(Path, names)) or [PLANS], {}
    for plan in (each for path in given for each in (sorted(path.glob("*.json")) or [path])):
        files = [path for path in Path(data).glob("*.parquet") if f'"{path.stem}"' in plan.read_text()]
        one, many = measured("run", plan, *files), measured("cluster", plan, *files, *cluster)
        assert one[0] == many[0], f"{plan.stem} gives another answer"
        shuffled = int(re.search(r"shuffled ([\d,]+)", many[4])[1].replace(",", "")) / 1e6
        figures = [one[1], many[1], one[2], many[2], shuffled]
        ratios[plan.stem] = many[1] / one[1]
        totals = [total + figure for total, figure in zip(totals, figures, strict=True)]
        print(_line(plan.stem, figures), f"{one[3] / 1e6:8.0f} {many[3] / 1e6:10.0f}", flush=True)
    print(_line("all", totals))
    seconds, cpu = totals[1] / totals[0], totals[3] / totals[2]
    print(f"The cluster takes {seconds:.1f} times as long, and {cpu:.1f} times the CPU.")
    worst = max(ratios, key=ratios.get)
    print(f"The worst is {worst}, at {ratios[worst]:.1f} times as long.")
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "plan.json")
        step = {"primitive": "top_k", "handle": "region", "k": 1, "name": "first"}
        plan.write_text(json.dumps({"version": 1, "steps": [step]}))
        files = [plan, Path(data, "region.parquet")]
        one, many = measured("run", *files), measured("cluster", *files, *cluster)
        print(_line("idle", [one[1], many[1], one[2], many[2], 0]))


def _line(name, figures):
    return f"{name:4}" + "".join(
        f"{x:{width}.1f}" for x, width in zip(figures, (9, 11, 10, 13, 13), strict=True)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
