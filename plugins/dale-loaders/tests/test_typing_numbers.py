"""How cells become numbers, and when they do not."""

import math
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from grid_files import beside_words, column, load, rows, values
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
import dale_loaders

MANY = [str(n) for n in range(1, 400)]


def exact(*numbers):
    return [None if number is None else Decimal(str(number)) for number in numbers]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0", "-7", "+3", "9223372036854775807"], [0, -7, 3, 2**63 - 1]),
        (["1", "2.5", ".5", "1.5e3", "2E3"], [1.0, 2.5, 0.5, 1500.0, 2000.0]),
        (["1e-7", "1e+21"], [1e-7, 1e21]),
        (["1,234,567", "12"], [1234567, 12]),
        (["12,34,567.5", "1"], exact(1234567.5, 1.0)),
        (["4.321,09", "7,5", "1.000"], exact(4321.09, 7.5, 1000.0)),
        (["4\u202f321,09", "1 000"], exact(4321.09, 1000.0)),
        (["4'321.09", "1’000"], exact(4321.09, 1000.0)),
        (["£2,400.10", " £3.20 ", "(£0.75)", "-£1", "£-2", "4"], exact(2400.1, 3.2, -0.75, -1.0, -2.0, 4.0)),
        (["12,50 €", "−3,00 €"], exact(12.5, -3.0)),
        (["CHF 5", "6 CHF"], [5, 6]),
        (["15-", "(4)", "１２"], [-15, -4, 12]),
        (["3", "N/A", "null", "-", "", "#N/A", "NaN"], [3, *[None] * 6]),
        (["0.5", "nan", "inf", "-Infinity"], [0.5, None, math.inf, -math.inf]),
        (["NA"] * 500 + ["4"], [None] * 500 + [4]),
        ([*MANY, "0.25"], exact(*range(1, 400), 0.25)),
        (["0.1", "None", "n.a.", "9007199254740993"], exact(0.1, None, None, 2**53 + 1)),
        (["0.123456789012", "14.5000000000000000"], exact("0.123456789012", 14.5)),
        (["0.1234567890123", "1"], [0.1234567890123, 1.0]),
        (["12%", "0.5 %", "-3%", "(4%)", "0"], exact(0.12, 0.005, -0.03, -0.04, 0)),
        (["12,5 %", "100 %"], exact(0.125, 1)),
        (["35.0000000000001%", "35%"], [35.0000000000001 / 100, 0.35]),
        (["12.00", "5.50 CR", "1,000.00"], exact(12, -5.5, 1000)),
        (["1.200,-", "5,50", "7,– €"], exact(1200, 5.5, 7)),
        (["CHF 12.-", "CHF 3.--", "CHF 4.50-"], exact(12, 3, -4.5)),
        (["12.00", "5.50Dr"], exact(12, -5.5)),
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

    assert values(cells, types={"v": "text"}) == cells
    repaired = load(beside_words(cells), types={"v": "number_or_missing"})
    assert repaired.column("v").values.to_list() == [None if cell == odd else int(cell) for cell in cells]
    assert f"line {place + 2}" in repaired.notes[0]
    with pytest.raises(dale.LoadError, match=f"line {place + 2} "):
        column(cells, types={"v": "number"})


@pytest.mark.parametrize(
    "cells", [["5e-9", "9007199254740993"], ["0.5", "1e999"], ["1.5", "2,5"], ["0.5", "-" + "9" * 30]]
)
def test_no_number_is_rounded_or_guessed(cells):
    read = column(cells)
    assert read.values.to_list() == cells
    assert read.doubt


