"""The evaluation, against a scripted model. This proves the grading, and says nothing of any model."""

import json
import os
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import pytest
from ask_tasks import model_steps
from evaluation.cases import CASES, SETS
from evaluation.command import app
from scripted_model import ScriptedModel, Status, final, plan
from tasks.grading import fault
from tasks.steps import aggregate, measure, order, step
from typer.testing import CliRunner

FOLDER = Path(__file__).parent / "evaluation"


def right_plan(name):
    steps = model_steps(CASES[name].plan)
    return plan(*steps, handle=steps[-1]["name"])


@pytest.fixture
def evaluate(tmp_path):
    def run(arguments, *replies):
        with ScriptedModel(*replies) as server:
            command = [*arguments.split(), "--json", str(tmp_path / "score.json")]
            ran = CliRunner().invoke(app, command, env=server.environment, catch_exceptions=False)
        assert ran.exit_code == 0, ran.output
        assert server.replies == []
        return json.loads((tmp_path / "score.json").read_text())

    return run


def test_the_right_plan_passes_every_case_in_one_request(evaluate):
    score = evaluate("--case all --rows 300 --trials 1", *map(right_plan, CASES))
    assert [(r["case"], r["failures"], r["mean_requests"]) for r in score["results"]] == [
        (n, {}, 1) for n in CASES
    ]
    assert score["totals"][0]["right"] == len(CASES) == 46


def test_each_way_to_fail_is_counted_with_its_cost(evaluate):
    def summed(**measures):
        return aggregate("invoices", "totals", ["country"], **measures)

    def best(k, key):
        return step("top_k", "totals", "best", k=k, keys=order(key))

    total = summed(total_sales=measure("sum", "amount"))
    score = evaluate(
        "--case top_five_countries --rows 100 --trials 7",
        right_plan("top_five_countries"),
        plan(summed(total_sales=measure("mean", "amount")), best(5, "-total_sales"), handle="best"),
        plan(total, best(6, "-total_sales"), handle="best"),
        plan(summed(sales=measure("sum", "amount")), best(5, "-sales"), handle="best"),
        plan(
            total,
            best(5, "-total_sales"),
            step("sort_by", "best", "up", keys=order("total_sales")),
            handle="up",
        ),
        final(blocked="There is no primitive for this."),
        Status(401),
    )
    [result] = score["results"]
    kinds = ["wrong_values", "wrong_row_count", "wrong_fields", "wrong_order", "blocked", "model_error"]
    assert [trial.get("failure") for trial in result["trials"]] == [None, *kinds]
    assert result["failures"] == dict.fromkeys(kinds, 1)
    assert (result["success_rate"], result["mean_requests"]) == (1 / 7, 6 / 7)
    assert [trial["input_tokens"] for trial in result["trials"]] == [1000] * 6 + [0]
    assert result["trials"][1]["steps"][-2]["measures"][0]["fn"] == "mean"


def test_another_route_to_the_same_data_passes(evaluate):
    by_table = {"primitive": "table_diff", "current_handle": "target", "previous_handle": "source"}
    other = plan(by_table | {"key_fields": ["row_id", "tenant"], "name": "faults"}, handle="faults")
    assert evaluate("--case migration --rows 500 --trials 1", other)["totals"][0]["right"] == 1


def test_structured_mode_from_the_shell_with_a_row_for_each_size():
    reply = json.dumps({"steps": right_plan("average_fare").arguments["steps"]})
    arguments = "--case average_fare --rows 100 --rows 2000 --trials 1 --structured"
    with ScriptedModel(reply, reply) as server:
        command = [sys.executable, FOLDER, *arguments.split()]
        ran = subprocess.run(command, env=os.environ | server.environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert [line.split(" | ")[:6] for line in ran.stdout.splitlines()[2:]] == [
        [f"| {name}", rows, "1/1 (100%)", "1.0", "1,000", "100"]
        for name in ("average_fare", "all")
        for rows in ("100", "2,000")
    ]
    assert not any(request.get("tools") for request in server.requests)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--case nothing", "nothing"),
        ("--model nowhere:x", "cannot be used"),
        ("--json absent/x.json", "absent"),
    ],
)
def test_a_mistake_in_the_command_costs_no_request(arguments, words):
    with ScriptedModel() as server:
        ran = CliRunner().invoke(app, arguments.split(), env=server.environment, catch_exceptions=False)
    assert ran.exit_code != 0
    assert words in ran.output
    assert server.requests == []


def test_the_easy_set_needs_two_steps_at_most():
    assert len(SETS["easy"]) >= 12
    assert all(len(CASES[name].steps) <= 2 for name in SETS["easy"])


@pytest.mark.parametrize(
    ("answer", "expected", "kind"),
    [
        ([{"b": 2, "extra": 0, "a": 1}], [{"a": 1, "b": 2}], None),
        ([{"a": None}, {"a": 2}, {"a": "x"}], [{"a": "x"}, {"a": None}, {"a": 2}], None),
        (
            [{"a": 0.1 + 0.2, "b": 1}, {"a": 0.3, "b": 2}],
            [{"a": 0.1 + 0.2, "b": 2}, {"a": 0.3, "b": 1}],
            None,
        ),
        ([{"a": 3.0, "b": 4}], [{"a": 3, "b": 4.0}], None),
        (
            [{"a": datetime(2025, 1, 2), "b": "2025-01-02"}],
            [{"a": date(2025, 1, 2), "b": date(2025, 1, 2)}],
            None,
        ),
        ({"k": {"a": 1}}, [{"a": 1}], None),
        ([], [], None),
        ([{"a": 3.14}], [{"a": 3.1400001}], "wrong_values"),
        ([{"a": 10**12 + 1}], [{"a": 10**12}], "wrong_values"),
        ([{"a": "3"}], [{"a": 3}], "wrong_values"),
        ([{"a": 1}], [{"a": True}], "wrong_values"),
        ([{"a": 0}], [{"a": None}], "wrong_values"),
        ([{"a": float("nan")}], [{"a": 1.0}], "wrong_values"),
        ([{"a": 1}, {"a": 1}, {"a": 2}], [{"a": 1}, {"a": 2}, {"a": 2}], "wrong_values"),
        ([{"a": 1, "b": 4}, {"a": 2, "b": 3}], [{"a": 1, "b": 3}, {"a": 2, "b": 4}], "wrong_values"),
        ([], [{"a": 1}], "wrong_row_count"),
        ([{"a": 1}], [], "wrong_row_count"),
        ({1, 2}, [{"a": 1}], "wrong_fields"),
        (None, [{"a": 1}], "wrong_fields"),
    ],
)
def test_grading_is_fair_about_form_and_strict_on_values(answer, expected, kind):
    found = fault(CASES["average_fare"], answer, expected)
    assert (found and found.kind) == kind


def test_extra_fields_fail_where_the_question_forbids_them():
    assert fault(CASES["three_teams"], [{"team": "x", "goals": 1}], [{"team": "x"}]).kind == "wrong_fields"
