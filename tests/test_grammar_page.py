"""The grammar's page keeps up with the grammar."""

import re
from pathlib import Path
from typing import get_args

import dale
from dale.grammar.built_in import FUNCTIONS as RECORDS

FUNCTIONS = {record.name: record for record in RECORDS}

PAGE = (Path(__file__).parents[1] / "docs" / "grammar.md").read_text(encoding="utf-8")


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_the_function_table_is_the_live_one():
    rows = [line for line in section("Functions").splitlines() if line.startswith("| `")]
    assert rows == [f"| `{function.signature}` | {function.summary} |" for function in FUNCTIONS.values()]


def test_every_option_and_measure_is_named():
    options = {name for function in FUNCTIONS.values() for name in function.options}
    assert options <= set(re.findall(r"`(\w+)`", section("Functions").partition("|")[0]))
    assert set(get_args(dale.MeasureName)) <= set(re.findall(r"`(\w+)`", section("Measures")))
