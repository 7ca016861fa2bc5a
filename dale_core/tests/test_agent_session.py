"""What a model's tool calls do, with no model library."""

import subprocess
import sys
from collections.abc import Callable

import pytest
from agent_toys import PEOPLE, WELL_PAID, open_session, plan, step, toy, where

import dale


def test_a_session_needs_no_model_library():
    code = "import sys, dale.agent; dale.agent.Session, dale.ask; sys.exit('pydantic_ai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_clean_plan_finishes_in_its_own_call():
    session = open_session()
    reply = session.run_plan(plan(WELL_PAID, handle="kept", note="People paid over 40,000."))
    assert (reply.result.handle, reply.result.note) == ("kept", "People paid over 40,000.")
    assert session.registry.materialize("kept") == PEOPLE[:2]


def test_a_failure_names_its_step_and_keeps_the_earlier_ones():
    session = open_session()
    reply = session.run_plan(plan(WELL_PAID, where("cty", "==", "x", "b"), step("square", "c"), handle="c"))
    assert reply.failed and reply.result is None
    assert "Step 2 (keep)" in reply.text and "Did you mean 'city'" in reply.text
    assert session.registry.handle_names() == ["people", "kept"]


def test_a_plan_sent_again_whole_does_not_repeat_its_steps():
    session = open_session()
    session.run_plan(plan(WELL_PAID, where("cty", "==", "Oslo", "b")))
    repaired = plan(WELL_PAID, where("city", "==", "Oslo", "b"), handle="b")
    assert session.run_plan(repaired).doubted
    assert session.run_plan(repaired).result.handle == "b"
    assert [entry.status for entry in session.log.entries] == ["ok", "error", "ok"]
    assert session.run_plan(plan(where("pay", ">", 1))).error.code == "DUPLICATE_HANDLE"


def test_a_parameter_that_json_cannot_express_does_not_break_the_prompt():
    class Odd(dale.Params):
        hook: Callable[[int], int] | None = None

    assert "unsure(hook?" in open_session(toy(unsure, Odd)).opening("anything")


def test_wrong_parameters_bring_the_signature():
    reply = open_session().run_plan(plan(step("keep", "a", condition={})))
    assert "keep(handle, predicate:Predicate)" in reply.text


@pytest.mark.parametrize(
    "arguments",
    [
        None,
        '{"steps": [',
        [],
        {},
        {"steps": "[{"},
        {"steps": 3},
        {"steps": [None]},
        {"steps": [{"primitive": ["keep"], "intent": "x"}]},
        {"steps": [{**WELL_PAID, "name": ["x"]}]},
        {"steps": [{**WELL_PAID, "intent": 3}]},
        {"steps": [WELL_PAID], "replace": 1},
        {"steps": [WELL_PAID], "parameters": {"least": [1]}},
        {"steps": [{**WELL_PAID, "confirm": True}]},
        {"steps": [WELL_PAID], "confirm": True},
        {"steps": [WELL_PAID], "finish": {"handle": 3}},
        "[" * 100_000,
        {"steps": "[" * 100_000},
    ],
    ids=lambda arguments: str(arguments)[:30],
)
def test_malformed_arguments_get_a_short_error_and_run_nothing(arguments):
    session = open_session()
    reply = session.run_plan(arguments)
    assert reply.error.code == "INVALID_PARAMS" and len(reply.text) < 1000
    assert session.registry.handle_names() == ["people"]


def test_arguments_quoted_as_text_or_padded_with_blanks_are_understood():
    steps = '[{"primitive": "look", "handle": "people", "intent": "see"}]'
    reply = open_session().run_plan({"steps": steps, "finish": {"handle": "", "note": None}})
    assert not reply.failed and reply.result is None


def test_primitives_limits_what_runs_as_well_as_what_is_shown():
    session = open_session(primitives=["keep"])
    assert "look" not in session.opening("show everything") + session.find_primitives("look").text
    assert session.run_plan(plan(step("look"))).error.code == "PRIMITIVE_NOT_FOUND"
    assert session.log.entries == []


@pytest.mark.parametrize("ending", [{"handle": "nowhere"}, {"exported_to": "out"}, {"note": "All done."}])
def test_an_ending_that_names_nothing_real_is_no_success(ending, tmp_path):
    session = open_session()
    session.registry.files.register_output("out", tmp_path / "out.json")
    reply = session.final_result(ending)
    assert reply.failed and reply.result is None


def test_an_output_that_holds_an_earlier_table_goes_back_once(tmp_path):
    session = open_session()
    session.registry.files.register_output("out", tmp_path / "out.json")
    assert "does not hold" in session.run_plan(plan(step("save", to="out"), WELL_PAID, handle="kept")).text
    assert session.final_result({"handle": "kept"}).result.handle == "kept"


def unsure(registry, params):
    return registry.data(params.handle).warn("Nothing was matched.")


@pytest.mark.parametrize(
    ("doubtful", "warning"),
    [
        (where("pay", ">", 99999), "'kept' is empty."),
        (where("city", "!=", "zanzibar"), "No row of 'city' has 'zanzibar'."),
        (where("city", "in", ["Zanzibar", "Tombouctou"]), "No row of 'city' has 'Tombouctou'."),
        (
            step("keep", "kept", predicate={"not": {"field": "pay", "op": "==", "value": 7}}),
            "No row of 'pay' has 7.",
        ),
        (step("unsure", "kept"), "Nothing was matched."),
    ],
)
def test_a_doubt_goes_back_once_and_then_to_the_person(doubtful, warning):
    session = open_session(toy(unsure))
    reply = session.run_plan(plan(doubtful, handle="kept"))
    assert reply.doubted and reply.result is None and warning in reply.text
    assert session.final_result({"handle": "kept"}).result.warnings == (warning,)


