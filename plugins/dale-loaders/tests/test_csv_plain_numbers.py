"""Numbers that Polars parses in a large file are those that the typing rules give."""

import pytest
from grid_files import load

from dale_loaders.grids import csv_body

LATE_CELLS = [
    *(
        "7",
        "-7",
        "",
        "007",
        "-01",
        "+441632960001",
        "\t007",
        '" 007"',
        '"007"',
        '"7"',
        '""',
        " 7",
        "7 ",
        "2.5",
    ),
    *(
        "31E4",
        "1e999",
        "nan",
        "-inf",
        "NA",
        "9007199254740993",
        "9" * 19,
        "1_0",
        "0x1F",
        "7,",
        '7"',
        "1.",
        "00.5",
    ),
]


def outcome(text):
    table = load(text)
    return table.frame.rows(), table.types, table.doubts, table.notes


@pytest.mark.parametrize("usual", ["12", "1.25"])
@pytest.mark.parametrize(
    "late", [*(f"b,{cell}\nc,3\n" for cell in LATE_CELLS), "b\nc,3\n", "Total,840\n", "\nb c,\n"]
)
def test_a_late_cell_is_read_alike_either_way(monkeypatch, usual, late):
    text = "k,v\n" + f"a,{usual}\n" * 70 + late
    as_text = outcome(text)
    monkeypatch.setattr(csv_body, "PLAIN_BYTES", 0)
    assert outcome(text) == as_text


def test_a_large_file():
    table = load("n,half,code\n" + "".join(f"{n},{n / 2},{n:06}\n" for n in range(200_000, 0, -1)))
    assert table.types == {"n": "int", "half": "float", "code": "str"}
    assert table.frame.row(-1) == (1, 0.5, "000001")
    assert table.frame["half"].sum() == 200_000 * 200_001 / 4
