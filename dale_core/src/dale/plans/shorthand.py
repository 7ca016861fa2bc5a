"""What a step may leave out: its `name`, and its handle if that is the result of the step before."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from dale.catalog.catalog import Catalog
from dale.primitives.params import HandleRef
from dale.primitives.references import parameter_marked


def spelt_out(
    steps: Sequence[Any], catalog: Catalog, previous: str | None = None, taken: Iterable[str] = ()
) -> list[Any]:
    """The steps with every name and handle given. A faulty step stays as it is, for its check to explain.

    Args:
        previous: The handle that the first step works on if it names none.
        taken: The names of the live handles, which a made-up name must avoid.
    """
    used = {*taken, *(step.get("name") for step in steps if _is_named(step))}
    whole = []
    for number, step in enumerate(steps, 1):
        if isinstance(step, dict) and step.get("primitive") in catalog:
            spec, step = catalog.get(step["primitive"]), dict(step)
            given = {spec.renamed.get(key, key): value for key, value in step.items()}
            if (parameter := default_handle(spec.param_schema)) and parameter not in given and previous:
                step[parameter] = previous
            if spec.creates_handle and given.get("name") is None:
                names = (f"step_{number}" + f"_{n}" * (n > 1) for n in count(1))
                step["name"] = next(name for name in names if name not in used)
                used.add(step["name"])
            # A step that makes no handle, such as an export, passes on the one that it read.
            made = step.get("name") if spec.creates_handle else step.get(parameter or "", previous)
            previous = made if isinstance(made, str) else previous
        whole.append(step)
    return whole


def default_handle(schema: Any) -> str | None:
    """The parameter that defaults to the step before: the first that must name one handle."""
    name = parameter_marked(schema, HandleRef)
    info = schema.model_fields[name] if name else None
    return (info.alias or name) if info and info.is_required() and info.annotation is str else None


def _is_named(step: Any) -> bool:
    return isinstance(step, dict) and isinstance(step.get("name"), str)
