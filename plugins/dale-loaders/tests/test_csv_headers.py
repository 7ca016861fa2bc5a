"""Which rows are the header, the data, and neither."""

import pytest
from grid_files import load, rows

import dale

TABLE = "shop,town,sales\nNorth,Ayr,10\nSouth,Rye,32\n"
SHOPS = [["shop", "town", "sales"], ["North", "Ayr", 10], ["South", "Rye", 32]]


@pytest.mark.parametrize(
    "above",
    [
        "Weekly sales\n",
        "Weekly sales,,\n,,\n",
        "Weekly sales\nAll regions\nDraft\n\n",
        "Account,55012\nExported,2025-02-01\n",
        "Account:,Main,\nOwner:,Finance,\n,,\n",
        "# made by till 4, on Monday\n# version 2\n",
        "Where,,Figures\n",
        "```csv\n",
        "Exported by,finance\n" * 25 + "\n",
    ],
)
def test_what_is_above_the_header_is_skipped_and_noted(above):
    assert rows(above + TABLE) == SHOPS
    assert f"above line {above.count(chr(10)) + 1} " in load(above + TABLE).notes[0]


@pytest.mark.parametrize("above", ["Our shops\n", "Our shops,\n,\n", "Made:,today\nBy:,finance\n\n"])
def test_a_title_above_words_alone(above):
    assert rows(above + "shop,town\nNorth,Ayr\n") == [["shop", "town"], ["North", "Ayr"]]


def test_details_as_wide_as_the_table():
    text = "Account,55012\nExported,2025-02-01\n\nshop,sales\nNorth,10\nSouth,32\n"
    assert rows(text) == [["shop", "sales"], ["North", 10], ["South", 32]]


def test_a_title_above_one_column():
    assert rows("Our shops\n\nshop\nNorth\n") == [["shop"], ["North"]]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("tag,tag,tag", ["tag", "tag_2", "tag_3"]),
        ("tag,tag,tag_2", ["tag", "tag_3", "tag_2"]),
        (",b,c", ["column_1", "b", "c"]),
        ("a,,", ["a", "column_2", "column_3"]),
        ("column_2,,c", ["column_2", "column_2_2", "c"]),
        ('" a ","unit\nprice","5"" size"', ["a", "unit price", '5" size']),
        ("*,^a$,c0", ["*", "^a$", "c0"]),
        ("#,b,c", ["#", "b", "c"]),
        ("region,2023,2024", ["region", "2023", "2024"]),
        ("region,2024-01-01,2024-02-01", ["region", "2024-01-01", "2024-02-01"]),
    ],
)
def test_field_names(header, names):
    assert rows(f"{header}\nx,1,2\ny,3,4\n") == [names, ["x", 1, 2], ["y", 3, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "1,2\n3,4\n",
        "Ayr,12.5\nRye,3\n",
        "Ayr,2025-01-02\nRye,2025-03-04\n",
        "Ayr,a@example.com\nRye,b@example.com\n",
        "INV-1001,paid\nINV-1002,open\n",
    ],
)
def test_a_first_row_of_data_stays_data(text):
    table = load(text)
    assert (table.names, table.height) == (["column_1", "column_2"], 2)
    assert "header_row" in table.warnings[0]


def test_header_row_overrides():
    assert rows("1,2\n3,4\n", header_row=1) == [["1", "2"], [3, 4]]
    assert rows("a,b\nc,d\n", header_row=0) == [["column_1", "column_2"], ["a", "b"], ["c", "d"]]
    assert rows('an "odd; title\n' * 90 + TABLE, header_row=91) == SHOPS


def test_a_header_alone_gives_fields_of_no_type():
    table = load("shop,sales\n")
    assert (table.height, table.types) == (0, {"shop": "null", "sales": "null"})


@pytest.mark.parametrize(
    "below",
    [
        "Total,,42\n",
        ",Grand total:,42\n",
        ",,\nSumme,,42\n",
        "Total,,42\n\nPrinted on Monday\n",
        "\nAll figures in pounds\n",
        "(2 rows)\n",
        "```\n",
        "shop,town,sales\n",
    ],
)
def test_what_is_below_the_data_is_skipped_and_noted(below):
    table = load(TABLE + below)
    assert rows(TABLE + below) == SHOPS
    assert any(note.startswith("Skipped") and "line" in note for note in table.notes)
    assert not table.warnings


def test_totals_of_formatted_amounts_and_subtotals():
    assert rows("item;cost\na;1.000,10\nb;0,20\nGesamt;1.000,30\n")[1:] == [["a", 1000.1], ["b", 0.2]]
    text = "shop,n\na,1\nb,2\nNorth total,3\nc,4\nSouth total,4\nTotal,7\n"
    assert rows(text)[1:] == [["a", 1], ["b", 2], ["c", 4]]


def test_a_row_that_only_says_total_is_kept():
    assert load("firm,land,n\nEni,Italy,5\nTotal,France,5\n").height == 2
    unsure = load("firm,n\nEni,5\nOMV,2\nTotal,9\n")
    assert unsure.height == 3
    assert "footer_rows" in unsure.warnings[0]


def test_footer_rows_overrides():
    assert load(TABLE + "Total,,42\n", footer_rows=0).height == 3
    assert rows(TABLE + "Mean,,21\n\nby finance\n", footer_rows=2) == SHOPS


def test_a_row_of_units():
    assert rows("item,mass,cost\n,kg,(EUR)\nrope,2,9\n") == [["item", "mass", "cost"], ["rope", 2, 9]]


def test_notes_are_few_and_hold_no_cell():
    names = ",".join(f"f{n}" for n in range(100))
    table = load("\n".join([names, *[",".join(["$7"] * 50 + [cell] * 50) for cell in ("1", "2", "secret")]]))
    assert len(table.doubts) == 50
    assert len(table.notes) <= 14
    assert "secret" not in str(table.notes)


def test_a_table_is_no_title_for_a_wider_one():
    text = "shop,n\nNorth,1\nSouth,2\n\nitem,size,n\nrope,L,3\nnail,S,4\n"
    with pytest.raises(dale.LoadError, match="line 5"):
        load(text)
    assert load(text, header_row=5).height == 2


def test_group_names_repeated_over_their_columns():
    assert load("Shop,Sales,Sales\nname,cash,card\nNorth,1,2\nSouth,3,4\n").names == ["name", "cash", "card"]
