"""Workbooks, as a reader that shares no code with DALE sees them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from openpyxl.utils.escape import unescape

import dale
from dale.testing import run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.xlsx"


def cells(path):
    return list(openpyxl.load_workbook(path).active.values)


def test_values_keep_their_types(path):
    row = {"n": -5, "x": 0.1 + 0.2, "ok": True, "id": "007", "none": None}
    row |= {"at": datetime(2024, 2, 29, 13, 5, 7, 250_000), "tag": " <a> & \r\n é😀 "}
    more = {"day": date(1900, 3, 1), "price": Decimal("1.25"), "tags": ["a"]}
    result = run("export_handle", handle=[row | more], destination=path)
    assert cells(path) == [(*row, *more), (*row.values(), datetime(1900, 3, 1), 1.25, '["a"]')]
    assert result["written_as_text"] == ["tags"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (10**15 + 1, "1000000000000001"),
        (2**70, str(2**70)),
        (Decimal("0.1234567890123456"), "0.1234567890123456"),
        (float("inf"), "inf"),
        (date(1899, 12, 31), "1899-12-31"),
        (datetime(2024, 1, 2, tzinfo=UTC), "2024-01-02T00:00:00+00:00"),
        (datetime(2024, 1, 2, 0, 0, 0, 1), "2024-01-02T00:00:00.000001"),
    ],
)
def test_what_excel_would_alter_is_text_and_is_reported(path, value, text):
    result = run("export_handle", handle=[{"v": value}], destination=path)
    assert (cells(path)[1], result["written_as_text"]) == ((text,), ["v"])


@pytest.mark.parametrize("text", ["bell\x07\x00\uffff", "_x0041_", "_x0041_x0042_"])
def test_characters_that_xml_lacks_survive(path, text):
    run("export_handle", handle=[{"v": text}], destination=path)
    assert unescape(cells(path)[1][0]) == text


@pytest.mark.parametrize(("escape", "kind"), [(True, "s"), (False, "f")])
def test_a_formula_is_text_unless_the_host_says(path, escape, kind):
    registry = dale.DataRegistry()
    registry.files.register_output("out", path, escape_formulas=escape)
    registry.create("list", [{"v": '=IF(1<2,"a","b")'}], name="rows")
    result = dale.call_primitive(registry, "export_handle", {"handle": "rows", "destination": "out"}).result
    cell = openpyxl.load_workbook(path).active["A2"]
    assert (cell.data_type, cell.value) == (kind, '=IF(1<2,"a","b")')
    assert result.get("escaped_formulas", 0) == escape


def test_columns_go_on_past_z_and_an_empty_result_keeps_them(path):
    row = {f"c{n}": n for n in range(60)}
    run("export_handle", handle=[row], destination=path)
    assert cells(path) == [tuple(row), tuple(row.values())]
    run("export_handle", handle=pl.DataFrame([row]).clear(), destination=path)
    assert cells(path) == [tuple(row)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (pl.select(v=pl.repeat(True, 1_048_576)), "ends at row"),
        ([{"v": "ok"}, {"v": "😀" * 16_384}], "Row 2 of 'v' is longer"),
    ],
    ids=["rows", "cell"],
)
def test_what_a_sheet_cannot_hold_is_refused_not_cut(path, rows, cause):
    with pytest.raises(dale.ExportError, match=cause):
        run("export_handle", handle=rows, destination=path)
    assert not path.exists()
