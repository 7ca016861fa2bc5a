"""Records that Polars reads, once earlier ones have shown their types, arrive as they would have anyway."""

import json
import random
from decimal import Decimal

import pytest

import dale
from dale.testing import run
from dale_loaders.records import batches, json_document, json_regular

USUAL = {
    "id": ["1", "-25", "999999999999999999", "null"],
    "name": ['"Ann"', '"Zoë \\u00e9\\ud83d\\ude00"', '"a\\"},{\\"id\\":\\n\\\\"', '""', '"\\u0000"'],
    "net": ["1.10", "-0.05", "7", "9999999999999.99", "null"],
    "p": ["1e-7", "0.1234567890123456789", "-2.5E+20", "3"],
    "ok": ["true", "false"],
    "tags": ["[]", '["a", null]', "null"],
    "lines": ['[{"sku": "A", "n": 2}, {"n": 3}]', "[]", '[{"sku": "B", "n": 1}, null]'],
    "gone": ["null"],
    "^.*$": ['{"*": 1, "é": {"": 2.5}}', "null"],
}
ODD = [
    *["1.005", "2e400", "-0", "-0.0", "9223372036854775808", "12345678901234567.25", "NaN", "01", "1.", "+1"],
    *[
        '"7"',
        '""',
        '"\\ud800"',
        '"\\udc00x"',
        '"a\tb"',
        '"a\nb"',
        '"\\x"',
        "true",
        "tru",
        "{}",
        "[[1]]",
        "[1,]",
    ],
    *[
        '1, "id": 2',
        '1, "ID": 2',
        '1, "new": 2',
        "1,",
        '1 "name": "x"',
        '{"*": 1, "*": 2}',
        '[{"n": 1, "x": 1}]',
    ],
]


@pytest.fixture
def frames(monkeypatch):
    """Makes a batch of every few records, and gives what Polars has read."""
    found, read = [], json_regular._Shape.read
    monkeypatch.setattr(json_regular._Shape, "read", lambda *args: found.append(rows := read(*args)) or rows)
    monkeypatch.setattr(json_regular, "_WORTH_LEARNING", 0)
    monkeypatch.setattr(batches, "_BATCH_BYTES", 200)
    monkeypatch.setattr(batches, "_LEAST_RECORDS", 8)
    monkeypatch.setattr(json_document, "_SMALL_BYTES", 0)
    return found


def saved(tmp_path, records, loader):
    path = tmp_path / "data.txt"
    text = "\n".join(records) if loader == "load_jsonl" else f"[{', '.join(records)}]"
    path.write_text(text, encoding="utf-8")
    return path


def outcome(loader, path):
    registry = dale.DataRegistry()
    registry.files.register("data", path)
    try:
        dale.call_primitive(registry, loader, {"file": "data", "name": "rows"})
    except dale.LoadError as error:
        return str(error)
    table = registry.data("rows")
    return table.schema, repr(table.to_python()), table.notes, table.doubts, table.unsure_names


@pytest.mark.parametrize("loader", ["load_json", "load_jsonl"])
@pytest.mark.parametrize("seed", range(len(ODD) + 3))
def test_one_odd_value_among_regular_records(tmp_path, monkeypatch, frames, loader, seed):
    chance = random.Random(seed)
    names = ["id", *chance.sample(list(USUAL)[1:], chance.randint(2, 5))]
    rows = [
        {name: chance.choice(USUAL[name]) for name in names if name == "id" or chance.random() < 0.9}
        for _ in range(120)
    ]
    for odd in ODD[seed : seed + 1]:
        rows[chance.randrange(60, 120)][chance.choice(names)] = odd
    records = ["{" + ", ".join(f'"{name}": {cell}' for name, cell in row.items()) + "}" for row in rows]
    path = saved(tmp_path, records, loader)
    quick = outcome(loader, path)
    assert any(frame is not None for frame in frames)
    monkeypatch.setattr(json_regular, "_WORTH_LEARNING", 1 << 30)
    assert quick == outcome(loader, path)


@pytest.mark.parametrize(
    "fault", ['{"n": 1} {"n": 2}', '{"n": 1},, {"n": 2}', '{, "n": 1}', '{"n": 1, "x": [1}}']
)
@pytest.mark.parametrize("place", range(100, 130, 3))
def test_a_comma_that_is_missing_or_astray_is_refused(tmp_path, frames, fault, place):
    records = [fault if n == place else '{"n": 1}' for n in range(300)]
    with pytest.raises(dale.LoadError, match="is not valid JSON"):
        run("load_json", file=saved(tmp_path, records, "load_json"))
    assert any(frame is not None for frame in frames)


@pytest.mark.parametrize("places", [1, 2, 6, 9])
def test_amounts_stay_exact(tmp_path, frames, places):
    chance = random.Random(places)
    amounts = [
        Decimal(chance.randrange(-(10**15), 10**15) // 10 ** (n % 9)).scaleb(-places) for n in range(999)
    ]
    path = saved(tmp_path, [f'{{"net": {amount:f}}}' for amount in amounts], "load_jsonl")
    assert run("load_jsonl", file=path) == [{"net": amount} for amount in amounts]
    assert frames and all(frame is not None for frame in frames)


def test_measurements_are_the_nearest_floats(tmp_path, frames):
    chance = random.Random(1)
    spelt = [
        f"{chance.uniform(-9, 9):.{chance.randint(1, 25)}f}e{chance.randint(-99, 99)}" for _ in range(999)
    ]
    path = saved(tmp_path, [f'{{"p": {each}}}' for each in spelt], "load_json")
    assert run("load_json", file=path) == [{"p": float(each)} for each in spelt]
    assert sum(frame.height for frame in frames if frame is not None) > 900


def test_unused_fields_may_hold_anything(tmp_path, monkeypatch, frames):
    monkeypatch.setattr(batches, "_PRUNED_BYTES", 0)
    extras = [1, "}", [{"a": [None, 2.5e30]}], {"k": {"n": 1}}]
    path = saved(tmp_path, [json.dumps({"n": n, "extra": extras[n % 4]}) for n in range(200)], "load_json")
    total = {"fn": "sum", "field": "n", "as": "n"}
    steps = [
        {"primitive": "load_json", "file": "data", "name": "rows"},
        {"primitive": "aggregate", "handle": "rows", "measures": [total], "name": "total"},
    ]
    assert dale.run_plan({"version": 1, "steps": steps}, data=path).value == [{"n": sum(range(200))}]
    assert frames and all(frame.columns == ["n"] for frame in frames)
