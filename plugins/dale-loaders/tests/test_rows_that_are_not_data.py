"""Totals, headings, remarks and further tables: skipped when that is sure, and otherwise a stop."""

import random
from datetime import timedelta
from decimal import Decimal

import polars as pl
import pytest
from grid_files import load, rows

import dale
from dale_loaders.grids.body import is_plain
from dale_loaders.grids.header import Header
from dale_loaders.grids.row import Row
from dale_loaders.grids.words import MEAN

TABLE = "shop,town,sales\nNorth,Ayr,10\nSouth,Rye,32\n"
SHOPS = [["shop", "town", "sales"], ["North", "Ayr", 10], ["South", "Rye", 32]]


def text(lines):
    return lines.replace("/", "\n") + "\n"


def last_column(lines, **params):
    return [row[-1] for row in rows(text(lines), **params)[1:]]


def stop_of(content, **params):
    with pytest.raises(dale.LoadError) as stop:
        load(content, **params)
    assert all(option in stop.value.safe_message for option in stop.value.details["settle"])
    return stop.value


@pytest.mark.parametrize(
    "below",
    [
        "Total,,42\n",
        ",Grand total:,42\n",
        ",,\nSumme,,42\n",
        "Total,,42\n\nPrinted on Monday\n",
        "\nAll figures in pounds\n",
        "Source: the tills,,\n",
        '"Note: a shop that moved is counted twice, so ",,\n do not add these up.,,\n',
        "* closed in May,,\n",
        "(2 rows)\n",
        "```\n",
        "-----,,=====\nTotal,,42\n",
        "shop,town,sales\n",
    ],
)
def test_what_is_below_the_data_is_skipped_and_noted(below):
    assert rows(TABLE + below) == SHOPS
    assert any(note.startswith("Skipped line") for note in load(TABLE + below).notes)


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("k,t,n/a,x,1/b,y,2/Subtotal,,3/c,x,4/d,y,5/e,z,6", [1, 2, 4, 5, 6]),
        ("k,t,n/N,a,1/N,b,2/N Total,,3/S,c,4/S,d,7/S Total,,11", [1, 2, 4, 7]),
        ("k,t,n/N,a,1/N,b,2/Total for N,,3/S,c,4/Total for S,,4/Grand Total,,7", [1, 2, 4]),
        ("k,n/a,1/b,2/Subtotal,3/c,4/d,5/Subtotal,9/Total,12", [1, 2, 4, 5]),
        ("k,t,n/N total,,3/N,a,1/N,b,2/S total,,9/S,c,4/S,d,5", [1, 2, 4, 5]),
        (
            "k,t,n/a,x,1/b,y,2/A total,,3/c,x,4/d,y,1/B total,,5/East total,,8/e,x,2/f,y,4/C total,,6"
            "/g,x,3/h,y,4/D total,,7/West total,,13/Total,,21",
            [1, 2, 4, 1, 2, 4, 3, 4],
        ),
        ("day,n/2025-01-02,1/2025-01-03,5/Total,9", [1, 5]),
        ("k;n/a;1.000,10/b;0,20/Gesamt;1.000,30", [Decimal("1000.1"), Decimal("0.2")]),
        ("k,a,b,c,d,n/x,p,q,r,s,1/y,q,r,s,t,5/,,,,Total,6", [1, 5]),
        ("k,n/a,1/b,5/合計,6", [1, 5]),
        ("k,n/a,1/b,2/North total,3/c,4/South total,4/Total,7", [1, 2, 4]),
        ("land,sex,n/FR,F,1/FR,M,2/FR,Total,3/DE,F,4/DE,M,5/DE,Total,9", [1, 2, 4, 5]),
        ("g,k,n/N,a,10/N Total,,10/S,c,5/S Total,,5/Grand Total,,15", [10, 5]),
        ("k,n/a,11/b,2/Total North,13/c,4/d,9/Total South,13", [11, 2, 4, 9]),
        ("k,n/a,100/b,25/Total sales,125", [100, 25]),
    ],
)
def test_proven_totals_are_skipped_wherever_they_stand(lines, kept):
    assert last_column(lines) == kept
    assert len(last_column(lines, totals="keep")) == lines.count("/")


