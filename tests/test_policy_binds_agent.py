"""A policy binds `dale ask`, as seen on the wire to a scripted model."""

import json
import re

import pytest
from scripted_model import ScriptedModel, final, plan

from dale.cli.main import main

PLUGINS = '[plugins]\ndale-loaders = "*"\ndale-table = "*"\n'
STAFF = "team,person\n" + "".join(f"Harbour,Quillon{n}\n" for n in range(6))
GIVE_UP = final(blocked="It cannot be done.")
UNPIVOT = {"primitive": "unpivot", "handle": "staff", "keep": ["team"], "name": "long"}
PAIRS = {
    "primitive": "join",
    "left_handle": "staff",
    "right_handle": "staff",
    "on": [{"left": "team", "right": "team"}],
    "expect": "many_to_many",
    "name": "pairs",
}


@pytest.fixture
def ask(tmp_path, monkeypatch, capsys):
    """Asks under a policy with these rules, and gives the status, the answer's rows and the requests."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "staff.csv").write_text(STAFF)

    def run(rules, *replies):
        # A process reads each policy file once.
        policy = tmp_path / f"policy{len(list(tmp_path.iterdir()))}.toml"
        policy.write_text(PLUGINS + rules)
        with ScriptedModel(*replies) as server, pytest.raises(SystemExit) as ended:
            for name, value in (server.environment | {"DALE_POLICY": str(policy)}).items():
                monkeypatch.setenv(name, value)
            main(["ask", "melt wide to long", "staff.csv", "--json", "--yes"])
        rows = json.loads(capsys.readouterr().out or "[]")
        return ended.value.code, rows, [json.dumps(request) for request in server.requests]

    return run


def test_a_denied_primitive_is_neither_shown_nor_run(ask):
    status, rows, sent = ask("", plan(UNPIVOT, handle="long"))
    assert (status, len(rows)) == (0, 6) and "unpivot" in sent[0]

    status, rows, sent = ask('[primitives]\ndeny = ["unpivot"]', plan(UNPIVOT, handle="long"), GIVE_UP)
    assert status != 0 and rows == []
    assert "unpivot" not in sent[0]
    assert re.search("POLICY_REFUSED|PRIMITIVE_NOT_FOUND", sent[1])


def test_a_family_outside_the_policy_is_neither_shown_nor_run(ask):
    step = {"primitive": "set_difference", "handle": "staff", "other_handle": "staff", "name": "none"}
    status, _, sent = ask("", plan(step, handle="none"), GIVE_UP)
    assert status != 0 and "set_difference" not in sent[0] and "PRIMITIVE_NOT_FOUND" in sent[1]


def test_yes_does_not_raise_a_ceiling(ask):
    status, rows, _ = ask("[limits]\nmax_result_rows = 36", plan(PAIRS, handle="pairs"))
    assert (status, len(rows)) == (0, 36)

    status, rows, sent = ask("[limits]\nmax_result_rows = 35", plan(PAIRS, handle="pairs"), GIVE_UP)
    assert status != 0 and rows == [] and "COST_GATE_EXCEEDED" in sent[1]


def test_the_ceiling_on_steps_holds(ask):
    steps = [UNPIVOT | {"name": f"long{n}"} for n in range(4)]
    assert ask("[limits]\nmax_tool_calls = 5", plan(*steps, handle="long3"))[0] == 0

    status, rows, _ = ask("[limits]\nmax_tool_calls = 3", plan(*steps, handle="long3"), GIVE_UP)
    assert status != 0 and rows == []


def test_privacy_mode_needs_no_flag(ask):
    replies = [plan({"primitive": "peek", "handle": "staff"}), plan(UNPIVOT, handle="long")]
    assert "Quillon" in ask("", *replies)[2][1]

    status, rows, sent = ask("[limits]\nprivacy_mode = true", *replies)
    assert (status, rows[0]["value"]) == (0, "Quillon0")
    assert not re.search("Quillon|Harbour", "".join(sent))
