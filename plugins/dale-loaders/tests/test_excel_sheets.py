"""load_excel: the choice of sheet, each kind of cell, and workbooks that cannot be read."""

import re
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

import dale
from dale.testing import call, run
from dale_loaders.grids.load_excel import load_excel


@pytest.fixture
def book(tmp_path):
    def write(hidden=(), merged=(), epoch=CALENDAR_WINDOWS_1900, **sheets):
        workbook = openpyxl.Workbook()
        workbook.epoch = epoch
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
            for area in merged:
                sheet.merge_cells(area)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def load(path, **params):
    return call("load_excel", file=path, **params)[1].data("result")


@pytest.mark.parametrize(
    "cells",
    [
        [1, -2, 2**53 - 1],
        [1 / 3, 1e-12, 1e20, 1.234, 5.0],
        [Decimal("1.234"), Decimal("2.345"), Decimal("0.000001")],
        [True, False],
        [date(2025, 9, 23), date(1999, 1, 2)],
        [datetime(2025, 9, 23), datetime(2025, 9, 23, 1, 2, 3, 500_000)],
        ["00931", "931"],
        ["123456789012345678901", "1"],
        ["NA", "null", "two words"],
    ],
)
def test_cells_keep_their_values(book, cells):
    path = book(Data=[["k", "v"], *(["x", cell] for cell in cells), ["x"]])
    assert [row["v"] for row in run("load_excel", file=path)] == [*cells, None]


def test_text_cells_follow_the_rules_for_csv(book):
    path = book(Data=[["cost", "due"], ["$1,200.50", "23/09/2025"], [3, date(2025, 1, 2)], ["n/a"]])
    assert load(path).frame.rows() == [(1200.5, date(2025, 9, 23)), (3, date(2025, 1, 2)), (None, None)]


def test_title_margins_and_totals(book):
    table = [["shop", "n", "n"], ["North", 1, 5], [], ["South", 2, 5], ["Total", 3, 10]]
    path = book(Data=[[], [None, "Sales"], [], *([None, *row] for row in table)])
    expected = [{"shop": "North", "n": 1, "n_2": 5}, {"shop": "South", "n": 2, "n_2": 5}]
    assert run("load_excel", file=path) == expected
    assert run("load_excel", file=path, header_row=4, footer_rows=2) == expected[:1]


def test_sheets_with_the_same_columns_need_a_choice(book):
    may, june = [["shop", "n"], ["North", 1]], [["June"], [], [None, "N", "Shop"], [None, 2, "South"]]
    path = book(May=may, Rates=[["shop", "rate"], ["North", 3]], June=june)
    with pytest.raises(dale.LoadError, match="same columns on sheets 'May', 'June'") as stop:
        load(path)
    assert stop.value.details["settle"] == ["sheet"]
    assert run("load_excel", file=path, sheet="May") == [{"shop": "North", "n": 1}]
    path = book(hidden=["Old"], May=may, Old=may, Template=may[:1], Rates=[["shop", "rate"], ["North", 3]])
    assert run("load_excel", file=path) == [{"shop": "North", "n": 1}]


def test_a_large_float_is_not_rounded(book):
    assert load(book(Data=[["n"], [1.263922913286854e16], [0.5]])).frame["n"][0] == 1.263922913286854e16


def test_the_choice_of_sheet(book):
    path = book(hidden=["Old"], Old=[["a"], [1]], Blank=[], Now=[["a"], [2]], **{"2026": [["a"], [3]]})
    assert load(path).frame.item() == 2
    assert load(path).notes == ("Read sheet 'Now'; the workbook also has 'Blank', '2026'.",)
    assert [load(path, sheet=sheet).frame.item() for sheet in ("old", 3, "2026", 2026)] == [1, 2, 3, 3]
    with pytest.raises(dale.LoadError, match="Did you mean 'Now'"):
        load(path, sheet="Nov")
    with pytest.raises(dale.LoadError, match="no values"):
        load(path, sheet="Blank")