@pytest.mark.parametrize(
    ("lines", "option", "line", "kept"),
    [
        ("k,n/a,10/b,20/Total,99", "totals", 4, [10, 20]),
        ("k,n/a,10/b,20/Total,2", "totals", 4, [10, 20]),
        ("k,n/a,10/b,20/Total sales,31", "totals", 4, [10, 20]),
        ("k,t,n/a,x,1/b,y,2/Subtotal,,7/c,x,4/d,y,5", "totals", 4, [1, 2, 4, 5]),
        ("k,n/Ann,1/Bob,2/Suma,3", "totals", 4, [1, 2]),
        ("k,n/a,1/b,3/Total,4/Mean,2", "totals", 5, [1, 3]),
        ("k,n/a,10/b,20/Total Tools,30", "totals", 4, [10, 20]),
        ("k,n/a,10/b,20/Total Donations,45", "totals", 4, [10, 20]),
        ("k,rain/a,10/b,20/Total rain,45", "totals", 4, [10, 20]),
        ("k,n/a,10/b,20/c,9/d,15/Total Quux,70", "totals", 6, [10, 20, 9, 15]),
        ("k,n/a,10/b,20/[Total],45", "totals", 4, [10, 20]),
        ("k,t,n/a,x,10/b,y,20/Grand Total,all,35", "totals", 4, [10, 20]),
        ("k,n/a,100/b,25/c,7/All,140", "totals", 5, [100, 25, 7]),
        ("k,n/a,10/b,20/,30", "totals", 4, [10, 20]),
        ("day,k,n/2025-01-02,a,10/2025-01-03,b,20/,,45", "totals", 4, [10, 20]),
        ("n/120/45/37/202", "totals", 5, [120, 45, 37]),
        ("n/10/20/35/Total 65", "labels", 5, [10, 20, 35]),
        ("name/Al/Bo/Cy/Total: 3", "labels", 5, ["Al", "Bo", "Cy"]),
        ("k,n/a,100/b,25/c,7/Mean,44/Std dev,49", "totals", 5, [100, 25, 7]),
        ("k,n/Food,100/of which fruit,20/Rent,50", "totals", 3, [100, 50]),
        ("kind,id,n/D,1,10/D,2,20/D,3,35/T,3,65", "totals", 5, [10, 20, 35]),
        ("kind,who,n/01,Al,10/01,Bo,20/01,Cy,35/99,3,", "totals", 5, [10, 20, 35]),
        ("day,k,n/2025-01-02,a,10/2025-01-03,b,20/EOF,2,", "labels", 4, [10, 20]),
        ("k,n/a,100/b,25/Subtotal,125/VAT 20%,25/Total,150", "totals", 5, [100, 25]),
        ("k,n/a,100/b,21/Subtotal,121/Tax,12/Amount due,133/Paid,90", "totals", 5, [100, 21]),
        ("k,n/a,100/b,25/c,7/Netto,132/MwSt,25/Brutto,157", "totals", 5, [100, 25, 7]),
        ("k,n/a,100/b,25/c,7/Net,132/VAT,26/Total,158", "totals", 5, [100, 25, 7]),
        ("k,qty,n/a,2,20/b,4,9/,Subtotal,29/,Packing,3/,Total,32", "totals", 5, [20, 9]),
        ("k,qty,n/a,2,20/b,4,9/c,1,1/VAT,,6/Total,,36", "totals", 5, [20, 9, 1]),
        ("k,n/Sales,1250/Goods,430/Margin,820/Rent,115/Pay,300/Left,405", "totals", 4, [1250, 430, 115, 300]),
        ("k,n/a,9/b,3/Total income,12/c,5/d,2/Total costs,7/Net profit,5", "totals", 8, [9, 3, 5, 2]),
        ("k,n/Opening balance,500/a,10/b,-20/Closing balance,490", "totals", 2, [10, -20]),
        (
            "year,g,n/2024,All,30/2025,All,12/2024,M,10/2025,M,5/2024,F,20/2025,F,7",
            "totals",
            2,
            [10, 5, 20, 7],
        ),
        ("k,t,n/2024,,/fig,x,1/yam,y,2/2025,,/fig,x,4", "labels", 2, [1, 2, 4]),
        ("k,t,n/fig,x,1/yam,y,2/NUTS,,/pecan,z,4", "labels", 4, [1, 2, 4]),
        ("k,t,n/Area:,North,/fig,x,1/yam,y,2/Area:,South,/fig,x,4", "labels", 2, [1, 2, 4]),
        ("k,n/a,1/b,2/Note,Figures are rounded", "labels", 4, [1, 2]),
        ("k,a,n/(1),(2),(3)/x,5,7/y,6,9", "labels", 2, [7, 9]),
        ("Who,Do you cycle?/,Response/Al,Yes/Bo,No", "labels", 2, ["Yes", "No"]),
        ("name,n/Ann Lee,1/Bob Ray,2//Maria de la Cruz Ortega,", "labels", 5, [1, 2]),
        ("k,t,n/Al,x,10/Bo,y,20/Total Fitness,,30", "totals", 4, [10, 20]),
        ("k,n/a,1/b,3/Total,4/Count,2/Highest,3", "totals", 5, [1, 3]),
        ("k,n/a,10/b,25/All shops,35", "totals", 4, [10, 25]),
        ("id,k,n/1,a,5/2,b,6/,,11", "totals", 4, [5, 6]),
        ("name,town/Ann,Ayr/Bob,Rye/Total,2", "totals", 4, ["Ayr", "Rye"]),
        ("k,t,n/a,x,1/Page 1 of 2,,/b,y,5", "labels", 3, [1, 5]),
        ("k,n/a,1/b,5/Row count:,2", "labels", 4, [1, 5]),
        ("Q1,Q2/Your town?,Do you cycle?/Ayr,Yes/Rye,No", "labels", 2, ["Yes", "No"]),
        ("k,n/a,1/b,3/c,4/,8", "totals", 5, [1, 3, 4]),
        ("k,t,n/a,x,1/a,y,3/,,4/b,x,5/b,y,2/,,7", "totals", 4, [1, 3, 5, 2]),
        ("k,n/a,120/b,35/c,41/Samtals,196", "totals", 5, [120, 35, 41]),
        ("k,t,n/Fruit,,/fig,x,1/yam,y,2/Nuts,,/pecan,z,4", "labels", 2, [1, 2, 4]),
        ("day,n/2025-01-02,1/February,/2025-02-03,5/2025-02-04,7", "labels", 3, [1, 5, 7]),
        ("name,n/Ann Lee,1/Bob Ray,2//Mary Ann Fox,", "labels", 5, [1, 2]),
        ("id,n/1,5/2,6/new hire,", "labels", 4, [5, 6]),
        ("day,n/Start day,Length (s)/2025-01-02,1/2025-01-03,5/2025-01-04,7", "labels", 2, [1, 5, 7]),
        ("Sales,March/item,n/a,1/b,5/c,7", "labels", 2, [1, 5, 7]),
        ("k,n/a,1/b,5/c,7//Prepared by,Ann", "labels", 6, [1, 5, 7]),
        ("task,who,n/Write,Ann,1/Read,Bob,5/Note: ring Bob,,", "labels", 4, [1, 5]),
        ("k,t,n/Ayr,x,1/Rye,y,5/a Revised,,/b Estimated,,", "labels", 4, [1, 5]),
        ("k,t,n/甲,x,1/乙,y,5/注：初步统计,,", "labels", 4, [1, 5]),
        ("shop,who,n/Region,East,/a,x,1/b,y,5/Region,West,/c,z,7", "labels", 2, [1, 5, 7]),
        (",rain,n/town,,/Ayr,3,1/Rye,4,5", "labels", 2, [1, 5]),
        ("name,visits,age/Ann,1,30/Bob,2,41/Sum,3,55", "totals", 4, [30, 41]),
        ("id,name,n/1,Ann,1/2,Bob,2/3,Sum,3", "totals", 4, [1, 2]),
        ("k,n/a,11/b,23/Total A,36/c,31/d,4/Total B,41", "totals", 4, [11, 23, 31, 4]),
        ("k,n/a,11/b,23/c,31/All regions,90", "totals", 5, [11, 23, 31]),
        ("k,t,n/a,x,11/b,y,23/c,z,31/Balance,,90", "totals", 5, [11, 23, 31]),
        ("k,n/a,11/b,23/c,31/Toplam,90", "totals", 5, [11, 23, 31]),
        ("branch,n/Leeds,110/York,220/Hull,140/Total UK,300", "totals", 5, [110, 220, 140]),
        ("k,n/Rent,500/Food,300/Bus,200/Outgoings,1000", "totals", 5, [500, 300, 200]),
        ("k,n/Q1,100/Q2,200/Q3,100/Q4,200/FY,600", "totals", 6, [100, 200, 100, 200]),
        ("k,n/North,120/South,341/East,228/West,442/England,1132", "totals", 6, [120, 341, 228, 442]),
        ("k,n/Pay,4210/Pension,833/Staff,5043/Rent,1200/Power,317", "totals", 4, [4210, 833, 1200, 317]),
        ("k,n/Staff,5043/Pay,4210/Pension,833/Rent,1200/Power,317", "totals", 2, [4210, 833, 1200, 317]),
        ("k,n/a,10/b,21/c,-25/Total net,9", "totals", 5, [10, 21, -25]),
        ("no,k,n/1,a,11/2,b,23/3,c,32/,Average,24", "totals", 5, [11, 23, 32]),
        (
            "k,n/a,4210/b,833/ab,5043/c,1200/d,317/cd,1517/e,95/spent,6655",
            "totals",
            4,
            [4210, 833, 1200, 317, 95],
        ),
        (
            "k,y,n/A,x,512/A,z,634/B,x,771/B,z,802/World,x,1283/World,z,1436",
            "totals",
            6,
            [512, 634, 771, 802],
        ),
        ("k,n/Al,61/Bo,72/Cy,80/Di,50/Average,68", "totals", 6, [61, 72, 80, 50]),
        ("k,mark/Al,61/Bo,72/Cy,80/Avg Mark,71", "totals", 5, [61, 72, 80]),
        ("k,n/Ohio,41/Utah,32/Iowa,29/National average,39", "totals", 5, [41, 32, 29]),
        ("k,n/a,KES 100/b,KES 250/Total,KES 350", "totals", 4, ["KES 100", "KES 250"]),
        ("k,n/a,01:30/b,02:15/Total,03:45", "totals", 4, ["01:30", "02:15"]),
        ("k,n/a,1h 30m/b,2h 30m/,4h 0m", "totals", 4, [timedelta(hours=1.5), timedelta(hours=2.5)]),
        ('k,n/Food,100/"  fruit",20/"  meat",30/Rent,55/Bus,7', "totals", 3, [100, 55, 7]),
        ("k,n/Food,100/  fruit,20/  meat,30/Rent,55/Bus,7", "totals", 3, [100, 55, 7]),
        ("k,n/Food,50/- fruit,20/- meat,30/Rent,55/Bus,7", "totals", 3, [50, 55, 7]),
    ],
)
def test_a_row_in_doubt_stops_and_both_repairs_work(lines, option, line, kept):
    stop = stop_of(text(lines))
    assert (stop.details["settle"][0], stop.details["line"]) == (option, line)
    assert last_column(lines, **{option: "skip"}) == kept
    assert len(last_column(lines, **{option: "keep"})) == len([*filter(None, lines.split("/"))]) - 1


