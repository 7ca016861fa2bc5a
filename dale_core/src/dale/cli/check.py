"""`dale check`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from dale.cli.options import AsJson
from dale.cli.terminal import print_json
from dale.engine.progress import plain


def check(
    distribution: Annotated[str, typer.Argument(metavar="DISTRIBUTION", help="An installed plugin.")],
    as_json: AsJson = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Generate other inputs.")] = 0,
) -> None:
    """Run the conformance checks on a plugin. This runs its code."""
    from dale import testing

    with redirect_stdout(sys.stderr):
        report = testing.check(distribution, seed=seed)
    if as_json:
        print_json(report.to_json())
    else:
        print(*map(plain, str(report).split("\n")), sep="\n")
    raise typer.Exit(0 if report.passed else 1)
