"""`dale catalog lock`, `verify` and `diff`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import typer

from dale.catalog.commands import claim_commands
from dale.catalog.curation.changes import changes
from dale.catalog.curation.lock import lock_path, lock_text, read_lock
from dale.catalog.curation.policy import Policy, read_policy
from dale.catalog.discovery import load_plugins
from dale.catalog.inventory import lock_entry
from dale.cli.options import AsJson
from dale.cli.terminal import print_json
from dale.engine.progress import plain, say
from dale.errors import PolicyError, clip
from dale.sources.files import FileRegistry

if TYPE_CHECKING:
    from dale.catalog.plugin import Plugin

catalog = typer.Typer(
    no_args_is_help=True,
    help="Lock a policy's plugins, and check them.\n\nGive the policy as --policy FILE, or set DALE_POLICY.",
)


@catalog.command()
def lock() -> None:
    """Import the plugins as they are now, and write POLICY.lock."""
    policy = _policy()
    plugins = load_plugins(policy, locked=False)
    entries = _entries(plugins)
    _check_names(plugins, policy)
    files = FileRegistry()
    files.register_output("lock", lock_path(policy))
    files.write_text("lock", lock_text(entries))
    say(f"Locked {_count(entries)} in {lock_path(policy)}")


@catalog.command()
def verify() -> None:
    """Exit with 3 on any drift, without importing changed code."""
    policy = _policy()
    locked = _locked(policy)
    if locked is None:
        raise PolicyError(
            "There is no lock. Write one with `dale catalog lock`.", found=str(lock_path(policy))
        )
    plugins = load_plugins(policy)
    entries = _entries(plugins)
    _check_names(plugins, policy)
    for name, lines in changes(locked, entries).items():
        raise PolicyError(f"{name} does not match the lock: {clip('; '.join(lines), 500)}.")
    say(f"The lock matches: {_count(entries)}.")


@catalog.command()
def diff(as_json: AsJson = False) -> None:
    """Import the plugins, changed or not, and compare with the lock."""
    policy = _policy()
    found = changes(_locked(policy) or {}, _entries(load_plugins(policy, locked=False)))
    if as_json:
        print_json(found)
        return
    for name, lines in found.items():
        print(plain(name), *(f"  {plain(line)}" for line in lines), sep="\n")
    if not found:
        say("No changes.")


def _policy() -> Policy:
    policy = read_policy()
    if policy.path is None:
        raise PolicyError("A lock belongs to a policy. Give one with --policy FILE, or set DALE_POLICY.")
    return policy


def _locked(policy: Policy) -> dict[str, Any] | None:
    pins = read_lock(policy)
    return None if pins is None else {name: pin.entry for name, pin in pins.items()}


def _entries(plugins: list[Plugin]) -> dict[str, Any]:
    return {plugin.distribution: lock_entry(plugin) for plugin in plugins if plugin.allowed}


def _check_names(plugins: list[Plugin], policy: Policy) -> None:
    """Raise if the policy names something that these plugins lack, and warn of what it leaves contested."""
    from dale.catalog.catalog import Catalog

    commands = claim_commands(plugins, policy)
    for clash in [*Catalog(plugins=plugins, policy=policy).clashes(), *commands.clashes().values()]:
        say(f"warning: {clash}")


def _count(entries: dict[str, Any]) -> str:
    counts = {
        "plugin": len(entries),
        "primitive": sum(len(entry["primitives"]) for entry in entries.values()),
    }
    return " and ".join(f"{count} {unit}{'s' * (count != 1)}" for unit, count in counts.items())
