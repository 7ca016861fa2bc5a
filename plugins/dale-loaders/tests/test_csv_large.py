"""Files read in blocks, and files read again instead of held. Tiny blocks stand in for large files."""

import pickle
from decimal import Decimal
from importlib import import_module

import polars as pl
import pytest
from grid_files import load
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale_loaders.grids import csv_body, csv_stream, typist
from dale_loaders.grids.csv_blocks import Layout, read_again, read_block

ROWS = "id,shop,a,b,c,d,e,f,amount\n" + "".join(f"{n},s{n % 3},1,x,1,x,1,x,{n % 7}.25\n" for n in range(900))
AMOUNTS = [n % 7 + Decimal("0.25") for n in range(900)]


def in_blocks(patch, *, held, size=600):
    patch.setattr(csv_body, "BLOCK_BYTES", size)
    patch.setattr("dale_loaders.text._TOP_BYTES", 8000)
    patch.setattr(typist, "_CELLS_SAMPLED", 1)
    patch.setattr(import_module("dale_loaders.grids.load_csv"), "_BYTES_WORTH_STREAMING", 0)
    if not held:
        patch.setattr(csv_stream, "HELD_BYTES", 0)
        patch.setattr(csv_stream, "WHOLE_BYTES", 0)


@pytest.fixture
def scanned(tmp_path, monkeypatch):
    """Loads text as if it were too large to hold, for a plan that names `fields`."""
    in_blocks(monkeypatch, held=False)
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", 0)

    def scanned(content, fields=None, **params):
        (tmp_path / "t.csv").write_text(content)
        registry = dale.DataRegistry()
        registry.files.register("t", tmp_path / "t.csv")
        later = dale.Later(fields and frozenset(fields))
        dale.engine.dispatch.dispatch(registry, "load_csv", {"file": "t", "name": "t", **params}, later=later)
        return registry.data("t")

    return scanned


USUAL = [
    "7",
    "1.5",
    "1.250",
    "$3",
    "12%",
    "2025-01-02",
    "03/04/2025",
    "09:30",
    "2025-01-02 10:00Z",
    "true",
    "ab",
    "",
]
LATE = [
    *USUAL,
    *("0.125", "1e-9", "007", "NA", "1,5", "€4", "5 DR", "9" * 20, str(2**53 + 1), "x\ny", "13/04/2025"),
    *("04/13/2025", "13/04/45", "45730", "2025-01-02 10:00", "2025-01-02 10:00-04:00", "9:30", "30:00:00"),
]


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.sampled_from(USUAL), st.lists(st.sampled_from(LATE), min_size=1, max_size=2), st.booleans())
def test_a_column_gets_the_same_type_in_blocks_as_whole(usual, late, held):
    cells = [usual] * 30 + [cell for odd in late for cell in (odd, *[usual] * 12)]
    content = "k;v\n" + "".join(f'row;"{cell}"\n' for cell in cells)

    def outcome():
        table = load(content, header_row=1)
        # Of two cells that contradict each other, either may be named.
        doubts = table.doubts if len(late) == 1 else list(table.doubts)
        return table.schema, table.frame.rows(), doubts, table.traits, table.decisions

    whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        in_blocks(patch, held=held, size=100)
        # A column that starts empty takes its kind from the first cell that it has.
        assert outcome() == whole or (not usual and len(late) > 1)


def test_only_wanted_fields_are_read_and_none_is_held(scanned):
    table = scanned(ROWS, ["amount"])
    assert (table.names, table.max_rows, table.rows.is_built) == (["a", "amount"], 900, False)
    assert table.lazy.select("amount").head(100).collect()["amount"].to_list() == AMOUNTS[:100]
    large = table.lazy.filter(pl.col("amount") > 5).select(pl.col("amount").sum())
    assert table.rows.run(large).item() == sum(amount for amount in AMOUNTS if amount > 5)


def test_the_pieces_of_a_scan_can_be_sent_elsewhere(scanned):
    pieces = [pickle.loads(pickle.dumps(piece)) for piece in scanned(ROWS).rows.pieces]
    assert len(pieces) > 1
    assert pl.concat([piece.collect() for piece in pieces])["amount"].to_list() == AMOUNTS


def test_a_scan_notices_that_its_file_has_changed(scanned, tmp_path):
    table = scanned(ROWS)
    (tmp_path / "t.csv").write_text(ROWS + ROWS)
    with pytest.raises(dale.LoadError, match="changed"):
        table.rows.build()


