"""The same bytes on any number of threads."""

import os
import subprocess
import sys

SCRIPT = """
import hashlib
import polars as pl
from dale.testing import call

row = pl.int_range(150_000)
rows = pl.select(g=row % 3, t=row * 7 % 5000, x=(row * 7919 % 10_007 + 1).cast(pl.Float64).log() * 1e3)
for fn in ("sum", "mean", "std"):
    for frame in ("all", "running", {"range": 40}):
        step = {"group_by": ["g"], "order_by": ["t"], "fn": fn, "field": "x", "frame": frame, "as": "out"}
        result = call("window_compute", handle=rows, **step)[1].table("result")
        print(hashlib.sha256(result.select("out").write_csv().encode()).hexdigest())
"""


def test_float_figures_do_not_depend_on_the_threads():
    one, many = (
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT], env=os.environ | {"POLARS_MAX_THREADS": threads}
        )
        for threads in ("1", "5")
    )
    assert one == many and len(set(one.split())) == 9
