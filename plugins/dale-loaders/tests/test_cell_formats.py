"""Currencies, percent signs and leading zeros that a workbook shows only through number formats."""

from decimal import Decimal

import openpyxl
import pytest
import xlwt
from openpyxl.styles import Alignment

import dale
from dale.testing import call


def load(path, **params):
    return call("load_excel", file=path, **params)[1].data("result")


def write(path, cells):
    """A workbook with these pairs of a value and its format in the field `v`."""
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("Data")
        for row, (value, code) in enumerate([("v", "General"), *cells]):
            sheet.write(row, 0, "k")
            sheet.write(row, 1, value, xlwt.easyxf(num_format_str=code))
    else:
        book = openpyxl.Workbook()
        for row, (value, code) in enumerate([("v", "General"), *cells], 1):
            book.active.append(["k", value])
            book.active.cell(row, 2).number_format = code
    book.save(path)
    return path


@pytest.fixture(params=["book.xlsx", "book.xls"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize(
    ("code", "unit"),
    [
        ('"$"#,##0.00', "$"),
        ("#,##0.00 [$€-407]", "€"),
        ("[$EUR] 0.00", "€"),
        ("[$R-1C09] 0.00", "R"),
        ("0.0%", "%"),
        ("[$-407]0.00", None),
        ('0.0"%"', None),
    ],
)
def test_a_format_gives_the_unit_and_leaves_the_values(path, code, unit):
    column = load(write(path, [(1.25, code), (-3, code)])).column("v")
    assert (column.values.to_list(), column.traits.unit) == ([Decimal("1.25"), -3], unit)


@pytest.mark.parametrize("other", [(5000, "[$¥-411]#,##0"), ("€5", "General")])
def test_two_currencies_are_in_doubt(path, other):
    assert "mixes currencies" in load(write(path, [(10, '"$"0.00'), other])).doubts["v"].reason


def test_two_currencies_in_a_folder_are_in_doubt(tmp_path):
    write(tmp_path / "a.xlsx", [(10, '"$"0.00')])
    write(tmp_path / "b.xlsx", [(20, '"£"0.00')])
    assert "mixes currencies" in load(tmp_path).doubts["v"].reason


def test_padded_numbers_are_codes(path):
    write(path, [(501, "00000"), ("00501", "General"), (10001, "00000")])
    assert load(path).frame["v"].to_list() == ["00501", "00501", "10001"]
    assert load(path, types={"v": "number"}).frame["v"].to_list() == [501, 501, 10001]


@pytest.mark.parametrize(("spaces", "steps"), [("   ", 0), ("", 1)])
def test_indented_parts_of_a_row_stop_and_both_repairs_work(tmp_path, spaces, steps):
    book = openpyxl.Workbook()
    for row in [["k", "n"], ["Food", 100], [f"{spaces}fruit", 20], [f"{spaces}meat", 30], ["Rent", 55]]:
        book.active.append(row)
    for cell in ("A3", "A4"):
        book.active[cell].alignment = Alignment(indent=steps)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(dale.LoadError, match="indented parts of the row above on rows 3, 4"):
        load(path)
    assert load(path, totals="skip").frame["n"].to_list() == [100, 55]
    assert load(path, totals="keep").frame["k"].to_list() == ["Food", "fruit", "meat", "Rent"]
