"""Quantities held as text are never ranked alphabetically unasked, and other text always is."""

import pytest
from pydantic import TypeAdapter

import dale

# Each in its true order.
QUANTITIES = [
    ["PHP 900.00", "PHP 1,200.50"],
    ["R 95.00", "R 120.50"],
    ["Rs.900.00", "Rs.1,200.00"],
    ["900 shillings", "1200 shillings"],
    ["€ 950,00", "€ 1.200,50"],
    ["900 F CFA", "1200 F CFA"],
    ["9 Month", "12 Month"],
    ["2.9.1", "2.17.0"],
    ["v1.9", "v1.10"],
    ["10.0.0.9", "10.0.0.100"],
    ["45m", "2h"],
    ["9h 30m", "37h 15m"],
    ["9", "10"],
    ["-7", "-5"],
    ["9 kg", "100 kg"],
    ["9%", "45%"],
    ["11:30 AM", "02:00 PM"],
    ["31/01/2024", "01/02/2024"],
    ["5-9", "10-14"],
    ["$50-$99", "$100+"],
    ["<5", "12"],
    ["3/4", "1 1/2"],
    ["5'9\"", "5'11\""],
    ["fe80::9", "fe80::10"],
    ["Q4 2024", "Q1 2025"],
    ["12/2024", "01/2025"],
    ["2025-W9", "2025-W10"],
    ["March", "April"],
    ["Thu", "Fri"],
    ["900 sq ft", "1200 sq ft"],
    ["$900 per month", "$1,200 per month"],
    ["5.4.0-99-generic", "5.4.0-100-generic"],
    ["Windows Server 6.9", "Windows Server 6.10"],
    ["9 days ago", "2 weeks ago"],
    ["1kg", "1.5kg"],
    ["RM900", "RM1200"],
    ["PHP987", "PHP1234"],
    ["Naira 900", "Naira 1200"],
    ["Naira 987", "Naira 1234"],
    ["Cedis 87", "Cedis 432"],
    ["87 Birr", "432 Birr"],
    ["Q4 FY24", "Q1 FY25"],
    ["4Q24", "1Q25"],
    ["Week 9", "Week 10"],
    ["9 of 12", "11 of 12"],
    ["900 Naira", "1200 Naira"],
    ["R900", "R1200"],
    ["Rp 9", "Rp 10"],
    ["RM 950.00", "PHP 1,200.50"],
    ["Naira 950.00", "1200"],
    ["KSh 987", "KSh 1234"],
    ["987 Kenyan Shillings", "1234 Kenyan Shillings"],
    ["9 Days", "10 Days"],
    ["900K", "3M"],
    ["9V", "12V"],
    ["9e2", "1e3"],
    ["S/ 900", "S/ 1200"],
    ["Rs 900/-", "Rs 1200/-"],
    ["Rp 900 000", "Rp 1 200 000"],
    ["900 रुपये", "1200 रुपये"],
    ["45 minutes", "1 hour and 5 minutes"],
    ["2d 03:00:00", "10d 01:00:00"],
    ["v9", "v10"],
    ["2001:db8:0:0:0:0:0:9", "2001:db8:0:0:0:0:0:10"],
    ["2e-5", "1e-3"],
]
LABELS = [
    ["Al", "Bo"],
    ["E10", "E9"],
    ["user10", "user9"],
    ["A-002", "A-010"],
    ["0042", "0450"],
    ["12 High Street", "9 Mill Road"],
    ["Store 10", "Store 9"],
    ["1-URGENT", "10-LOW"],
    ["5", "70"],
    ["2024-03", "2024-11"],
    ["3f2a9c", "a01b77"],
    ["18-24", "65+"],
    ["Q1 2025", "Q2 2025"],
    ["1012 AB", "3011 CD"],
    ["1st", "2nd"],
    ["1 day", "2 days"],
    ["1.2", "1.2.1"],
    ["1.25 kg", "1.5 kg"],
    ["A1.1", "B2.3"],
    ["12 high street", "9 mill road"],
    ["+1 555 0100", "+44 20 7946 0958"],
    ["April", "Bo"],
    ["Apt 10", "Apt 9"],
    ["10 Broadway", "9 Broadway"],
    ["100 Broadway", "25 Parkside"],
    ["12A", "9C"],
    ["PO Box 100", "PO Box 25"],
    ["10.0.0.2", "192.168.0.1"],
    ["BA 117", "LH 9"],
    ["SKU10", "SKU9"],
    ["Customer 4412", "Customer 923"],
    ["Gate 104", "Gate 23"],
]


