import pytest

import dale
from dale.testing import call, run

LOG = [{"text": text} for text in ["May 1 [a.b] failed for root port 22", "noise", None]]
TEMPLATE = "[{unit}] {} for {user} port {port:int}"


def test_each_hole_becomes_a_field():
    output, registry = call("extract_fields", handle=LOG, field="text", template=TEMPLATE)
    blank = dict.fromkeys(["unit", "user", "port"])
    assert registry.materialize("result") == [
        {**LOG[0], "unit": "a.b", "user": "root", "port": 22},
        {**LOG[1], **blank},
        {**LOG[2], **blank},
    ]
    assert "have missing fields: 1" in output.handle.remarks()[0]


def test_other_rows_can_be_dropped_or_stop_the_step():
    assert len(run("extract_fields", handle=LOG, field="text", template=TEMPLATE, unmatched="drop")) == 1
    with pytest.raises(dale.DaleError, match="Row 2 of 'text' does not match"):
        run("extract_fields", handle=LOG, field="text", template=TEMPLATE, unmatched="stop")


@pytest.mark.parametrize(
    ("params", "text", "expected"),
    [
        ({"template": "took {v:int}"}, "took 12.5", None),
        ({"template": "took {v:int}"}, "took 1,500", None),
        ({"template": "took {v:int}"}, "took 12.", 12),
        ({"template": "took {v:float}"}, "took 12.5ms", 12.5),
        ({"template": "{{{v}}}"}, "x {y}", "y"),
        ({"template": "{} {v}"}, "a b c", "b c"),
        ({"pattern": r"(a|b)=(?P<v>\d+)"}, "b=07", "07"),
    ],
)
def test_what_a_hole_takes(params, text, expected):
    assert run("extract_fields", handle=[{"t": text}], field="t", **params) == [{"t": text, "v": expected}]


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"template": "{a}{b}"}, "text between"),
        ({"template": "{a} {a}"}, "two fields named 'a'"),
        ({"template": "{t}"}, "two fields named 't'"),
        ({"template": "{n:int}"}, "too large a number"),
        ({"pattern": "(a)"}, "Name a field"),
        ({}, "either"),
    ],
)
def test_refusals(params, said):
    with pytest.raises(dale.DaleError, match=said):
        run("extract_fields", handle=[{"t": "9" * 30}], field="t", **params)
