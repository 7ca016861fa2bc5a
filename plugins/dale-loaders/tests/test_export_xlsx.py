"""Workbooks, as a reader that shares no code with DALE sees them."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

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
        (timedelta(hours=-1), "-PT1H"),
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


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        *((text, "s") for text in ["=> see note", "= see note", "=", "==", "=(1", "=1+", "=what?", '="a']),
        *((text, "f") for text in ["=A1 + B1", "='My sheet'!A1", '=IF(A1>=1, "a b", ")")', "=-1", "=5%"]),
    ],
)
def test_only_a_real_formula_is_kept_as_one(path, text, kind):
    registry = dale.DataRegistry()
    registry.files.register_output("out", path, escape_formulas=False)
    registry.create("list", [{"v": text}], name="rows")
    dale.call_primitive(registry, "export_handle", {"handle": "rows", "destination": "out"})
    cell = openpyxl.load_workbook(path).active["A2"]
    assert (cell.data_type, cell.value) == (kind, text)


STAMP = r"yyyy\-mm\-dd\ hh:mm:ss"
LATE = datetime(2024, 7, 1, 23, 30)


@pytest.mark.parametrize(
    ("value", "look", "shown", "layout"),
    [
        (Decimal("1234.50"), None, 1234.5, "#,##0.00"),
        (1234, None, 1234, "0"),
        (1234, "number", 1234, "#,##0"),
        (1 / 3, "money", 1 / 3, "#,##0.00"),
        (Decimal("0.125"), "percent", 0.125, "0.0%"),
        (Decimal("1.50"), "text", "1.50", "General"),
        ("2024-07-01", None, datetime(2024, 7, 1), r"yyyy\-mm\-dd"),
        (LATE, "date", LATE, r"yyyy\-mm\-dd"),
        (LATE.replace(tzinfo=ZoneInfo("Europe/Oslo")), None, LATE, STAMP + r'\ "+02:00"'),
        ("2024-07-01T23:30:00-05:00", None, LATE, STAMP + r'\ "-05:00"'),
        ("2024-07-01T23:30Z", None, LATE, STAMP + r'\ "+00:00"'),
        (time(10, 30), None, time(10, 30), "hh:mm:ss"),
        (timedelta(hours=166, minutes=45), None, timedelta(hours=166, minutes=45), "[h]:mm:ss"),
    ],
    ids=str,
)
def test_cells_have_formats(path, value, look, shown, layout):
    formats = {"v": look} if look else {}
    run("export_handle", handle=[{"v": value}, {"v": None}], destination=path, formats=formats)
    cell = openpyxl.load_workbook(path).active["A2"]
    assert (cell.value, cell.number_format) == (shown, layout)


def test_amounts_show_their_currency_and_odd_times_stay_text(path):
    due = dale.Column("due", pl.Series([Decimal("1234567.50")] * 3), traits=dale.Traits(unit="€"))
    days = dale.Column("day", pl.Series(["2024-01-01", "2024-01-02", "soon"]))
    run("export_handle", handle=dale.Table.of([due, days]).settled(), destination=path)
    sheet = openpyxl.load_workbook(path).active
    assert (sheet["A2"].number_format, sheet["B2"].value, sheet.freeze_panes) == (
        '"€"#,##0.00',
        "2024-01-01",
        "A2",
    )
    assert sheet.column_dimensions["A"].width > len("€1,234,567.50")


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"sheet": "Q1/Q2"}, dale.InvalidParamsError),
        ({"sheet": "x" * 32}, dale.InvalidParamsError),
        ({"sheet": "Q1", "format": "csv"}, dale.InvalidParamsError),
        ({"formats": {"w": "money"}}, dale.FieldNotFoundError),
        ({"formats": {"v": "money"}}, dale.TypeMismatchError),
    ],
)
def test_mistaken_options_are_refused(path, params, error):
    with pytest.raises(error):
        run("export_handle", handle=[{"v": "x"}], destination=path, **params)


def test_steps_write_different_sheets_of_one_new_workbook(path):
    run("export_handle", handle=[{"old": 1}], destination=path, sheet="Last month")
    registry = dale.DataRegistry()
    registry.files.register_output("pack", path)
    sheets = [
        ("R&D <1>", Decimal("1.50")),
        ("Days", 0),
        ("Rates", Decimal("0.125")),
        ("days", date(2024, 1, 2)),
    ]
    with registry.files.transaction():
        for place, (sheet, value) in enumerate(sheets):
            registry.create("list", [{"v": value}], name=f"h{place}")
            step = {"handle": f"h{place}", "destination": "pack", "sheet": sheet}
            dale.call_primitive(registry, "export_handle", step)
    assert [(s.title, s["A2"].value, s["A2"].number_format) for s in openpyxl.load_workbook(path)] == [
        ("R&D <1>", 1.5, "#,##0.00"),
        ("days", datetime(2024, 1, 2), r"yyyy\-mm\-dd"),
        ("Rates", 0.125, "#,##0.000"),
    ]
