"""Parquet that other programs wrote."""

import random
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

import dale
from dale.testing import run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data[1].parquet"


def test_types_are_kept_or_widened(path):
    row = {"small": 1, "huge": 2**64 - 1, "label": "x", "price": Decimal("1.10"), "day": date(2024, 1, 2)}
    narrow = {"small": pl.Int8, "huge": pl.UInt64, "label": pl.Categorical}
    pl.DataFrame([row | {"ratio": float("nan")}], schema_overrides=narrow).write_parquet(path)
    assert run("load_parquet", file=path) == [row | {"ratio": None}]


def test_raw_bytes_are_not_taken_for_mixed_values(path):
    rows = [{"blob": b"[1]", "inner": {"blobs": [b"12", b"\xff"]}}]
    pl.DataFrame(rows).write_parquet(path)
    assert run("load_parquet", file=path) == rows


@pytest.mark.parametrize("listed", ['["v", "gone"]', "not JSON", "3"])
def test_stale_metadata_is_not_believed(path, listed):
    pl.DataFrame({"v": ["plain", "!text"]}).write_parquet(path, metadata={"dale.mixed": listed})
    assert run("load_parquet", file=path) == [{"v": "plain"}, {"v": "!text"}]


def test_a_date_beyond_the_calendar_is_refused(path):
    pl.DataFrame({"until": pl.Series([2**31 - 1]).cast(pl.Date)}).write_parquet(path)
    with pytest.raises(dale.LoadError, match="'until' has a date outside"):
        run("load_parquet", file=path)


@pytest.mark.parametrize(
    "column",
    [
        pl.repeat(7, 1_000_000),
        pl.repeat(7, 1_000_000).implode(),
        pl.int_range(50).cast(pl.String) + "x" * 100_000,
    ],
    ids=["rows", "one long list", "long text"],
)
def test_size_is_judged_before_decompressing(path, column, monkeypatch):
    pl.select(v=column).write_parquet(path)
    monkeypatch.delattr(pl.LazyFrame, "collect")
    with pytest.raises(dale.RegistryLimitError, match="max_total_bytes"):
        run("load_parquet", file=path, limits=dale.RegistryLimits(max_total_bytes=2_000_000))


def test_other_files_and_damaged_ones_are_load_errors(path):
    pl.DataFrame({"n": range(50), "s": ["abc"] * 50}).write_parquet(path)
    whole = path.read_bytes()
    for data in (
        b"n,s\n1,abc\n",
        b"PAR1",
        whole[:-20],
        whole[:4] + random.Random(1).randbytes(200) + whole[204:],
    ):
        path.write_bytes(data)
        with pytest.raises(dale.LoadError, match="Parquet"):
            run("load_parquet", file=path)
