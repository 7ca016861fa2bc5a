"""Side-by-side timing, shared by the benchmarks."""

import gc
import os
import time

# Busy machines distort wall time; BENCH_CLOCK=cpu is steadier there, but ignores parallelism.
clock = time.process_time if os.environ.get("BENCH_CLOCK") == "cpu" else time.perf_counter


def best_times(*jobs, rounds=3):
    """Each job's best time in seconds. The jobs take turns, so that noise falls on all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for place, job in enumerate(jobs):
            gc.collect()
            start = clock()
            job()
            best[place] = min(best[place], clock() - start)
    return best


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells):
    """One row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
