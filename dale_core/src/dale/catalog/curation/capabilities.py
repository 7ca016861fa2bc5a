"""What a primitive is able to do, as the lock records it and a policy denies it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, get_args

from dale.catalog.curation.installed import canonical

if TYPE_CHECKING:
    from dale.primitives.spec import Primitive

# A policy may name these even when no plugin has them yet. The last four are words for `reaches`.
CAPABILITIES = ("read_files", "write_files", "reveal_values", "environment", "files", "network", "processes")


def traits(spec: Primitive) -> dict[str, Any]:
    """The part of a primitive's entry in the lock that is compared each time its plugin loads."""
    return {
        "bounded_by_input": spec.bounded_by_input,
        "creates_handle": spec.creates_handle,
        "reveals_values": spec.reveals_values,
        "reads": sorted(spec.reads),
        "writes": sorted(spec.writes),
        "file_access": sorted(set(_file_access(spec.param_schema, set()))),
        "reaches": sorted(spec.reaches),
        "builds_on": sorted(map(canonical, spec.builds_on)),
    }


def capabilities(entry: Mapping[str, Any]) -> set[str]:
    """The capabilities of a primitive with these traits."""
    any_file = "files" in entry["reaches"]
    able = {
        "read_files": any_file or entry["reads"] or "read" in entry["file_access"],
        "write_files": any_file or entry["writes"] or "write" in entry["file_access"],
        "reveal_values": entry["reveals_values"],
    }
    return {*entry["reaches"], *(name for name, has in able.items() if has)}


def _file_access(annotation: Any, seen: set[type]) -> Iterator[str]:
    from pydantic import BaseModel

    from dale.primitives.params import FileRef

    inner = list(get_args(annotation))
    if isinstance(annotation, FileRef):
        yield "write" if annotation.output else "read"
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in seen:
        seen.add(annotation)
        if annotation.__module__.startswith("dale.grammar."):
            return
        if not annotation.__pydantic_fields_complete__:
            # A file parameter could otherwise hide in a model that is defined further down.
            annotation.model_rebuild(raise_errors=False)
        inner = [
            part for info in annotation.model_fields.values() for part in (info.annotation, *info.metadata)
        ]
    for part in inner:
        yield from _file_access(part, seen)
