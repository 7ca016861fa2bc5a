"""Every installed primitive, on its own example with values planted to make it fail in many ways."""

from itertools import count

import pytest

import dale

PLANTS = {
    "one text": lambda n: "Zyxplant",
    "distinct texts": lambda n: f"Zyxplant{n}",
    "numbers": lambda n: 7654321 + n,
    "huge numbers": lambda n: 7654321 * 10**12 + n,
    "mixed": lambda n: ["Zyxplant", 7654321, None][n % 3],
    "nested": lambda n: {"inner": ["Zyxplant"]},
}
FILE_ENDINGS = ["", "\nZyxplant,7654321,Zyxplant,x,y,z,Zyxplant\n", '\n"Zyxplant', '\n{"a": Zyxplant}']


def planted(value, field, plant, numbers):
    """`value` with one field's cells replaced, and a dict's keys and bare values too."""
    if isinstance(value, list):
        return [
            {**row, field: plant(next(numbers))} if isinstance(row, dict) else plant(next(numbers))
            for row in value
        ]
    if isinstance(value, dict):
        return {f"Zyxplant{n}": plant(n) for n in range(len(value))}
    return {f"Zyxplant{n}" for n in range(len(value))}


def variants(example):
    records = [row for value in example.data.values() if isinstance(value, list) for row in value]
    fields = dict.fromkeys(["extra", *(field for row in records if isinstance(row, dict) for field in row)])
    for field in fields if example.data else ():
        for plant in PLANTS.values():
            yield {name: planted(value, field, plant, count()) for name, value in example.data.items()}, ""
    for ending in FILE_ENDINGS if example.files else ():
        yield example.data, ending


@pytest.mark.parametrize(
    "spec", [spec for spec in dale.Catalog.discover() if spec.example], ids=lambda s: s.name
)
def test_no_planted_value_is_told_unless_asked_for(spec, tmp_path):
    step = {"primitive": spec.name, **spec.example.params, "intent": "try"}
    step |= {"name": "made"} if spec.creates_handle else {}
    modes = [True] if spec.reveals_values else [True, False]
    for data, ending, private in [(*variant, mode) for variant in variants(spec.example) for mode in modes]:
        registry = dale.DataRegistry(privacy_mode=private)
        for name, value in data.items():
            registry.create(type(value).__name__, value, name=name)
        for name, content in spec.example.files.items():
            path = tmp_path / name
            path.unlink(missing_ok=True)
            path.write_text(content + ending) if isinstance(content, str) else content(path)
            registry.files.register(path.stem, path)
        for name in spec.example.outputs:
            registry.files.register_output(name.partition(".")[0], tmp_path / name)
        session = dale.agent.Session(registry, dale.ActionLog())
        # In private mode a step meets the real rows only when the task finishes.
        finish = {"finish": {"note": "Tried."}} if private else {}
        told = session.run_plan({"steps": [step], **finish}).text + session.handles()
        # A mask would mean that only the second line of defence held.
        leaks = [mark for mark in ("Zyxplant", "765432", str(tmp_path), "<value>", "<path>") if mark in told]
        assert leaks == [], told
