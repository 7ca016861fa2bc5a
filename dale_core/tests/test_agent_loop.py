"""The loop around a scripted model. These prove wiring, not any model's accuracy."""

import asyncio
import json
import threading
import time

import pytest
from agent_toys import CATALOG, PEOPLE, WELL_PAID, open_registry, plan, step, toy, where

import dale

pytest.importorskip("pydantic_ai")
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


class Script(FunctionModel):
    """Replies in turn: a dict is a plan or an ending, a list is several calls at once, and text is text."""

    def __init__(self, *replies):
        self.replies, self.heard, self.infos = list(replies), [], []
        super().__init__(self.reply)

    async def reply(self, messages, info):
        self.heard.append([part.content for part in messages[-1].parts])
        self.infos.append(info)
        reply = self.replies.pop(0)
        if isinstance(reply, ModelResponse):
            return reply
        if isinstance(reply, str):
            return ModelResponse([TextPart(reply)])
        calls = reply if isinstance(reply, list) else [reply]
        return ModelResponse([ToolCallPart("run_plan" if "steps" in c else "final_result", c) for c in calls])


def run(model, registry=None, **options):
    registry, log = registry or open_registry(), dale.ActionLog()
    agent = dale.agent.build_agent(registry, log, model=model)
    return dale.agent.run_agent(agent, "the well paid", deps=registry, action_log=log, **options), log


def ask(model, **options):
    return dale.ask("the well paid", model=model, **{"catalog": CATALOG, "people": PEOPLE, **options})


def test_a_task_takes_one_request():
    answer = ask(Script(plan(WELL_PAID, handle="kept", note="Filtered by pay.")))
    assert (answer.value, answer.note, answer.usage.requests) == (PEOPLE[:2], "Filtered by pay.", 1)
    assert dale.run_plan(answer.plan, catalog=CATALOG, people=PEOPLE).value == PEOPLE[:2]


def test_the_log_lists_each_message_that_was_sent_and_no_other():
    model = Script(plan(step("look")), "thinking", plan(step("look")))
    outcome, log = run(model, usage_limits=UsageLimits(request_limit=3))
    assert not outcome.success and "ceiling" in outcome.error
    tools, instructions, *messages = log.shown
    assert "find_primitives" in tools.text and instructions.text == model.infos[0].instructions
    assert [[shown.text] for shown in messages] == model.heard
    assert outcome.usage.requests == 3 and outcome.usage.input_tokens > outcome.usage.peak_context_tokens > 0
    assert outcome.usage.disclosed_bytes == len(messages[1].text) - len("1. look: ")


def test_an_ending_sent_along_with_a_doubtful_plan_waits():
    model = Script([plan(where("city", "==", "Oslo")), {"handle": "kept"}], {"handle": "kept"})
    answer = ask(model)
    assert "Not run" in model.heard[1][1]
    assert answer.value == [] and "No row of 'city' has 'Oslo'" in answer.note


def test_a_plan_written_as_text_is_run():
    assert ask(Script(f"```json\n{json.dumps(plan(WELL_PAID, handle='kept'))}\n```")).value == PEOPLE[:2]


def test_a_model_that_repeats_a_mistake_is_stopped_with_its_cause():
    outcome, _ = run(Script(*[plan(where("cty", "==", "x"))] * 9))
    assert (outcome.failure.code, outcome.usage.requests) == (
        "FIELD_NOT_FOUND",
        3,
    ) and "Stopped" in outcome.error


def test_words_alone_are_never_an_answer():
    outcome, _ = run(Script(*["The answer is 42."] * 3))
    assert not outcome.success and "--structured" in outcome.error


@pytest.mark.parametrize(
    "parts", [[ToolCallPart("run_plan", plan(WELL_PAID, handle="kept"))], [TextPart("Fir")], []]
)
def test_a_reply_that_was_cut_off_runs_nothing(parts):
    model = Script(ModelResponse(parts, finish_reason="length"), plan(WELL_PAID, handle="kept"))
    outcome, log = run(model)
    assert outcome.success and len(log.entries) == 1 and "cut off" in model.heard[1][0]


