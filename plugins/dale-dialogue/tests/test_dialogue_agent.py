"""The agent as a processor, and the chat built on it, with a scripted model and toy primitives."""

import asyncio
import stat
import subprocess
import sys
import threading

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import dale
from dale_dialogue import AgentProcessor, Clarification, Composite, Failure, Request, RunInterruptedError
from dale_dialogue.chat.conversation import Conversation
from dale_dialogue.chat.prompt import NameCompleter, open_history

STARTED, RELEASED = threading.Event(), threading.Event()


def toy(params, **traits):
    """Like `dale.primitive`, but it leaves the default catalog alone."""
    return lambda function: dale.Primitive(function.__name__, function, params, **traits)


class Tail(dale.NewHandleParams):
    handle: dale.ListHandle
    wait: bool = False


class Write(dale.Params):
    handle: dale.Handle
    destination: dale.OutputFile


@toy(Tail, bounded_by_input=True, creates_handle=True)
def toy_tail(registry, params):
    """Drop the first row."""
    if params.wait:
        STARTED.set()
        RELEASED.wait(20)
    return registry.table(params.handle)[1:]


@toy(Write, writes=(".toy",))
def toy_save(registry, params):
    """Write the number of rows."""
    registry.files.write_text(params.destination, str(registry.meta(params.handle).size))
    return dale.PrimitiveOutput()


@toy(dale.Params)
def toy_fail(registry, params):
    """Fail on a cell."""
    raise dale.TypeMismatchError("Not a number.", found="bee")


CATALOG = dale.Catalog([toy_tail, toy_save, toy_fail])
PETS = [{"pet": "ant"}, {"pet": "bee"}, {"pet": "\x1b[2Jcat"}]


def tail(handle, name, **more):
    return {"primitive": "toy_tail", "handle": handle, "name": name, "intent": "drop one", **more}


def answer(*steps, note=""):
    return ToolCallPart("run_plan", {"steps": steps, "finish": {"handle": steps[-1]["name"], "note": note}})


def ask_back(question):
    return ToolCallPart("final_result", {"blocked": question})


def scripted(*calls, **options):
    """An agent whose model makes these calls, and the list that each of its prompts is added to."""
    pending, prompts = list(calls), []

    def reply(messages, info):
        prompts.append("".join(str(getattr(p, "content", p)) for message in messages for p in message.parts))
        return ModelResponse([pending.pop(0)])

    registry = dale.DataRegistry(catalog=CATALOG)
    registry.create("list", PETS, name="pets")
    return AgentProcessor(registry, model=FunctionModel(reply), **options), prompts


def chat(agent, *lines):
    return Conversation(agent, keep_formulas=False).run(lines, interactive=False)


def test_a_reply_to_a_question_comes_with_what_was_asked():
    agent, prompts = scripted(
        ask_back("From which end?"), answer(tail("pets", "two")), answer(tail("two", "one"))
    )

    async def main():
        return [await agent.process(Request(text)) for text in ("Drop a pet.", "The top.", "Again.")]

    question, first, second = asyncio.run(main())
    assert (type(question), question.content) == (Clarification, "From which end?")
    assert (first.handle, second.handle, agent.last_answer) == ("two", "one", "one")
    assert all(text in prompts[1] for text in ("Drop a pet.", "From which end?", "The top."))
    plan = agent.plan("one")
    assert plan.task == "Drop a pet. The top. Then: Again."
    assert dale.run_plan(plan, catalog=CATALOG, pets=PETS).value == PETS[2:]


def test_context_stops_growing_in_a_long_conversation():
    turns = range(90)
    agent, prompts = scripted(
        *(
            answer(tail("pets", f"a_very_long_name_indeed_for_the_answer_of_turn_{n:03}"), note="So. " * 400)
            for n in turns
        )
    )
    assert chat(agent, *(f"Request {n:03}. " + "More words. " * 50 for n in turns))
    assert max(map(len, prompts[70:])) <= len(prompts[69]) < 12_000
    assert all(text in prompts[-1] for text in ("Request 088", "turn_088: list", "pets: list"))


def test_the_hosts_copy_of_a_failure_never_reaches_a_later_turn():
    failing = ToolCallPart("run_plan", {"steps": [{"primitive": "toy_fail", "intent": "fail"}]})
    agent, prompts = scripted(failing, failing, failing, ask_back("Yes?"))

    async def main():
        return [await agent.process(Request(text)) for text in ("Add up.", "Hello.")]

    failure, _ = asyncio.run(main())
    assert isinstance(failure, Failure) and "'bee'" in failure.content
    assert "Add up." in prompts[-1] and "'bee'" not in "".join(prompts)


