"""A damaged workbook loads or is refused. Set DALE_FUZZ_CASES to try more than the usual few."""

import io
import os
import random
import re
import zipfile

import xlsxwriter

import dale
from dale.testing import call

NUMBERS = [b"", b"0", b"-1", b"7", b"1048576", b"4294967295", b"9" * 25, b"1e308", b"NaN"]


def workbook():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["k", "n", "day", "again"])
        for row in range(1, 5):
            sheet.write_row(row, 0, [f"k{row}", row * 7])
            sheet.write(row, 2, 45_000 + row, book.add_format({"num_format": "yyyy-mm-dd"}))
            sheet.write_formula(row, 3, f"=B{row + 1}", None, row * 7)
        sheet.merge_range("A6:A7", "both")
        sheet.write_column("B6", [1, 2])
    return zipfile.ZipFile(content)


def damaged(xml, pick):
    """The XML with one number, tag or attribute changed."""
    pattern = pick.choice([rb'(?<=[">A-Z])[0-9]+(?=["<:])', rb"<[^<>]*>", rb' [\w:]+="[^"]*"'])
    found = list(re.finditer(pattern, xml))
    old = pick.choice(found)
    new = pick.choice(NUMBERS if old[0].isdigit() else [b"", old[0] * 2, pick.choice(found)[0]])
    return xml[: old.start()] + new + xml[old.end() :]


def test_damage_is_never_an_internal_error(tmp_path):
    whole, outcomes = workbook(), {}
    parts = ["xl/worksheets/sheet1.xml"] * 6 + ["xl/workbook.xml", "xl/sharedStrings.xml", "xl/styles.xml"]
    for seed in range(int(os.environ.get("DALE_FUZZ_CASES", "40"))):
        pick = random.Random(seed)
        part = pick.choice(parts)
        with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
            for name in whole.namelist():
                archive.writestr(name, damaged(whole.read(name), pick) if name == part else whole.read(name))
        try:
            call("load_excel", file=tmp_path / "book.xlsx", limits=dale.RegistryLimits(max_total_bytes=10**8))
            outcomes["loaded"] = seed
        except dale.DaleError as error:
            outcomes[error.code] = seed
    assert {"loaded", "LOAD_ERROR"} <= outcomes.keys() <= {"loaded", "LOAD_ERROR", "REGISTRY_LIMIT"}, outcomes
