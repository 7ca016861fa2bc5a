"""One transaction for each database, shared by all the steps of a run."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import dale
from dale_sql.database import Database

_open: WeakKeyDictionary[dale.FileRegistry, dict[str, Database]] = WeakKeyDictionary()


def opener(files: dale.FileRegistry, source: str) -> Callable[[], Database]:
    """What opens a new transaction on an input."""
    address = files.address(source)
    # A closure, since the repr of a partial would show the address.
    if files.paths(source):
        from dale_sql.sqlite import SQLite

        return lambda: SQLite(source, address)
    if files.input(source).suffix != ".postgresql":
        raise dale.LoadError(
            f"Input {dale.quote(source)} is neither a SQLite file nor a postgresql:// address."
        )
    from dale_sql.postgres import Postgres

    return lambda: Postgres(source, address)


def snapshot(files: dale.FileRegistry, source: str) -> Database:
    """The run's transaction on an input. It ends with the run, so that no lock is held longer."""
    connect, shared, address = opener(files, source), _open.setdefault(files, {}), files.address(source)
    if address not in shared:
        shared[address] = connect()
        files.at_end(lambda: shared.pop(address).close())
    return shared[address]
