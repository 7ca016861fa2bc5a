"""What a step really does, in plain words made from its parameters and never from its intent."""

import json
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from dale.grammar.measures import Computed, Measure
from dale.grammar.model import FieldRef
from dale.grammar.nodes import Node
from dale.grammar.order import SortKey
from dale.grammar.words import in_words
from dale.primitives.calls import Call
from dale.primitives.params import FileRef, HandleRef
from dale.primitives.references import markers_of

_LISTED = 20


def step_in_words(call: Call) -> str:
    """A call as its primitive says it, or else as the primitive's summary with each parameter given."""
    spec = call.primitive
    if spec.says:
        # A fault in a plugin's wording must not cost the reader the report.
        with suppress(Exception):
            return str(spec.says(call.params))
    summary = spec.summary.partition(". ")[0].rstrip(".") or spec.name.replace("_", " ")
    if summary[1:2].islower():
        summary = summary[0].lower() + summary[1:]
    left_out = ("name", "description") if spec.creates_handle else ()
    settings = _settings(call.params, left_out)
    return f"{summary} ({settings})" if settings else summary


def _settings(params: BaseModel, left_out: tuple[str, ...] = ()) -> str:
    markers = markers_of(type(params))
    return "; ".join(
        f"{name.replace('_', ' ').strip()}: {_spelt(value, markers[name])}"
        for name, value in params
        if name in params.model_fields_set and name not in left_out and value is not None
    )


def _spelt(value: Any, markers: tuple[object, ...]) -> str:
    if isinstance(value, Node | Measure | Computed | SortKey):
        return in_words(value)
    if isinstance(value, BaseModel):
        return f"({_settings(value)})"
    if isinstance(value, list | tuple | dict):
        items = [_spelt(item, markers) for item in list(value)[:_LISTED]]
        if isinstance(value, dict):
            items = [f"{key} → {_spelt(item, ())}" for key, item in zip(items, value.values(), strict=False)]
        more = f" and {len(value) - _LISTED:,} more" if len(value) > _LISTED else ""
        return ", ".join(items) + more or "none"
    if isinstance(value, str) and any(isinstance(m, FieldRef | HandleRef | FileRef) for m in markers):
        return in_words(value)
    return json.dumps(value, ensure_ascii=False, default=str)
