"""Reading a table of a database."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl
from pydantic import Field

import dale
from dale_sql.schema import Relation

if TYPE_CHECKING:
    from dale_sql.database import Database

# The drivers are imported inside the functions, so that plans with no database never wait for them.


class LoadTableParams(dale.NewHandleParams):
    source: dale.InputFile
    table: str
    types: dict[str, Literal["text", "float"]] = Field(default_factory=dict, description="by field")


def list_tables(registry: dale.DataRegistry, source: str) -> list[dale.SourceTable]:
    """Each table's fields and foreign keys, from the database's catalog alone."""
    from dale_sql.snapshots import snapshot

    tables = []
    with registry.files.transaction():
        database = snapshot(registry.files, source)
        for relation in database.relations():
            try:
                fields = {name: ways[0].dtype for name, ways in database.columns(relation).items()}
            except dale.LoadError:
                # SQLite keeps a view whose table is gone.
                continue
            types = dale.Table(pl.DataFrame(schema=fields)).types
            types = {name: "any" if kind == "null" else kind for name, kind in types.items()}
            links = {name: to for name, to in database.links(relation).items() if name in fields}
            tables.append(dale.SourceTable(relation.name, {"table": relation.name}, types, links))
    return tables


def _write_example(path: Path) -> None:
    import sqlite3

    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "CREATE TABLE stock (sku TEXT, units INTEGER); INSERT INTO stock VALUES ('A7', 3), ('B2', 0)"
        )


@dale.primitive(
    "load_table",
    LoadTableParams,
    bounded_by_input=True,
    needs="named",
    decimals=True,
    creates_handle=True,
    reads=(".sqlite", ".sqlite3", ".db", ".postgresql"),
    reaches=("network",),
    contents=list_tables,
    keywords="read open import database sql sqlite postgres postgresql view",
    says=lambda params: f"read the table {params.table} of the database {params.source}",
    example=dale.Example(
        files={"shop.sqlite": _write_example},
        params={"source": "shop", "table": "stock"},
        gives=[{"sku": "A7", "units": 3}, {"sku": "B2", "units": 0}],
    ),
)
def load_table(registry: dale.DataRegistry, params: LoadTableParams) -> dale.Table:
    """Read a table or view of a SQLite or PostgreSQL database.

    All the steps of a run see one snapshot, and nothing is ever written. Only the fields and rows that the
    plan needs are read. NUMERIC and DECIMAL columns are exact. A table outside PostgreSQL's search path is
    `schema.table`.
    """
    from dale_sql.scan import Scan
    from dale_sql.snapshots import opener, snapshot

    database = snapshot(registry.files, params.source)
    relation = _find(database, params.table)
    ways = database.columns(relation)
    if not ways:
        raise database.error(f"has no columns in {dale.quote(relation.name)}.")
    for name, kind in params.types.items():
        if name not in ways:
            raise dale.FieldNotFoundError(f"No field {dale.quote(name)}. {dale.suggest(name, ways)}")
        ways[name] = [database.forced(name, kind)]
    wanted = [name for name in ways if registry.wanted(name)] or list(ways)[:1]
    registry.dropped_fields.update(ways.keys() - set(wanted))
    reopen = opener(registry.files, params.source)
    return Scan(database, reopen, relation, {name: ways[name] for name in wanted}).table(set(params.types))


def _find(database: Database, name: str) -> Relation:
    """The table of this name or, as in SQL, the only one that has it in another letter case."""
    relations = database.relations()
    for fold in (str, str.casefold):
        found = [each for each in relations if fold(name) in map(fold, (each.name, *each.aliases))]
        if len(found) == 1:
            return found[0]
    hint = dale.suggest(name, [each.name for each in relations])
    raise database.error(f"has no table {dale.quote(name)} that can be read. {hint}")
