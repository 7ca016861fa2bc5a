"""The decorator that makes a function a primitive."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from dale.hooks import loading
from dale.primitives.spec import CostEstimate, Example, Primitive, Returned

P = TypeVar("P", bound=BaseModel)

# Uses of the decorator outside plugins, so that the default catalog can find the host's own.
declared: list[Primitive] = []


def primitive(
    name: str,
    param_schema: type[P],
    *,
    cost_estimator: Callable[[Any, P], CostEstimate] | None = None,
    bounded_by_input: bool = False,
    creates_handle: bool = False,
    reveals_values: bool = False,
    example: Example | None = None,
    keywords: str = "",
    reads: Sequence[str] = (),
    writes: Sequence[str] = (),
) -> Callable[[Callable[[Any, P], Returned]], Primitive]:
    """Declare a function as a primitive. The first paragraph of its docstring is what the model reads.

    The function returns a `Table` or a Polars frame, which becomes the new handle, or a `PrimitiveOutput`.

    Args:
        name: Its name in a plan.
        param_schema: Its parameters. Handles, fields and files that carry markers are checked before it runs.
        cost_estimator: Prices a call for the gate, never too low.
        bounded_by_input: Promises no more rows than its input handles have together. A loader sets it too.
        creates_handle: Whether it makes a handle, called by its `name` parameter.
        reveals_values: Whether its result is for the model to read. Such results are budgeted and logged,
            and withheld in private mode; any other result is for the host alone.
        example: One worked call.
        keywords: Everyday words for what it does, which help the model find it.
        reads: The file suffixes that it loads, such as `(".csv",)`.
        writes: The file suffixes that it exports.
    """

    def declare(fn: Callable[[Any, P], Returned]) -> Primitive:
        spec = Primitive(
            name,
            fn,
            param_schema,
            cost_estimator,
            bounded_by_input,
            creates_handle,
            reveals_values,
            example,
            keywords,
            tuple(reads),
            tuple(writes),
        )
        if not loading.get():
            declared.append(spec)
        return spec

    return declare
