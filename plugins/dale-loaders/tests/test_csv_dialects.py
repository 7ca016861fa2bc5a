"""Delimiters, line ends, encodings, quotes and padding."""

import csv
import gzip
import io

import pytest
from grid_files import load, rows
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale_loaders.grids import csv_blocks, csv_body

PARTS = [["part", "units"], ["bolt", 12], ["nut", 7]]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("last", [True, False])
def test_any_delimiter_and_line_end(delimiter, end, last):
    text = end.join(delimiter.join(map(str, row)) for row in PARTS) + end * last
    assert rows(text) == PARTS


@pytest.mark.parametrize(
    "text",
    [
        "part,units\r\nbolt,12\nnut,7\r",
        "sep=;\npart;units\nbolt;12\nnut;7\n",
        '"sep=^"\r\npart^units\r\nbolt^12\r\nnut^7\r\n',
        '"part","units"\n"bolt","12"\n"nut","7"\n',
        "part , units\n bolt ,  12\nnut, 7 \n",
        '"part", "units"\n"bolt", "12" \n"nut", "7"\n',
        "part,units,\nbolt,12,\nnut,7,\n",
        "part,units\nbolt,12,,\nnut,7,,\n",
        "part,units,\nbolt,12\nnut,7\n",
        "\n\npart,units\n\nbolt,12\n   \n,\nnut,7\n,\n\n",
        "Parts, by size\nStore 4, aisle B\npart;units\nbolt;12\nnut;7\n",
    ],
)
def test_spellings_of_one_table(text):
    table = load(text)
    assert [table.names, *map(list, table.frame.rows())] == PARTS
    assert not table.warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_encodings(encoding):
    text = "straße,größe\nBäckerei Jörg,1\nCrème brûlée à Orléans,2\n"
    expected = [["straße", "größe"], ["Bäckerei Jörg", 1], ["Crème brûlée à Orléans", 2]]
    assert rows(text.encode(encoding)) == expected


def test_given_encoding_and_delimiter():
    assert rows("имя:n\nЯ:1\n".encode("koi8-r"), encoding="koi8-r", delimiter=":") == [["имя", "n"], ["Я", 1]]


def test_gzip():
    assert rows(gzip.compress(b"part,units\nbolt,12\nnut,7\n")) == PARTS


def test_large_files_have_the_same_encodings():
    text = "name,n\n" + "plain,1\n" * 80_000 + "Grüße aus Köln für Jürgen,2\n"
    for data in (text.encode("cp1252"), text.encode("utf-8-sig"), text.encode("utf-16")):
        table = load(data)
        assert (table.names, table.height) == (["name", "n"], 80_001)
        assert table.frame.row(-1) == ("Grüße aus Köln für Jürgen", 2)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ('3/4" hose', '3/4" hose'),
        ('2" by 4"', '2" by 4"'),
        ('"Tiny" Tim', '"Tiny" Tim'),
        ('"a "b" c"', '"a "b" c"'),
        ('"say ""when"""', 'say "when"'),
        ('"one, two\r\nthree"', "one, two\r\nthree"),
        ('"  kept  "', "  kept  "),
        ("'A1", "'A1"),
        ("a;b|c", "a;b|c"),
    ],
)
def test_a_cell_keeps_its_characters(written, read):
    assert rows(f"item,n\n{written},1\n{written},2\n")[1:] == [[read, 1], [read, 2]]


def test_text_that_starts_like_zlib():
    assert rows("x^2,y\nx^3,1\n") == [["x^2", "y"], ["x^3", 1]]


def test_one_column_keeps_other_delimiters():
    assert rows("tags\nred\nred;blue\ngreen\n") == [["tags"], ["red"], ["red;blue"], ["green"]]
    assert rows("cost\n1,5\n20\n3,25\n") == [["cost"], [1.5], [20], [3.25]]


def test_short_rows_are_filled_on_request():
    table = load('a,b,c\n1,"x\ny",3\n4,z\n5,w,6\n', short_rows="keep")
    assert table.frame.rows() == [(1, "x\ny", 3), (4, "z", None), (5, "w", 6)]
    with pytest.raises(dale.LoadError, match="line 3"):
        load("a,b,c\r\n1,x,\r\n4,z\r\n")
    assert load("a,b,c\r\n1,x,\r\n\r\n4,z,\r\n").height == 2


def test_the_end_of_file_byte_of_dos_is_ignored():
    assert rows("a,b\r\nx,1\r\n\x1a") == rows("a,b\r\nx,1\x1a") == [["a", "b"], ["x", 1]]


def test_an_exports_apostrophe_is_taken_off():
    assert rows("'=k,v\n'+44 20 7946 0958,1\n''=x,2\n'tis,3\n") == [
        ["=k", "v"],
        ["+44 20 7946 0958", 1],
        ["'=x", 2],
        ["'tis", 3],
    ]


@settings(derandomize=True, deadline=None, database=None, max_examples=120)
@given(
    st.lists(
        st.lists(st.text('ab,"\n\r é', max_size=5).map("x{}x".format), min_size=2, max_size=2), max_size=9
    ),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 60),
)
def test_blocks_may_end_anywhere(cells, end, block_bytes):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if end == "\n" else csv.QUOTE_MINIMAL
    csv.writer(text, lineterminator=end, quoting=quoting).writerows([["p", "q"], *cells])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_body, "BLOCK_BYTES", block_bytes)
        assert rows(text.getvalue()) == [["p", "q"], *cells]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.lists(st.sampled_from(["a", ",", ",", '"', '""', '"a"', " ", "\n", "\n", "\r\n", "\r"]), max_size=14)
)
def test_both_readers_agree(pieces):
    def outcome():
        try:
            table = load("p,q\n" + "".join(pieces), header_row=1, delimiter=",")
        except dale.LoadError as error:
            return error.message
        return table.frame.rows()

    first = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_blocks, "_tidy", lambda data, layout, places: None)
        assert outcome() == first
