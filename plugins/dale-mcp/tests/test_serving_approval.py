"""Only the person opens the gate, and only for the step that they were asked about."""

import pytest
from mcp import types
from mcp_harness import YES, Person, both_protocols, connected, copy, in_a_loop, run_plan
from mcp_toys import RAN


@both_protocols
@in_a_loop
async def test_each_gated_step_is_put_to_the_person_and_no_step_runs_twice(mode):
    person = Person(YES, YES)
    async with connected(mode, person) as client:
        worked, text = await run_plan(client, copy("a"), copy("b", 7), copy("c"), copy("d", 9))
    assert worked
    assert RAN == ["a", "b", "c", "d"]
    assert all(f"{name}: list" in text for name in "abcd")
    assert ["21 rows" in person.asked[0], "27 rows" in person.asked[1]] == [True, True]


@both_protocols
@pytest.mark.parametrize(
    ("action", "content"),
    [("decline", {"approve": True}), ("cancel", None), ("accept", {"approve": False}), ("accept", None)],
)
@in_a_loop
async def test_anything_but_a_yes_refuses(mode, action, content):
    async with connected(mode, Person(types.ElicitResult(action=action, content=content))) as client:
        worked, text = await run_plan(client, copy("a"), copy("b", 7), copy("c"))
    assert (worked, RAN) == (False, ["a"])
    assert "COST_GATE_EXCEEDED" in text


@both_protocols
@in_a_loop
async def test_a_client_that_cannot_ask_is_refused_and_confirm_is_no_way_round(mode):
    async with connected(mode) as client:
        assert "COST_GATE_EXCEEDED" in (await run_plan(client, copy("b", 7)))[1]
        assert "INVALID_PARAMS" in (await run_plan(client, copy("b", 7) | {"confirm": True}))[1]
    assert RAN == []


@in_a_loop
async def test_a_client_whose_form_fails_is_refused():
    async with connected("legacy", Person(types.ErrorData(code=-32603, message="no window"))) as client:
        assert "COST_GATE_EXCEEDED" in (await run_plan(client, copy("b", 7)))[1]


@both_protocols
@in_a_loop
async def test_a_private_question_keeps_the_size_off_the_wire(mode, capsys):
    person = Person(YES)
    async with connected(mode, person, private=True) as client:
        worked, text = await run_plan(client, copy("b", 7), handle="b")
    assert worked
    assert "21" not in text + person.asked[0] and "toy_copy" not in person.asked[0]
    assert "21 rows" in capsys.readouterr().err


@in_a_loop
async def test_an_approval_fits_one_step_of_one_call_once():
    async with connected("auto", Person()) as client:

        async def send(steps, ticket=None):
            answers = {ticket: YES} if ticket else None
            return await client.session.call_tool(
                "run_plan",
                {"steps": steps},
                input_responses=answers,
                request_state=ticket,
                allow_input_required=True,
            )

        steps = [copy("b", 7), copy("c", 8)]
        assert (await send(steps, "made up before any question")).is_error
        first = (await send(steps)).request_state
        assert (await send(steps, "made up")).is_error
        assert (await send([copy("b", 7000)], first)).is_error
        assert RAN == []

        await client.call_tool("list_handles")
        second = (await send(steps, first)).request_state
        assert (await send(steps, first)).is_error
        assert RAN == ["b"]

        await send([copy("d", 9)])
        assert (await send(steps, second)).is_error
        assert RAN == ["b"]