@pytest.mark.parametrize(
    "lines",
    [
        "firm,land,n/Eni,Italy,5/Total,France,5",
        "firm,n/Eni,5/Total,3/OMV,7",
        "name,visits,age/Ann,1,30/Bob,2,41/Suma,3,25",
        "film,year,n/Alien,1979,2/Up,2009,3/Total Recall,1990,5",
        "film,n/Alien,5/Total Recall,5/Up,2",
        "shop,till,n/Total Wine,1,9/Spar,1,4/Total Wine,,3/Coop,2,8/Total Wine,2,5/Aldi,1,6",
        "rating,n/Good,5/Average,9/Poor,2",
        "k,n/a,1/b,2/c,3",
        "k,n/a,10/b,20/c,30/d,60",
        "k,n/a,1/b,2/,9",
        "k,n/a,10/,30/b,20",
        "k,n/a,1/,2/b,3/,4",
        "party,share/a,50/b,27/c,14/d,9",
        "day,pump,n/2025-01-01,Shell,50/2025-01-08,Total,50/2025-01-15,Esso,40/2025-01-22,BP,45",
        "due,task,n/2025-01-01,a,1/2025-01-02,b,2/TBD,c,/2025-01-04,d,4",
        "event,n/step,3/step,1/step,2/end,7",
        "shop,n/Aldi,10/Lidl,20/Total Wine,15",
        "day,shop,n/2025-01-01,Aldi,10/2025-01-02,Lidl,20/2025-01-03,Total Wine,45",
        "gym,n/Flex,61/Pulse,72/Core,80/Average Joes,70",
        "rating,n/Good,50/Poor,40/Fair,30/Average,7",
        "who,rating,n/Al,Good,100/Bo,Average,120/Cy,Average,",
        "who,rating,n/Al,Average,4/Bo,Poor,3/Cy,Average,2/Di,Poor,1",
        "name,team,n/Suma,,51/Al,red,63/Bo,blue,78",
        "shop,n/Aldi,3/All Saints,/Lidl,8",
        "shop,opened/Aldi,2016/Lidl,2021/Total Wine,2023",
        "item,n/Pen,19.99/Ink,19.99/Two pens,39.98/Pad,4.10",
        "day,k,n/2025-01-01,a,12.35/2025-01-02,b,20.10/2025-01-03,c,32.45/2025-01-04,d,9.99",
        'k,n/Al,9/" Bo",4/Cy,7',
        'k,n/Al,9/"  Bo",14/Cy,7',
        'k,n/"   Al",9/"Maria",40/" Cato",7/"  Bob",3',
        "name,team/Al,red/Bo,red/Cy,blue//Di,green/Ed,red/Flo,blue",
        "k,t,n/Al,x,10/Bo,y,20/Total Fitness,,7",
        "name,n/Al,1/Bo Lee,/Cy,3/Mary Ann Fox,",
        "task,who,n/Fix roof,Al,1/Paint wall,Bo,2/Call the council about the permit,,",
        "no,n/1,1/2,1/3,2/4,4/5,8/6,16",
        "day,k,n/2025-01-01,fee,12.35/2025-01-02,fee,20.10/2025-01-03,payment,32.45",
        "k,n/Opening balance,500/a,10/b,-20",
        "k,in,out,left/Opening balance,,,9/a,1,,10/b,,2,8/Closing balance,,,8",
        "name,town/Al,Ayr/Bo,Rye//Cy,Ely/Di,Wye",
        "k,n/a,/b,1/c,/d,2",
        "k,t,n/a,x,1/b,,/c,y,2/d,,",
        "k,n/a,1//b,2/c,4//d,5/e,",
        "id,a,b/1,5,6/2,TBD,TBD/3,7,8",
        "k,n/a,1/b,pending/c,4",
    ],
)
def test_rows_that_only_resemble_such_rows_are_data(lines):
    assert load(text(lines)).height == len([*filter(None, lines.split("/"))]) - 1


