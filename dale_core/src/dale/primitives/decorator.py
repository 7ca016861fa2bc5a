"""The decorator that makes a function a primitive."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from dale.data.table import Kind
from dale.hooks import loading
from dale.primitives.spec import CostEstimate, Example, Needs, Primitive, Returned, SourceTable
from dale.primitives.splitting import Split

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
    needs: Needs | Callable[[P], Needs] = "all",
    consults: Callable[[P], Iterable[str]] | None = None,
    decimals: bool = False,
    data_typed: bool = False,
    is_check: bool = False,
    converts_to: Kind | None = None,
    says: Callable[[P], str] | None = None,
    splits: Callable[[P], Split | None] | None = None,
    renamed: Mapping[str, str] | None = None,
    builds_on: Sequence[str] = (),
    reaches: Sequence[str] = (),
    basic: bool = False,
    contents: Callable[[Any, str], Sequence[SourceTable]] | None = None,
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
        needs: The fields that it must be given, so that no others are read. With `named`, only those that its
            parameters name. With `carried`, it reads only those, and passes the rest through untouched.
        consults: Gives the handles that pass nothing through, such as the right side of an anti join. Only
            their named fields are read.
        decimals: Whether it handles exact decimals. If not, it is given floats in their place.
        data_typed: Whether its result's fields or types depend on the rows, as a pivot's do. A loader's
            always do. Any other primitive must give the same schema for empty tables as for full ones.
        is_check: Whether it tests the data, so that a saved plan keeps it even off the answer's path.
        converts_to: The kind of handle that it turns another kind into. Errors then offer it as the repair.
        says: Puts a call into plain words, from its parameters alone, for `dale explain` and the report.
        splits: Says how a call can be spread over several machines: `ByRow`, `ByKey` or `InOrder`.
        renamed: The present name of each parameter that older plans know by another.
        builds_on: The distributions whose primitives or functions it calls.
        reaches: What it touches outside its step, such as `environment`. A curator sees this in the lock.
        basic: Whether tasks of every kind need it without saying so, as they need a filter. A model is then
            shown it whatever the task's words.
        contents: For a loader whose sources hold several tables: lists them, given the registry and an
            input's name, without reading rows.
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
            needs=needs,
            consults=consults,
            decimals=decimals,
            data_typed=data_typed or bool(reads),
            is_check=is_check,
            converts_to=converts_to,
            says=says,
            splits=splits,
            renamed=dict(renamed or {}),
            builds_on=tuple(builds_on),
            reaches=tuple(reaches),
            basic=basic,
            contents=contents,
        )
        if not loading.get():
            declared.append(spec)
        return spec

    return declare
