"""A cluster gives the rows that one process does, in the same order."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from cluster_cases import CHAINS, SINGLE_STEPS, TABLES, join, measures, step, tables_for
from polars.testing import assert_frame_equal

import dale
import dale_dask

TPCH = sorted(Path(__file__).parents[3].glob("tests/tpch/q*.json"))


def assert_same(found, expected):
    assert_frame_equal(found.table, expected.table, check_exact=True)
    shapes = [(each.data.kind, each.data.key_fields, each.data.holds) for each in (found, expected)]
    assert shapes[0] == shapes[1]


@pytest.mark.parametrize("name", [*SINGLE_STEPS, *CHAINS])
def test_steps_in_many_pieces(name, spread, whole):
    steps = CHAINS.get(name) or [SINGLE_STEPS[name]]
    assert_same(spread(*steps, **tables_for(steps)), whole(*steps, **tables_for(steps)))


@pytest.fixture(scope="session")
def tpch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpch")
    command = [Path(sys.executable).with_name("tpchgen-cli"), "parquet", "-s", "0.01", "-o", folder]
    subprocess.run(command, check=True, capture_output=True)
    return {path.stem: path for path in folder.glob("*.parquet")}


@pytest.mark.parametrize("plan", TPCH, ids=lambda path: path.stem)
def test_tpch(plan, tpch, cluster):
    files = {name: path for name, path in tpch.items() if f'"{name}"' in plan.read_text()}
    found = dale_dask.run_plan(plan, scheduler=cluster.address, piece_bytes=4_000_000, **files)
    assert_same(found, dale.run_plan(plan, **files))


def test_floats_too_large_to_add_in_parts_are_added_by_key(spread, whole):
    rows = TABLES["sales"].with_columns(pl.col("weight") * 1e200)
    total = step("aggregate", by=["town"], measures=measures("sum", field="weight"))
    assert_same(spread(total, sales=rows), whole(total, sales=rows))


def test_keys_that_come_in_order_are_merged_where_they_are(spread, whole):
    rows = pl.select(id=pl.int_range(3_000) // 7, price=pl.int_range(3_000))
    total = step("aggregate", by=["id"], measures=measures("sum", "first", "last"))
    assert_same(spread(total, sales=rows), whole(total, sales=rows))


def test_small_tables_have_their_remarks_after_the_run(spread, whole):
    found, expected = (run(join(), **tables_for([join()])).log.entries[-1].notes() for run in (spread, whole))
    assert found == expected != []


def test_loose_keys_meet(spread, whole):
    left = pl.DataFrame({"name": [f"Name {n % 90}" for n in range(400)]})
    right = pl.DataFrame({"name": [f"NAME{n}" for n in range(300)], "n": range(300)})
    matching = join("a", "b", on=["name"], match="loose", how="full")
    assert_same(spread(matching, a=left, b=right), whole(matching, a=left, b=right))


def test_folders_of_csv_and_parquet_are_read_by_the_workers(spread, whole, tmp_path, monkeypatch):
    from dale_loaders.grids import csv_stream

    monkeypatch.setattr(csv_stream, "HELD_BYTES", 0)
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
    for part in range(3):
        rows = pl.select(id=pl.int_range(part * 30_000, (part + 1) * 30_000)).with_columns(n=pl.col("id") % 7)
        # Only the last file shows that `n` has decimals.
        rows.with_columns(pl.col("n") / 2 if part == 2 else "n").write_csv(tmp_path / "a" / f"{part}.csv")
        rows.with_columns(note=pl.lit("x")).write_parquet(tmp_path / "b" / f"{part}.parquet")
    steps = [
        {"primitive": "load_parquet", "file": "b", "file_field": "file"},
        join("a", "s1", on=["id"]),
        step("aggregate", "s2", by=["file", "n_right"], measures=measures("sum", field="n")),
    ]
    files = {"a": tmp_path / "a", "b": tmp_path / "b"}
    sent = []
    monkeypatch.setattr("dale_dask.moves.Parcel", sent.append)
    assert_same(spread(*steps, piece_bytes=1_500_000, **files), whole(*steps, **files))
    assert sent == []