def table_of(values):
    return dale.to_table([{"v": value, "same": 1} for value in values])


def ways(values, **collate):
    """The index of the last value, found by a sort, a maximum and a comparison."""
    table = table_of(values)
    above = TypeAdapter(dale.Predicate).validate_python(
        {"field": "v", "op": ">", "value": values[0], **collate}
    )
    most = dale.Measure(fn="max", field="v", as_="v", **collate)
    return [
        lambda: dale.sort_order(table, [dale.SortKey(field="v", **collate)])[-1],
        lambda: values.index(dale.summarise(table, [], [most]).column("v").cell(0)),
        lambda: dale.matches(above, table).arg_max(),
    ]


@pytest.mark.parametrize("values", QUANTITIES, ids=str)
def test_quantities_stop_and_collate_settles_it(values):
    for way in ways(values):
        with pytest.raises(dale.TypeMismatchError, match="collate") as caught:
            way()
        assert values[1] not in caught.value.safe_message
    assert [way() for way in ways(values, collate="text")] == [0, 0, 0]


@pytest.mark.parametrize(
    "values",
    [
        ["2.9.1", "2.17.0"],
        ["10.0.0.9", "10.0.0.100"],
        ["E9", "E10"],
        ["2.1-rc1", "2.1"],
        ["2.1b9", "2.1rc1"],
        ["2.1", "2.1.1"],
    ],
    ids=str,
)
def test_natural_order_compares_digits_as_numbers(values):
    assert [way() for way in ways(values, collate="natural")] == [1, 1, 1]


@pytest.mark.parametrize("values", LABELS, ids=str)
def test_other_text_sorts_as_text(values):
    assert [way() for way in ways(values)] == [1, 1, 1]


@pytest.mark.parametrize("word", ["E", "INV", "Room ", "user"])
@pytest.mark.parametrize("numbers", [[2, 9, 10, 11, 100], range(1, 3000), range(990, 1010)])
def test_labels_that_were_counted_off_sort_as_text(word, numbers):
    cells = [f"{word}{number}" for number in numbers]
    order = dale.sort_order(table_of(cells), [dale.SortKey(field="v")])
    assert [cells[row] for row in order] == sorted(cells)
    above = TypeAdapter(dale.Predicate).validate_python(["v", ">", f"{word}1000"])
    assert dale.matches(above, table_of(cells)).to_list() == [cell > f"{word}1000" for cell in cells]


def test_a_few_words_do_not_hide_the_amounts():
    cells = ["KSh 900", "KSh 1,200", "Free", "On request", "Sold"]
    with pytest.raises(dale.TypeMismatchError, match="quantities"):
        dale.sort_order(table_of(cells), [dale.SortKey(field="v")])


def test_a_tie_breaker_sorts_as_text():
    keys = [dale.SortKey(field="same"), dale.SortKey(field="v")]
    assert dale.sort_order(table_of(["9", "10"]), keys).to_list() == [1, 0]


@pytest.mark.parametrize("field", ["amount", "unitPrice", "Annual salary", "coffee", "customer"])
def test_the_name_of_a_field_tells_an_amount_from_a_label(field):
    table = dale.to_table([{field: "Naira 998"}, {field: "Naira 1003"}])
    if field in ("coffee", "customer"):
        assert dale.sort_order(table, [dale.SortKey(field=field)]).to_list() == [1, 0]
    else:
        with pytest.raises(dale.TypeMismatchError, match="holds quantities"):
            dale.sort_order(table, [dale.SortKey(field=field)])


@pytest.mark.parametrize(
    ("field", "cells"),
    [
        ("v", ["No. 9", "No. 10"]),
        ("v", ["9 main st", "12 main st"]),
        ("v", ["9-100A", "10-200B"]),
        ("v", ["9d00000", "12e4567", "0123abc"]),
        ("v", ["May", "June", "April", "Tom"]),
        ("first_name", ["May", "June", "April"]),
        ("flight", ["BA9", "BA117", "BA2490"]),
        ("store", ["Store 25", "Store 100"]),
    ],
)
def test_labels_that_resemble_quantities_sort_as_text(field, cells):
    order = dale.sort_order(dale.to_table([{field: cell} for cell in cells]), [dale.SortKey(field=field)])
    assert [cells[row] for row in order] == sorted(cells)
