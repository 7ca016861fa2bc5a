"""One plan through each way in: load three CSV files, join, compute, sort, and write a CSV file.

    python tests/benchmarks/bench_interfaces.py [ROWS]

The model is scripted and answers at once. The first table has the libraries already imported, and so shows
host time. The second starts a new process for each command, and the last line times the MCP handshake.
"""

import asyncio
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from mcp import Client, StdioServerParameters, stdio_client
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from timing import best_times, print_header, print_row

import dale
from dale.cli import open_registry, show_step
from dale.cli.main import main
from dale_dialogue import AgentProcessor
from dale_dialogue.chat.conversation import Conversation
from dale_mcp.server import build_server
from dale_mcp.service import Service

sys.path.append(str(Path(__file__).parents[1]))
from scripted_model import Call, ScriptedModel
from workload_data import EXAMPLES, make, plan

PLAN, TASK = EXAMPLES / "inventory" / "plan.json", plan("inventory")["task"]
STEPS = [step for step in plan("inventory")["steps"] if "file" not in step]
CALL = {"steps": STEPS, "finish": {"handle": STEPS[-1]["name"]}}


async def reply(messages, info):
    return ModelResponse([ToolCallPart("run_plan", CALL)])


async def use(server):
    async with Client(server) as client:
        await client.call_tool("list_handles", {"task": TASK})
        assert "wrote" in (await client.call_tool("run_plan", CALL)).content[0].text


def warm(files, out):
    paths = list(map(str, files.values()))

    def command():
        with suppress(SystemExit):
            main(["run", str(PLAN), *paths, "--out", out])

    def chat():
        registry, log = open_registry(paths), dale.ActionLog(listeners=[show_step])
        agent = AgentProcessor(registry, log, model=FunctionModel(reply), blocking=True)
        conversation = Conversation(agent, False)
        conversation.desk.load(registry.files.inputs)
        assert conversation.run([TASK, f"/export '{out}'"], interactive=False)

    def mcp():
        asyncio.run(use(build_server(Service(open_registry(paths, [out]), dale.FileRegistry()))))

    return {
        "dale run": command,
        "dale.run_plan": lambda: dale.run_plan(PLAN, out=out, **files),
        "dale.ask": lambda: dale.ask(TASK, model=FunctionModel(reply), out=out, **files),
        "dale chat": chat,
        "dale mcp": mcp,
    }


def cold(files, out):
    paths = list(map(str, files.values()))

    def command(*arguments, typed=""):
        with ScriptedModel(Call("run_plan", CALL)) as model:
            run = [sys.executable, "-m", "dale", *arguments]
            subprocess.run(
                run, input=typed.encode(), env=os.environ | model.environment, capture_output=True, check=True
            )

    async def mcp():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "dale", "mcp", *paths, "--out", out]
        )
        with Path(os.devnull).open("w") as nowhere:
            await use(stdio_client(server, errlog=nowhere))

    return {
        "dale run": lambda: command("run", PLAN, *paths, "--out", out),
        "dale ask": lambda: command("ask", TASK, *paths, "--out", out),
        "dale chat": lambda: command("chat", *paths, typed=f"{TASK}\n/export '{out}'\n"),
        "dale mcp": lambda: asyncio.run(mcp()),
    }


def handshake(files):
    """The seconds from starting `dale mcp` to its answer to `initialize`."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "dale", "mcp", *files.values()], text=True, **pipes
    ) as server:
        message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        print(json.dumps(message), file=server.stdin, flush=True)
        assert "result" in json.loads(server.stdout.readline())
        return time.perf_counter() - start


def measure(jobs, out, rounds):
    """Each job's time, once all have been seen to write the same bytes."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        written = set()
        for job in jobs.values():
            job()
            written.add(out.read_bytes())
            out.unlink()
        assert len(written) == 1
        return best_times(*jobs.values(), rounds=rounds)


def table(ways, inputs, out, rounds):
    print()
    print_header("rows", "way in", "seconds", "against dale run")
    for rows, files in inputs.items():
        jobs = ways(files, str(out))
        times = measure(jobs, out, rounds)
        for name, seconds in zip(jobs, times, strict=True):
            print_row(f"{rows:,}", name, seconds, seconds / times[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sizes = (1000, int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
        inputs = {rows: make("inventory", rows, Path(scratch, str(rows))) for rows in sizes}
        table(warm, inputs, Path(scratch, "answer.csv"), rounds=4)
        # CPU time counts this process alone.
        if os.environ.get("BENCH_CLOCK") != "cpu":
            table(cold, inputs, Path(scratch, "answer.csv"), rounds=1)
            print(
                f"\ninitialize, {sizes[1]:,} rows: {min(handshake(inputs[sizes[1]]) for _ in range(3)):.2f} s"
            )
