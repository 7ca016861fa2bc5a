"""`dale catalog lock`, `verify`, `diff` and `export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from dale.catalog.curation.bundle import REQUIREMENTS, write_bundle
from dale.catalog.curation.changes import changes
from dale.catalog.curation.installed import Installed
from dale.catalog.curation.lock import Lock
from dale.catalog.curation.lock_file import read_lock
from dale.catalog.curation.policy import Policy
from dale.catalog.curation.policy_file import read_policy
from dale.catalog.curation.snapshot import snapshot_path, source_changes, write_snapshot
from dale.catalog.discovery import load_plugins
from dale.catalog.inventory import listed_by, lock_of, needed_by
from dale.catalog.plugin import Plugin
from dale.catalog.review import check_catalog, verify_locks
from dale.cli.options import AsJson
from dale.cli.terminal import print_json
from dale.engine.progress import plain, say
from dale.errors import ExportError, PolicyError
from dale.sources.files import FileRegistry

catalog = typer.Typer(
    no_args_is_help=True,
    help="Lock a policy's plugins, check them, and roll them out.\n\n"
    "The policy is --policy FILE, or else DALE_POLICY, or else the environment's own.",
)
Plans = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", exists=True, help="Also list the saved plans here that would not run."),
]


@catalog.command()
def lock() -> None:
    """Import the plugins as they are now, and write POLICY.lock."""
    policy = _policy()
    layer, plugins = policy.layers[-1], load_plugins(policy, locked=False)
    found = lock_of(layer, plugins)
    check_catalog(policy, plugins)
    files = FileRegistry()
    files.register_output("lock", layer.lock_path)
    files.register_output("source", snapshot_path(layer))
    with files.transaction():
        files.write_text("lock", found.text())
        with files.write("source") as file:
            write_snapshot(file, *_distributions(layer, plugins))
    say(f"Locked {_count(found)} in {layer.lock_path}")


@catalog.command()
def verify() -> None:
    """Exit with 3 on any drift, without importing changed code."""
    locked, _ = _verified(_policy())
    say(f"The lock matches: {_count(locked)}.")


@catalog.command()
def diff(plans: Plans = None, as_json: AsJson = False) -> None:
    """Import the plugins, changed or not, and compare with the lock."""
    policy = _policy()
    layer, plugins = policy.layers[-1], load_plugins(policy, locked=False)
    locked, found = read_lock(layer) or Lock({}), lock_of(layer, plugins)
    lines = changes(locked, found)
    old, new = _files(locked), _files(found)
    for group in _distributions(layer, plugins):
        for each in (each for each in group if each.name in lines and each.name in old):
            lines[each.name] += source_changes(layer, each, old[each.name], new[each.name])
    if plans and (broken := list(_broken_plans(plans, policy, plugins))):
        lines["(plans that would not run)"] = broken
    if as_json:
        print_json(lines)
        return
    for name, changed in lines.items():
        print(plain(name), *(f"  {plain(line.expandtabs(4))}" for line in changed), sep="\n")
    if not lines:
        say("No changes.")


@catalog.command()
def export(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Verify, then write all that is locked as wheels with hashes, to install without a network."""
    policy = _policy()
    layer = policy.layers[-1]
    if "plugins" not in layer.document or layer.plugins.keys() != policy.plugins.keys():
        raise layer.error("to be exported, it must list its own [plugins], and only ones that may load here.")
    locked, plugins = _verified(policy)
    if locked.dependencies is None:
        raise PolicyError("This lock does not pin the dependencies. Write it again with `dale catalog lock`.")
    listed, dependencies = _distributions(layer, plugins)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise ExportError("The folder is not empty. Give a new one.", found=str(folder))
        write_bundle(folder, layer, [*listed, *dependencies])
    except OSError as error:
        raise ExportError(f"The export failed: {error.strerror}.", found=str(error.filename)) from None
    say(f"Exported {_count(locked)}. To install them, with the policy as the environment's own:")
    say(f"  pip install --no-deps --require-hashes -r {folder / REQUIREMENTS}")


def _policy() -> Policy:
    policy = read_policy()
    if policy.path is None:
        raise PolicyError("A lock belongs to a policy. Give one with --policy FILE, or set DALE_POLICY.")
    return policy


def _verified(policy: Policy) -> tuple[Lock, list[Plugin]]:
    locked = read_lock(policy.layers[-1])
    if locked is None:
        raise PolicyError(
            "There is no lock. Write one with `dale catalog lock`.", found=str(policy.lock_path)
        )
    plugins = load_plugins(policy)
    verify_locks(policy, plugins)
    return locked, plugins


def _distributions(layer: Policy, plugins: list[Plugin]) -> tuple[list[Installed], list[Installed]]:
    """The listed plugins, and their dependencies."""
    needed = [each.installed for each in needed_by(layer, plugins).values() if each.installed]
    return [plugin.installed for plugin in listed_by(layer, plugins)], needed


def _files(lock: Lock) -> dict[str, dict[str, str]]:
    entries = {**(lock.dependencies or {}), **{name: pin.entry for name, pin in lock.pins.items()}}
    return {name: entry["files"] for name, entry in entries.items()}


def _broken_plans(folder: Path, policy: Policy, plugins: list[Plugin]) -> Iterator[str]:
    from dale.catalog.catalog import Catalog
    from dale.plans.check import why_not

    upgraded = Catalog(plugins=plugins, policy=policy)
    paths = list(filter(_may_be_plan, sorted(folder.rglob("*.json")))) if folder.is_dir() else [folder]
    for path in paths:
        if reason := why_not(path, upgraded):
            yield f"{path}: {reason}"
    say(f"Plans checked: {len(paths)}.")


def _may_be_plan(path: Path) -> bool:
    """Data files often lie among plans. A file that cannot be read is kept, so that it is reported."""
    try:
        return b'"steps"' in path.read_bytes()
    except OSError:
        return not path.is_dir()


def _count(lock: Lock) -> str:
    entries = [pin.entry for pin in lock.pins.values()]
    counts = {
        ("plugin", "plugins"): len(entries),
        **{
            (kind.removesuffix("s"), kind): sum(len(entry[kind]) for entry in entries)
            for kind in ("primitives", "functions", "measures")
        },
        ("dependency", "dependencies"): len(lock.dependencies or ()),
    }
    return ", ".join(f"{count} {units[count != 1]}" for units, count in counts.items() if count) or "nothing"