def test_footer_rows_does_not_hide_a_subtotal():
    lines = "k,t,n/a,x,1/b,y,2/Subtotal,,7/c,x,4/Total,,11"
    assert stop_of(text(lines), footer_rows=1).details["line"] == 4


def test_skip_rows_parts_a_total_from_a_row_that_looks_like_one():
    lines = "k,n/a,1/b,2/Total Wine,3/c,4/Total,99"
    assert "skip_rows" in stop_of(text(lines)).details["settle"]
    assert last_column(lines, totals="keep", skip_rows=[6]) == [1, 2, 3, 4]


def test_a_stop_keeps_cells_out_of_what_a_model_sees():
    stop = stop_of(text("k,n/a,1/b,2/Total Quux,77"))
    assert "Quux" in stop.message
    assert "Quux" not in str(stop.to_payload())


@pytest.mark.parametrize(
    "between", ["//k,n", "//Costs/k,n", "/Costs/k,n", "//Costs//item,paid", "//item,paid"]
)
def test_a_second_table_stops_and_each_can_be_picked(between):
    lines = f"k,n/a,1/b,5/c,7{between}/x,20/y,40"
    assert stop_of(text(lines)).details["settle"] == ["table"]
    assert last_column(lines, table=1) == [1, 5, 7]
    assert last_column(lines, table=2) == [20, 40]
    assert "only 2" in stop_of(text(lines), table=3).message


