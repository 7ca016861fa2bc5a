"""`dale chat` as a person meets it: in a terminal, or from a pipe, with a scripted model over HTTP."""

import json
import os
import re
import select
import subprocess
import sys
import time

import pytest
from scripted_model import ScriptedModel, Stall, final, plan

DALE = [sys.executable, "-m", "dale"]
SHOPS = [("Corvid", "north", 40), ("Dunlin", "south", 90), ("Egret", "north", 75), ("Fulmar", "north", 5)]
VANS = [("van1", "north"), ("van2", "north"), ("van3", "north"), ("van4", "north"), ("van5", "north")]
# The command, with one more primitive, in a session that has the terminal as its own so that Ctrl-C works.
HOST = """
import fcntl, signal, termios, time
fcntl.ioctl(0, termios.TIOCSCTTY)
signal.signal(signal.SIGINT, signal.default_int_handler)
import dale
from dale.cli.main import main

@dale.primitive("dawdle", dale.Params)
def dawdle(registry, params):
    "Take a long time."
    print("dawdling", flush=True)
    time.sleep(600)

main()
"""


def keep(handle, field, op, value, name):
    predicate = {"field": field, "op": op, "value": value}
    return {"primitive": "filter_where", "handle": handle, "predicate": predicate, "name": name}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name, header, rows in [("shops", "shop,area,sales", SHOPS), ("vans", "van,area", VANS)]:
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def wait_for(condition, describe=lambda: ""):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.01)


class Terminal:
    def __init__(self, arguments, environment):
        self.fd, child = os.openpty()
        self.unread = ""
        self.process = subprocess.Popen(
            [sys.executable, "-c", HOST, "chat", *arguments],
            **dict.fromkeys(("stdin", "stdout", "stderr"), child),
            env=os.environ | environment | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "COLUMNS": "100"},
            start_new_session=True,
        )
        os.close(child)

    def send(self, keys, until="dale>"):
        """Press keys, and give what the screen shows from then to `until`."""
        os.write(self.fd, keys.encode())
        # The prompt is redrawn as a line is typed, so look only beyond the end of that line.
        pattern = re.compile("\n" * keys.endswith("\r") + "(.*?)" + re.escape(until), re.DOTALL)
        wait_for(lambda: pattern.search(self._read()), lambda: self.unread)
        found = pattern.search(self.unread)
        self.unread = self.unread[found.end() :]
        return found[1]

    def _read(self):
        while select.select([self.fd], [], [], 0)[0]:
            self.unread += os.read(self.fd, 65536).decode(errors="replace")
        self.unread = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self.unread)
        return self.unread

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_whole_conversation_and_its_plan_replays(tmp_path):
    group = {"primitive": "group_by", "handle": "vans", "key_fields": ["area"], "name": "vans_in"}
    join = {"primitive": "join_lookup", "base_handle": "busy", "index_handle": "vans_in", "on": ["area"]}
    join |= {"how": "inner", "name": "rounds"}
    model = ScriptedModel(
        plan(keep("shops", "area", "==", "north", "northern"), handle="northern", note="Shops in the north."),
        final(blocked="What counts as busy?"),
        plan(keep("northern", "sales", ">", 30, "busy"), handle="busy"),
        Stall(),
        plan(group, {"primitive": "dawdle"}, keep("shops", "sales", ">", 0, "never"), handle="never"),
        plan(join, handle="rounds"),
        plan(join, handle="rounds"),
        plan(join, handle="rounds"),
    )
    with model, Terminal(["shops.csv", "vans.csv", "--max-rows", "5"], model.environment) as terminal:
        terminal.send("")
        screen = terminal.send("Which shops are in the north?\r")
        assert re.search(r"Shops in the north.*Corvid.*Egret.*Fulmar", screen, re.DOTALL)

        assert "What counts as busy?" in terminal.send("Only the busy ones.\r")
        screen = terminal.send("Sales over 30.\r")
        assert "Egret" in screen and "Fulmar" not in screen
        assert re.search(
            r"in the north\?.*busy ones.*counts as busy.*over 30", json.dumps(model.requests[-1])
        )

        terminal.send("Think hard.\r", until="")
        wait_for(lambda: len(model.requests) == 4)
        assert "Stopped" in terminal.send("\x03")
        terminal.send("Take your time.\r", until="dawdling")
        assert "Stopped" in terminal.send("\x03")
        screen = terminal.send("/handles\r")
        assert "vans_in" in screen and "never" not in screen

        assert "priced at 10 rows" in terminal.send("Pair them with vans.\r", until="[y/N]")
        assert "Stopped" in terminal.send("\x03")
        terminal.send("\x1b[A\r", until="[y/N]")
        assert "COST_GATE_EXCEEDED" not in model.sent
        terminal.send("n\r", until="[y/N]")
        assert "COST_GATE_EXCEEDED" in model.sent
        assert "10 rows (approved)" in terminal.send("y\r")

        assert "interrupted" in terminal.send("/log\r")
        assert "never overwritten" in terminal.send("/export shops.csv\r")
        terminal.send("/export chat.json\r")
        terminal.send("/sa\t", until="ve")
        assert "dale run" in terminal.send(" plan.json\r")
        os.write(terminal.fd, b"\x04")
        assert terminal.process.wait(30) == 0

    assert not re.search("Corvid|Dunlin|van1", model.sent)
    assert "Only the busy ones." in (tmp_path / "state/dale/chat-history").read_text()
    assert json.loads((tmp_path / "chat.json").read_text()) == [
        {"shop": shop, "area": area, "sales": sales, "van": van}
        for shop, area, sales in SHOPS
        for van, van_area in VANS
        if area == van_area == "north" and sales > 30
    ]
    subprocess.run([*DALE, "run", "plan.json", "shops.csv", "vans.csv", "--out", "run.json"], check=True)
    assert (tmp_path / "run.json").read_bytes() == (tmp_path / "chat.json").read_bytes()


def test_a_private_chat_from_a_pipe_with_a_named_model(tmp_path):
    peek = plan({"primitive": "peek", "handle": "shops"})
    with ScriptedModel(peek, plan(keep("shops", "sales", ">", 80, "top"), handle="top")) as model:
        ran = subprocess.run(
            [*DALE, "chat", "shops.csv", "--private", "--model", "openai-chat:named"],
            input="Who sells most?\n\n/export top.csv\n/nonsense\n/export unreached.csv\n",
            env=os.environ | model.environment,
            capture_output=True,
            text=True,
        )
    assert ran.returncode == 1 and "No command '/nonsense'" in ran.stderr
    assert [line.split() for line in ran.stdout.splitlines()[::2]] == [
        ["shop", "area", "sales"],
        ["Dunlin", "south", "90"],
    ]
    assert model.requests[0]["model"] == "named"
    assert not re.search("Corvid|Dunlin", model.sent)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["shops.csv", "top.csv", "vans.csv"]


def test_with_no_model_it_says_how_to_set_one_up():
    bare = {name: value for name, value in os.environ.items() if not re.search("API_KEY|DALE_MODEL", name)}
    ran = subprocess.run([*DALE, "chat", "shops.csv"], input="", env=bare, capture_output=True, text=True)
    assert ran.returncode == 1
    assert "DALE_MODEL" in ran.stderr and "Traceback" not in ran.stderr