def test_blocked_is_a_failure_that_keeps_its_accounts_and_writes_nothing(tmp_path):
    model = Script(plan(step("save", to="out")), {"blocked": "There is no normality test."})
    with pytest.raises(dale.agent.BlockedError, match="no normality test") as caught:
        ask(model, out=tmp_path / "out.json")
    assert caught.value.usage.requests == 2 and caught.value.log.entries == []
    assert list(tmp_path.iterdir()) == []


def test_giving_up_at_the_gate_is_reported_as_the_refusal():
    with pytest.raises(dale.CostGateError, match="9 rows"):
        ask(
            Script(plan(step("square", "a")), {"blocked": "Too big."}),
            limits=dale.RegistryLimits(max_result_rows=5),
        )


@pytest.mark.parametrize(
    "reply",
    [
        plan(WELL_PAID, handle="kept"),
        plan(WELL_PAID, step("save", handle="kept", to="out"), exported_to="out"),
    ],
    ids=["host", "model"],
)
def test_the_output_is_written_once_whoever_exports(reply, tmp_path):
    answer = ask(Script(reply), out=tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == answer.value == PEOPLE[:2]
    assert [entry.primitive for entry in answer.log.entries] == ["keep", "save"]
    assert len(answer.plan.steps) == len(reply["steps"])


def test_an_input_can_be_the_answer():
    assert ask(Script({"handle": "people"})).value == PEOPLE


def test_a_plan_that_only_writes_an_input_reruns(tmp_path):
    ask(Script({"handle": "people"}), out=tmp_path / "first.json").plan.save(tmp_path / "plan.json")
    dale.run_plan(tmp_path / "plan.json", catalog=CATALOG, people=PEOPLE[:1], out=tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == PEOPLE[:1]


def test_an_agent_takes_many_turns_and_also_runs_as_any_pydantic_agent():
    registry = open_registry()
    model = Script(plan(WELL_PAID, handle="kept"), {"handle": "kept"})
    agent = dale.agent.build_agent(registry, dale.ActionLog(), model=model)
    assert dale.agent.run_agent(agent, "first").success
    assert asyncio.run(agent.run("second", deps=registry)).output.handle == "kept"
    assert "kept: list" in model.heard[1][0]


def test_the_blocking_call_works_under_a_running_loop_and_keeps_steps_on_its_thread():
    threads = []

    async def notebook():
        return ask(
            Script(plan(step("square", "a"), handle="a")),
            limits=dale.RegistryLimits(max_result_rows=5),
            approve=lambda estimate: threads.append(threading.current_thread()) or True,
        )

    assert len(asyncio.run(notebook()).value) == 9 and threads == [threading.main_thread()]


def test_ctrl_c_passes_through_and_leaves_the_agent_usable(tmp_path):
    def interrupted(registry, params):
        raise KeyboardInterrupt

    registry = open_registry(toy(interrupted))
    registry.files.register_output("out", tmp_path / "out.json")
    model = Script(plan(step("save", to="out"), step("interrupted", "a")), plan(WELL_PAID, handle="kept"))
    agent = dale.agent.build_agent(registry, dale.ActionLog(), model=model)
    with pytest.raises(KeyboardInterrupt):
        dale.agent.run_agent(agent, "first")
    assert list(tmp_path.iterdir()) == []
    assert dale.agent.run_agent(agent, "second", export=True).success and (tmp_path / "out.json").exists()


def test_steps_leave_the_loop_free_and_a_cancelled_run_takes_no_more(tmp_path):
    started, ran = threading.Event(), []

    def slow(registry, params):
        started.set()
        time.sleep(0.3)
        ran.append(params.name)
        return registry.data(params.handle)

    async def cancel_midway():
        model = Script(plan(step("save", to="out"), step("slow", "a"), step("slow", "b"), handle="b"))
        catalog, out = CATALOG.with_primitives(toy(slow)), tmp_path / "out.json"
        task = asyncio.create_task(dale.ask_async("x", model=model, catalog=catalog, out=out, people=PEOPLE))
        await asyncio.to_thread(started.wait, 20)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return list(ran)

    assert asyncio.run(cancel_midway()) == ran == ["a"] and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("level", "lines"), [("quiet", 0), ("normal", 1), ("debug", 2), ("raw", 3)])
def test_verbosity(level, lines, monkeypatch, capsys):
    monkeypatch.setenv("DALE_VERBOSITY", level)
    ask(Script(plan(WELL_PAID, handle="kept")))
    out, err = capsys.readouterr()
    assert out == "" and sum(sign in err for sign in ("1. try keep", "call: ", "--- to the model")) == lines


def test_traces_hold_no_content(monkeypatch):
    monkeypatch.setattr(Agent, "_instrument_default", False)
    Agent.instrument_all()
    agent = dale.agent.build_agent(open_registry(), dale.ActionLog(), model=Script())
    assert agent.instrument.include_content is False


def test_the_model_is_chosen_by_name_and_then_by_key(monkeypatch):
    monkeypatch.setattr("os.environ", environment := {})
    with pytest.raises(dale.agent.ModelError, match="dale run"):
        dale.agent.pick_model()
    for key, provider in [
        ("ALIBABA", "alibaba"),
        ("DEEPSEEK", "deepseek"),
        ("MOONSHOTAI", "moonshotai"),
        ("GEMINI", "google"),
        ("OPENAI", "openai"),
        ("ANTHROPIC", "anthropic"),
    ]:
        environment[f"{key}_API_KEY"] = "k"
        assert dale.agent.pick_model().startswith(f"{provider}:")
    environment["DALE_MODEL"] = "ollama:tiny"
    assert dale.agent.pick_model() == "ollama:tiny"


def test_a_misspelt_model_is_explained():
    with pytest.raises(dale.agent.ModelError, match="PROVIDER:NAME"):
        ask("olama:tiny")


def structured(*steps):
    return json.dumps({"steps": steps})


def test_a_structured_plan_is_delivered_only_once_confirmed(tmp_path):
    options = {"structured": True, "out": tmp_path / "out.json"}
    with pytest.raises(dale.InvalidParamsError, match="confirm"):
        ask(Script(), **options)
    with pytest.raises(dale.agent.AgentError, match="not confirmed"):
        ask(Script(structured(WELL_PAID)), confirm=lambda answer: False, **options)
    assert list(tmp_path.iterdir()) == []
    model = Script(structured(WELL_PAID))
    assert ask(model, confirm=lambda answer: len(answer.plan.steps) == 1, **options).value == PEOPLE[:2]
    assert model.infos[0].function_tools == [] and (tmp_path / "out.json").exists()


def test_a_structured_reply_is_held_to_the_live_handles_and_fields():
    model = Script(structured(where("pay", ">", 99999, "r1")), structured())
    assert ask(model, structured=True, confirm=lambda answer: True).value == []
    first, second = (info.model_request_parameters.output_object.json_schema for info in model.infos)
    assert first["$defs"]["Field"]["enum"][:5] == ["name", "city", "pay", "tags", "tags.pet"]
    assert first["$defs"]["Handle"]["enum"][:2] == ["people", "r1"]
    assert "r1" not in second["$defs"]["NewHandle"]["enum"]
    assert [schema["properties"]["steps"]["minItems"] for schema in (first, second)] == [1, 0]


def test_the_agent_runs_as_any_pydantic_ai_agent_does():
    registry = open_registry()
    model = Script(plan(WELL_PAID, handle="kept"), {"handle": "people"})
    agent = dale.agent.build_agent(registry, dale.ActionLog(), model=model)
    first = agent.run_sync("the well paid", deps=registry)
    second = agent.run_sync("now all", deps=registry, message_history=first.all_messages())
    assert (first.output.handle, second.output.handle) == ("kept", "people")
    with pytest.raises(dale.InvalidParamsError, match="built with"):
        agent.run_sync("the well paid", deps=open_registry())
