"""load_excel: the choice of sheet, each kind of cell, and workbooks that cannot be read."""

import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter

import dale
from dale.testing import call, run


@pytest.fixture
def book(tmp_path):
    def write(hidden=(), **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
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
        [1.234, 2.345],
        [True, False],
        [date(2025, 9, 23), date(1999, 1, 2)],
        [datetime(2025, 9, 23), datetime(2025, 9, 23, 1, 2, 3, 500_000)],
        ["00931", "931"],
        ["123456789012345678901", "1"],
        ["NA", "null", " padded "],
    ],
)
def test_cells_keep_their_values(book, cells):
    path = book(Data=[["k", "v"], *(["x", cell] for cell in cells), ["x"]])
    assert [row["v"] for row in run("load_excel", file=path)] == [*cells, None]


def test_text_cells_follow_the_rules_for_csv(book):
    path = book(Data=[["cost", "due"], ["$1,200.50", "23/09/2025"], [3, date(2025, 1, 2)], ["n/a"]])
    assert load(path).frame.rows() == [(1200.5, date(2025, 9, 23)), (3, date(2025, 1, 2)), (None, None)]


def test_times_of_day_and_lengths_of_time(book):
    path = book(Data=[["at", "took"], [time(9, 5), timedelta(hours=30)], [time(0), timedelta(hours=26)]])
    assert load(path).frame.rows() == [("09:05:00", "30:00:00"), ("00:00:00", "26:00:00")]


def test_title_margins_and_totals(book):
    table = [["shop", "n", "n"], ["North", 1, 5], [], ["South", 2, 5], ["Total", 3, 10]]
    path = book(Data=[[], [None, "Sales"], [], *([None, *row] for row in table)])
    expected = [{"shop": "North", "n": 1, "n_2": 5}, {"shop": "South", "n": 2, "n_2": 5}]
    assert run("load_excel", file=path) == expected
    assert run("load_excel", file=path, header_row=4, footer_rows=2) == expected[:1]


def test_the_choice_of_sheet(book):
    path = book(hidden=["Old"], Old=[["a"], [1]], Blank=[], Now=[["a"], [2]], **{"2026": [["a"], [3]]})
    assert load(path).frame.item() == 2
    assert load(path).notes == ("Read sheet 'Now'; the workbook also has 'Old', 'Blank', '2026'.",)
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


def test_a_formula_that_was_never_computed_is_reported(book):
    assert "B2" in load(book(Data=[["a", "b"], [1, "=A2*2"]])).warnings[0]


def test_files_that_are_not_workbooks(book, tmp_path):
    whole = book(Data=[["a"], [1]]).read_bytes()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("a.txt", "a")
    for content, words in [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "load_csv"),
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
    assert load(path, decimal=decimal).frame.rows() == [(1.234, 1.5, 1200), (2.345, 2.25, 3400)]


def test_stored_numbers_and_decimal_commas_in_one_column(book):
    path = book(Data=[["item", "mass"], ["rope", 1.234], ["nail", "2,5"]])
    assert "decimal ','" in load(path).column("mass").doubt.reason
    assert load(path, decimal=",").frame["mass"].to_list() == [1.234, 2.5]


def test_spaces_around_text_are_noted(book):
    assert "trim" in load(book(Data=[["item", "n"], ["rope ", 1]])).notes[0]