def test_a_wider_second_table():
    lines = "shop,n/North,1/South,2//item,size,n/rope,L,3/nail,S,4"
    assert "table" in stop_of(text(lines)).details["settle"]
    assert rows(text(lines), table=1) == [["shop", "n"], ["North", 1], ["South", 2]]
    assert rows(text(lines), table=2) == [["item", "size", "n"], ["rope", "L", 3], ["nail", "S", 4]]


def test_a_table_of_words_is_no_title_for_the_next():
    lines = "name,town,team/Ann,Ayr,red/Bob,Rye,blue//item,size,n/rope,L,3/nail,S,4"
    assert stop_of(text(lines)).details["line"] == 5
    assert last_column(lines, table=1) == ["red", "blue"]


def test_one_table_printed_on_pages():
    assert last_column("k,n/a,1/b,5//Page two/k,n/c,7", table="all") == [1, 5, 7]


def test_tables_side_by_side():
    lines = "k,n,,item,paid/a,1,,x,20/b,5,,y,40/c,7,,,"
    assert "'A:B' or 'D:E'" in stop_of(text(lines)).message
    assert last_column(lines, range="A:B") == [1, 5, 7]
    assert last_column(lines, range="D:E") == [20, 40]
    assert load(text(lines), range="A:E").names == ["k", "n", "item", "paid"]
    assert last_column(lines, range="A1:B3") == [1, 5]


