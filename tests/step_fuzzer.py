"""Feeds dispatch generated steps, valid and not: `python tests/step_fuzzer.py 100000 [SEED]`.

Steps are drawn from each primitive's JSON schema, so a new primitive is covered as soon as it is installed.
"""

import json
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from datetime import time as clock
from decimal import Decimal
from functools import cache
from pathlib import Path
from random import Random

import dale

RECORDS = dale.Catalog.discover().records
FUNCTIONS = [name for name, record in RECORDS.items() if isinstance(record, dale.Function)]
MEASURES = [name for name in RECORDS if name not in FUNCTIONS]

# Planted in the data and never in a step, so it must not come back in anything bound for a model.
MARK = "zq7marker"
COLUMNS = {
    "n": [1, 2, 2, 0, None, -7],
    "big": [2**63 - 1, -(2**63), 3, 3, None, 2**53 + 1],
    "x": [0.5, -0.0, 1e308, 2.0, None, float("inf")],
    "s": [MARK, "a", "", "a", None, f"é {MARK}"],
    "flag": [True, False, None, True, True, False],
    "day": [date(2024, 2, 29), date(1, 1, 1), date(9999, 12, 31), None, date(2024, 3, 1), date(2024, 3, 1)],
    "at": [datetime(2024, 3, 31, hour) for hour in (0, 1, 2, 2, 9, 23)],
    "utc": [datetime(2024, 10, 27, hour, tzinfo=UTC) for hour in (0, 1, 1, 2, 5, 23)],
    "iso": ["2024-01-02", "2024-01-02T03:04:05Z", None, "2024-01-02 03:04", "2024-01-03", "2023-01-01"],
    "clock": [clock(hour) for hour in range(6)],
    "span": [timedelta(hours=hour) for hour in range(6)],
    "money": [Decimal("1.10"), Decimal(2), None, Decimal("-0.01"), Decimal(2), Decimal(10**20)],
    "tags": [["a", MARK], [], None, ["a"], [None], ["b"]],
    "items": [[{"q": 1, "s": MARK}], [], None, [{"q": 2}, {"q": 3}], [None], [{"s": "a"}]],
    "rec": [{"q": 1, "in": {"s": MARK}}, None, {"q": 2}, {}, {"q": 1}, {"in": None}],
    "pair": [(1, MARK), (1, "a"), (2, "a"), (2, "a"), (3, ""), (0, "b")],
    "mixed": [1, MARK, {"q": [1]}, None, [1.0, "a"], date(2024, 1, 1)],
    "gap": [None] * 6,
    "id": [1, 2, 3, 4, 5, 6],
    "*": [1, 1, 2, 2, 3, None],
    "^s$": list("abcdef"),
    "key": list("aabbcc"),
    "value": [3, 1, 2, 2, 1, 3],
}
ROWS = [dict(zip(COLUMNS, cells, strict=True)) for cells in zip(*COLUMNS.values(), strict=True)]
FIELDS = [*COLUMNS, "rec.q", "rec.in.s", "mixed.q", "n", "id", "s", "x", "at"]
WORDS = [
    "a",
    "",
    "new",
    "row",
    "left",
    "status",
    "k0",
    "2024-03-01",
    "%Y-%m-%d",
    "{}",
    "day",
    "month",
    "second",
    "UTC",
]
NUMBERS = [0, 1, 2, 3, -1, 0.5, 300, 10**6, 2**63, 10**30, 1e300]
JUNK = [None, True, "", "nope", -1, 2**70, 1e308, [], {}, [[]], {"field": "n"}, [None], "x" * 5000, "\ud800"]
FILES = {
    "plain.csv": f"n,s\n1,{MARK}\n2,b\n",
    "ragged.csv": f"n,s\n1,a\n2,{MARK},{MARK}\n",
    "doubt.csv": f"day,n\n01/02/2024,1\n03/04/2024,2\n05/06/2024,3\n01/01/2024,4\n01/01/2024,{MARK}\n",
    "tree.json": json.dumps({"items": [{"q": 1, "s": MARK}], "n": 1}),
    "broken.json": f'[{{"s": {MARK}',
    "lines.jsonl": f'{{"s": "{MARK}"}}\n{{"s": 1}}\n',
}


