"""What reaches a model, even from a primitive that is careless with values."""

import re
from dataclasses import replace
from typing import Annotated

import polars as pl
import pytest
from agent_toys import CELLS, WELL_PAID, One, open_session, plan, step, toy, where

import dale


class Derive(dale.NewHandleParams):
    handle: dale.Handle


def everything(registry, params):
    return repr(registry.materialize(params.handle))


def raises_values(registry, params):
    raise dale.TypeMismatchError(
        f"Cannot use {everything(registry, params)}", {"rows": everything(registry, params)}
    )


def raises_a_part(registry, params):
    raise dale.TypeMismatchError(f"Bad name: {registry.materialize(params.handle)[0]['name'][:9]}...")


def crashes(registry, params):
    raise ValueError(everything(registry, params))


def notes_values(registry, params):
    return replace(registry.data(params.handle), notes=(everything(registry, params),))


def warns_values(registry, params):
    return registry.data(params.handle).warn(everything(registry, params))


def returns_values(registry, params):
    return dale.PrimitiveOutput(result=registry.materialize(params.handle))


def keys_by_name(registry, params):
    return registry.data(params.handle).as_dict(["name"], "record")


def pivots(registry, params):
    return pl.DataFrame({row["name"]: [1] for row in registry.materialize(params.handle)})


def told(session):
    return "\n".join(shown.text for shown in session.log.shown)


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize(
    "careless",
    [
        *map(toy, [raises_values, raises_a_part, crashes, notes_values, warns_values, keys_by_name]),
        toy(returns_values, One),
    ],
    ids=lambda spec: spec.name,
)
def test_a_careless_primitive_leaks_no_value(careless, private):
    session = open_session(careless, private=private)
    session.run_plan(plan(step(careless.name, "made" if careless.creates_handle else None), handle="people"))
    session.handles()
    assert len(session.log.entries) == 1
    assert [cell for cell in [*CELLS, "Quillfeat"] if cell in told(session)] == []


def test_masking_does_not_answer_the_models_guesses():
    def says(guess):
        return open_session(private=True).run_plan(plan(where(guess, "==", 1))).text.replace(guess, "")

    assert says("Zanzibar") == says("Zimbabwe")


def test_cells_that_are_everyday_words_leave_messages_whole():
    wrong = plan(where("words", "==", 1))
    plain = open_session(rows=[{"words": "zzz"}]).run_plan(wrong).text
    assert open_session(rows=[{"words": plain}]).run_plan(wrong).text == plain


def test_paths_are_masked(tmp_path):
    def tells_path(registry, params):
        raise dale.LoadError(f"{registry.files.input('a')} is not in {tmp_path}")

    (tmp_path / "payroll.words").write_text("a\n")
    session = open_session(toy(tells_path))
    session.registry.files.register("a", tmp_path / "payroll.words")
    session.opening("anything")
    assert "<path> is not in <path>" in session.run_plan(plan(step("tells_path", "b"))).text
    assert "payroll" not in told(session) and tmp_path.name not in told(session)


def test_values_come_within_four_kilobytes_a_call_and_sixteen_a_run():
    session = open_session(rows=[{"text": "é" * 9000}])
    replies = [session.run_plan(plan(step("look"))) for _ in range(5)]
    sizes = [2 * reply.text.count("é") for reply in replies]
    assert all(4000 < size <= 4096 for size in sizes[:4]) and sizes[4] == 0
    assert [shown.values for shown in session.log.shown] == [True] * 4 + [False]
    session.new_turn()
    assert "é" in session.run_plan(plan(step("look"))).text


def test_in_private_a_revealing_primitive_is_neither_offered_nor_run():
    session = open_session(private=True)
    assert "look" not in session.opening("show everything")
    reply = session.run_plan(plan(step("look"), WELL_PAID, handle="kept"))
    assert "look: skipped" in reply.text and reply.result.handle == "kept"
    assert [entry.primitive for entry in session.log.entries] == ["keep"]


def test_a_cell_is_masked_even_if_the_word_is_in_our_own_code():
    def names_it(registry, params):
        raise dale.TypeMismatchError(f"No use for {registry.materialize(params.handle)[0]['os']} here.")

    for cell in ("Linux", "registry"):
        reply = open_session(toy(names_it), rows=[{"os": cell}]).run_plan(plan(step("names_it", "a")))
        assert "No use for <value> here." in reply.text


def test_a_message_marks_the_parts_that_its_author_wrote():
    cell = "an odd cell".upper()
    error = dale.TypeMismatchError(f"Row 3 holds {cell}, which is no number.")
    assert error.safe_parts == ("Row 3 holds ", ", which is no number.")


def test_in_private_the_replies_do_not_depend_on_the_values():
    def transcript(rows):
        session = open_session(toy(warns_values), toy(notes_values), private=True, rows=rows)
        steps = [where("city", "==", "Oslo"), step("warns_values", "w"), step("notes_values", "n")]
        session.run_plan(plan(*steps))
        result = session.run_plan(plan(where("pay", ">", 5, "rich"), handle="rich")).result
        # A later session must not mistake the handles made so far for inputs.
        dale.agent.Session(session.registry, session.log).handles()
        return told(session), result.warnings

    some, no_warning = transcript([{"city": "Oslo", "pay": 9}] * 3)
    none, warning = transcript([{"city": "Rome", "pay": 1}] * 7)
    assert some == none and "people: list {city: str, pay: int}" in some
    assert (no_warning, warning) == ((), ("'rich' is empty.",))