@pytest.mark.parametrize(
    ("cells", "reason", "wanted", "numbers"),
    [
        (["$5", "6 USD"], "mixes currencies", "number", [5, 6]),
        (["12%", "0.5"], "percentages", "number", exact(0.12, 0.5)),
        (["12%", "15"], "percentages", "percent", exact(0.12, 0.15)),
        (["008.45", "250.01"], "leading zeros", "number", exact(8.45, 250.01)),
        (["5e-9", "9007199254740993"], "more digits", "float", [5e-9, 2.0**53]),
        (
            ["45730", "45731", "2025-01-09"],
            "day numbers",
            "date",
            [date(2025, 3, 14), date(2025, 3, 15), date(2025, 1, 9)],
        ),
    ],
)
def test_following_a_repair_gives_the_right_numbers(cells, reason, wanted, numbers):
    doubt = column(cells).doubt
    assert reason in doubt.reason
    assert f'types {{"v": "{wanted}"}}' in doubt.reason
    assert "types" in doubt.settle
    assert values(cells, types={"v": wanted}) == numbers


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=6), st.sampled_from(["{}", "${:,}"])
)
def test_money_is_exact(amounts, layout):
    assert values([layout.format(amount) for amount in amounts]) == amounts


def test_decimals_and_floats_can_be_asked_for():
    assert values(["0.10", "2"], types={"v": "float"}) == [0.1, 2.0]
    assert values(["1.5e-3", "2"], types={"v": "decimal"}) == exact(0.0015, 2)
    assert column(["1", "2"], types={"v": "decimal"}).kind == "decimal"
    with pytest.raises(dale.LoadError, match="line 3 is not a decimal of 12 places"):
        column(["1", "0.1234567890123"], types={"v": "decimal"})


def test_a_currency_is_part_of_the_type():
    assert column(["$5", "6"]).traits.unit == "$"
    assert column(["5 EUR", "€6"]).traits.unit == "€"
    assert column(["5", "6"]).traits.unit is None


def test_two_currencies_stop_even_when_numbers_are_asked_for(tmp_path):
    cells = ["$1,005.50", "¥600", "$2"]
    assert "line 3" in column(cells).doubt.reason
    with pytest.raises(dale.LoadError, match=r"mixes currencies.*replace before to_number"):
        column(cells, types={"v": "number_or_missing"})
    (tmp_path / "t.csv").write_text(beside_words(cells), "utf-8")
    amount = {"fn": "to_number", "args": [{"fn": "replace", "args": [{"field": "v"}, "$", ""]}, "."]}
    steps = [
        {"primitive": "load_csv", "file": "t", "types": {"v": "text"}, "name": "a"},
        {
            "primitive": "filter_where",
            "handle": "a",
            "predicate": {"field": "v", "op": "contains", "value": "$"},
            "name": "b",
        },
        {"primitive": "select_fields", "handle": "b", "add": [{"as": "n", "value": amount}], "name": "c"},
    ]
    dollars = dale.run_plan({"version": 1, "steps": steps}, t=tmp_path / "t.csv").value
    assert [row["n"] for row in dollars] == exact(1005.5, 2)


def test_debits_and_credits_need_to_be_told_which_is_negative():
    cells = ["1,100.00 CR", "9.00 DR", "Dr 1.50", "0.00"]
    assert column(cells).doubt.settle == column(["5 CR"]).doubt.settle == ("negative",)
    assert column(["5 Cr", "80000"]).doubt
    with pytest.raises(dale.LoadError, match="negative 'DR'"):
        column(cells, types={"v": "number"})
    assert values(cells, negative="DR") == exact(1100, -9, -1.5, 0)
    assert values(cells, negative="CR") == exact(-1100, 9, 1.5, 0)


def test_another_loader_can_use_the_typing():
    text = pl.DataFrame({"code": ["007", "8"], "price": ["€1.50", ""], "day": ["01/02/2025", "x"]})
    table = dale_loaders.type_columns(text, first_line=5)
    assert table.types == {"code": "str", "price": "decimal", "day": "str"}
    assert "line 6" in table.doubts["day"].reason
    told = dale_loaders.TypeParams(types={"day": "date_or_missing"}, date_order="month")
    assert dale_loaders.type_columns(text, told).frame["day"].to_list() == [date(2025, 1, 2), None]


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


