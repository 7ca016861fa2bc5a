"""What is written, and what happens to the old file when writing fails."""

import csv
import gzip
import json
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

import dale
from dale.testing import run
from dale_loaders.exports.formulas import unescaped

SUFFIXES = ["csv", "csv.gz", "json", "jsonl", "parquet", "xlsx"]


@pytest.fixture
def written(tmp_path):
    def written(handle, suffix, **params):
        run("export_handle", handle=handle, destination=tmp_path / f"out.{suffix}", **params)
        return (tmp_path / f"out.{suffix}").read_bytes()

    return written


def export(value, path, name="out", **options):
    registry = dale.DataRegistry()
    registry.files.register_output(name, path, **options)
    registry.create("list", value, name="rows")
    return dale.call_primitive(registry, "export_handle", {"handle": "rows", "destination": name}).result


def test_the_result_tells_of_the_file_and_never_its_content(tmp_path):
    result = export([{"a": "x"}, {"a": "y"}], tmp_path / "t.csv")
    assert result == {"handle": "rows", "destination": "out", "format": "csv", "rows": 2, "bytes": 6}


def test_format_comes_from_the_parameter_then_the_name_then_the_path(tmp_path, written):
    assert written([{"a": 1}], "csv", format="jsonl") == b'{"a":1}\n'
    assert export([], tmp_path / "t.csv", name="report.json")["format"] == "json"
    assert export([], tmp_path / "t.NDJSON", name="report.v2")["format"] == "jsonl"
    with pytest.raises(dale.InvalidParamsError, match="Set format"):
        export([], tmp_path / "t.dat")


def test_tsv_has_tabs_and_gz_is_compressed(written):
    assert written([{"a": 1, "b": "x,y"}], "tsv") == b"a\tb\n1\tx,y\n"
    assert gzip.decompress(written([{"a": 1}], "csv.gz")) == b"a\n1\n"


def test_csv_cells(written):
    row = {"day": date(2024, 1, 2), "at": datetime(2024, 1, 2, 3, tzinfo=UTC), "price": Decimal("1.10")}
    row |= {"tags": ["a", "é"], "who": {"n": 1}, "none": None, "empty": "", "": 'say "hi"\nbye'}
    assert list(csv.reader(written([row], "csv").decode().splitlines(keepends=True))) == [
        list(row),
        ["2024-01-02", "2024-01-02T03:00:00+00:00", "1.10", '["a","é"]', '{"n":1}', "", "", 'say "hi"\nbye'],
    ]


def test_a_missing_value_in_the_only_field_is_no_blank_line(written):
    assert written([{"a": None}, {"a": 1}], "csv") == b'a\n""\n1\n'


def test_an_empty_result_keeps_its_header(written):
    empty = pl.DataFrame(schema={"a": pl.Int64, "b": pl.String})
    assert written(empty, "csv") == b"a,b\n"
    assert written(empty, "json") == b"[]\n"
    assert pl.read_parquet(written(empty, "parquet")).schema == empty.schema


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_with_no_fields_and_no_rows_is_written(tmp_path, suffix):
    assert export([], tmp_path / f"t.{suffix}")["rows"] == 0


def test_rows_with_no_fields_fit_only_json(written):
    assert json.loads(written([{}, {}], "json")) == [{}, {}]
    with pytest.raises(dale.ExportError, match="no fields"):
        written([{}, {}], "csv")


@pytest.mark.parametrize(
    ("value", "as_json", "as_csv"),
    [
        ({"a": 1, "b": 2}, {"a": 1, "b": 2}, b"key,value\na,1\nb,2\n"),
        ({"a": {"n": 1}}, {"a": {"n": 1}}, b"key,n\na,1\n"),
        ({"a": [{"n": 1}, {"n": 2}]}, {"a": [{"n": 1}, {"n": 2}]}, b"key,n\na,1\na,2\n"),
        ({7: "x"}, [{"key": 7, "value": "x"}], b"key,value\n7,x\n"),
        ({None: 1, "a": 2}, [{"key": None, "value": 1}, {"key": "a", "value": 2}], b"key,value\n,1\na,2\n"),
        ({("a", 1): 2}, [{"key_1": "a", "key_2": 1, "value": 2}], b"key_1,key_2,value\na,1,2\n"),
        ([{"key": ("a", 1)}], [{"key": ["a", 1]}], b'key\n"[""a"",1]"\n'),
        ({"b", "a"}, ["a", "b"], b"value\na\nb\n"),
        ({}, {}, b"key,value\n"),
        ([{"$0": 1}], [{"$0": 1}], b"$0\n1\n"),
    ],
)
def test_dicts_sets_and_composite_keys(written, value, as_json, as_csv):
    assert json.loads(written(value, "json")) == as_json
    assert written(value, "csv") == as_csv


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r1", "  =1", "＝1", "-1\n=2", "-A1"]
)
def test_a_formula_stays_text_in_cells_headers_and_mixed_fields(tmp_path, text):
    result = export([{text: text, "mixed": text}, {"mixed": -1}], path := tmp_path / "t.csv")
    with path.open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[f"'{text}", "mixed"], [f"'{text}"] * 2, ["", "-1"]]
    assert result["escaped_formulas"] == 3


