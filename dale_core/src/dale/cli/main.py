"""The `dale` command: finds the subcommand, and turns errors into a message and an exit status."""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Annotated

import typer

from dale.catalog.commands import BUILT_IN
from dale.cli.process import print_any_text, stopping_cleanly
from dale.cli.starting import starting_up
from dale.cli.terminal import print_failed_rows
from dale.engine.progress import say
from dale.errors import CheckFailedError, CostGateError, DaleError, FileNotRegisteredError, PolicyError, clip


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 on failure, 2 on wrong usage, 3 when refused and 4 when a check fails."""
    owns_process = arguments is None
    if owns_process:
        # Pydantic would search every distribution for plugins of its own, which no policy has vetted.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    print_any_text()
    try:
        with starting_up() if owns_process else nullcontext():
            arguments = _take_policy(sys.argv[1:] if arguments is None else arguments)
            app = _build_app(arguments)
        with stopping_cleanly() if owns_process else nullcontext():
            app(arguments, prog_name="dale")
    except DaleError as error:
        _tell(error)
        refused = isinstance(error, CostGateError | PolicyError) and (arguments or [""])[0] != "explain"
        sys.exit(4 if isinstance(error, CheckFailedError) else 3 if refused else 1)
    except KeyboardInterrupt:
        # Typer deals with one that comes once the command has started.
        if not owns_process:
            raise
        sys.exit(130)


def _tell(error: DaleError) -> None:
    say(f"{error.code}: {error}")
    if isinstance(error, CheckFailedError) and error.rows is not None:
        print_failed_rows(error.rows)
    if isinstance(error, CostGateError) and error.details.get("approvable"):
        say("To run it anyway, pass --yes, or raise --max-rows or --max-bytes.")
    if isinstance(error, FileNotRegisteredError):
        say("Give an input the name that the plan uses with NAME=PATH, and an output with --out.")
    for note in getattr(error, "__notes__", ()):
        say(note)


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


def _build_app(arguments: list[str]) -> typer.Typer:
    wanted = arguments[0] if arguments else ""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_options)
    # Only the command that is wanted is imported and built. Help and a mistyped name need them all.
    added = {} if wanted in (*BUILT_IN, "--version") else _plugin_commands(wanted)
    known = wanted in (*BUILT_IN, *added)
    for name in (*BUILT_IN, *added):
        if name == wanted or not known:
            command = added.get(name) or getattr(import_module(f"dale.cli.{name}"), name)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    waits = wanted != "catalog" and not getattr(added.get(wanted), "starts_at_once", False)
    if known and waits and "--help" not in arguments:
        from dale.catalog.catalog import default_catalog

        # A policy that cannot be obeyed stops a command before it starts, not at its first step.
        default_catalog()
    return app


def _plugin_commands(wanted: str) -> dict[str, Callable[..., None]]:
    from dale.catalog.commands import claim_commands
    from dale.catalog.curation.policy_file import read_policy
    from dale.catalog.discovery import load_plugins
    from dale.catalog.plugin import warn_once

    policy = read_policy()
    plugins = load_plugins(policy)
    claims = claim_commands(plugins, policy)
    if wanted not in claims.by_name:
        excluded = [plugin.distribution for plugin in plugins if not plugin.allowed]
        if excluded and wanted[:1].isalpha():
            say(f"The policy leaves out these plugins, and their commands: {clip(', '.join(excluded), 300)}.")
        for clash in claims.clashes().values():
            warn_once(clash)
        return {name: command.function for name, command in claims.settled().items()}
    return {wanted: claims.winner(wanted).function}


def _version(asked: bool) -> None:
    if asked:
        from dale.catalog.curation.installed import CORE, core_version

        print(CORE, core_version())
        raise typer.Exit


def _options(
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Run only what this policy allows, within the environment's own. Or set DALE_POLICY.",
        ),
    ] = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Data tasks in plain words, run as checked plans."""