def test_versions_stay_text_when_the_name_says_so():
    header = "app,OS Version,firmwareVersion,conversion,build_time,cost per release\n"
    table = load(header + "x,3.9,1,3.9,3.9,3.9\ny,3.10,1.10,1,1,1\n")
    assert list(table.types.values()) == ["str"] * 3 + ["decimal"] * 3
    assert table.frame["OS Version"].to_list() == ["3.9", "3.10"]
    assert load("app,version\nx,3\n").types["version"] == "int"


def test_versions_stay_text_when_they_count_past_nine():
    assert values(["3.9", "3.10", "3.12"]) == ["3.9", "3.10", "3.12"]
    for amounts in (["3.90", "3.10"], ["3.9", "3.1"], ["12.5", "3.10"], ["3.9", "3.10", "3.75"]):
        assert list(map(float, values(amounts))) == list(map(float, amounts))
        assert column(amounts).kind == "decimal"


def test_the_advice_fits_the_cell():
    assert "would lose its value" in column(["1", "<5", "3"]).doubt.reason
    assert "range" in column(["1", "2", "qty", "3"]).doubt.settle


def test_booleans():
    assert values(["TRUE", "false", "True", "", "NA"]) == [True, False, True, None, None]
    assert values(["true", "false", "maybe"]) == ["true", "false", "maybe"]
    assert values(["Yes", "n", "1"], types={"v": "bool"}) == [True, False, True]


def test_the_last_rows_of_a_large_file_count():
    table = load("n,half,code\n" + "".join(f"{n},{n / 2},{n:06}\n" for n in range(200_000, 99_998, -1)))
    assert table.types == {"n": "int", "half": "decimal", "code": "str"}
    assert table.frame.row(-1) == (99_999, 49_999.5, "099999")


def test_the_accounting_format():
    assert values([" $1,200.00 ", " $-   ", " $   (5.00)"]) == [1200, 0, -5]
    assert values([" 1.200,00 € ", " -   € ", "-   5,00 € "]) == [1200, 0, -5]


@pytest.mark.parametrize("cells", [["5 kg", "12 kg"], ["15K", "1.2M", "950"]])
def test_numbers_with_units_are_not_ordered_as_text(cells):
    assert values(cells) == cells
    with pytest.raises(dale.TypeMismatchError, match="to_number"):
        column(cells).ordered()


def test_codes_wrapped_in_a_formula():
    assert values(['=""00123""', '=""""', "4567"]) == ["00123", None, "4567"]


def test_a_padded_fraction_beside_a_whole_number_may_be_thousands():
    cells = ["1.234", "12.500", "980"]
    assert column(cells).doubt.settle == ("decimal",)
    assert values(cells, decimal=",") == [1234, 12500, 980]
    assert values(cells, decimal=".") == exact(1.234, 12.5, 980)
    assert values(["1.234", "12.500", "980.000"]) == exact(1.234, 12.5, 980)


def test_a_garbled_currency_sign_names_the_encoding():
    data = beside_words(["£5", "£12"]).encode("cp1252")
    assert load(data, encoding="cp1250").column("v").doubt.settle[0] == "encoding"
    assert load(data, encoding="cp1252").frame["v"].to_list() == [5, 12]
    assert column(["Łódź", "Ł5"]).doubt is None


@pytest.mark.parametrize("name", ["EAN", "order_id", "Account No."])
def test_identifiers_that_a_spreadsheet_shortened_stop(name):
    text = f"k,{name}\na,5012345678900\nb,5.01235E+12\n"
    with pytest.raises(dale.LoadError, match="first digits"):
        load(text)
    assert load(text, types={name: "text"}).frame[name].to_list() == ["5012345678900", "5.01235E+12"]
    assert load(text.replace(name, "paid")).frame["paid"].to_list() == [5012345678900, 5.01235e12]
