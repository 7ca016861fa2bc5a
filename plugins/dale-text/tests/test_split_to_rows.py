import pytest

import dale
from dale.testing import call, run, run_checked

ROWS = [{"tags": tags, "id": n} for n, tags in enumerate(["a | b||", " ", None])]


def test_pieces_are_trimmed_and_no_row_is_lost():
    found = run("split_to_rows", handle=ROWS, field="tags", separator="|")
    assert [tuple(row.values()) for row in found] == [("a", 0), ("b", 0), (None, 1), (None, 2)]


def test_pieces_can_be_kept_as_they_are_beside_the_cell():
    found = run_checked("split_to_rows", handle=ROWS[:1], field="tags", separator="|", trim=False, as_="tag")
    assert found == [{**ROWS[0], "tag": tag} for tag in ROWS[0]["tags"].split("|")]


def test_a_list_needs_no_separator():
    found = run_checked("split_to_rows", handle=[{"n": [1, 2]}, {"n": []}], field="n")
    assert found == [{"n": 1}, {"n": 2}, {"n": None}]
    with pytest.raises(dale.TypeMismatchError, match="give a 'separator'"):
        run("split_to_rows", handle=ROWS, field="tags")


def test_it_is_priced_before_it_splits():
    limits = dale.RegistryLimits(max_result_rows=100)
    output, _ = call("split_to_rows", limits=limits, handle=[{"t": "a," * 500}], field="t", separator=",")
    assert (output.status, output.estimate.estimated_rows) == ("cost_gate_exceeded", 501)
