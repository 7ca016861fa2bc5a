"""The commands that plugins add to `dale`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import typer

from dale.catalog.claims import Claims, check_preferences
from dale.catalog.curation.policy import Policy
from dale.catalog.plugin import Plugin, warn_once
from dale.errors import quote

# DALE's own commands, in the order of `dale --help`. Each is the function of that name in `dale.cli.NAME`.
BUILT_IN = ("ask", "run", "explain", "primitives", "functions", "plugins", "check", "catalog")


@dataclass(frozen=True)
class Command:
    """A function that a plugin offers as `dale NAME`."""

    name: str
    function: Callable[..., None]
    distribution: str
    owner: str


def command_name(function: Callable[..., None]) -> str:
    """The name under which a function is a command."""
    return function.__name__.replace("_", "-")


def commands_of(plugin: Plugin) -> list[Command]:
    """A plugin's commands. One that Typer cannot build is a fault, or it would spoil `dale --help`."""
    commands = []
    for function in plugin.commands():
        name = command_name(function)
        with plugin.guarded(f"building the command {quote(name)}"):
            trial = typer.Typer(add_completion=False, rich_markup_mode=None)
            trial.command(name)(function)
            typer.main.get_command(trial)
            commands.append(Command(name, function, plugin.distribution, plugin.owner))
    return commands


def claim_commands(plugins: Iterable[Plugin], policy: Policy) -> Claims[Command]:
    """All the plugins' commands, but for any that would replace one of DALE's own."""
    offered = []
    for command in (command for plugin in plugins for command in commands_of(plugin)):
        if command.name in BUILT_IN:
            warn_once(f"{command.owner} claims the command {quote(command.name)}, which stays DALE's own.")
        else:
            offered.append((command.name, command))
    check_preferences(policy, "commands", offered)
    return Claims("commands", offered, policy)