@pytest.mark.parametrize("cells", ["B", "C1:A5", "A9:B2", "A0:B2", "1-5"])
def test_a_range_must_be_one(cells):
    with pytest.raises(dale.InvalidParamsError, match="B3:F20"):
        load(TABLE, range=cells)


def test_a_short_row_stops_unless_its_cells_show_where_they_belong():
    assert rows(text("k,n,note/a,1,x/b,2/c,4,y"))[2] == ["b", 2, None]
    assert stop_of(text("k,n,note/a,1,x/b,2/c,y/d,4,z/e,9,z")).details["line"] == 4
    lines = "k,a,b/x,1,2/y,3/z,5,6"
    assert stop_of(text(lines)).details["line"] == 3
    assert last_column(lines, short_rows="keep") == [2, None, 6]
    assert last_column(lines, skip_rows=[3]) == [2, 6]


@pytest.mark.parametrize("seed", range(20))
def test_random_reports_give_their_records_and_clean_ones_lose_none(seed):
    pick = random.Random(seed)
    report, records = ["group,item,amount"], []
    for group in "ABCD"[: pick.randint(2, 4)]:
        amounts = [Decimal(pick.randint(-500, 90_000)) / 100 for _ in range(pick.randint(2, 9))]
        records += (own := [f"{group},item {pick.choice('xyz')},{amount:.2f}" for amount in amounts])
        report += [*own, f"{pick.choice([f'{group} total', 'Subtotal'])},,{sum(amounts):.2f}"]
    expected = [Decimal(record.split(",")[2]) for record in records]
    report += [f"Grand total,,{sum(expected):.2f}"] * pick.randint(0, 1)
    assert last_column("/".join(report)) == expected
    assert last_column("/".join([report[0], *records])) == expected


