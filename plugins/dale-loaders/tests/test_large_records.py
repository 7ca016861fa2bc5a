"""JSON Lines and logs that do not fit in memory give the rows that they would if they did."""

import json
from collections import Counter
from decimal import Decimal

import pytest

import dale

ROWS = 60_000
TIGHT = dale.RegistryLimits(max_total_bytes=3_000_000)


def record(n):
    at = "" if n % 1000 == 7 else f"2025-01-{n % 28 + 1:02}T23:30:00{'-05:00' if n > 50_000 else 'Z'}"
    rare = {"note": "late"} if n % 20_000 == 19_999 else {}
    return {
        "n": n,
        "at": at,
        "net": n % 7 if n < 30_000 else n % 7 + 0.25,
        "who": {"id": f"é{n % 5}"},
        **rare,
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    for name, numbers in {"a": range(25_000), "b": range(25_000, ROWS)}.items():
        lines = (json.dumps(record(n), ensure_ascii=False) + "\n" for n in numbers)
        (folder / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8-sig")
    return folder


def answer(loader, path, *steps, limits=TIGHT, **params):
    load = {"primitive": loader, "file": "data", **params}
    return dale.run_plan({"version": 1, "steps": [load, *steps]}, data=path, limits=limits).value


def keep(*predicate):
    return {"primitive": "filter_where", "predicate": list(predicate)}


def test_records_are_filtered_with_the_types_of_the_whole(folder):
    picked = [7, 19_999, 25_000, 59_999]
    found = answer("load_jsonl", folder, keep("n", "in", picked), file_field="file")
    assert found == [
        {"note": None, **record(n), "net": Decimal(str(record(n)["net"])), "at": record(n)["at"] or None}
        | {"file": "a.jsonl" if n < 25_000 else "b.jsonl"}
        for n in picked
    ]
    with pytest.raises(dale.RegistryLimitError):
        answer("load_jsonl", folder, {"primitive": "sort_by", "keys": ["n"]})


def test_records_are_totalled_by_the_day_on_which_they_were_written(folder):
    day = {"as": "day", "fn": "time_part", "args": ["at", "day"]}
    total = {"primitive": "aggregate", "by": [day], "measures": [{"fn": "sum", "field": "net", "as": "net"}]}
    expected = Counter()
    for n in range(ROWS):
        expected[n % 28 + 1 if record(n)["at"] else None] += Decimal(str(record(n)["net"]))
    assert {row["day"]: row["net"] for row in answer("load_jsonl", folder, total)} == expected


def test_a_field_that_changes_type_is_refused_until_its_type_is_set(tmp_path):
    path = tmp_path / "codes.jsonl"
    path.write_text(
        "".join(json.dumps({"code": n if n < 299_990 else f"X{n}"}) + "\n" for n in range(300_000))
    )
    with pytest.raises(dale.RegistryLimitError, match=r"'code' changes part-way\. Set it in types"):
        answer("load_jsonl", path, keep("code", "==", "7"))
    assert answer("load_jsonl", path, keep("code", "==", "7"), types={"code": "text"}) == [{"code": "7"}]


def test_a_late_fault_names_its_line(tmp_path):
    path = tmp_path / "cut.jsonl"
    path.write_text('{"n": 1, "word": "some text"}\n' * ROWS + '\n{"n": 1}\n{"n": ')
    with pytest.raises(dale.LoadError, match=f"line {ROWS + 3} is not valid JSON"):
        answer("load_jsonl", path, keep("n", "==", 2))


@pytest.mark.parametrize("loader", ["load_jsonl", "load_lines"])
def test_a_late_letter_in_another_encoding_is_decoded(tmp_path, loader):
    path, last = tmp_path / "late.txt", '{"text": "Crème brûlée à la française, déjà préparée"}'
    path.write_text('{"text": "plain"}\n' * ROWS + last, encoding="cp1252")
    found = answer(loader, path, keep("text", "contains", "brûlée"), limits=None)
    assert [row["text"] for row in found] == [last if loader == "load_lines" else json.loads(last)["text"]]


def test_the_lines_of_logs_keep_their_numbers(tmp_path):
    for name in ("a.log", "b.log"):
        lines = (f"{'ERROR' if n % 70_000 == 0 else 'fine'} in request {n}" for n in range(1, 150_001))
        (tmp_path / name).write_bytes("\r\n".join(lines).encode())
    found = answer("load_lines", tmp_path, keep("text", "starts_with", "ERROR"), file_field="file")
    assert found == [
        {"line": n, "text": f"ERROR in request {n}", "file": name}
        for name in ("a.log", "b.log")
        for n in (70_000, 140_000)
    ]
