"""What a task is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

import duckdb

_READERS = {
    ".csv": "read_csv($path, header = true)",
    ".tsv": "read_csv($path, header = true, delim = '\t')",
    ".json": "read_json($path, maximum_object_size = 1000000000)",
    ".log": "read_csv($path, header = false, delim = '\t', quote = '', columns = {'text': 'text'})",
}


@dataclass(frozen=True, kw_only=True)
class Task:
    """A question with one right answer.

    Attributes:
        files: Given a `Random`, a size and a folder, writes inputs of about that many rows.
        question: What a person would ask, naming the fields of the answer.
        steps: A right plan. It reads each file as the handle of the same name.
        reference: SQL over a view for each file, or a function from a connection to rows.
        ordered: Whether the question fixes the order of the rows.
        exact_fields: Whether the question forbids further fields.
        spread: A field that a primitive names by itself, and the asked fields that it may stand for.
    """

    name: str
    files: Callable
    question: str
    steps: list[dict]
    reference: str | Callable
    ordered: bool = False
    exact_fields: bool = False
    spread: dict[str, list[str]] = field(default_factory=dict)

    @property
    def plan(self):
        return {"version": 1, "task": self.question, "steps": self.steps}

    def make(self, size, folder, seed=0):
        """Write the inputs to a folder of their own, and give their paths by name."""
        folder.mkdir(parents=True, exist_ok=True)
        self.files(Random(seed), size, folder)
        return {path.stem: path for path in sorted(folder.iterdir()) if path.is_file()}

    def expected(self, inputs):
        """The right rows for those files."""
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            for name, path in inputs.items():
                source = twin(path) if path.suffix == ".xlsx" else path
                quoted = str(source).replace("'", "''")
                reader = _READERS[source.suffix].replace("$path", f"'{quoted}'")
                db.execute(f"create view {name} as from {reader}")
            return self.reference(db) if callable(self.reference) else rows_of(db, self.reference)


def twin(workbook):
    """Where a workbook's rows are also kept as CSV, since DuckDB needs a download to read workbooks."""
    return workbook.parent / "twins" / f"{workbook.stem}.csv"


def rows_of(db, sql):
    found = db.sql(sql)
    names = found.columns
    return [dict(zip(names, row, strict=True)) for row in found.fetchall()]
