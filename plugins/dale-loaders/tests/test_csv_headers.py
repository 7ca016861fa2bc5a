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
    with pytest.raises(dale.LoadError, match=r"line 5 .* header_row to 5"):
        load(text)
    assert load(text, header_row=5).height == 2


def test_group_names_repeated_over_their_columns():
    assert load("Shop,Sales,Sales\nname,cash,card\nNorth,1,2\nSouth,3,4\n").names == ["name", "cash", "card"]


@pytest.mark.parametrize(
    "text",
    [
        "film,year,n\nAlien,1979,2\nUp,2009,3\nTotal Recall,1990,5\n",
        "film,n\nAlien,5\nTotal Recall,5\n",
        "item,n\na,1\nb,3\nTotal,4\nMean,2\n",
        "shop,n\na,1\nNorth total,1\nc,4\nSouth total,4\n",
        "page,n\n/,1\n/a,3\n,4\n",
        "name,n\nAnn Lee,1\nBob Ray,2\n\nMary Ann Fox,\n",
        "id,name\n1,a\n2,b\nnew hire,\n",
    ],
)
def test_last_rows_that_could_be_data_are_kept_with_a_warning(text):
    table = load(text)
    assert table.height == len(list(filter(None, text.splitlines()))) - 1
    assert "footer_rows" in table.warnings[0]


def test_a_totals_row_on_top_or_with_a_currency():
    assert rows("shop,town,sales\nTotal,,42\nNorth,Ayr,10\nSouth,Rye,32\n") == SHOPS
    assert load("item,currency,n\na,EUR,1\nb,EUR,3\nTotal,EUR,4\n").height == 2


def test_a_remark_below_a_table_with_a_margin():
    assert rows(",shop,town,sales\n,North,Ayr,10\n,South,Rye,32\n,,,\n,All figures in pounds,,\n") == SHOPS


@pytest.mark.parametrize("first", ["(direct),(none),-", "-,-,-"])
def test_placeholders_are_no_units(first):
    assert load(f"source,medium,n\n{first}\nweb,ad,5\nmail,ad,6\n").height == 3


@pytest.mark.parametrize(
    "text",
    [
        " shop  | town | sales\n-------+------+------\n North | Ayr  |    10\n South | Rye  | 32\n(2 rows)\n",
        "shop,town,sales\n----,----,-----\nNorth,Ayr,10\nSouth,Rye,32\n\n(2 rows affected)\n",
        "+---+---+---+\n|shop|town|sales|\n+---+---+---+\n|North|Ayr|10|\n|South|Rye|32|\n+---+---+---+\n",
        "| shop | town | sales |\n|---|:---|---:|\n| North | Ayr | 10 |\n| South | Rye | 32 |\n",
        "\ufeffshop,town,sales\nNorth,Ayr,10\n\ufeffshop,town,sales\nSouth,Rye,32\n",
    ],
)
def test_drawn_and_joined_tables(text):
    assert rows(text) == SHOPS
    assert not load(text).warnings


@pytest.mark.parametrize("end", ["\n\n", "\r\r\n"])
def test_one_column_with_empty_lines_has_no_title(end):
    assert rows(end.join(["Full name", "Ann Lee", "Bob Ray", ""])) == [
        ["Full name"],
        ["Ann Lee"],
        ["Bob Ray"],
    ]


def test_a_header_may_end_in_a_colon():
    assert rows("Name:,Age\nAnn,5\n") == [["Name:", "Age"], ["Ann", 5]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("name\nLee, Ann\nRay, Bob\n", 1),
        ("Full name\n\nAnn\nBob\n", 1),
        ("Ann,,x\nBob,5,y\nCy,6,z\n", 0),
        ("1,Ann,unknown\n2,Bob,5\n3,Cy,6\n", 0),
    ],
)
def test_a_header_that_could_be_data_is_a_warning(text, line):
    assert load(text).warnings[0].endswith(f"header_row to {line}.")


@pytest.mark.parametrize("text", [",a\n0,x\n1,y\n", "sku,,n\nA,1,2\n", "Sales\nshop,n\nAyr,1\n"])
def test_a_plain_header_is_no_warning(text):
    assert not load(text).warnings
