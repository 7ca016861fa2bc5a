"""Serves DALE to assistants and editors over the Model Context Protocol."""

from collections.abc import Callable

import dale


@dale.hookimpl
def dale_commands() -> list[Callable[..., None]]:
    from dale_mcp.command import mcp

    return [mcp]
