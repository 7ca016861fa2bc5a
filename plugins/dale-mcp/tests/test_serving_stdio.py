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
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}


class Server(subprocess.Popen):
    """The command with the toys as a plugin, after the handshake."""

    def __init__(self, folder, *arguments):
        info = folder / "toys-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[dale]\ntoys = mcp_toys\n")
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(Path(__file__).parent)])}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([*COMMAND, *arguments], env=environment, cwd=folder, text=True, **pipes)
        assert self.send(id=0, method="initialize", params=HELLO)["result"]["serverInfo"]["name"] == "dale"
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.stdin, flush=True)
        return self.receive() if "id" in message else None

    def receive(self):
        return json.loads(self.stdout.readline())

    def call(self, name, arguments, **more):
        return self.send(id=1, method="tools/call", params={"name": name, "arguments": arguments, **more})


def test_the_protocol_is_answered_while_a_file_loads(tmp_path):
    (tmp_path / "big.slow").touch()
    with Server(tmp_path, "big.slow") as server:
        try:
            assert server.send(id=2, method="tools/list")["result"]["tools"]
            heard = [server.call("list_handles", {}, _meta={"progressToken": "p"}), server.receive()]
        finally:
            (tmp_path / "big.slow").write_text("ready")
        assert [each["params"]["progress"] for each in heard] == [0, 1]
        reply = next(each for each in iter(server.receive, None) if "result" in each)
    assert "big: list, 1 row" in reply["result"]["content"][0]["text"]


def test_a_bad_path_is_named_and_tried_again(tmp_path):
    with Server(tmp_path, f"sales={tmp_path / 'slaes.slow'}") as server:
        result = server.call("list_handles", {})["result"]
        text = result["content"][0]["text"]
        assert result["isError"] and "'slaes.slow'" in text and "no such file" in text
        assert tmp_path.name not in text
        (tmp_path / "slaes.slow").write_text("ready")
        assert "sales: list" in server.call("list_handles", {})["result"]["content"][0]["text"]
        assert str(tmp_path) in server.communicate(timeout=30)[1]


def test_a_plugin_that_prints_cannot_corrupt_the_stream(tmp_path):
    with Server(tmp_path) as server:
        assert server.call("run_plan", {"steps": [step("print")]})["result"]["isError"] is False
        rest, errors = server.communicate(timeout=30)
    assert (server.returncode, rest) == (0, "")
    for source in ("the import", "a hook", "print", "the original stream", "the descriptor"):
        assert f"noise from {source}" in errors


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_a_server_that_is_waiting_for_a_client(tmp_path, stop):
    with Server(tmp_path) as server:
        server.call("list_handles", {})
        server.send_signal(number := signal.Signals[stop])
        assert server.wait(20) in (-number, 128 + number)


def test_the_plugin_is_free_to_load():
    code = "import sys, dale; before = set(sys.modules); import dale_mcp; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["dale_mcp"]