@pytest.mark.parametrize("row", ["400,s1,1,x,1,x,1,x,1.25,9", "400,s1,1,x,1,x,1,x"])
def test_rows_are_checked_in_the_fields_that_are_not_read(scanned, row):
    with pytest.raises(dale.LoadError, match="line 402"):
        scanned(ROWS.replace("400,s1,1,x,1,x,1,x,1.25", row), ["id"])


def test_a_field_that_is_not_wanted_still_proves_the_order_of_dates(scanned):
    table = scanned("sent,due\n" + "03/04/2025,05/06/2025\n" * 500 + "03/04/2025,05/31/2025\n", ["sent"])
    assert table.frame["sent"].dt.month().unique().to_list() == [3]


def test_rows_that_are_not_data_in_a_file_too_large_to_judge_whole(scanned):
    odd = ROWS.replace("\n300,", "\n\n" + ROWS[: ROWS.index("\n")] + "\n300,") + "Total,,,,,,,,9999\n"
    assert scanned(odd, table="all").frame["amount"].to_list() == AMOUNTS
    assert scanned(ROWS, footer_rows=2, skip_rows=[2, 500]).frame["id"].to_list() == [
        n for n in range(1, 898) if n != 498
    ]


def test_a_total_with_no_known_label_stops_in_a_file_too_large_to_judge_whole(scanned):
    content = "shop,n\n" + "".join(f"s{n},{n}\n" for n in range(2000)) + f"Company,{sum(range(2000))}\n"
    with pytest.raises(dale.LoadError, match="totals on line 2002"):
        scanned(content)
    assert (scanned(content, totals="skip").height, scanned(content, totals="keep").height) == (2000, 2001)


def test_clearing_a_block_quickly_misses_no_row_in_its_middle(monkeypatch):
    in_blocks(monkeypatch, held=True)
    monkeypatch.setattr(csv_stream, "_EDGE_ROWS", 5)
    lines = ["shop,n,m", *(f"s{n},{n},7" for n in range(2000))]
    for odd in ("shop,n,m", f"Subtotal,{sum(range(1010))},7070", "Subtotal,,7070"):
        assert load("\n".join([*lines[:1011], odd, *lines[1011:], ""]), totals="skip").height == 2000


def test_a_total_is_proved_by_the_whole_file_when_that_fits(monkeypatch):
    in_blocks(monkeypatch, held=True)
    content = "shop,n\n" + "".join(f"s{n},{n}\n" for n in range(900)) + f"Total,{sum(range(900))}\n"
    assert load(content).height == 900


def test_a_late_letter_in_another_encoding(monkeypatch):
    in_blocks(monkeypatch, held=True)
    assert (
        load((ROWS + "900,Müller Söhne,1,x,1,x,1,x,1\n").encode("cp1252")).frame["shop"][-1] == "Müller Söhne"
    )


@pytest.mark.parametrize("shop", ["s{}", " s{} "])
def test_spaces_around_cells_in_a_file_with_quotes(scanned, shop):
    rows = (f'{n},{shop.format(n % 3)},1,x,1,"x, y",1, a remark ,{n % 7}.25\n' for n in range(900))
    loaded = scanned("id,shop,a,b,c,d,e,f,amount\n" + "".join(rows), {"shop", "amount"}).frame
    assert loaded["shop"].to_list() == [f"s{n % 3}" for n in range(900)]
    assert loaded["amount"].to_list() == AMOUNTS


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.text('a ,\n"', max_size=4), st.booleans(), st.integers(0, 2)), min_size=6, max_size=6
    )
)
def test_spaces_go_from_around_cells_and_stay_inside_quotes(cells):
    written, meant = [], []
    for text, quoted, spaces in cells:
        quoted |= any(mark in text for mark in ',\n"')
        cell = '"' + text.replace('"', '""') + '"' if quoted else text
        written.append(f"{' ' * spaces}{cell}{' ' * (2 - spaces)}")
        meant.append((text if quoted else text.strip()) or None)
    layout = Layout(",", 3, 3, 3)
    data = layout.header + f"{','.join(written[:3])}\n{','.join(written[3:])}\r\n".encode()
    block = read_block(data, layout)
    assert block.cells.rows() == [tuple(meant[:3]), tuple(meant[3:])]
    assert read_again(data, layout, [0, 1, 2], padded=block.padded).equals(block.cells)
