"""What every test of this family checks on the way to a result."""

from hypothesis import settings

from dale.testing import call

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def within_estimate(primitive, **params):
    """The step's rows as tuples, once the estimator's own figures are known to cover them."""
    output, registry = call(primitive, **params)
    assert output.status == "ok", output.estimate
    table, spec = registry.data("result"), registry.catalog.get(primitive)
    handles = {name: name for name in params if name in registry}
    estimate = spec.cost_estimator(registry, spec.param_schema(name="other", **params | handles))
    assert estimate.estimated_rows >= table.height and estimate.estimated_bytes >= table.nbytes
    return [tuple(row.values()) for row in table.to_python()]