def make_registry(folder):
    files = dale.FileRegistry()
    for name, text in FILES.items():
        (folder / name).write_text(text)
        files.register(Path(name).stem, folder / name)
    for suffix in ("csv", "json", "jsonl", "parquet", "xlsx"):
        files.register_output(f"to_{suffix}", folder / f"out.{suffix}")
    registry = dale.DataRegistry(dale.RegistryLimits(max_result_rows=2000, max_result_bytes=10**6), files)
    table = dale.to_table(ROWS)
    values = {
        "rows": table,
        "rows_too": table.head(3),
        "none": table.head(0),
        "nothing": [],
        "bare": [1, 2, MARK],
        "by_id": table.as_dict(["id"], "record"),
        "by_two": table.as_dict(["n", "s"], "records"),
        "lookup": {MARK: 1, "a": 2.5},
        "nested": {"a": {"q": MARK}},
        "members": {"a", MARK},
        "no_keys": {},
    }
    for name, value in values.items():
        registry.create(dale.to_table(value).kind, value, name=name)
    return registry


@cache
def schema_of(primitive):
    return dale.get_primitive(primitive).param_schema.model_json_schema()


class Steps:
    def __init__(self, registry, seed):
        self.registry, self.random = registry, Random(seed)

    def step(self, primitive):
        self.definitions = schema_of(primitive).get("$defs", {})
        return self.draw(schema_of(primitive), "", 0)

    def draw(self, schema, name, depth):
        pick = self.random.choice
        if depth and (self.random.random() < 0.01 or depth > 14):
            return pick(JUNK)
        if "$ref" in schema:
            return self.draw(self.definitions[schema["$ref"].rpartition("/")[2]], name, depth)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            # The first options are the leaves of the grammar, so that a drawn tree ends.
            return self.draw(
                pick(options if self.random.random() < 2 / (depth + 1) else options[:2]), name, depth
            )
        if "enum" in schema or "const" in schema:
            return pick(schema.get("enum") or [schema["const"]])
        if schema.get("type") == "array":
            return [
                self.draw(schema.get("items", {}), name, depth + 1)
                for _ in range(pick([0, 1, 1, 1, 1, 2, 2, 3]))
            ]
        if schema.get("type") == "object":
            return self.record(schema, depth + 1)
        leaves = {"string": self.texts(name), "boolean": [True, False], "null": [None]}
        return pick(leaves.get(schema.get("type"), NUMBERS))

    def record(self, schema, depth):
        if "properties" not in schema:
            return {
                self.random.choice(FIELDS): self.draw(schema.get("additionalProperties", {}), "as", depth)
            }
        drawn = {
            name: self.draw(inner, name, depth)
            for name, inner in schema["properties"].items()
            if name in schema.get("required", ())
            or self.random.random() < (0.8 if name in ("value", "field") else 0.3)
        }
        if schema.get("title") == "Measure":
            drawn = {name: drawn[name] for name in drawn.keys() - {"options", "parts", "value"}}
            drawn = dict(sorted(drawn.items())) | {"fn": self.random.choice(MEASURES)}
        if "args" in drawn:
            drawn["fn"] = self.random.choice(FUNCTIONS)
            leaves = [{"field": self.random.choice(FIELDS)} for _ in range(3)]
            leaves += [{"const": self.random.choice(choices)} for choices in (WORDS, WORDS, NUMBERS)]
            drawn["args"] = [
                {"field": self.random.choice(FIELDS)},
                *self.random.sample(leaves, self.random.randrange(3)),
            ]
        return drawn

    def texts(self, name):
        if "handle" in name:
            keyed = ["by_id", "by_two"] if "index" in name else ["rows", "rows_too"]
            return self.registry.handle_names() + keyed * 8
        special = {
            "fn": MEASURES,
            "name": ["made"],
            "file": [*self.registry.files.inputs],
            "destination": [*self.registry.files.outputs],
        }
        return special.get(name) or (
            WORDS + FIELDS[:4] if name in ("as", "const", "value", "priority") else FIELDS
        )


