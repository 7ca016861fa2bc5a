"""The cost gate: a step that would grow past a ceiling runs only if the host says so."""

from collections.abc import Callable

from dale.engine.registry import DataRegistry
from dale.grammar.cost import scratch_bytes
from dale.primitives.calls import Call
from dale.primitives.spec import CostEstimate

Approve = Callable[[CostEstimate], bool]


def judge(registry: DataRegistry, call: Call, rows: int, size: int) -> CostEstimate:
    """The gate's verdict on a step of this size: refused if over a ceiling and larger than its inputs."""
    limits, fixed = registry.limits, registry.catalog.policy.ceilings
    input_rows, input_bytes = registry.size_together(call.references.handle_names)

    def over(max_rows: float, max_bytes: float) -> bool:
        return rows > max(max_rows, input_rows) or size > max(max_bytes, input_bytes)

    unlimited = float("inf")
    return CostEstimate(
        rows,
        size,
        limits.max_result_rows,
        limits.max_result_bytes,
        exceeds_threshold=over(limits.max_result_rows, limits.max_result_bytes),
        approvable=not over(
            fixed.get("max_result_rows", unlimited), fixed.get("max_result_bytes", unlimited)
        ),
        primitive=call.primitive.name,
    )


def price(registry: DataRegistry, call: Call) -> CostEstimate | None:
    """The verdict on a step before it runs, or `None` if it cannot grow."""
    scratch = sum(
        scratch_bytes(node, registry.data(handle), registry.limits.max_result_bytes)
        for handle, node in call.references.expressions
        if handle is not None
    )
    if call.primitive.cost_estimator is None:
        rows, _ = registry.size_together(call.references.handle_names) if scratch else (0, 0)
        return judge(registry, call, rows, scratch) if scratch else None
    # An estimator may work out the step's expressions, so the text that they build must fit first.
    registry.require_room(scratch, "The text that the step builds")
    estimate = call.primitive.cost_estimator(registry, call.params)
    return judge(
        registry, call, int(estimate.estimated_rows), max(scratch, int(estimate.estimated_bytes or 0))
    )


def opens(estimate: CostEstimate | None, approve: Approve | None) -> bool:
    """Whether a step with this verdict may run."""
    if estimate is None or not estimate.exceeds_threshold:
        return True
    return estimate.approvable and approve is not None and approve(estimate) is True
