"""What every test of this family checks on the way to a result."""

from hypothesis import settings

import dale
from dale.testing import call

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
ENDS = {"source_field": "a", "target_field": "b"}


def priced_table(primitive, **params):
    """The step's table, once its estimate is known to cover it."""
    output, registry = call(primitive, **params)
    assert output.status == "ok", output.estimate
    table = registry.data("result")
    assert output.estimate.estimated_rows >= table.height
    assert first_price(primitive, registry, params).estimated_bytes >= table.nbytes
    return table


def first_price(primitive, registry, params):
    """The estimator's own figure: dispatch would correct one that was too low."""
    spec = registry.catalog.get(primitive)
    named = {key: key if key in registry else value for key, value in params.items() if key != "limits"}
    return spec.cost_estimator(registry, spec.param_schema(name="other", **named))


def priced(primitive, **params):
    """The step's rows as tuples."""
    return [tuple(row.values()) for row in priced_table(primitive, **params).to_python()]


def edge_rows(edges):
    return [{"a": a, "b": b} for a, b in edges]


ROOMY = dale.RegistryLimits(max_result_rows=10**9)