def test_a_formula_gives_its_value_and_an_error_is_not_lost(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("B2", ["good", "bad"])
        sheet.write_row("B3", [1, 1])
        sheet.write_formula("B4", "=B3*2", None, 2)
        sheet.write_formula("C4", "=1/0", None, "#DIV/0!")
    table = load(tmp_path / "book.xlsx")
    assert table.frame.rows() == [(1, "1"), (2, "#DIV/0!")]
    assert "row 4" in table.doubts["bad"].reason


def test_files_that_are_not_workbooks(book, tmp_path):
    whole = book(Data=[["a"], [1]]).read_bytes()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("a.txt", "a")
    for content, words in [
        (b"", "is empty"),
        (b"%PDF-1.7", "PDF"),
        (b"<html><p>Sign in</p></html>", "no table"),
        (b"<table><tr><td>a<tr><td>1", "cut short"),
        (whole[:-200], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        ((tmp_path / "other.zip").read_bytes(), "not an .xlsx"),
    ]:
        (tmp_path / "bad.xlsx").write_bytes(content)
        with pytest.raises(dale.LoadError, match=words):
            load(tmp_path / "bad.xlsx")


def test_what_would_not_fit_is_refused(book, tmp_path):
    with pytest.raises(dale.RegistryLimitError, match="decompressed"):
        path = book(Data=[[f"{n}" + "x" * 30_000] for n in range(20)])
        load(path, limits=dale.RegistryLimits(max_total_bytes=200_000))
    with xlsxwriter.Workbook(tmp_path / "corners.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "near")
        sheet.write("XFD1048576", "far")
    with pytest.raises(dale.RegistryLimitError, match="as cells"):
        load(tmp_path / "corners.xlsx", limits=dale.RegistryLimits(max_total_bytes=10**9))


def test_a_cover_page_is_passed_over(book):
    prose = [["Figures for the spring"], ["Made by the finance team"]]
    assert load(book(First=prose, About=[["a", "b"]], Data=[["a"], [1]])).frame.item() == 1
    assert load(book(First=prose)).frame.item() == "Made by the finance team"


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_stored_number_keeps_its_point_beside_decimal_commas(book, decimal):
    path = book(Data=[["mass", "cost", "units"], [1.234, "1,5", "1.200"], [2.345, "2,25", "3.400"]])
    found = load(path, decimal=decimal).frame.cast(float).rows()
    assert found == [(1.234, 1.5, 1200), (2.345, 2.25, 3400)]


def test_stored_numbers_and_decimal_commas_in_one_column(book):
    path = book(Data=[["item", "mass"], ["rope", 1.234], ["nail", "2,5"]])
    assert "decimal ','" in load(path).column("mass").doubt.reason
    assert load(path, decimal=",").frame["mass"].cast(float).to_list() == [1.234, 2.5]


def repacked(path, change):
    """The workbook with each part's name and content changed."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_name("new.xlsx"), "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return path.with_name("new.xlsx")


def test_spaces_around_text_are_dropped_unless_it_is_asked_for_as_text(book):
    path = book(Data=[["item", "n"], ["rope ", 1]])
    assert load(path).frame["item"].item() == "rope"
    assert load(path, types={"item": "text"}).frame["item"].item() == "rope "


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_lengths_and_days_in_either_calendar(book, epoch):
    took = [timedelta(hours=9.5), timedelta(hours=-2), timedelta(hours=20_000, milliseconds=250)]
    rows = [[time(10), length, date(2025, 1, 2), timedelta(hours=8)] for length in took]
    table = load(book(epoch=epoch, Data=[["at", "took", "day", "shift"], *rows]))
    assert table.frame.rows() == [("10:00:00", *row[1:]) for row in rows]


def test_hours_past_a_day_under_a_clock_format(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "took")
        sheet.write_column("A2", [0.5, 1, 1.25, 100.5], workbook.add_format({"num_format": "h:mm"}))
    hours = [12, 24, 30, 2412]
    assert load(tmp_path / "book.xlsx").frame["took"].to_list() == [timedelta(hours=n) for n in hours]


def test_a_formula_with_no_value_stops_unless_its_row_is_left_out(book):
    path = book(Data=[["a", "b"], [1, "=A2*2"], [2, 4]])
    with pytest.raises(dale.LoadError, match="never calculated, first in B2"):
        load(path)
    assert load(path, formulas="missing").frame.rows() == [(1, None), (2, 4)]
    assert load(path, range="A:A").frame.rows() == [(1,), (2,)]
    with pytest.raises(dale.LoadError, match="first in A3"):
        load(book(Data=[["a"], [1], ["=A2*2"]]))
    assert load(book(Data=[["k", "n"], ["a", 1], ["b", 5], ["Total", "=SUM(B2:B3)"]])).height == 2


def test_a_zero_that_stands_in_for_a_formulas_value(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["n", "given", "twice"])
        for row, n in ((2, 0), (3, 7)):
            sheet.write_row(f"A{row}", [n, None, f"=A{row}*2"])
            sheet.write_formula(f"B{row}", f"=A{row}", None, n)
    with pytest.raises(dale.LoadError, match="first in C2"):
        load(tmp_path / "book.xlsx")
    assert load(tmp_path / "book.xlsx", formulas="missing").frame.rows() == [(0, 0, None), (7, 7, None)]
    assert load(tmp_path / "book.xlsx", formulas="saved").frame.rows() == [(0, 0, 0), (7, 7, 0)]


def test_a_newer_kind_of_error(book):
    path = book(Data=[["k", "n"], ["a", 1], ["b", "#DIV/0!"], ["c", 3]])
    table = load(repacked(path, lambda name, xml: (name, xml.replace(b"#DIV/0!", b"#SPILL!"))))
    assert table.frame["n"][1] == "#SPILL!"
    assert "row 3" in table.doubts["n"].reason


@pytest.mark.parametrize(
    "change",
    [
        lambda name, xml: (name.replace("/", "\\"), xml),
        lambda name, xml: (name.replace("workbook", "Workbook").replace("sheet1", "Sheet1"), xml),
        lambda name, xml: (name.removeprefix("xl/"), xml.replace(b'"/xl/', b'"/').replace(b'"xl/', b'"')),
        lambda name, xml: (name, re.sub(rb' r="[A-Z]*[0-9]+"', b"", xml)),
    ],
    ids=["backslashes", "case", "root", "no places"],
)
def test_archives_as_other_programs_write_them(book, change):
    assert load(repacked(book(Data=[["k", "n"], ["a", 1]]), change)).frame.rows() == [("a", 1)]


def test_one_long_text_in_many_cells_is_priced_for_each(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet().write_column("A1", ["k", *["x" * 30_000] * 500])
    with pytest.raises(dale.RegistryLimitError, match="as cells"):
        load(path, limits=dale.RegistryLimits(max_total_bytes=5_000_000))


def test_a_merged_label_is_repeated_and_a_merged_amount_is_not(book):
    rows = [
        ["year", "area", "shop", "rent"],
        [2024, "North", "a", 90],
        [None, None, "b"],
        [None, "South", "c", 70],
    ]
    table = load(book(merged=["A2:A4", "B2:B3", "D2:D3"], Data=[*rows, [2025, None, "d", 5]]))
    assert table.frame.rows() == [
        (2024, "North", "a", 90),
        (2024, "North", "b", None),
        (2024, "South", "c", 70),
        (2025, None, "d", 5),
    ]


def test_a_merged_number_that_could_be_either_stops(book):
    path = book(merged=["A2:A3"], Data=[["lot", "item", "n"], [17, "a", 1], [None, "b", 5], [18, "c", 2]])
    with pytest.raises(dale.LoadError, match="fill_merged"):
        load(path)
    assert load(path, fill_merged=["lot"]).frame["lot"].to_list() == [17, 17, 18]
    assert load(path, fill_merged=[]).frame["lot"].to_list() == [17, None, 18]
    with pytest.raises(dale.FieldNotFoundError):
        load(path, fill_merged=["lots"])


def test_a_merged_name_covers_its_own_columns_only(book):
    rows = [
        ["Shop", 2025, None, 2024],
        [None, "Units", "Sales", "Units", "Sales", "Note"],
        ["a", 1, 9, 2, 8, "x"],
    ]
    path = book(merged=["A1:A2", "B1:C1", "D1:E1"], Data=rows)
    assert load(path).names == ["Shop", "2025 Units", "2025 Sales", "2024 Units", "2024 Sales", "Note"]


def test_two_tables_on_a_sheet(book):
    first = [["In"], ["item", "n"], ["fees", 9], ["gifts", 2], ["Total", 11], []]
    path = book(Data=[*first, ["Out"], ["item", "to", "n"], ["rent", "x", 5], ["power", "y", 7]])
    with pytest.raises(dale.LoadError, match="another table on row 7"):
        load(path)
    assert load(path, table=1).frame.rows() == [("fees", 9), ("gifts", 2)]
    assert load(path, table=2).frame.rows() == load(path, range="A8:C10").frame.rows()
    assert load(path, table=2).names == ["item", "to", "n"]


def test_hidden_sheets_are_named_to_no_model(book):
    path = book(hidden=["Bonuses"], Bonuses=[["a"], [1]], Pay=[["a"], [2]])
    with pytest.raises(dale.LoadError) as stop:
        load(path, sheet="Bonus")
    assert "Bonuses" not in stop.value.safe_message + str(load(path).notes)
    registry = dale.DataRegistry()
    registry.files.register("book", path)
    assert [sheet.name for sheet in load_excel.contents(registry, "book")] == ["Pay"]


def test_empty_stretches_keep_the_rows_in_line(book):
    rows = [[f"r{n}", n if n > 30 else None, None, n if n < 5 else None] for n in range(40)]
    assert load(book(Data=[["k", "late", "none", "early"], *rows])).frame.rows() == list(map(tuple, rows))


def test_a_folder_of_workbooks_is_one_table(book, tmp_path):
    (tmp_path / "months").mkdir()
    book(Jan=[["k", "n"], ["a", 1], ["b", 5], ["Total", 6]]).rename(tmp_path / "months" / "1.xlsx")
    book(Feb=[["February"], [], ["n", "k"], [2.5, "c"]]).rename(tmp_path / "months" / "2.xlsx")
    registry = dale.DataRegistry()
    registry.files.register("months", tmp_path / "months")
    dale.call_primitive(registry, "load_excel", {"file": "months", "name": "all", "file_field": "from"})
    assert registry.data("all").frame.rows() == [("a", 1, "1.xlsx"), ("b", 5, "1.xlsx"), ("c", 2.5, "2.xlsx")]


@pytest.mark.parametrize(("epoch", "number"), [(CALENDAR_WINDOWS_1900, 45_730), (CALENDAR_MAC_1904, 44_268)])
def test_a_day_number_among_dates_follows_the_workbooks_calendar(book, epoch, number):
    path = book(epoch=epoch, Data=[["due"], [date(2025, 3, 4)], [number], [date(2025, 1, 9)]])
    assert load(path).frame["due"][1] == date(2025, 3, 14)


def test_a_report_with_everything_at_once(book):
    short, long = timedelta(hours=3), timedelta(hours=30)
    rows = [
        ["Quarterly report"],
        [],
        ["Region", "Shop", "2025", None, "2024"],
        [None, None, "Hours", "Sales", "Hours", "Sales"],
        ["North", "a", short, 10, long, 20],
        [None, "b", short, 30, short, 40],
        ["North Total", None, None, 40, None, 60],
        ["South", "c", short, 50, short, 70],
        ["South Total", None, None, 50, None, 70],
        ["Grand Total", None, None, 90, None, 130],
        [],
        ["Source: tills, unaudited"],
    ]
    table = load(book(merged=["A1:F1", "A3:A4", "B3:B4", "C3:D3", "E3:F3", "A5:A6"], Data=rows))
    assert table.names == ["Region", "Shop", "2025 Hours", "2025 Sales", "2024 Hours", "2024 Sales"]
    assert table.frame.rows() == [tuple(rows[4]), ("North", *rows[5][1:]), tuple(rows[7])]


def test_currencies_that_only_formats_show_are_not_mixed(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        codes = ('_("$"* #,##0.00_)', "#,##0 [$€-407]", "[$-407]0.00")
        dollars, euros, german = (workbook.add_format({"num_format": code}) for code in codes)
        sheet.write_row(0, 0, ["paid", "fee"], euros)
        for row, (paid, fee) in enumerate([(dollars, euros), (euros, german)], 1):
            sheet.write(row, 0, 10.5 * row, paid)
            sheet.write(row, 1, row, fee)
    table = load(tmp_path / "book.xlsx")
    assert "mixes currencies" in table.doubts["paid"].reason
    assert table.frame.rows() == [("$ 10.5", 1), ("€ 21", 2)]
