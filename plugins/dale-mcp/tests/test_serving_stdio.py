"""The real command, read line by line."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp_harness import step

COMMAND = [sys.executable, "-m", "dale", "mcp"]


def test_a_plugin_that_prints_cannot_corrupt_the_stream(tmp_path):
    info = tmp_path / "toys-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[dale]\ntoys = mcp_toys\n")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).parent)])}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(COMMAND, env=environment, text=True, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["result"]["serverInfo"]["name"] == "dale"
        send(method="notifications/initialized")
        call = {"name": "run_plan", "arguments": {"steps": [step("print")]}}
        assert send(id=2, method="tools/call", params=call)["result"]["isError"] is False
        rest, errors = server.communicate(timeout=30)
    assert (server.returncode, rest) == (0, "")
    for source in ("the import", "a hook", "print", "the original stream", "the descriptor"):
        assert f"noise from {source}" in errors


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_server_that_is_waiting_for_a_client():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(20) == -signal.SIGINT


def test_the_plugin_is_free_to_load():
    code = "import sys, dale; before = set(sys.modules); import dale_mcp; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["dale_mcp"]
