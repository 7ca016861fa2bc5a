"""The official client, joined in one process to a server of toy primitives."""

import asyncio
import functools
from contextlib import asynccontextmanager

import mcp_toys
import pytest
from mcp import Client, types

import dale
from dale_mcp.server import build_server
from dale_mcp.service import Service

YES = types.ElicitResult(action="accept", content={"approve": True})
both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


def step(primitive, **params):
    return {"primitive": f"toy_{primitive}", "intent": f"to {primitive}", **params}


def copy(name, times=1):
    return step("copy", handle="words", times=times, name=name)


class Person:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, context, params):
        self.asked.append(params.message)
        return self.answers.pop(0)


@asynccontextmanager
async def connected(mode, person=None, *, out=None, private=False, **limits):
    """A client of a server that has three long words, and a gate at ten rows."""
    mcp_toys.RAN.clear()
    catalog = dale.Catalog(toy for toy in vars(mcp_toys).values() if isinstance(toy, dale.Primitive))
    limits = dale.RegistryLimits(max_result_rows=10, **limits)
    registry = dale.DataRegistry(limits, privacy_mode=private, catalog=catalog)
    registry.create("list", [{"word": letter * 2000} for letter in "xyz"], name="words")
    if out:
        registry.files.register_output("answer", out)
    server = build_server(Service(registry, dale.FileRegistry()))
    async with asyncio.timeout(30), Client(server, mode=mode, elicitation_callback=person) as client:
        yield client


async def run_plan(client, *steps, **finish):
    """Whether the plan worked, and the server's text."""
    result = await client.call_tool("run_plan", {"steps": steps, "finish": finish})
    return not result.is_error, result.content[0].text


def in_a_loop(test):
    """Lets pytest run an async test."""
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))
