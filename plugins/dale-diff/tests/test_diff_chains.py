"""What a diff hands on to the next step."""

from dataclasses import replace

import pytest

import dale
from dale.testing import call

DOUBT = dale.Doubt("number", "line 2 has a comma")


def doubted(value, field):
    return replace(dale.to_table(value), doubts={field: DOUBT})


@pytest.mark.parametrize(
    ("primitive", "make", "params"),
    [
        ("table_diff", lambda text: doubted([{"k": 1, "v": text}], "v"), {"key_fields": ["k"]}),
        ("dict_diff", lambda text: doubted({1: text}, "value"), {}),
    ],
)
def test_values_in_doubt_stay_in_doubt(primitive, make, params):
    _, registry = call(primitive, current_handle=make("1,5"), previous_handle=make("10,5"), **params)
    assert registry.data("result").doubts == {"previous_value": DOUBT, "current_value": DOUBT}


def test_the_fields_of_an_empty_right_side_are_missing():
    on = [{"left": "amount", "right": "amount"}]
    output, registry = call("reconcile", left_handle=[{"amount": 4}], right_handle=[], on=on)
    assert registry.data("result").column("amount_right").values.to_list() == [None]
    assert "empty" in output.handle.notes[0]


def test_a_left_field_called_status_gets_the_repair():
    rows = [{"status": "paid"}]
    with pytest.raises(dale.FieldCollisionError, match="with 'as'"):
        call("reconcile", left_handle=rows, right_handle=rows, on=[{"left": "status", "right": "status"}])