def test_an_interrupted_turn_runs_no_further_step():
    agent, _ = scripted(
        answer(tail("pets", "slow", wait=True), tail("slow", "never")), answer(tail("pets", "next"))
    )
    composite = Composite([agent])

    async def main():
        turn = asyncio.create_task(composite.process(Request("Drop two.")))
        await asyncio.to_thread(STARTED.wait, 20)
        composite.interrupt()
        asyncio.get_running_loop().call_later(0.2, RELEASED.set)
        with pytest.raises(RunInterruptedError):
            await turn
        assert asyncio.all_tasks() == {asyncio.current_task()}
        await composite.process(Request("Drop one."))

    asyncio.run(main())
    assert agent.registry.handle_names() == ["pets", "slow", "next"]


def test_nothing_from_a_model_or_a_cell_is_obeyed_by_the_terminal(capsys):
    step = tail("pets", "two") | {"intent": "\x1b[1Aintent"}
    agent, _ = scripted(ask_back("\x1b[31mquestion"), answer(step, note="\x07note"), blocking=True)
    assert chat(agent, "Drop.", "Yes.", "/log", "/handles", "/show pets")
    shown = "".join(capsys.readouterr())
    assert "\x1b" not in shown and "\x07" not in shown
    assert all(text in shown for text in (r"\x1b[31mquestion", r"\x07note", r"\x1b[2Jcat", r"\x1b[1Aintent"))


def test_an_export_is_the_persons_alone(tmp_path):
    agent, prompts = scripted(answer(tail("pets", "two")), answer(tail("two", "one")))
    last, named = tmp_path / "the last #1.toy", tmp_path / "named.toy"
    assert chat(agent, "Drop.", f"/export '{last}'", f"/export pets {named}", "Again.", "/quit", "/unread")
    assert (last.read_text(), named.read_text()) == ("2", "3")
    assert "Outputs" not in prompts[-1]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("/exprot", "Did you mean '/export'"),
        ("/", "No command '/'"),
        ("/export out.toy", "no last answer"),
        ("/export a b c", "quotes around a path"),
        ("/export 'out.toy", "never closed"),
        ("/export pet out.toy", "Did you mean 'pets'"),
        ("/export pets out.doc", "No primitive writes '.doc'"),
        ("/export pets absent/out.toy", "folder that does not exist"),
        ("/export pets a\0b.toy", "not a usable path"),
        ("/export pets input.toy", "also an input"),
        ("/export pets link.toy", "also an input"),
        ("/save two link.toy", "also an input"),
        ("/save pets plan.json", "no plan to save"),
        ("/save nothing plan.json", "No handle"),
    ],
)
def test_a_wrong_command_says_why_and_touches_nothing(line, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input.toy").write_text("precious")
    (tmp_path / "link.toy").symlink_to("input.toy")
    agent, _ = scripted()
    agent.registry.files.register("input", "input.toy")
    dale.run_step(agent.registry, tail("pets", "two"), agent.log)
    assert not chat(agent, line, "/export pets later.toy")
    assert complaint in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        ["input.toy", "link.toy"], "precious"
    )


def test_a_script_that_ends_on_a_question_has_failed():
    assert not chat(scripted(ask_back("Which?"))[0], "Drop.", "/handles")


def test_completion_offers_commands_handles_fields_and_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").touch()
    completer = NameCompleter(scripted()[0].registry)

    def offers(text):
        return [offer.display_text for offer in completer.get_completions(Document(text), CompleteEvent())]

    assert offers("/h") == ["/handles", "/help"]
    assert offers("/show pe") == ["pets"]
    assert offers("/export pe") == ["pets", "people.csv"]
    assert offers("count each PE") == ["pets", "pet"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_history_is_for_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    path = tmp_path / "dale" / "chat-history"
    open_history().append_string("who earns most?")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    path.chmod(0o644)
    assert list(open_history().load_history_strings()) == ["who earns most?"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    monkeypatch.setenv("XDG_STATE_HOME", str(path))
    assert list(open_history().load_history_strings()) == []


def test_the_plugin_is_free_to_load_and_the_framework_needs_no_heavy_library():
    code = """
import sys, dale
before = set(sys.modules)
import dale_dialogue
assert set(sys.modules) - before == {"dale_dialogue"}
from dale_dialogue import *
assert Composite and not {"polars", "pydantic", "prompt_toolkit", "typer"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