def test_a_batch_is_plain_despite_gaps_and_names_like_totals():
    pick = random.Random(1)
    shops = [pick.choice(["Total Wine", "Aldi", "Spar", None, "Lidl", "Coop"]) for _ in range(5000)]
    cells = pl.DataFrame({"a": shops, "b": [str(pick.randint(1, 9)) for _ in shops]})
    header = Header(Row(1, ["shop", "n"]))
    assert is_plain(cells, header, first=True, last=False)
    total = pl.concat([cells, pl.DataFrame({"a": ["Total"], "b": ["99999"]})])
    assert not is_plain(total, header, first=False, last=True)


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("land,n/World,132/Chad,100/Peru,25/Fiji,7", [100, 25, 7]),
        ("land,n/Chad,100/World,132/Peru,25/Fiji,7", [100, 25, 7]),
        ("item,n/rent,100/food,25/Altogether,125", [100, 25]),
        ("land,sex,n/FR,F,10/FR,M,20/FR,Both,30/DE,F,5/DE,M,7/DE,Both,12", [10, 20, 5, 7]),
        ("Row Labels,n/North,30/a,10/b,20/South,12/c,5/d,7/East,4/e,4/Grand Total,46", [10, 20, 5, 7, 4]),
        ("item,n/rent,100/food,25/bus,7/Count,3", [100, 25, 7]),
        ("month,n/Jan,10/Feb,20/Mar,15/Q1,45/Apr,5/May,7/Jun,9/Q2,21", [10, 20, 15, 5, 7, 9]),
        (
            "day,n/2025-01-01,10/2025-01-02,20/January,30/2025-02-01,5/2025-02-02,6/February,11",
            [10, 20, 5, 6],
        ),
        ("item,n/a,10/b,25/,35", [10, 25]),
        ("item,n/a,10/b,20//,30", [10, 20]),
        ("g,item,n/N,a,10/N,b,20/N Average,,15/S,c,5/S,d,7/S Average,,6", [10, 20, 5, 7]),
    ],
)
def test_sums_under_any_label_stop_and_both_repairs_work(lines, kept):
    assert stop_of(text(lines)).details["settle"][0] == "totals"
    assert last_column(lines, totals="skip") == kept
    assert len(last_column(lines, totals="keep")) == lines.replace("//", "/").count("/")


@pytest.mark.parametrize("figures", [[30, 10, 20], [1, 2, 3, 1, 2, 3], [1, 2, 3, 5, 8, 13], [50, 20, 20, 10]])
def test_small_and_round_numbers_add_up_by_chance(figures):
    lines = "/".join(["name,n", *(f"{name},{n}" for name, n in zip("abcdef", figures, strict=False))])
    assert last_column(lines) == figures


def test_sums_carried_over_a_page_are_not_data():
    lines = "id,item,n/1,a,10/2,b,20/,Carried forward,30/,Brought forward,30/3,c,5"
    assert last_column(lines) == [10, 20, 5]


def test_a_heading_over_parts_of_another_row_is_not_just_skipped():
    lines = "k,n/Food,100/Of which:,/fruit,20/meat,30/Rent,55"
    assert stop_of(text(lines), labels="skip").details["settle"][0] == "skip_rows"
    assert last_column(lines, skip_rows=[3, 4, 5]) == [100, 55]


def test_rows_that_are_indented_under_a_heading_or_a_total_are_the_data():
    lines = 'k,n/Sales,100/Costs,/"  rent",20/"  pay",35'
    assert last_column(lines, totals="skip") == [100, None, 20, 35]
    lines = 'k,n/North,35/"  a",12/"  b",23/South,19/"  c",5/"  d",14/Total,54'
    assert last_column(lines, totals="skip") == [12, 23, 5, 14]


def test_balances_brought_and_carried_forward_are_not_payments():
    content = "k,n\nBalance b/f,500\nshop,-20\npay,100\nBalance c/f,580\n"
    assert stop_of(content).details["settle"][0] == "totals"
    assert rows(content, totals="skip")[1:] == [["shop", -20], ["pay", 100]]


def test_one_stop_names_every_row_that_its_options_decide():
    lines = "k,n/Income,/a,9/b,3/Total income,12/Costs,/c,5/d,2/Total costs,7/Net profit,5"
    stop = stop_of(text(lines))
    assert stop.details["settle"] == ["labels", "totals", "skip_rows"]
    assert "totals on lines 5, 9, 10." in stop.message
    assert last_column(lines, labels="skip", totals="skip") == [9, 3, 5, 2]
    assert last_column(lines, labels="skip", totals="keep", skip_rows=[5, 9]) == [9, 3, 5, 2, 5]


