"""Each everyday task's plan against its reference, on generated files."""

import json
import re
from pathlib import Path

import pytest
from tasks import RECIPES, TASKS
from tasks.grading import fault

import dale

# A slip that a careless plan would make, as a change to the right plan's JSON.
SLIPS = {
    "average_fare": ('"mean", "field"', '"median", "field"'),
    "daily_change": ('"group_by": ["ticker"], ', ""),
    "month_end_close": ('"by": ["ticker", "month"]', '"by": ["month"]'),
    "missing_days": ('"order_by": [{"field": "day"}], ', ""),
    "quartile_bands": ('"<="', '"<"'),
    "courses_per_teacher": ('"field": "course", ', ""),
    "busiest_airport": (', {"field": "airport"}', ""),
    "busiest_employee": ('{"field": "employee"}', '{"field": "employee", "order": "desc"}'),
    "first_per_key": ('"k": 1', '"k": 1, "keys": [{"field": "record"}]'),
    "apply_updates": ('"full"', '"left"'),
    "pricing_summary": ('"<="', '"<"'),
    "late_orders": ('"semi"', '"inner"'),
    "discount_given": ('">="', '">"'),
    "top_issuer": (', {"field": "issuing_country"}', ""),
    "average_fee": ('"!=", "value": false', '"==", "value": true'),
    "rules_for_account": ('"==", "value": 0', '"<", "value": 0'),
    "rules_for_merchant": ('"is_null"', '"is_not_null"'),
    "bank_reconciliation": ("432000", "518400"),
    "currency_conversion": ('"<="', '"<"'),
    "receivables_ageing": ('"<="', '"<"'),
    "fifo_profit": ('"order_by": [{"field": "trade"}], ', ""),
    "failed_ssh_logins": ('"Failed password"', '"password"'),
    "visit_lengths": ("1800", "1799"),
    "password_spraying": ('"count_distinct"', '"count"'),
    "subnet_of_address": ('"left"', '"inner"'),
    "logins_without_mfa": ('"==", "value": "Success"', '"is_not_null"'),
}


def fault_of(task, plan, inputs, expected):
    return fault(task, dale.run_plan(plan, **inputs).value, expected)


@pytest.mark.parametrize(("size", "seed"), [(100, 0), (3000, 1)])
@pytest.mark.parametrize("name", TASKS)
def test_the_plan_gives_the_reference_answer(name, size, seed, tmp_path):
    task = TASKS[name]
    inputs = task.make(size, tmp_path, seed)
    expected = task.expected(inputs)
    assert any(cell is not None for row in expected for cell in row.values())
    assert fault_of(task, task.plan, inputs, expected) is None
    # Two questions ask for the files' own fields. The rest must name every field that is graded.
    if name not in ("stack_cars", "first_per_key"):
        assert [field for field in expected[0] if field not in task.question] == []


@pytest.mark.parametrize("name", SLIPS)
def test_the_data_shows_a_careless_plan(name, tmp_path):
    task = TASKS[name]
    inputs = task.make(1000, tmp_path)
    careless = json.loads(json.dumps(task.plan).replace(*SLIPS[name]))
    assert fault_of(task, careless, inputs, task.expected(inputs)) is not None


@pytest.mark.parametrize("name", RECIPES)
def test_the_plan_on_the_recipes_page_gives_the_reference_answer(name, tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text(encoding="utf-8")
    shown = dict(zip(RECIPES, re.findall(r"```json\n(.*?)```", page, re.DOTALL), strict=True))
    task = TASKS[name]
    inputs = task.make(1000, tmp_path)
    plan = {"version": 1, "steps": json.loads(shown[name])}
    assert fault_of(task, plan, inputs, task.expected(inputs)) is None
