"""Parquet that other programs wrote."""

import io
import random
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dale
from dale.testing import call, run
from dale_loaders.records import parquet_footer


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


ID, EVENING = uuid.UUID(int=2**127 + 5), datetime(2020, 1, 1, 20, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "kind", "loaded"),
    [
        (19.99, pa.float32(), 19.99),
        ({"xs": [19.99]}, pa.struct([("xs", pa.list_(pa.float32()))]), {"xs": [19.99]}),
        (5, pa.uint64(), 5),
        (ID.bytes, pa.uuid(), str(ID)),
        (EVENING, pa.timestamp("us", "Z"), EVENING),
        (EVENING, pa.timestamp("us", "+05:30"), "2020-01-02T01:30:00+05:30"),
        (EVENING, pa.timestamp("ms", "-03:30"), "2020-01-01T16:30:00-03:30"),
        (Decimal("-1.10"), pa.decimal256(40, 2), Decimal("-1.10")),
        (Decimal("0.10"), pa.decimal256(76, 38), Decimal("0.1")),
        (Decimal("1e50"), pa.decimal256(76, 0), 1e50),
        ([("a", 1)], pa.map_(pa.string(), pa.int32()), {"a": 1}),
    ],
    ids=str,
)
def test_arrows_types(path, value, kind, loaded):
    pq.write_table(pa.table({"v": pa.array([value, None], kind)}), path)
    assert run("load_parquet", file=path) == [{"v": loaded}, {"v": None}]


def test_uuids_inside_records_and_lists_are_text(path):
    ids = pa.array([ID.bytes], pa.uuid())
    inner = pa.StructArray.from_arrays(
        [pa.array([b"x"]), pa.ListArray.from_arrays([0, 1], ids)], ["raw", "ids"]
    )
    pq.write_table(pa.table({"v": inner}), path)
    assert run("load_parquet", file=path) == [{"v": {"raw": b"x", "ids": [str(ID)]}}]


def test_int96_times_reach_the_year_9999(path):
    rows = [{"until": datetime(9999, 12, 31), "all": [datetime(1500, 1, 1)]}]
    pq.write_table(pa.Table.from_pylist(rows), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert run("load_parquet", file=path) == rows


def lazily(path, limit=10**9):
    registry = dale.DataRegistry(dale.RegistryLimits(max_total_bytes=limit))
    registry.files.register("rows", path)
    dale.run_step(registry, dale.load_step(registry, "rows"), dale.ActionLog(), later=dale.Later())
    return registry.stored("rows")


def test_a_file_larger_than_the_limit_is_filtered_in_the_scan(path):
    pl.select(n=pl.int_range(500_000), small=pl.lit(1, pl.Int8)).write_parquet(path, row_group_size=20_000)
    table = lazily(path, limit=500_000)
    query = table.lazy.filter(pl.col("n") < 2)
    assert "SELECTION" in query.explain()
    assert table.rows.run(query).rows() == [(0, 1), (1, 1)]


def test_a_file_that_changes_before_it_is_read_is_named(path):
    pl.select(n=pl.int_range(500_000)).write_parquet(path)
    table = lazily(path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(dale.LoadError, match="'rows' changed"):
        table.rows.build()


@pytest.mark.parametrize("count", [3, 300_000])
def test_late_offsets_settle_the_type_of_iso_text(path, count):
    cells = [None] * count + ["2024-01-01"] * count + ["", "2024-01-01T23:00:00-05:00"]
    pl.DataFrame({"at": cells, "name": "x"}).write_parquet(path)
    table = call("load_parquet", file=path)[1].data("result")
    assert table.traits == {"at": dale.Traits(pl.Datetime("us", "UTC"), shifted=True)}
    assert table.column("at").cell(-2) is None


def test_sizes_agree_with_pyarrow_even_if_a_value_looks_like_a_chunk(path):
    for text in ("plain", "\x15\x02\x16\x7f\x16\x7f\x16"):
        pq.write_table(pa.table({"s": [text] * 10, "xs": [[1, 2]] * 10}), path, row_group_size=4)
        groups = list(map(pq.read_metadata(path).row_group, range(3)))
        sizes = [sum(group.column(place).total_uncompressed_size for group in groups) for place in (0, 1)]
        leaves = parquet_footer.read_footer(io.BytesIO(path.read_bytes()), {}).leaves
        assert [(leaf.values, leaf.size) for leaf in leaves] == list(zip((10, 20), sizes, strict=True))


def test_long_text_that_every_row_repeats_is_priced(path):
    repeated = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 100_000])
    pq.write_table(pa.table({"v": repeated}), path, store_schema=False, write_statistics=False)
    with pytest.raises(dale.RegistryLimitError, match="once decompressed"):
        lazily(path)
