"""Files and overrides that cannot be read, and the limits."""

import gzip

import pytest
from grid_files import load
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale_loaders.grids import csv_body


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("p,q\n1,2\n3,4,5\n6,7\n", "line 3 has more cells"),
        ("p,q\nw,x\nx,y,z\n", "line 3 has more cells"),
        ("p,q\nx,y,z\nw,x\nu,v\n", "line 2 has more cells"),
        ("p,q\n1,2,3\n4,5,6\n", "line 2 has more cells"),
        ("p,q\n1,2,\n3,4,5\n6,7,\n", "line 3 has more cells"),
        ('Title\n\np,q\n1,"two\nlines"\n\n3,4,5\n', "line 7 has more cells"),
        ("name\nAyr\nRye, Kent\nDeal\n", "line 3 has more cells"),
        ('p,q\n1,2\n3,"four\n5,6\n', "line 3 opens a quote"),
        ('p,q\n1,"two\n3,"four"\n', "line 2 opens a quote"),
        ('p,q\n1,"two', "line 2 opens a quote"),
        ('"p,q\n1,2\n', "line 1 opens a quote"),
        ("", "is empty"),
        ("\ufeff \n,,\n", "is empty"),
        (b"PK\x03\x04\x14\x00", "load_excel"),
        ("c," * 20_001, "20,000 columns"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_the_error_names_the_line_and_the_cause(content, words):
    with pytest.raises(dale.LoadError, match=words):
        load(content)


@pytest.mark.parametrize("last", ["7,c", "7,c,4", "7"])
def test_a_file_cut_short_stops_and_both_repairs_hold(last):
    content = "id,name,amt,note\n1,a,10,x\n2,b,20,y\n" + last
    with pytest.raises(dale.LoadError, match=r"line 4.*cut short") as stop:
        load(content)
    assert stop.value.details["settle"] == ["footer_rows", "short_rows"]
    assert load(content, footer_rows=1).column("id").values.to_list() == [1, 2]
    assert load(content, short_rows="keep").column("id").values.to_list() == [1, 2, 7]


def test_half_a_row_is_not_taken_for_a_total():
    with pytest.raises(dale.LoadError, match="cut short"):
        load("id,name,amt\n1,a,10\n2,b,20\n3,c")


def test_a_remark_with_no_line_end_is_not_a_file_cut_short():
    assert load("id,amt\n1,10\n2,20\n(2 rows)").height == 2


def test_a_row_with_too_many_cells_can_be_skipped():
    assert load("p,q\n1,2\n3,4,5\n6,7\n", skip_rows=[3]).frame.rows() == [(1, 2), (6, 7)]


@pytest.mark.parametrize(("bad", "words"), [("1,2,3", "has more cells"), ('1,"2', "opens a quote")])
def test_lines_are_counted_across_blocks(monkeypatch, bad, words):
    monkeypatch.setattr(csv_body, "BLOCK_BYTES", 500)
    with pytest.raises(dale.LoadError, match=f"line 602 {words}"):
        load("p,q\n" + '1,"a\nb"\n' * 300 + bad + "\n" + "4,5\n" * 900)


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"delimiter": "::"}, dale.InvalidParamsError),
        ({"delimiter": '"'}, dale.InvalidParamsError),
        ({"encoding": "klingon"}, dale.InvalidParamsError),
        ({"date_format": "DD/MM/YYYY"}, dale.InvalidParamsError),
        ({"date_format": "%Y %H"}, dale.InvalidParamsError),
        ({"types": {"p": "money"}}, dale.InvalidParamsError),
        ({"types": {"pp": "text"}}, dale.FieldNotFoundError),
        ({"header_row": 9}, dale.LoadError),
    ],
)
def test_wrong_overrides(params, error):
    with pytest.raises(error):
        load("p,q\n1,2\n", **params)


@pytest.mark.parametrize(
    "content",
    [
        b"p,q\n" + b"1,2\n" * 300_000,
        gzip.compress(b"p,q\n" + b"1,2\n" * 300_000),
        b",".join(b"f%dx" % n for n in range(2000)) + b"\n" + b"1\n" * 50_000,
    ],
    ids=["file", "gzip", "short rows under a wide header"],
)
def test_what_would_not_fit_is_refused(content):
    with pytest.raises(dale.RegistryLimitError, match="max_total_bytes"):
        load(content, limits=dale.RegistryLimits(max_total_bytes=1_000_000))


PIECES = [
    *',,,;\t|\n\n\n\r" -+.$%(:é\0',
    *("1", "007", "1,234", "1.234", "1e999", "9" * 20, "NA", "true", "Total", "kg", "name", "2024", "inf"),
    *("2024-02-30", "01/02/2024", "13/01/24", "3 Mar 2024", "T10:00", " 9:30 pm", "Z", "sep=;", "```", "#"),
]
OVERRIDES = st.fixed_dictionaries(
    {},
    optional={
        "header_row": st.integers(0, 3),
        "footer_rows": st.integers(0, 3),
        "decimal": st.sampled_from(".,"),
        "date_format": st.sampled_from(["%d/%m/%Y", "%Y", "%y%m%d %H:%M%z"]),
        "delimiter": st.sampled_from(", \\^"),
    },
)


@settings(derandomize=True, deadline=None, database=None, max_examples=250)
@given(st.lists(st.sampled_from(PIECES), max_size=30), OVERRIDES)
def test_any_text_loads_or_is_refused(pieces, overrides):
    try:
        table = load("".join(pieces), **overrides)
    except dale.LoadError as error:
        assert len(error.message) < 1000
    else:
        assert len(set(table.names)) == table.frame.width


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n{"a": 1, "b": 2},\n{"a": 3, "b": 4}\n]', "load_json"),
        ('{"a":1,"b":2}\n{"a":3,"b":4}\n', "load_jsonl"),
        ("<!DOCTYPE html>\n<p>Please sign in, then retry</p>\n", "HTML"),
    ],
)
def test_text_of_another_format(text, cause):
    with pytest.raises(dale.LoadError, match=cause):
        load(text)
