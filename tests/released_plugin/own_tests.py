import dale
import pytest
from dale.testing import assert_conforms, call

from dale_example.splitting import split_rows

pytest_plugins = ["dale.testing"]


def test_each_part_gets_a_row_in_order(run_checked):
    rows = run_checked(split_rows, handle=[{"tags": "a, b", "id": 1}, {"tags": "c", "id": 2}], field="tags")
    assert rows == [{"tags": "a", "id": 1}, {"tags": "b", "id": 1}, {"tags": "c", "id": 2}]


def test_blank_and_missing_text_keep_their_rows(run_checked):
    rows = run_checked(split_rows, handle=[{"tags": "a, "}, {"tags": None}], field="tags")
    assert rows == [{"tags": "a"}, {"tags": None}, {"tags": None}]


def test_the_separator_is_not_a_pattern(run_checked):
    rows = run_checked(split_rows, handle=[{"tags": "ab.c"}], field="tags", separator=".")
    assert rows == [{"tags": "ab"}, {"tags": "c"}]


def test_numbers_are_refused(run_checked):
    with pytest.raises(dale.TypeMismatchError, match="needs text"):
        run_checked(split_rows, handle=[{"tags": 1.5}], field="tags")


def test_the_gate_stops_a_split_that_is_too_large():
    limits = dale.RegistryLimits(max_result_rows=10)
    output, _ = call(split_rows, handle=[{"tags": "x," * 50}], field="tags", limits=limits)
    assert (output.status, output.estimate.estimated_rows) == ("cost_gate_exceeded", 51)


def test_every_primitive_conforms():
    assert_conforms("dale-example")