@pytest.mark.parametrize(
    "value",
    [-5, -1e-30, "-5", "-1.5e3", "-$4.50", "-12%", "+14155550100", "+44 20 7946 0958", "-", "a=b", "é"],
)
def test_numbers_and_plain_text_are_left_alone(tmp_path, value):
    result = export([{"v": value}], path := tmp_path / "t.csv")
    assert path.read_text(encoding="utf-8") == f"v\n{value}\n"
    assert "escaped_formulas" not in result


def test_only_the_host_can_keep_formulas(tmp_path, written):
    export([{"v": "=1+1"}], path := tmp_path / "t.csv", escape_formulas=False)
    assert path.read_text() == "v\n=1+1\n"
    with pytest.raises(dale.InvalidParamsError):
        written([{"v": "=1+1"}], "csv", escape_formulas=False)


def test_escaping_leaves_the_handle_and_json_alone(written):
    table = dale.to_table([{"v": "=1+1"}])
    written(table, "csv")
    assert written(table, "jsonl") == b'{"v":"=1+1"}\n'


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_same_rows_give_the_same_bytes(written, monkeypatch, suffix):
    frame = pl.DataFrame({"n": range(300), "s": ["a", "b", None] * 100})
    first = written(frame, suffix)
    monkeypatch.setattr("time.time", lambda: 2e9)
    assert written(pl.concat([frame[:7], frame[7:]], rechunk=False), suffix) == first


def test_an_input_is_never_overwritten(tmp_path):
    (path := tmp_path / "t.json").write_text("[1]")
    files = dale.FileRegistry()
    files.register("source", path)
    files.register_output("out", path)
    registry = dale.DataRegistry(files=files)
    registry.create("list", [2], name="rows")
    with pytest.raises(dale.ExportError, match="also an input"):
        dale.call_primitive(registry, "export_handle", {"handle": "rows", "destination": "out"})
    assert path.read_text() == "[1]"


FULL_DISK = """
import pathlib, resource, sys
import dale, dale.testing
rows = [{"n": n * n, "s": str(hash((n, 1)))} for n in range(20_000)]
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        dale.testing.run("export_handle", handle=rows, destination=path)
    except dale.DaleError as error:
        print(error.code)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    for suffix in SUFFIXES:
        (tmp_path / f"t.{suffix}").write_text("old")
    done = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, tmp_path], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["EXPORT_ERROR"] * len(SUFFIXES), "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * len(SUFFIXES)


@pytest.mark.parametrize("text", ["=1+1", "'=1", "''-5", "'tis", "-5", "+1-555-0100", "+44 20 7946 0958"])
def test_escaping_can_be_undone(written, text):
    cells = [row[0] for row in csv.reader(written([{"v": text}], "csv").decode().splitlines())]
    assert unescaped(pl.Series(cells)).to_list() == ["v", text]


def export_unbuilt(query, rows, path, checks=()):
    registry = dale.DataRegistry(dale.RegistryLimits(max_total_bytes=1_000_000))
    registry.files.register_output("out", path)
    registry.create("list", dale.Table.scan(query, rows, counted=False, checks=checks), name="rows")
    return dale.call_primitive(registry, "export_handle", {"handle": "rows", "destination": "out"}).result


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet"])
def test_rows_that_do_not_fit_are_streamed_to_the_same_bytes(tmp_path, written, suffix):
    frame = pl.select(n=pl.int_range(400_000))
    frame = frame.with_columns(s=pl.when(pl.col("n") == 300_001).then(pl.lit(" x")).otherwise(pl.lit("y")))
    frame.write_parquet(source := tmp_path / "source.pq", row_group_size=50_000)
    kept = pl.col("n") % 7 > 0
    result = export_unbuilt(pl.scan_parquet(source).filter(kept), 400_000, path := tmp_path / f"big.{suffix}")
    assert result["rows"] == 400_000 - len(range(0, 400_000, 7))
    assert path.read_bytes() == written(frame.filter(kept), suffix)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_fault_in_a_late_row_leaves_no_file(tmp_path, suffix):
    def check():
        raise dale.NumberOverflowError("Too large.")

    pl.select(n=pl.int_range(900_000)).write_parquet(source := tmp_path / "source.pq", row_group_size=50_000)
    query = pl.scan_parquet(source).select((pl.col("n") * 2400).cast(pl.Int32))
    with pytest.raises(dale.NumberOverflowError):
        export_unbuilt(query, 900_000, tmp_path / f"big.{suffix}", [check])
    assert list(tmp_path.iterdir()) == [source]
