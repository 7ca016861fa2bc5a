"""Generated steps, threads, many runs, interruptions and full disks."""

import gc
import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from step_fuzzer import fuzz
from workload_answers import ANSWERS, is_right
from workload_data import EXAMPLES, inputs, make, plan

import dale


def test_generated_steps_never_crash_or_leak(tmp_path):
    endings, faults = fuzz(3000, seed=1, folder=tmp_path)
    assert faults == []
    assert endings["ok"] > 500


def test_eight_registries_on_threads_share_nothing(tmp_path):
    def solve(seed):
        name, folder = list(ANSWERS)[seed % len(ANSWERS)], tmp_path / str(seed)
        dale.run_plan(plan(name), out=folder / "out.json", **make(name, 2000, folder, seed))
        return is_right(name, folder, json.loads((folder / "out.json").read_text()))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(solve, range(16))) == [True] * 16


def test_a_hundred_plans_leave_no_table_behind():
    def tables():
        gc.collect()
        return sum(type(thing) in (dale.Table, dale.DataRegistry) for thing in gc.get_objects())

    dale.list_primitives()
    before = tables()
    for name in (list(ANSWERS) * 15)[:100]:
        dale.run_plan(plan(name), **inputs(name, EXAMPLES / name))
    assert tables() == before


@pytest.fixture
def long_run(tmp_path):
    """A command that exports 300,000 rows over an old file and then keeps working."""
    (tmp_path / "rows.csv").write_text("n\n" + "\n".join(map(str, range(300_000))))
    (tmp_path / "out.csv").write_text("old")
    steps = [{"primitive": "export_handle", "handle": "rows", "destination": "out"}]
    steps += [
        {"primitive": "sort_by", "handle": "rows", "keys": [{"field": "n"}], "name": f"s{n}"}
        for n in range(3000)
    ]
    (tmp_path / "plan.json").write_text(json.dumps({"version": 1, "steps": steps}))
    yield [sys.executable, "-m", "dale", "run", "plan.json", "rows.csv", "--out", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "plan.json", "rows.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a kill leaves the staged file")
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_touches_nothing(long_run, tmp_path, sent, status):
    def hear_interrupts():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(
        long_run, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=hear_interrupts
    ) as run:
        assert any("prepared out" in line for line in run.stderr)
        run.send_signal(sent)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == status


def test_a_disk_that_fills_touches_nothing(long_run, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    ran = subprocess.run(long_run, cwd=tmp_path, capture_output=True, text=True, preexec_fn=limit_files)
    assert ran.returncode == 1
    assert (
        "EXPORT_ERROR: Step 1 (export_handle): Output 'out' cannot be written: file too large" in ran.stderr
    )
