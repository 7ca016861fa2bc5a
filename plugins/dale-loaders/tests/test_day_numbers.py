"""A whole column of a spreadsheet's day numbers, which only its name shows to be dates."""

from datetime import date

import pytest
from grid_files import rows


@pytest.mark.parametrize("name", ["day", "Date of birth", "dueDate"])
def test_day_numbers_under_the_name_of_a_date_are_dates(name):
    text = f"k,{name}\na,45923\nb,45924\n"
    assert rows(text)[1] == ["a", date(2025, 9, 23)]
    assert rows(text, types={name: "number"})[1] == ["a", 45923]


@pytest.mark.parametrize(("name", "cell"), [("Paid to date", 45923), ("salary", 45923), ("day", 23)])
def test_other_numbers_stay_numbers(name, cell):
    assert rows(f"k,{name}\na,{cell}\n")[1] == ["a", cell]
