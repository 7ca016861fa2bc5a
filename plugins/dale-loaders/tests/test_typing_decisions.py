"""What a load decides, and how those decisions read next month's file."""

from datetime import date

import pytest
from grid_files import load

import dale

JANUARY = "centre;day;amount\n0450;31/01/2025;1,5\n"


def test_next_months_file_is_read_the_same_way():
    decisions = load(JANUARY).decisions
    assert decisions == {"decimal": ",", "date_order": "day", "codes": ["centre"]}
    february = "Centre;DAY;amount\n1100;03/02/2025;1.250\n"
    assert set(load(february).doubts) == {"DAY", "amount"}
    assert load(february, **decisions).frame.rows() == [("1100", date(2025, 2, 3), 1250)]
    assert load("other;n\nx;1\n", **decisions).frame.rows() == [("x", 1)]


def test_a_file_that_has_changed_its_ways_stops_and_says_how():
    table = load("centre;day;amount\n1;02/13/2025;1.5\n", **load(JANUARY).decisions)
    with pytest.raises(dale.TypeMismatchError, match="line 2 is not a date with the day first") as stop:
        table.column("day").ordered()
    assert "date_order" in stop.value.details["settle"]
    with pytest.raises(dale.TypeMismatchError, match="line 2 is not a number with decimal ','"):
        table.column("amount").exact()


def test_cells_written_the_other_way_are_never_made_missing():
    with pytest.raises(dale.LoadError, match=r"line 3 .*date_order 'month'"):
        load("day,n\n02/03/2025,1\n02/13/2025,2\n", types={"day": "date_or_missing"}, date_order="day")
    with pytest.raises(dale.LoadError, match="mixed"):
        load("k;n\na;1.5\nb;2,5\n", types={"n": "number_or_missing"})


def test_columns_that_differ_are_remembered_apart():
    decisions = load("sent on,due\n31/01/2025,01/31/2025\n").decisions
    assert decisions == {"date_order": {"sent on": "day", "due": "month"}}
    later = load("Sent_On,due\n03/02/2025,02/13/2025\n", **decisions)
    assert later.frame.rows() == [(date(2025, 2, 3), date(2025, 2, 13))]
    assert load("due,n\n02/03/2025,1\n", **decisions).frame.item(0, 0) == date(2025, 2, 3)


def test_what_was_not_decided_is_not_remembered():
    assert load("a,b,c,d\n1,2025-01-31,03/03/2025,04/05/2025\n").decisions == {}


def test_a_saved_plan_reads_next_months_file_as_it_read_this_one(tmp_path):
    january, february = tmp_path / "january.csv", tmp_path / "february.csv"
    january.write_text(JANUARY)
    february.write_text("centre;day;amount\n1100;03/02/2025;1.250\n")
    log, registry = dale.ActionLog(), dale.DataRegistry()
    registry.files.register("t", january)
    dale.run_step(registry, {"primitive": "load_csv", "file": "t", "name": "t"}, log)
    rows = dale.run_plan(dale.plan_from_log(log, "load the costs", "t"), t=february).value
    assert rows == [{"centre": "1100", "day": date(2025, 2, 3), "amount": 1250}]


def test_types_find_a_field_in_another_case():
    assert load("Zip Code,n\n1100,1\n", types={"zip_code": "text"}).types["Zip Code"] == "str"
