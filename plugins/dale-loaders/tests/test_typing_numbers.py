"""How cells become numbers, and when they do not."""

import math

import pytest
from grid_files import beside_words, column, load, rows, values

import dale

MANY = [str(n) for n in range(1, 400)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0", "-7", "+3", "9223372036854775807"], [0, -7, 3, 2**63 - 1]),
        (["1", "2.5", ".5", "1.5e3", "2E3"], [1.0, 2.5, 0.5, 1500.0, 2000.0]),
        (["1e-7", "1e+21"], [1e-7, 1e21]),
        (["1,234,567", "12"], [1234567, 12]),
        (["12,34,567.5", "1"], [1234567.5, 1.0]),
        (["4.321,09", "7,5", "1.000"], [4321.09, 7.5, 1000.0]),
        (["4\u202f321,09", "1 000"], [4321.09, 1000.0]),
        (["4'321.09", "1’000"], [4321.09, 1000.0]),
        (["£2,400.10", " £3.20 ", "(£0.75)", "-£1", "£-2", "4"], [2400.1, 3.2, -0.75, -1.0, -2.0, 4.0]),
        (["12,50 €", "−3,00 €"], [12.5, -3.0]),
        (["CHF 5", "6 CHF"], [5, 6]),
        (["15-", "(4)", "１２"], [-15, -4, 12]),
        (["3", "N/A", "null", "-", "", "#N/A", "NaN"], [3, *[None] * 6]),
        (["0.5", "nan", "inf", "-Infinity"], [0.5, None, math.inf, -math.inf]),
        (["NA"] * 500 + ["4"], [None] * 500 + [4]),
        ([*MANY, "0.25"], [*map(float, range(1, 400)), 0.25]),
        ([*MANY, "$1,000"], [*range(1, 400), 1000]),
    ],
)
def test_numbers(cells, numbers):
    read = values(cells)
    assert read == numbers
    assert list(map(type, read)) == list(map(type, numbers))


@pytest.mark.parametrize(
    "cells",
    [
        ["00931", "931"],
        [*MANY, "0400"],
        ["+441632960001", "+441632960002"],
        ["020 7946 0001", "020 7946 0002"],
        ["601 234 567", "602 345 678"],
        ["31E4", "20E1"],
        ["31E4", "5E900", "8C21"],
        [*MANY, "31E4"],
        ["9223372036854775808", "1"],
        ["192.168.100.200", "172.116.254.101"],
        ["1.2.3", "1.10.0"],
        ["NA", "EU", "None"],
        ["NA", "NA"],
        ["yes", "no"],
    ],
)
def test_codes_and_words_stay_as_written(cells):
    read = column(cells)
    assert (read.values.to_list(), read.doubt) == (cells, None)


@pytest.mark.parametrize("odd", ["roughly 9", "77-B", "#DIV/0!", "1,2,3"])
@pytest.mark.parametrize("place", [0, 250, 399])
def test_one_cell_spoils_a_column_and_the_overrides_repair_it(odd, place):
    cells = [*MANY[:place], odd, *MANY[place:]]
    read = column(cells)
    assert read.values.to_list() == cells
    with pytest.raises(dale.TypeMismatchError, match=f"'v'.*line {place + 2} .*number_or_missing") as refused:
        read.ordered()
    assert odd in refused.value.message
    assert odd not in str(refused.value.to_payload())

    assert column(cells, types={"v": "text"}).ordered().to_list() == cells
    repaired = load(beside_words(cells), types={"v": "number_or_missing"})
    assert repaired.column("v").values.to_list() == [None if cell == odd else int(cell) for cell in cells]
    assert f"line {place + 2}" in repaired.notes[0]
    with pytest.raises(dale.LoadError, match=f"line {place + 2} "):
        column(cells, types={"v": "number"})


@pytest.mark.parametrize(
    "cells", [["0.5", "9007199254740993"], ["0.5", "1e999"], ["1.5", "2,5"], ["0.5", "-9007199254740993"]]
)
def test_no_number_is_rounded_or_guessed(cells):
    read = column(cells)
    assert read.values.to_list() == cells
    assert read.doubt


@pytest.mark.parametrize(
    ("cells", "reason", "numbers"),
    [
        (["$5", "€6"], "mixes currencies", [5, 6]),
        (["12%", "0.5 %"], "percentages", [12, 0.5]),
        (["008.45", "250.01"], "leading zeros", [8.45, 250.01]),
    ],
)
def test_numbers_that_must_be_asked_for(cells, reason, numbers):
    assert reason in column(cells).doubt.reason
    assert 'types {"v": "number"}' in column(cells).doubt.reason
    assert values(cells, types={"v": "number"}) == numbers


def test_a_mark_that_could_be_either():
    cells = ["5", "1.250", "2.500"]
    assert "line 3" in column(cells, ";").doubt.reason
    assert values(cells, ";", decimal=".") == [5, 1.25, 2.5]
    assert values(cells, ";", decimal=",") == [5, 1250, 2500]
    assert values(["1.250"] * 300 + ["0.125"], ";") == [1.25] * 300 + [0.125]
    assert values(["1.250"] * 300 + ["7,5"], ";") == [1250] * 300 + [7.5]


def test_the_file_settles_a_mark():
    assert rows("a;b\n1.250;0,5\n")[1] == [1250, 0.5]
    assert rows("a;b\n1.250;0.5\n")[1] == [1.25, 0.5]
    assert rows('a,b\n1.250,"1,250"\n')[1] == [1.25, 1250]
    assert list(load("a;b;c\n1.250;0.5;0,5\n").doubts) == ["a"]


def test_codes_can_be_asked_for_as_numbers():
    assert values(["007", "31E1"], types={"v": "int"}) == [7, 310]


def test_booleans():
    assert values(["TRUE", "false", "True", "", "NA"]) == [True, False, True, None, None]
    assert values(["true", "false", "maybe"]) == ["true", "false", "maybe"]
    assert values(["Yes", "n", "1"], types={"v": "bool"}) == [True, False, True]


def test_the_last_rows_of_a_large_file_count():
    table = load("n,half,code\n" + "".join(f"{n},{n / 2},{n:06}\n" for n in range(200_000, 99_998, -1)))
    assert table.types == {"n": "int", "half": "float", "code": "str"}
    assert table.frame.row(-1) == (99_999, 49_999.5, "099999")


def test_the_accounting_format():
    assert values([" $1,200.00 ", " $-   ", " $   (5.00)"]) == [1200, 0, -5]
    assert values([" 1.200,00 € ", " -   € ", "-   5,00 € "]) == [1200, 0, -5]


@pytest.mark.parametrize(
    "cells", [["5 kg", "12 kg"], ["100.00 CR", "9.00 DR"], ["25:30:00", "100:00:00"], ["15K", "1.2M", "950"]]
)
def test_numbers_with_units_are_not_ordered_as_text(cells):
    assert values(cells) == cells
    assert "to_number" in column(cells).doubt.reason


def test_codes_wrapped_in_a_formula():
    assert values(['=""00123""', '=""""', "4567"]) == ["00123", None, "4567"]
