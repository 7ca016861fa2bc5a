"""A folder of JSON, text or Parquet files is one table."""

import gzip
import json
from decimal import Decimal

import polars as pl
import pytest

import dale
from dale.testing import run

WRITERS = {
    "json": lambda path, rows: path.write_text(json.dumps(rows)),
    "jsonl": lambda path, rows: path.write_text("\n".join(map(json.dumps, rows))),
    "parquet": lambda path, rows: pl.DataFrame(rows, schema=None if rows else {"n": pl.Int64}).write_parquet(
        path
    ),
}


def load(folder, loader, **params):
    registry = dale.DataRegistry()
    registry.files.register("all", folder)
    dale.call_primitive(registry, f"load_{loader}", {"file": "all", "name": "rows", **params})
    return registry.get("rows")


@pytest.mark.parametrize("kind", WRITERS)
def test_fields_are_lined_up_by_name_and_typed_as_a_whole(tmp_path, kind):
    files = {
        1: [{"n": 1, "s": "a"}],
        2: [{"n": 2, "s": "b"}] * 2,
        3: [],
        10: [{"S": "c", "n": 2.5, "new": True}],
    }
    for number, rows in files.items():
        WRITERS[kind](tmp_path / f"{number}.{kind}", rows)
    assert load(tmp_path, kind, file_field="from") == [
        {"n": 1, "s": "a", "new": None, "from": f"1.{kind}"},
        *[{"n": 2, "s": "b", "new": None, "from": f"2.{kind}"}] * 2,
        {"n": 2.5, "s": "c", "new": True, "from": f"10.{kind}"},
    ]


@pytest.mark.parametrize("kind", WRITERS)
def test_the_broken_file_is_named(tmp_path, kind):
    for name in "abc":
        WRITERS[kind](tmp_path / f"{name}.{kind}", [{"n": n} for n in range(50)])
    whole = (broken := tmp_path / f"b.{kind}").read_bytes()
    broken.write_bytes(whole[:4] + b"\x01" * 30 + whole[34:])
    with pytest.raises(dale.LoadError, match=f"all/b.{kind}"):
        load(tmp_path, kind)


@pytest.mark.parametrize("kind", WRITERS)
def test_compressed_files_and_a_taken_name(tmp_path, kind):
    WRITERS[kind](plain := tmp_path / f"a.{kind}", [{"n": 1}])
    (tmp_path / f"b.{kind}.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert load(tmp_path, kind) == [{"n": 1}] * 2
    with pytest.raises(dale.FieldCollisionError):
        load(tmp_path, kind, file_field="n")


def test_each_object_is_a_row_unless_its_array_is_picked(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.json").write_text('{"page": 1, "rows": [{"due": 1.50}]}')
    assert load(tmp_path, "json") == [{"page": 1, "rows": [{"due": Decimal("1.50")}]}] * 2
    assert load(tmp_path, "json", remove_envelope=True) == [{"due": Decimal("1.50")}] * 2


def test_parquet_fields_of_clashing_types_stop(tmp_path):
    WRITERS["parquet"](tmp_path / "a.parquet", [{"id": 1}])
    WRITERS["parquet"](tmp_path / "b.parquet", [{"id": "x"}])
    with pytest.raises(dale.LoadError, match=r"b.parquet' has 'id' as str, and earlier files have it as int"):
        load(tmp_path, "parquet")


def test_lines_are_counted_in_each_file(tmp_path):
    for name, text in {"a": "x\ny", "b": "", "c": "z\r\n"}.items():
        (tmp_path / f"{name}.log").write_bytes(text.encode())
    rows = [tuple(row.values()) for row in load(tmp_path, "lines", file_field="from")]
    assert rows == [(1, "x", "a.log"), (2, "y", "a.log"), (1, "z", "c.log")]


def test_a_field_that_later_files_rename_stops_until_union_keeps_both(tmp_path):
    (tmp_path / "a.json").write_text('[{"id": 1, "amount": 5}, {"id": 2, "amount": 6, "tip": 1}]')
    (tmp_path / "b.json").write_text('[{"id": 3, "amt": 7}]')
    with pytest.raises(dale.LoadError, match="has 'amt' where other files have 'amount'"):
        run("load_json", file=tmp_path)
    rows = run("load_json", file=tmp_path, union=True)
    assert [(row["amount"], row["amt"]) for row in rows] == [(5, None), (6, None), (None, 7)]
