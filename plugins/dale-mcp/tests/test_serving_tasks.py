"""One server through many tasks: its tools, outputs, allowances and cancellation."""

import asyncio

import mcp_toys
import pytest
from mcp import types
from mcp_harness import YES, Person, both_protocols, connected, copy, in_a_loop, run_plan, step

from dale_mcp.service import Service

LOOK = step("look", handle="words")


@both_protocols
@in_a_loop
async def test_the_tools_teach_a_client_to_plan(mode):
    async with connected(mode) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        texts = [
            (await client.call_tool(*call)).content[0].text
            for call in [
                ("list_handles",),
                ("list_handles", {"task": "double it"}),
                ("find_primitives", {"query": "repeat"}),
            ]
        ]
    assert names == ["list_handles", "run_plan", "find_primitives", "final_result"]
    assert "words: list, 3 rows {word: str}" in texts[0]
    assert all(part in texts[1] for part in ("Predicate:", "toy_copy(", "words: list"))
    assert "toy_copy(" in texts[2]


@in_a_loop
async def test_a_malformed_call_is_a_tool_error():
    calls = [
        ("toy_copy", {}),
        ("run_plan", None),
        ("run_plan", {"steps": [7]}),
        ("find_primitives", {"query": 7}),
        ("final_result", {"handle": "nothing"}),
        ("list_handles", {"task": 7}),
        ("list_handles", {"task": "long " * 10_000}),
    ]
    async with connected("auto") as client:
        for call in calls:
            result = await client.call_tool(*call)
            assert result.is_error and "INTERNAL" not in result.content[0].text, call


@in_a_loop
async def test_each_finished_task_replaces_the_output(tmp_path):
    out = tmp_path / "answer.toy"
    async with connected("auto", out=out) as client:
        await run_plan(client, copy("unfinished", 3))
        assert not out.exists()
        assert "wrote answer" in (await run_plan(client, copy("six", 2), handle="six"))[1]
        assert out.read_text() == "6"
        await run_plan(client, step("write", handle="words", destination="answer"), exported_to="answer")
        assert out.read_text() == "3"
        await client.call_tool("final_result", {"handle": "unfinished"})
        assert out.read_text() == "9"


@in_a_loop
async def test_an_answer_that_reached_nobody_says_so(tmp_path):
    async with connected("auto") as client:
        assert "--out" in (await run_plan(client, handle="words"))[1]
    (tmp_path / "gone").mkdir()
    async with connected("auto", out=tmp_path / "gone" / "answer.toy") as client:
        (tmp_path / "gone").rmdir()
        worked, text = await run_plan(client, handle="words")
    assert not worked and "EXPORT_ERROR" in text and str(tmp_path) not in text


@both_protocols
@in_a_loop
async def test_only_the_person_renews_the_allowance_of_values(mode):
    person = Person(types.ElicitResult(action="decline"), YES)
    async with connected(mode, person) as client:
        seen = ""
        for _ in range(4):
            seen += (await run_plan(client, LOOK, handle="words"))[1]
        assert (await run_plan(client, copy("needs_no_values")))[0] and not person.asked
        for verdict in ("did not renew", "has renewed"):
            worked, text = await run_plan(client, LOOK)
            assert not worked and verdict in text and "xxx" not in text
        assert 16_000 < sum(map(seen.count, "xyz")) <= 16_384
        assert "xxx" in (await run_plan(client, LOOK))[1]


@in_a_loop
async def test_finishing_a_task_does_not_renew_the_allowance_of_steps():
    async with connected("auto") as client:
        for task in "ab":
            assert (await run_plan(client, *(copy(f"{task}{n}") for n in range(100)), handle="words"))[0]
        text = (await run_plan(client, copy("more")))[1]
        assert "TOOL_CALL_LIMIT" in text and "restart" in text
    person = Person(YES)
    async with connected("auto", person) as client:
        assert "has renewed" in (await run_plan(client, *(copy(f"a{n}") for n in range(201))))[1]
        assert (await run_plan(client, copy("a200")))[0]


@in_a_loop
async def test_a_hard_limit_or_privacy_is_never_put_to_the_person():
    person = Person()
    async with connected("auto", person, private=True, max_tool_calls=1) as client:
        assert "skipped" in (await run_plan(client, LOOK))[1]
        assert "TOOL_CALL_LIMIT" in (await run_plan(client, copy("a"), copy("b")))[1]
    assert person.asked == []


@both_protocols
@in_a_loop
async def test_a_cancelled_plan_stops_after_its_step_and_the_server_goes_on(mode):
    mcp_toys.STARTED.clear()
    mcp_toys.RELEASED.clear()
    async with connected(mode) as client:
        call = asyncio.create_task(run_plan(client, copy("before"), step("wait"), copy("after")))
        await asyncio.to_thread(mcp_toys.STARTED.wait, 20)
        assert (await client.list_tools()).tools
        call.cancel()
        await asyncio.sleep(0.3)
        mcp_toys.RELEASED.set()
        assert (await run_plan(client, copy("next")))[0]
    assert mcp_toys.RAN == ["before", "next"]


@both_protocols
@pytest.mark.parametrize(("private", "told"), [(False, "Step 1: toy_wait"), (True, "Working")])
@in_a_loop
async def test_a_slow_step_sends_progress(mode, private, told):
    mcp_toys.RELEASED.clear()
    heard = []

    async def hear(progress, total, message):
        heard.append((progress, message))
        if progress:
            mcp_toys.RELEASED.set()

    async with connected(mode, private=private) as client:
        call = {"steps": [step("wait")], "finish": {"handle": "words"}}
        assert not (await client.call_tool("run_plan", call, progress_callback=hear)).is_error
    assert heard[1] == (1, told) and {message for _, message in heard} <= {"Working", told}


@in_a_loop
async def test_the_text_of_an_unexpected_exception_stays_in_the_servers_log(monkeypatch, capsys):
    monkeypatch.setattr(Service, "call", lambda *_: int("a secret cell"))
    async with connected("auto") as client:
        worked, text = await run_plan(client, handle="words")
    assert not worked and "secret" not in text and "secret" in capsys.readouterr().err
