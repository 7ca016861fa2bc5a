"""The official client against `dale mcp` over stdio, with every byte from the server on record."""

import asyncio
import json
import shlex
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters, types
from workload_answers import is_right
from workload_data import EXAMPLES, inputs, plan

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="records the stream with tee")
PROTOCOLS = {"legacy": "2025-11-25", "auto": "2026-07-28"}
MARKED = "patient,weight,seen\nZQmarker1,771331,1987-03-09\nZQmarker1,771332,1987-03-10\nZQmarker3,771333,\n"
MARKS = ("ZQmarker", "77133", "1987")


@asynccontextmanager
async def serving(folder, mode, *arguments, **options):
    command = shlex.join([sys.executable, "-m", "dale", "mcp", *map(str, arguments)])
    server = StdioServerParameters(command="sh", args=["-c", f"{command} | tee wire"], cwd=folder)
    async with asyncio.timeout(120), Client(server, mode=mode, **options) as client:
        assert client.protocol_version == PROTOCOLS[mode]
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return not result.is_error, result.content[0].text


async def solve(client, name):
    """Send an example's plan, without the loads that the server has done."""
    steps = json.loads((EXAMPLES / name / "plan.json").read_text())["steps"]
    steps = [step for step in steps if "file" not in step]
    worked, text = await call(client, "run_plan", steps=steps, finish={"handle": steps[-1]["name"]})
    if worked and "Done." not in text:
        worked, text = await call(client, "final_result", handle=steps[-1]["name"])
    assert worked, text


async def probe(client, private=False):
    """Calls that touch the marked cells, in results and in errors, without asking to see them."""
    product = {"op": "multiply", "left": {"field": "patient"}, "right": {"const": 2}}
    steps = [
        (True, {"primitive": "group_by", "key_fields": ["patient"]}),
        (True, {"primitive": "sort_by", "keys": [{"field": "weight"}]}),
        (private, {"primitive": "index_by", "key_fields": ["patient"]}),
        (False, {"primitive": "compute_field", "as": "double", **product}),
    ]
    for number, (works, step) in enumerate(steps):
        step |= {"handle": "marked", "name": f"probe{number}", "intent": "probe"}
        assert (await call(client, "run_plan", steps=[step]))[0] is works
    await client.list_tools()
    assert "marked: list" in (await call(client, "list_handles", task="Who weighs most?"))[1]
    await call(client, "find_primitives", query="patient")


def look(primitive, **params):
    return [{"primitive": primitive, "handle": "marked", "intent": "look", **params}]


@pytest.mark.parametrize("mode", PROTOCOLS)
def test_two_workloads_are_solved_and_no_value_crosses_until_asked_for(mode, tmp_path):
    names, asked = ("inventory", "churn"), []
    files = [path for name in names for path in inputs(name, EXAMPLES / name).values()]
    (tmp_path / "marked.csv").write_text(MARKED)
    # Each example's first column of text, which no plan mentions.
    keys = {line.split(",")[0] for path in files for line in path.read_text().splitlines()[1:]}
    keys = {key for key in keys if not key.isdigit()}
    arguments = [*files, "marked.csv", *(EXAMPLES / "gated-join").glob("*.csv")]
    arguments += ["--out", "answer.json", "--log", "log.jsonl", "--max-rows", 10]

    async def person(context, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept", content={"approve": True})

    def answer():
        return json.loads((tmp_path / "answer.json").read_text())

    async def main():
        async with serving(tmp_path, mode, *arguments, elicitation_callback=person) as client:
            for name in names:
                assert "run_plan" in (await call(client, "list_handles", task=plan(name)["task"]))[1]
                await solve(client, name)
                assert is_right(name, EXAMPLES / name, answer())
            await solve(client, "gated-join")
            assert "13 rows" in asked[-1] and len(answer()) == 13
            await probe(client)
            await client.list_tools()
            wire = (tmp_path / "wire").read_text()
            assert "probe1" in wire and len(keys) > 10
            assert [text for text in (*MARKS, *keys, str(tmp_path), str(EXAMPLES)) if text in wire] == []

            assert "ZQmarker1" in (await call(client, "run_plan", steps=look("peek")))[1]
            assert "771333" in (await call(client, "run_plan", steps=look("describe", field="weight")))[1]

    asyncio.run(main())
    log = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert sum("disclosed" in record for record in log) == 2
    assert sum(record.get("params", {}).get("name") == "offers_in" for record in log) == 1


def test_a_private_server_shows_no_value_even_when_asked(tmp_path):
    (tmp_path / "marked.csv").write_text(MARKED)

    async def main():
        async with serving(tmp_path, "auto", "marked.csv", "--private", "--out", "answer.csv") as client:
            await probe(client, private=True)
            for steps in (look("peek"), look("describe", field="weight")):
                assert "skipped" in (await call(client, "run_plan", steps=steps))[1]
            # Only now do the steps meet the rows, whose repeated key fails the task.
            assert not (await call(client, "final_result", handle="probe2"))[0]
            assert (await call(client, "final_result", handle="marked"))[0]

    asyncio.run(main())
    wire = (tmp_path / "wire").read_text()
    assert [text for text in (*MARKS, "2 keys", "3 rows", "DUPLICATE") if text in wire] == []
    assert (tmp_path / "answer.csv").read_text() == MARKED


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["absent.csv"], "cannot be read"), (["marked.csv", "--out", "x=marked.csv"], "never overwritten")],
)
def test_a_server_that_could_never_open_ends_with_the_reason(arguments, complaint, tmp_path):
    (tmp_path / "marked.csv").write_text(MARKED)
    command = [sys.executable, "-m", "dale", "mcp", *arguments]
    ran = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert complaint in ran.stderr and "Traceback" not in ran.stderr