@pytest.mark.parametrize(
    ("lines", "tables"),
    [
        ("name,city/Al,Ayr/Bo,Rye//dept,head/IT,Cy/HR,Di", [["Ayr", "Rye"], ["Cy", "Di"]]),
        ("who,where/Al,Ayr/Bo,Rye//what,whose/Cat,Cy/Dog,Di", [["Ayr", "Rye"], ["Cy", "Di"]]),
        ("Plant,Bed/Rose,N/Iris,S/Fern,N//Tool,Shed/Rake,Old/Hoe,New", [["N", "S", "N"], ["Old", "New"]]),
        ("item,n/a,1/b,2//region,2025/c,5/d,9", [[1, 2], [5, 9]]),
        ("item,2023,2024/a,1,5/b,2,7/area,2021,2022/c,5,1/d,9,3", [[5, 7], [1, 3]]),
        ("item,n/a,1/b,2/c,4/name,qty/pen,3/ink,9", [[1, 2, 4], [3, 9]]),
    ],
)
def test_a_second_table_needs_no_title(lines, tables):
    assert stop_of(text(lines)).details["settle"] == ["table"]
    assert [last_column(lines, table=n) for n in (1, 2)] == tables


def test_a_row_of_labels_may_start_another_table():
    lines = "k,a,b/x,1,2/y,3,9/fruit,ripe,raw/fig,5,6/yam,7,8"
    assert "range to '1:3' or '4:'" in stop_of(text(lines)).message
    assert [last_column(lines, range=cells) for cells in ("1:3", "4:")] == [[2, 9], [6, 8]]


def test_a_second_table_needs_no_gap_if_it_repeats_a_name():
    lines = "item,n/a,1/b,2/region,n/c,5/d,6"
    assert stop_of(text(lines)).details["settle"] == ["table"]
    assert [last_column(lines, table=n) for n in (1, 2)] == [[1, 2], [5, 6]]


def test_a_second_table_of_words_shows_in_a_name_that_it_repeats():
    lines = "name,town/Al,Ayr/Bo,Rye//team,Name/red,Cy/blue,Di"
    assert stop_of(text(lines)).details["settle"] == ["table"]
    assert [last_column(lines, table=n) for n in (1, 2)] == [["Ayr", "Rye"], ["Cy", "Di"]]


@pytest.mark.parametrize("place", ["top", "middle", "invoice"])
def test_sums_with_no_label_of_a_total_are_found_in_a_streamed_file(place):
    amounts = [n % 89 + 1 for n in range(40_000)]
    records = [f"a shop with a long name,item {n % 7},{amount}" for n, amount in enumerate(amounts)]
    whole, half = sum(amounts), sum(amounts[:20_000])
    lines = {
        "top": [f"Company,everything,{whole}", *records],
        "middle": [*records[:20_000], f",,{half}", *records[20_000:], f",,{whole - half}"],
        "invoice": [*records, f"Net,x,{whole}", "VAT,y,900", f"Gross,z,{whole + 900}"],
    }[place]
    content = "\n".join(["shop,item,n", *lines, ""])
    assert stop_of(content).details["settle"][0] == "totals"
    assert load(content, totals="skip").frame["n"].to_list() == amounts


@pytest.mark.parametrize(
    "head", ["item,2023,2024", "item,FY2023,FY2024", ",Jan,Feb", "Income/item,2025-01-01,2025-02-01"]
)
def test_a_table_is_not_skipped_as_the_title_of_the_next(head):
    lines = f"{head}/fees,11,37//cost,plan,actual/rent,53,67/power,97,13"
    assert stop_of(text(lines)).details["settle"] == ["table"]
    assert [last_column(lines, table=table) for table in (1, 2)] == [[37], [67, 13]]


def test_a_short_file_that_ends_at_a_delimiter_seems_cut():
    cut = TABLE + "East,Ely,"
    assert stop_of(cut).details["line"] == 4
    assert rows(cut, footer_rows=1) == SHOPS
    assert rows(cut, short_rows="keep") == rows(cut + "\n") == [*SHOPS, ["East", "Ely", None]]


@pytest.mark.parametrize("word", MEAN.split("|"))
def test_a_mean_in_the_middle_stops_under_each_of_its_names(word):
    sales = [237, 682, 967, 921, 882, 164, 361, 220]
    shops = [[f"shop{n}", f"city{n % 3}", each] for n, each in enumerate(sales)]
    lines = [",".join(map(str, shop)) for shop in shops]
    text = "\n".join(["shop,city,sales", *lines[:4], f"{word.title()},,701.75", *lines[4:], ""])
    assert stop_of(text).details["line"] == 6
    assert rows(text, totals="skip") == [["shop", "city", "sales"], *shops]
