"""One call of a primitive with all that it needs, and the means to set it up afresh."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dale.data.build import to_table
from dale.data.table import Table
from dale.engine.registry import DataRegistry
from dale.primitives.spec import Primitive

RESULT = "result"


@dataclass(frozen=True)
class Case:
    """A call's parameters, tables and files.

    Attributes:
        kind: How it differs from the example, which decides the advice. `label` says so in full.
        files: Each input's bytes, by file name.
        outputs: Each output's suffix, by its name.
    """

    kind: str
    label: str
    params: Mapping[str, Any]
    tables: Mapping[str, Table] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    outputs: Mapping[str, str] = field(default_factory=dict)

    def but(self, kind: str, label: str, **changes: Any) -> "Case":
        """A variation of this case."""
        return replace(self, kind=kind, label=label, **changes)

    def with_table(self, kind: str, label: str, handle: str, table: Table) -> "Case":
        """A variation of this case in which one handle holds another table."""
        return self.but(kind, label, tables={**self.tables, handle: table})

    def set_up(self, registry: DataRegistry, inputs: Path, outputs: Path) -> None:
        """Give `registry` its own copy of the tables and files, which a primitive is then free to damage."""
        for name, table in self.tables.items():
            registry.create(table.kind, table.changed(frame=table.frame.clone()), name=name)
        for name, content in self.files.items():
            (inputs / name).write_bytes(content)
            registry.files.register(Path(name).stem, inputs / name)
        for name, suffix in self.outputs.items():
            registry.files.register_output(name, outputs / (name + suffix))


def naming(spec: Primitive) -> dict[str, Any]:
    """The parameters that name the new handle, if there is one."""
    return {"name": RESULT, "description": "the result"} if spec.creates_handle else {}


def example_case(spec: Primitive, folder: Path) -> Case:
    """A primitive's worked example. A file that a function writes is made in `folder`."""
    assert spec.example, f"{spec.name} has no example"
    files = {}
    for name, content in spec.example.files.items():
        path = folder / name
        path.write_bytes(content.encode()) if isinstance(content, str) else content(path)
        files[name] = path.read_bytes()
    tables = {name: to_table(value) for name, value in spec.example.data.items()}
    params = naming(spec) | dict(spec.example.params)
    outputs = {Path(name).stem: Path(name).suffix for name in spec.example.outputs}
    return Case("example", "the example", params, tables, files, outputs)
