"""Which rows are the header, and the names that they give."""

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


@pytest.mark.parametrize("above", ["Our shops\n\n", "Our shops,\n,\n", "Made:,today\nBy:,finance\n\n"])
def test_a_title_above_words_alone(above):
    assert rows(above + "shop,town\nNorth,Ayr\n") == [["shop", "town"], ["North", "Ayr"]]


def test_details_as_wide_as_the_table():
    text = "Account,55012\nExported,2025-02-01\n\nshop,sales\nNorth,10\nSouth,32\n"
    assert rows(text) == [["shop", "sales"], ["North", 10], ["South", 32]]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("tag,tag,tag", ["tag", "tag_2", "tag_3"]),
        ("tag,tag,tag_2", ["tag", "tag_3", "tag_2"]),
        (",b,c", ["column_1", "b", "c"]),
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
    assert "no header" in table.notes[0]


def test_header_row_overrides():
    assert rows("1,2\n3,4\n", header_row=1) == [["1", "2"], [3, 4]]
    assert rows("a,b\nc,d\n", header_row=0) == [["column_1", "column_2"], ["a", "b"], ["c", "d"]]
    assert rows('an "odd; title\n' * 90 + TABLE, header_row=91) == SHOPS


def test_a_header_alone_gives_fields_of_no_type():
    table = load("shop,sales\n")
    assert (table.height, table.types) == (0, {"shop": "null", "sales": "null"})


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


def test_group_names_repeated_over_their_columns():
    assert load("Shop,Sales,Sales\nname,cash,card\nNorth,1,2\nSouth,3,4\n").names == ["name", "cash", "card"]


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
    assert load(text).height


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
    "text", [",a\n0,x\n1,y\n", "sku,,n\nA,1,2\n", "name,town\n\nAnn,Ayr\nBob,Rye\n", "Sales\nshop,n\nAyr,1\n"]
)
def test_a_plain_header_is_no_stop(text):
    assert load(text).height


@pytest.mark.parametrize(
    ("text", "other", "heights"),
    [
        ("name,\nLee,Ann\nRay,Bob\n", 1, (1, 2)),
        ("Full name\n\nAnn\nBob\n", 1, (1, 2)),
        ("Ann,,x\nBob,5,y\nCy,6,z\n", 0, (2, 3)),
        ("name,,\nAnn,1,2\nBob,3,4\n", 0, (2, 3)),
        ("1,Ann,unknown\n2,Bob,5\n3,Cy,6\n", 0, (2, 3)),
        ("Crew,Spring term\n\nname,town\nAnn,Ayr\nBob,Rye\n", 3, (3, 2)),
        ("Ward: East,Bed: 4\nname,town\nAnn,Ayr\n", 2, (2, 1)),
        ("item,1,2,3\nrope,7,5,9\nnail,4,4,2\n", 0, (2, 3)),
        ("Sales,2025\nitem,n\nrope,7\nnail,4\n", 2, (3, 2)),
        ("Staff list,March\nname,city\nAnn,Ayr\nBob,Rye\n", 2, (3, 2)),
        ("Ann,red\nBob,blue\nCy,red\n", 0, (2, 3)),
        (",1.5,2.5,3.5\n7,1,2,8\n8,4,5,1\n9,3,3,3\n", 0, (3, 4)),
        ("cord,2024\nrope,7\nnail,4\n", 0, (2, 3)),
    ],
)
def test_a_header_in_doubt_stops_and_both_repairs_work(text, other, heights):
    with pytest.raises(dale.LoadError, match=f"or to {other} ") as stop:
        load(text)
    assert stop.value.details["settle"] == ["header_row"]
    lines = (stop.value.details["line"], other)
    assert tuple(load(text, header_row=line, labels="keep").height for line in lines) == heights


def test_a_title_as_wide_as_the_table():
    assert rows("Weekly sales,All shops,Draft\n\n" + TABLE) == SHOPS


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Shop,2025,,2024,\n,Units,Sales,Units,Sales", "Shop|2025 Units|2025 Sales|2024 Units|2024 Sales"),
        (",In,In,Out,Out\nShop,cash,card,cash,card", "Shop|In cash|In card|Out cash|Out card"),
        ("Shop,Sales,,Cost,\n,2024,2025,2024,2025", "Shop|Sales 2024|Sales 2025|Cost 2024|Cost 2025"),
        ("Shop,Staff,Rent,Sales,\n,,,cash,card", "Shop|Staff|Rent|Sales cash|Sales card"),
        ("Report\nShop,In,,Out,\n,a,b,a,b", "Shop|In a|In b|Out a|Out b"),
        (",East,,,\n,In,,Out,\nShop,a,b,a,b", "Shop|In a|In b|Out a|Out b"),
    ],
)
def test_a_header_of_several_rows(header, names):
    found = rows(f"{header}\nx,1,7,3,9\ny,5,6,7,8\n")
    assert found == [names.split("|"), ["x", 1, 7, 3, 9], ["y", 5, 6, 7, 8]]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",n,n\n,sum,mean\nk,,", ["k", "n sum", "n mean"]),
        (",n,n\nyear,2024,2025\nk,,", ["k", "n 2024", "n 2025"]),
        ("Price,Low,High\nTicker,AB,AB\nName,,", ["Name", "Low AB", "High AB"]),
    ],
)
def test_tiers_above_the_name_of_an_index(header, names):
    assert rows(f"{header}\nx,1,7\ny,5,6\n") == [names, ["x", 1, 7], ["y", 5, 6]]


def test_one_year_beside_the_name_of_a_column():
    assert rows("country,2024\nChad,7\nPeru,4\n") == [["country", "2024"], ["Chad", 7], ["Peru", 4]]


def test_a_header_whose_last_name_is_blank_is_no_title():
    table = load("name,n,\nAl,tbd,new\nBo,5,old\nCy,6,new\n")
    assert (table.names, table.height) == (["name", "n", "column_3"], 3)


def test_header_rows_joins_as_many_as_asked():
    text = "Shop,Sales\nname,net\nx,1\n"
    assert rows(text, header_row=1, header_rows=2) == [["Shop name", "Sales net"], ["x", 1]]
    assert rows(text, header_rows=2) == [["Shop name", "Sales net"], ["x", 1]]


@pytest.mark.parametrize("text", ["Ann,Ayr\nBob,Rye\n", "Ward: East,Bed: 4\nAnn,5\nBob,6\n"])
def test_names_that_could_be_data_are_marked(text):
    assert load(text).unsure_names == set(load(text).names)
    assert not load(text, header_row=1).unsure_names
    assert not load(TABLE).unsure_names