def test_a_value_far_down_the_table_and_a_guard_raise_no_doubt():
    session = open_session(rows=[{"n": n + 1} for n in range(5000)])
    assert session.run_plan(plan(where("n", "==", 5000), where("n", "!=", 0, "b"), handle="b")).result


def test_a_repaired_plan_leaves_its_warning_behind():
    session = open_session()
    session.run_plan(plan(where("city", "==", "zanzibar"), handle="kept"))
    assert session.run_plan(plan(where("city", "==", "Zanzibar", "b"), handle="b")).result.warnings == ()


def test_a_note_loses_the_values_that_the_model_never_saw():
    note = "Kept pay above 40000. The mean is 55,246.5. Quillfeather is one of them. Saved as JSON."
    session = open_session()
    assert session.run_plan(plan(WELL_PAID, handle="kept", note=note)).result.note == (
        "Kept pay above 40000. Saved as JSON."
    )
    session.run_plan(plan(step("look")))
    seen = "Quillfeather is paid 48,151."
    assert session.final_result({"handle": "kept", "note": seen}).result.note == seen


def test_a_repeated_failure_is_warned_and_then_stopped():
    session = open_session()
    replies = [session.run_plan(plan(where("cty", "==", "x", f"try_{n}"))) for n in range(3)]
    assert ["failed before" in reply.text for reply in replies] == [False, True, True]
    assert [reply.stop for reply in replies] == [False, False, True]


def test_a_turn_has_two_hundred_steps():
    session = open_session()
    reply = session.run_plan(plan(*(where("pay", ">", 1, f"h{n}") for n in range(201))))
    assert (reply.stop, reply.error.code, len(session.log.entries)) == (True, "TOOL_CALL_LIMIT", 200)
    session.new_turn()
    assert not session.run_plan(plan(WELL_PAID)).failed
    listing = session.handles()
    assert "people: list" in listing and "kept: list" in listing and len(listing) < 8000


def test_only_the_host_opens_the_gate():
    asked = []
    refusing = open_session(max_result_rows=5, approve=lambda estimate: asked.append(estimate.estimated_rows))
    assert refusing.run_plan(plan(step("square", "big"))).error.code == "COST_GATE_EXCEEDED"
    assert asked == [9]
    approving = open_session(max_result_rows=5, approve=lambda estimate: True)
    assert approving.run_plan(plan(step("square", "big"), handle="big")).result


@pytest.mark.parametrize("approved", [True, False])
def test_a_paused_plan_resumes_at_the_refused_step(approved):
    session = open_session(max_result_rows=5)
    steps = plan(WELL_PAID, step("square", "big"), step("square", "again"), handle="again")
    assert session.run_plan(steps, pause=True).pending.estimated_rows == 9
    assert session.log.shown == []
    reply = session.resume(approved)
    assert [entry.primitive for entry in session.log.entries].count("keep") == 1
    assert ("big" in session.registry) == approved
    # One approval opens the gate for one step.
    assert (reply.pending is not None, reply.failed) == (approved, not approved)
    assert "again" not in session.registry


def test_cancelling_stops_a_plan_between_steps():
    def slow(registry, params):
        session.cancel(wait=False)
        return registry.data(params.handle)

    session = open_session(toy(slow))
    assert session.run_plan(plan(step("slow", "a"), WELL_PAID)).stop
    assert session.registry.handle_names() == ["people", "a"]


def test_the_log_holds_exactly_what_was_said():
    session = open_session()
    said = [session.instructions(), session.opening("rich people"), session.run_plan(plan(step("look"))).text]
    assert [(shown.text, shown.values) for shown in session.log.shown] == list(
        zip(said, [False, False, True], strict=True)
    )


def test_thousands_of_fields_are_summarised_and_can_be_searched():
    row = {f"sensor_{n}": 1.5 for n in range(3000)} | {"boiler pressure": 1, "valve_state": "shut"}
    session = open_session(rows=[row])
    listing = session.handles("highest boiler pressure")
    assert len(listing) < 2000 and '"boiler pressure": int' in listing and "unlisted" in listing
    assert "valve_state" not in listing
    assert "valve_state: str" in session.find_primitives("valve").text


def test_a_load_that_needs_an_option_is_left_to_the_model(tmp_path):
    (tmp_path / "a.words").write_text("preamble\nx y\n1 2\n")
    session = open_session()
    session.registry.files.register("a", tmp_path / "a.words")
    dale.agent.load_inputs(session.registry, session.log)
    assert "Set skip." in session.handles()
    load = {"primitive": "read", "file": "a", "skip": 1, "name": "a", "intent": "read"}
    assert "{x: str, y: str}" in session.run_plan(plan(load)).text


def test_a_step_sent_again_with_another_description_is_the_same_step():
    session = open_session()
    session.run_plan(plan(WELL_PAID))
    assert not session.run_plan(plan({**WELL_PAID, "description": "reworded"})).failed
    assert len(session.log.entries) == 1


def test_an_answer_after_a_failure_that_was_never_repaired_has_a_warning():
    session = open_session()
    session.run_plan(plan(WELL_PAID, where("cty", "==", "Oslo", "b")))
    assert session.final_result({"handle": "kept"}).result.warnings == (
        "Step 2 (keep) failed and was never repaired.",
    )


def test_the_person_is_warned_of_an_output_that_does_not_hold_the_answer(tmp_path):
    session = open_session()
    session.registry.files.register_output("out", tmp_path / "out.json")
    assert session.run_plan(plan(step("save", to="out"), WELL_PAID, handle="kept")).doubted
    assert session.final_result({"handle": "kept"}).result.warnings == (
        "Output 'out' does not hold the answer, 'kept'.",
    )