def fussy(registry, params):
    column = registry.data(params.handle).column("pay")
    column.reject(column.values > 60000, "is too high.")
    return registry.data(params.handle)


def test_in_private_a_failure_on_the_rows_ends_the_task_and_is_the_persons():
    assert "Row 2 of" in open_session(toy(fussy)).run_plan(plan(step("fussy", "a"))).text
    session = open_session(toy(fussy), private=True)
    assert not session.run_plan(plan(WELL_PAID, step("fussy", "a"))).failed
    assert session.log.entries == []
    reply = session.final_result({"handle": "a"})
    assert reply.stop and "62342" in str(reply.error) and "Step 2 (fussy)" in str(reply.error)
    assert "fussy" not in reply.text and "did not finish" in reply.text
    assert session.registry.handle_names() == ["people"] and "kept" not in session.handles()


@pytest.mark.parametrize("approved", [True, False])
def test_in_private_the_gate_waits_for_the_person_and_says_nothing_to_the_model(approved):
    session = open_session(private=True, max_result_rows=5)
    waiting = session.run_plan(plan(WELL_PAID, step("square", "big"), handle="big"), pause=True)
    assert (waiting.pending.estimated_rows, waiting.text) == (9, "")
    reply = session.resume(approved)
    assert (reply.result is not None, "big" in session.registry) == (approved, approved)
    assert "9" not in told(session) and "gate" not in told(session).lower()


def test_in_private_a_release_is_taken_back_with_the_task_that_failed():
    class Free(dale.Params):
        handle: Annotated[str, dale.HandleRef(releases=True)]

    def free(registry, params):
        registry.release(params.handle)
        return dale.PrimitiveOutput()

    session = open_session(toy(fussy), toy(free, Free), private=True)
    before = session.handles()
    steps = [WELL_PAID, step("free"), step("fussy", "a", handle="kept")]
    assert session.run_plan(plan(*steps, handle="a")).stop
    assert session.handles() == before and len(session.registry.materialize("people")) == 3


@pytest.mark.parametrize("cell", ["open", "A", "New York", "2024-03-09"])
def test_the_names_of_an_undeclared_pivot_count_as_values(cell):
    def spread(registry, params):
        return pl.DataFrame({f"sum_{row['key']}": [1] for row in registry.materialize(params.handle)})

    session = open_session(toy(spread), rows=[{"key": cell}])
    assert cell in session.run_plan(plan(step("spread", "wide"))).text and session.log.shown[-1].values


def header_from_a_row(session, folder):
    (folder / "a.words").write_text("name city\nQuillfeather Zanzibar\nx y\n")
    session.registry.files.register("a", folder / "a.words")
    return {"primitive": "read", "file": "a", "skip": "1", "name": "made", "intent": "read"}


@pytest.mark.parametrize(
    "make", [header_from_a_row, lambda *_: step("pivots", "made")], ids=["load", "pivot"]
)
def test_field_names_made_from_cells_count_as_values(make, tmp_path):
    private = open_session(toy(pivots), private=True)
    assert private.run_plan(plan(WELL_PAID, make(private, tmp_path), handle="made")).result
    assert "made: its fields depend on the data" in private.handles()
    dale.agent.Session(private.registry, private.log).handles()
    assert "Quillfeather" not in told(private) and "Quillfeather" in private.registry.meta("made").fields
    session = open_session(toy(pivots))
    assert "Quillfeather" in session.run_plan(plan(make(session, tmp_path))).text
    assert session.log.shown[-1].values and session.value_bytes_left < 16_384


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize(
    "value",
    [
        [{"id": 1, "pay": {"Quillfeather": 1}}, {"id": 2, "pay": {"Brambleworth, Jr: 2nd": 2.5}}],
        [{"id": n, "pay": [{f"Oxenholme{n % 4}@example.org": {"gross": n}}]} for n in range(8)],
        {"staff": {"Quillfeather": {"pay": 1}, "Brambleworth": {"pay": 2}}},
        {"staff": {"Quillfeather": 1, "Brambleworth": 2}},
        {"a": {"Quillfeather": 1}, "b": {"Brambleworth": 2}},
    ],
)
def test_the_keys_of_a_nested_dict_are_values(value, private):
    def lists_fields(registry, params):
        raise dale.FieldNotFoundError(f"Choose from: {dict(registry.meta(params.handle).fields)}")

    def first(registry, params):
        return registry.table(params.handle).head(1)

    session = open_session(toy(lists_fields, One), toy(first, Derive), private=private, rows=[])
    session.registry.create(type(value).__name__, value, name="maps")
    assert re.search("mixed|unnamed_1" if private else "<key>", session.opening("anything"))
    steps = [step("first", "one", handle="maps"), step("lists_fields", handle="one")]
    session.run_plan(plan(*steps, handle="one"))
    assert [entry.status for entry in session.log.entries] == ["ok", "error"]
    assert [cell for cell in CELLS if cell in told(session)] == []


@pytest.mark.parametrize(
    "rows",
    [
        [{"to": {"home": {"zip": 1}, "work": {"zip": 2}}}],
        [{"to": {"home": "a", "work": None}}, {"to": {"home": "b", "work": "c"}}, {"to": None}],
        [{"to": {"home": "a"}}, {"to": {"work": 7}}],
    ],
)
def test_the_fields_of_a_nested_record_are_shown(rows):
    listing = open_session(private=True, rows=rows).handles()
    assert "home" in listing and "work" in listing
