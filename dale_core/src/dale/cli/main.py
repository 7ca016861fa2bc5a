"""The `dale` command: finds the subcommand, and turns errors into a message and an exit status."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from dale.cli.ask import ask
from dale.cli.plugins import plugins
from dale.cli.primitives import primitives
from dale.cli.run import run
from dale.cli.terminal import say
from dale.errors import CostGateError, DaleError, PolicyError

_BUILT_IN: list[Callable[..., None]] = [ask, run, primitives, plugins]


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 on failure, 2 on wrong usage, and 3 when the gate or a policy refuses."""
    try:
        arguments = _take_policy(sys.argv[1:] if arguments is None else arguments)
        _build_app(arguments[0] if arguments else "")(arguments, prog_name="dale")
    except DaleError as error:
        say(f"{error.code}: {error}")
        if isinstance(error, CostGateError) and error.details.get("approvable"):
            say("To run it anyway, pass --yes, or raise --max-rows or --max-bytes.")
        sys.exit(3 if isinstance(error, CostGateError | PolicyError) else 1)


def _take_policy(arguments: list[str]) -> list[str]:
    """Act on `--policy` wherever it stands: it decides which plugins, and so which commands, exist."""
    rest, pending = [], iter(arguments)
    for argument in pending:
        if argument == "--":
            rest += [argument, *pending]
        elif argument.partition("=")[0] == "--policy":
            os.environ["DALE_POLICY"] = argument.partition("=")[2] if "=" in argument else next(pending, "")
        else:
            rest.append(argument)
    return rest


def _build_app(wanted: str) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_options)
    commands = {_name(command): command for command in _BUILT_IN}
    if wanted not in commands:
        from dale.plugins.discovery import load_plugins
        from dale.plugins.policy import read_policy

        for plugin in load_plugins(read_policy()):
            for command in plugin.commands():
                commands.setdefault(_name(command), command)
    for name, command in commands.items():
        if name == wanted or wanted not in commands:
            app.command(name)(command)
    return app


def _name(command: Callable[..., None]) -> str:
    return command.__name__.replace("_", "-")


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("dale-core", version("dale-core"))
        raise typer.Exit


def _options(
    policy: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Load and run only what this policy allows. Or set DALE_POLICY."),
    ] = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Data tasks in plain words, run as checked plans."""
