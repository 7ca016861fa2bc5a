"""The cost gate: a step that would grow past a ceiling runs only if the host says so."""

from collections.abc import Callable

from dale.engine.registry import DataRegistry
from dale.engine.runner import RemoteStep
from dale.grammar.cost import scratch_bytes
from dale.primitives.calls import Call
from dale.primitives.memo import forget_step
from dale.primitives.spec import CostEstimate

Approve = Callable[[CostEstimate], bool]
# A step that adds no rows has grown only if it multiplies their bytes: by more than this, and a margin.
_TEXT_FACTOR, _TEXT_MARGIN = 32, 2_000


def judge(registry: DataRegistry, call: Call, rows: int, size: int, grows: bool = True) -> CostEstimate:
    """The gate's verdict on a step of this size: refused if over a ceiling and larger than its inputs."""
    limits, fixed = registry.limits, registry.catalog.policy.ceilings
    input_rows, input_bytes = registry.size_together(call.references.handle_names)
    usual_bytes = input_bytes if grows else _TEXT_FACTOR * input_bytes + _TEXT_MARGIN * input_rows

    def over(max_rows: float, max_bytes: float) -> bool:
        return (grows and rows > max(max_rows, input_rows)) or size > max(max_bytes, usual_bytes)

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
        grows=grows,
    )


def price(registry: DataRegistry, call: Call) -> CostEstimate | None:
    """The verdict on a step before it runs, or `None` if it cannot grow."""
    verdict = _verdict(registry, call)
    inputs = [registry.stored(name).rows for name in call.references.handle_names]
    if verdict and verdict.exceeds_threshold and not all(rows.counted for rows in inputs):
        # The estimate came from upper bounds. Count the real rows before asking anyone.
        for rows in inputs:
            rows.count()
        forget_step()
        verdict = _verdict(registry, call)
    return verdict


def price_remote(registry: DataRegistry, call: Call, step: RemoteStep) -> CostEstimate | None:
    """The verdict on a step that runs elsewhere, from what all its pieces cost together."""
    total = step.estimate()
    return total and judge(registry, call, total.estimated_rows, total.estimated_bytes, total.grows)


def opens(estimate: CostEstimate | None, approve: Approve | None) -> bool:
    """Whether a step with this verdict may run."""
    if estimate is None or not estimate.exceeds_threshold:
        return True
    return estimate.approvable and approve is not None and approve(estimate) is True


def _verdict(registry: DataRegistry, call: Call) -> CostEstimate | None:
    expressions = call.references.expressions
    scratch = sum(
        scratch_bytes(node, registry.data(handle), registry.limits.max_result_bytes)
        for handle, node in expressions
        if handle is not None
    )
    if call.primitive.cost_estimator is None:
        rows, _ = registry.size_together(call.references.handle_names) if scratch else (0, 0)
        return judge(registry, call, rows, scratch, grows=False) if scratch else None
    estimate = call.primitive.cost_estimator(registry, call.params)
    rows, size = int(estimate.estimated_rows), int(estimate.estimated_bytes or 0)
    verdict = judge(registry, call, rows, size, estimate.grows)
    text = judge(registry, call, rows, scratch, grows=False) if scratch > size else None
    return text if text and text.exceeds_threshold else verdict