def fuzz(count, seed, folder):
    """How the steps ended, and each fault found as (step, what was wrong)."""
    registry, endings, faults = make_registry(folder), Counter(), []
    kept, steps = registry.handle_names(), Steps(registry, seed)
    primitives = [name for name in dale.list_primitives() if name != "release_handle"]
    for number in range(count):
        primitive = primitives[number % len(primitives)]
        params, start = steps.step(primitive), time.process_time()
        ending, fault = attempt(registry, primitive, params)
        endings[ending] += 1
        if fault or time.process_time() - start > 5:
            faults.append(({"primitive": primitive, **params}, fault or "took over 5 seconds"))
        for name in set(registry.handle_names()) - set(kept):
            # Now and then a result stays for a while, so that steps also meet each other's output.
            if number % 7 == 0 and "earlier" not in registry:
                registry.create(registry.meta(name).kind, registry.data(name), name="earlier")
            registry.release(name)
        if number % 100 == 0 and "earlier" in registry:
            registry.release("earlier")
    return endings, faults


def schema_differs(registry, primitive, params, table):
    """Whether the step gives other types on empty tables than on these."""
    spec = dale.get_primitive(primitive)
    if spec.data_typed or "mixed." in str(params):
        return False
    twin = dale.DataRegistry(registry.limits, registry.files)
    twin.dry_run = True
    for name in set(registry.handle_names()) - {params["name"]}:
        twin.create(registry.meta(name).kind, registry.data(name).head(0), name=name)
    try:
        made = twin.data(dale.call_primitive(twin, primitive, params).handle.handle)
    except dale.DaleError:
        return True
    return (dict(made.schema), dict(made.traits)) != (dict(table.schema), dict(table.traits))


def attempt(registry, primitive, params):
    before = registry.handle_names()
    try:
        output = dale.call_primitive(registry, primitive, params)
    except dale.DaleError as error:
        payload = json.dumps(error.to_payload(), ensure_ascii=False)
        checks = {
            f"{error} {error.__cause__!r}": isinstance(error, dale.InternalError),
            "a value in an error": MARK in payload,
            "an error over 1 KB": len(payload.encode(errors="replace")) > 1024,
            "a handle left by a failure": registry.handle_names() != before,
        }
        return error.code, next((fault for fault, found in checks.items() if found), None)
    if output.handle is None:
        return output.status, None
    table, estimate = registry.data(output.handle.handle), output.estimate
    # A load may take a marked row for the header. Whether a model sees such names is the agent's concern.
    named = any(MARK in name for name in table.names)
    checks = {
        "a value in a note": not named and MARK in f"{output.handle.notes} {output.warnings}",
        "a low estimate": estimate and estimate.grows and table.nbytes > estimate.estimated_bytes,
        "types that depend on values": schema_differs(registry, primitive, params, table),
        "rows that are not JSON": len(list(map(json.loads, dale.to_json_text(table.frame)))) != table.height,
    }
    return "ok", next((fault for fault, found in checks.items() if found), None)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        endings, faults = fuzz(int(sys.argv[1]), int((sys.argv[2:] or [0])[0]), Path(scratch))
    print(dict(endings.most_common()))
    for step, fault in {(step["primitive"], fault[:130]): (step, fault) for step, fault in faults}.values():
        print(ascii(fault[:300]), ascii(step)[:500], sep="\n    ")
    sys.exit(f"{len(faults)} faults" if faults else 0)
