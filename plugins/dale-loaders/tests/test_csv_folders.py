"""Folders and patterns of delimited text, loaded as one table."""

import gzip
from datetime import date
from decimal import Decimal

import pytest

import dale


@pytest.fixture
def load(tmp_path):
    def load(*contents, **params):
        for number, content in enumerate(contents, 1):
            packed = isinstance(content, bytes)
            (tmp_path / f"m{number}.csv{'.gz' * packed}").write_bytes(content if packed else content.encode())
        registry = dale.DataRegistry()
        registry.files.register("sales", tmp_path)
        dale.call_primitive(registry, "load_csv", {"file": "sales", "name": "t", **params})
        return registry.data("t")

    return load


def test_files_are_typed_as_a_whole(load):
    head = "centre,day,amount\n"
    table = load(head + "1100,03/02/2025,5\n", head + "0450,13/02/2025,0.25", head, file_field="from")
    assert table.frame.rows() == [
        ("1100", date(2025, 2, 3), Decimal(5), "m1.csv"),
        ("0450", date(2025, 2, 13), Decimal("0.25"), "m2.csv"),
    ]


def test_fields_line_up_by_name_whatever_their_order_case_spacing_or_delimiter(load):
    third = gzip.compress(b"unit_price,id,note\n7,3,new\n")
    table = load("id,Unit Price\n1,5\n", "Report\n\nunitprice;ID\n6;2\n", third)
    assert table.names == ["id", "Unit Price", "note"]
    assert table.frame.rows() == [(1, 5, None), (2, 6, None), (3, 7, "new")]


def test_a_field_that_may_be_renamed_stops(load):
    files = "id,amount\n1,5\n", "id,amt\n2,6\n"
    with pytest.raises(dale.LoadError, match=r"m2.csv' has 'amt' where 'sales/m1.csv' has 'amount'") as stop:
        load(*files)
    assert stop.value.details["settle"] == ["union"]
    assert load(*files, union=True).frame.rows() == [(1, 5, None), (2, None, 6)]


def test_each_file_loses_its_own_total(load):
    files = [f'item,n\n"a\nb",{n}\nc,20\n\nTotal,{n + 20}\n' for n in (11, 12)]
    assert load(*files, file_field="f").frame.select("n", "f").rows() == [
        *((11, "m1.csv"), (20, "m1.csv")),
        *((12, "m2.csv"), (20, "m2.csv")),
    ]
    assert load(*files, footer_rows=2).column("n").values.to_list() == [11, 12]


def test_a_total_with_no_known_label_is_seen_in_the_middle_of_a_folder(load):
    plain = "shop,n,m\na,101,113\nb,202,224\nc,303,335\nd,9,9\n"
    with pytest.raises(dale.LoadError, match=r"m2.csv.*totals on line 6"):
        load(plain, plain + "Company,615,681\n", plain)


def test_a_doubt_or_a_fault_names_its_file_and_line(load):
    assert "line 3 of 'sales/m2.csv'" in load("k,v\na,1\n", "k,v\nb,2\nc,3x\nd,4\n").doubts["v"].reason
    with pytest.raises(dale.LoadError, match=r"m2.csv.*line 2 has more cells"):
        load("k,v\na,1\n", "k,v\nb,2,3\n")
    with pytest.raises(dale.LoadError, match=r"m1.csv.*cut short"):
        load("k,v,w\na,1,2\nb,1", "k,v,w\nb,2,3\n")


def test_files_that_disagree_are_not_read_each_its_own_way(load):
    table = load("day,pay\n13/02/2025,$5\n", "day,pay\n02/13/2025,€5\n")
    assert set(table.doubts) == {"day", "pay"}


def test_file_field_needs_a_new_name(load):
    with pytest.raises(dale.FieldCollisionError):
        load("k,v\na,1\n", file_field="k")
