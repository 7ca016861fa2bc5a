"""Reads what an exporter wrote with the same plugin's loader, and compares the rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from dale.data.table import Table
from dale.data.text import to_text
from dale.errors import clip
from dale.primitives.params import FileRef
from dale.primitives.references import parameter_marked
from dale.primitives.spec import Primitive
from dale.testing.behaviour import describe_failure
from dale.testing.cases import Case, naming
from dale.testing.findings import Finding
from dale.testing.trials import Bench, Trial

# The kinds of case whose cells any format for tables can hold.
_ORDINARY = ("example", "planted", "repeated", "larger", "gaps", "text", "long")
_REPAIR = "Escape what the format treats specially, or refuse it with dale.ExportError. Or mend the loader."


def check_round_trip(
    bench: Bench, trials: Sequence[Trial], siblings: Sequence[Primitive]
) -> Iterator[Finding]:
    """Each file of an ordinary case must load again with the same rows and cells."""
    for trial in trials:
        if trial.succeeded and trial.case.kind in _ORDINARY and len(trial.case.tables) == 1:
            for name, content in trial.written.items():
                loader = next((spec for spec in siblings if name.endswith(spec.reads)), None)
                if loader and (problem := _difference(bench, trial, loader, name, content)):
                    yield Finding("round_trip", problem, _REPAIR, case=trial.case.label)


def _difference(bench: Bench, trial: Trial, loader: Primitive, name: str, content: bytes) -> str | None:
    params = naming(loader) | {
        parameter_marked(loader.param_schema, FileRef) or "file": name.rpartition(".")[0]
    }
    loaded = Bench(loader, bench.catalog, bench.folder).run(Case("file", "", params, files={name: content}))
    if loaded.made is None or loaded.error:
        # A loader may ask for a parameter before it reads anything, or where a cell could mean two things.
        asks = loaded.params is None or (loaded.error and "settle" in loaded.error.details)
        return (
            None
            if asks
            else f"{loader.name} cannot read what it wrote. {describe_failure(loaded, bench.package)}"
        )
    [given], got = trial.case.tables.values(), loaded.made
    if not set(given.names) & set(got.names):
        return None
    before, after = (_rows(table, [n for n in given.names if n in got]) for table in (given, got))
    if len(before) != len(after):
        return f"It wrote {len(before):,} rows, and {loader.name} read {len(after):,}."
    for wrote, read in zip(before, after, strict=True):
        if wrote != read:
            return f"It wrote {clip(repr(wrote), 150)}, and {loader.name} read {clip(repr(read), 150)}."
    return None


def _rows(table: Table, names: Sequence[str]) -> list[tuple[Any, ...]]:
    """The cells without their types, which a format need not keep. A blank row may be a blank line."""
    columns = [map(_plain, to_text(column.values)) for column in table.columns(names)]
    return [row for row in zip(*columns, strict=True) if any(cell != "" for cell in row)]


def _plain(text: str | None) -> str | Decimal:
    with suppress(ArithmeticError):
        return Decimal(text or "")
    return " ".join((text or "").split())
