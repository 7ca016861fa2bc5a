"""Parameters are typed and checked before step one, and a step may leave out its name and handle."""

import json
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from test_run_command import READ, cli  # noqa: F401
from toy_primitives import CATALOG, ROWS, plan, step

import dale

TIMES = step("repeat", handle="rows", times={"param": "p"})


def declaring(kind, **rest):
    return dale.read_plan(plan(TIMES, parameters={"p": {"type": kind, **rest}}))


@pytest.mark.parametrize(
    ("kind", "given", "constant"),
    [
        ("int", " 12", 12),
        ("int", str(2**62 + 1), 2**62 + 1),
        ("decimal", Decimal("0.10"), 0.1),
        ("number", "-3", -3),
        ("float", "1e-3", 0.001),
        ("bool", "False", False),
        ("text", "007", "007"),
        ("str", "", ""),
        ("date", date(2025, 2, 1), "2025-02-01"),
        ("datetime", "2025-02-01 09:30", "2025-02-01T09:30:00"),
        ("time", "09:30", "09:30:00"),
        ("duration", timedelta(days=1, minutes=5), "24:05:00"),
    ],
)
def test_a_value_becomes_a_constant_of_its_type(kind, given, constant):
    bound = declaring(kind).bind(p=given).parameters["p"].default
    assert (bound, type(bound)) == (constant, type(constant))


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        *(("int", wrong) for wrong in ("1.5", True, "1,000", "1_000", "", None)),
        *(("decimal", wrong) for wrong in ("nan", "1e999", "0.12345678901234567891")),
        *(("date", wrong) for wrong in ("01/02/2025", "2025-02-30", "20250201", datetime(2025, 2, 1, 9))),
        ("float", "inf"),
        ("bool", "maybe"),
        ("str", 7),
    ],
)
def test_a_wrong_value_is_refused(kind, given):
    with pytest.raises(dale.InvalidParamsError, match="Parameter 'p' must be"):
        declaring(kind).bind(p=given)


def test_binding_leaves_the_plan_as_it_was():
    original = declaring("int", default=2)
    sizes = [len(dale.run_plan(p, catalog=CATALOG, rows=ROWS).value) for p in (original.bind(p=3), original)]
    assert sizes == [6, 4]
    with pytest.raises(dale.InvalidParamsError, match=r"plan\.bind"):
        dale.run_plan(original, catalog=CATALOG, rows=ROWS, p=3)


@pytest.mark.parametrize(
    ("declared", "options", "status", "words"),
    [
        ({"p": {"type": "int"}}, "--set p=2", 0, "p=2"),
        ({"p": {"type": "int"}}, "", 1, "'p' has no default"),
        ({"p": {"type": "int"}}, "--set pp=2", 1, "Did you mean 'p'"),
        ({"p": {"type": "int"}}, "--set p=two", 1, "whole number"),
        ({"p": {"type": "int"}}, "--set p", 2, "NAME=VALUE"),
        ({"p": {"type": "int"}}, "--set p=1 --set p=2", 2, "once"),
        ({"p": {"type": "int", "default": "x"}}, "", 1, "default of parameter 'p'"),
        ({"p": {"type": "dat"}}, "", 1, "Did you mean 'date'"),
        ({}, "", 1, "'p' is not declared"),
    ],
)
def test_a_wrong_or_missing_value_stops_before_step_one(cli, declared, options, status, words):  # noqa: F811
    Path("plan.json").write_text(json.dumps(plan(READ, TIMES, parameters=declared)))
    ended, _, err = cli(f"run plan.json rows.toy {options}")
    assert (ended, words in err, "read it" in err) == (status, True, status == 0)


def test_a_saved_plan_keeps_the_parameter_and_not_its_value():
    answer = dale.run_plan(declaring("int", default=2), catalog=CATALOG, rows=ROWS)
    saved = dale.plan_from_log(answer.log, "", "step_1")
    assert len(dale.run_plan(saved.bind(p=5), catalog=CATALOG, rows=ROWS).value) == 10


def test_a_step_works_on_the_one_before_and_needs_no_name(tmp_path):
    steps = [
        {"primitive": "repeat", "times": 2},
        {"primitive": "write", "destination": "out"},
        {"primitive": "repeat", "times": 3, "name": "step_1"},
        {"primitive": "repeat"},
    ]
    answer = dale.run_plan(plan(*steps), catalog=CATALOG, rows=ROWS, out=tmp_path / "out.toy")
    assert (answer.value, json.loads((tmp_path / "out.toy").read_text())) == (ROWS * 6, ROWS * 2)


def test_a_first_step_does_not_guess_between_two_inputs():
    with pytest.raises(dale.InvalidParamsError, match="'handle' is required"):
        dale.run_plan(plan({"primitive": "repeat"}), catalog=CATALOG, a=ROWS, b=ROWS)


@pytest.mark.parametrize("name", ["catalog", "limits", "approve", "out", "log_file"])
def test_data_under_an_options_name_is_explained(name):
    with pytest.raises(dale.InvalidParamsError, match=f"'{name}' is an option"):
        dale.run_plan(plan(TIMES), **{name: ROWS})
