"""Workers that differ, die or cannot be reached, and what a run leaves behind."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import dask.config
import polars as pl
import psutil
import pytest
from cluster_cases import CHAINS, step, tables_for
from distributed import LocalCluster, Security
from loopback import HOST, closed_port

import dale
import dale_dask
from dale_dask.workers import Workers

PLAN = {"version": 1, "steps": [step("sort_by", keys=["n"], name="ordered")]}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(PLAN))
    pl.DataFrame({"n": [3, 1, 2]}).write_csv(tmp_path / "sales.csv")
    (tmp_path / "answer.csv").write_text("old")
    (tmp_path / "spill").mkdir()
    return tmp_path


@contextmanager
def command(folder, *options):
    arguments = [sys.executable, "-m", "dale", "cluster", "plan.json", "sales.csv", *options]
    environment = os.environ | {
        "DASK_TEMPORARY_DIRECTORY": str(folder / "spill"),
        "TMPDIR": str(folder / "spill"),
    }
    process = psutil.Popen(
        arguments, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def until_it_says(process, words):
    assert any(words in line for line in process.stderr)
    return process.children(recursive=True)


def assert_nothing_is_left(folder, children):
    assert children
    _, alive = psutil.wait_procs(children, timeout=3)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert list((folder / "spill").iterdir()) == []


def test_a_local_cluster_is_on_loopback_and_leaves_nothing(folder):
    records = ["--log", "log.jsonl", "--report", "report.html"]
    with command(folder, "--workers", "1", "--out", "answer.csv", "--out", "parts/", *records) as process:
        children = until_it_says(process, "sales")
        listening = [c for p in (process, *children) for c in p.net_connections() if c.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {HOST}
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 0
    assert (folder / "answer.csv").read_text() == "n\n1\n2\n3\n"
    assert pl.read_parquet(folder / "parts")["n"].to_list() == [1, 2, 3]
    assert '"primitive": "sort_by"' in (folder / "log.jsonl").read_text()
    assert "sort by n" in (folder / "report.html").read_text()
    assert_nothing_is_left(folder, children)


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGHUP"])
def test_a_signal_leaves_nothing_but_the_old_output(stop, folder):
    """SIGHUP is passed on as SIGTERM, and so tests both."""
    if signal.getsignal(signal.Signals[stop]) == signal.SIG_IGN:
        pytest.skip("the command would ignore it too, as under nohup")
    pl.select(n=pl.int_range(20_000).shuffle(1)).write_csv(folder / "sales.csv")
    slow = {"left_handle": "sales", "right_handle": "sales", "on": [], "how": "anti", "name": "none"}
    never = {"field": "n", "op": "<", "value": {"fn": "subtract", "args": [{"field": "n_right"}, 10**6]}}
    (folder / "plan.json").write_text(
        json.dumps({**PLAN, "steps": [step("join", None, where=never, **slow)]})
    )
    with command(folder, "--workers", "1", "--out", "answer.csv", "--yes") as process:
        children = until_it_says(process, "sales")
        time.sleep(0.5)
        os.killpg(process.pid, signal.Signals[stop])
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode != 0
    assert (folder / "answer.csv").read_text() == "old"
    assert_nothing_is_left(folder, children)


def test_an_unreachable_scheduler_is_an_error_and_the_old_output_stays(folder, monkeypatch):
    monkeypatch.setattr("dale_dask.cluster._SECONDS_TO_CONNECT", 0.3)
    address = f"tcp://{HOST}:{closed_port()}"
    with pytest.raises(dale_dask.ClusterError, match=f"cannot be reached.*{address}"):
        dale_dask.run_plan(PLAN, scheduler=address, sales=folder / "sales.csv", out=folder / "answer.csv")
    assert (folder / "answer.csv").read_text() == "old"


def test_a_port_that_never_answers_is_an_error(monkeypatch):
    monkeypatch.setattr("dale_dask.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.create_server((HOST, 0)) as silent, pytest.raises(dale_dask.ClusterError, match="not answer"):
        dale_dask.run_plan(PLAN, scheduler=f"tcp://{HOST}:{silent.getsockname()[1]}", sales=[{"n": 1}])


def test_a_workers_address_is_an_error(cluster):
    with pytest.raises(dale_dask.ClusterError, match="a worker's address"):
        dale_dask.run_plan(PLAN, scheduler=min(cluster.client.nthreads()), sales=[{"n": 1}])


def test_tls_takes_dasks_own_settings(tmp_path, monkeypatch):
    def trusting(security, name):
        (cert := tmp_path / f"{name}.crt").write_text(security.tls_client_cert)
        (key := tmp_path / f"{name}.key").write_text(security.tls_client_key)
        files = {"ca-file": cert, "client.cert": cert, "client.key": key}
        return dask.config.set({f"distributed.comm.tls.{each}": str(path) for each, path in files.items()})

    ours, rows = Security.temporary(), [{"n": 2}, {"n": 1}]
    quiet = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": f"{HOST}:0", "dashboard": False},
    }
    options = {
        "n_workers": 1,
        "processes": False,
        "local_directory": tmp_path,
        "silence_logs": logging.CRITICAL,
    }
    with LocalCluster(host=HOST, protocol="tls", security=ours, **quiet, **options) as cluster:
        address = cluster.scheduler_address
        assert address.startswith(f"tls://{HOST}:")
        with trusting(ours, "ours"):
            assert dale_dask.run_plan(PLAN, scheduler=address, sales=rows).value == rows[::-1]
        monkeypatch.setattr("dale_dask.cluster._SECONDS_TO_CONNECT", 0.3)
        with trusting(Security.temporary(), "other"), pytest.raises(dale_dask.ClusterError, match="TLS"):
            dale_dask.run_plan(PLAN, scheduler=address, sales=rows)


def test_tls_without_a_certificate():
    with pytest.raises(dale_dask.ClusterError, match="no certificate"):
        dale_dask.run_plan(PLAN, scheduler=f"tls://{HOST}:{closed_port()}", sales=[{"n": 1}])


@pytest.mark.parametrize(
    "options",
    [{"worker_memory": "lots"}, {"worker_memory": "1MB"}, {"workers": 0}, {"scheduler": ":8786"}],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(dale.InvalidParamsError):
        dale_dask.run_plan(PLAN, sales=[{"n": 1}], **options)


def test_a_plan_that_cannot_run_needs_no_cluster(monkeypatch):
    monkeypatch.setattr("dale_dask.run.connected", lambda *options: pytest.fail("a cluster was started"))
    with pytest.raises(dale.HandleNotFoundError):
        dale_dask.run_plan(PLAN, other=[{"n": 1}])


@contextmanager
def another_worker(cluster, **environment):
    process = cluster.add_worker(**environment)
    try:
        cluster.client.wait_for_workers(3, timeout=90)
        yield process
    finally:
        process.kill()
        process.wait()
        while len(cluster.client.nthreads()) > 2:
            time.sleep(0.05)


def test_a_worker_that_is_killed_costs_only_time(cluster, spread, whole, monkeypatch):
    steps, run, held = CHAINS["fan-outs, then another key"], Workers.run, []
    with another_worker(cluster) as victim:
        (address,) = (key for key, pid in cluster.client.run(os.getpid).items() if pid == victim.pid)

        def run_and_kill(self, *arguments):
            done = run(self, *arguments)
            held.append(len(cluster.client.has_what().get(address, ())))
            if len(held) >= 2 and held[-1]:
                victim.kill()
                victim.wait()
            return done

        monkeypatch.setattr(Workers, "run", run_and_kill)
        found = spread(*steps, piece_bytes=5_000, **tables_for(steps))
        assert victim.poll() is not None
    assert found.table.equals(whole(*steps, **tables_for(steps)).table)


def test_a_worker_with_another_plugin_is_refused_before_any_data_is_read(
    cluster, spread, folder, monkeypatch
):
    (info := folder / "dale_stray-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: dale-stray\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[dale]\nstray = dale_stray\n")
    (info / "RECORD").write_text("dale_stray.py,,\n")
    (folder / "dale_stray.py").write_text("")
    monkeypatch.setattr(dale.FileRegistry, "open", lambda *arguments: pytest.fail("a file was read"))
    refused = pytest.raises(dale.PolicyError, match=r"dale-stray is 1\.0 .* there and missing here")
    with another_worker(cluster, PYTHONPATH=str(folder)), refused:
        spread(*PLAN["steps"], sales=folder / "sales.csv")


def test_a_plugin_whose_files_differ_is_refused(spread, monkeypatch):
    from dale_dask.code import own_code

    monkeypatch.setitem(own_code(), "dale-table", "0.1.0 (edited)")
    with pytest.raises(dale.PolicyError, match=r"dale-table is 0\.1\.0 \(\w+\) there and 0\.1\.0 \(edited\)"):
        spread(*PLAN["steps"], sales=[{"n": 1}])


def test_a_worker_that_differs_from_the_lock_is_refused(spread, monkeypatch):
    monkeypatch.setattr(dale, "locked_versions", lambda catalog: {"pydantic": "2.0"})
    with pytest.raises(dale.PolicyError, match=r"pydantic is 2\.\d+\S* there and 2\.0 here"):
        spread(*PLAN["steps"], sales=[{"n": 1}])


def test_a_run_leaves_no_rows_on_a_cluster_that_outlives_it(cluster, spread):
    steps = CHAINS["first of shuffled rows"]
    answer, deadline = spread(*steps, **tables_for(steps)), time.monotonic() + 20
    while any(cluster.client.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert answer.table.height
