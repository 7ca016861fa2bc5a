"""Tables with one schema give results with one schema, for every function and measure that is installed.

The step fuzzer shows the same for primitives.
"""

from itertools import product
from random import Random

import pytest
from step_fuzzer import COLUMNS, RECORDS, ROWS

import dale

WHOLE = dale.to_table([row | {"digits": ["1", "2.5", "3"][n % 3]} for n, row in enumerate(ROWS)])
TABLES = [WHOLE.head(0), WHOLE.head(1), WHOLE.with_rows(WHOLE.frame.slice(1, 3)), WHOLE]
# Options for the functions whose results JSON cannot spell, and so have no example.
OPTIONS = {"truncate_time": ["hour"], "add_time": ["day"], "to_time": []}


def step_for(record, fields):
    options = OPTIONS[record.name] if record.example is None else list(record.example[0][len(fields) :])
    if isinstance(record, dale.Function):
        value = {"fn": record.name, "args": [*({"field": field} for field in fields), *options], "as": "out"}
        return "select_fields", {"add": [value], "keep": ["out"]}
    named = dict(zip(("field", "with"), fields, strict=False)) | dict(
        zip(record.options, options, strict=False)
    )
    return "aggregate", {"by": ["key"], "measures": [{"fn": record.name, **named, "as": "out"}]}


def schema_of(table, primitive, params):
    registry = dale.DataRegistry()
    registry.create("list", table, name="rows")
    try:
        dale.call_primitive(registry, primitive, params | {"handle": "rows", "name": "made"})
    except dale.InternalError:
        raise
    except dale.DaleError:
        return None
    made = registry.data("made")
    return made.schema["out"], made.column("out").traits


@pytest.mark.parametrize("name", list(RECORDS))
def test_a_result_type_never_depends_on_values(name):
    record = RECORDS[name]
    count = max(1, sum(not operand.endswith(("?", "...")) for operand in record.operands))
    choices = list(product([*COLUMNS, "digits"], repeat=count))
    alike = [(field,) * count for field in WHOLE.names]
    worked = 0
    for fields in {*alike, *Random(0).sample(choices, 12), ("s", "id")[:count], ("at", "id")[:count]}:
        step = step_for(record, fields)
        if (empty := schema_of(TABLES[0], *step)) is None:
            assert schema_of(WHOLE, *step) is None, fields
        else:
            worked += 1
            assert all(schema_of(table, *step) in (empty, None) for table in TABLES[1:]), fields
    assert worked
