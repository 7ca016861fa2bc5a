"""Private mode's guarantee: what a model is sent follows from the task and the inputs' names and types."""

import json
import random
from decimal import Decimal

import polars as pl
import pytest
from conversations import any_conversation, write_staff
from scripted_model import ScriptedModel, plan

import dale
from dale.agent import Session, load_inputs


def converse(folder, data_seed, calls):
    """All that the model hears, up to and without the last word of the first task that fails on the rows."""
    folder.mkdir()
    write_staff(folder / "staff.csv", random.Random(data_seed))
    registry, log = (
        dale.DataRegistry(dale.RegistryLimits(max_result_rows=100), privacy_mode=True),
        dale.ActionLog(),
    )
    registry.files.register("staff", folder / "staff.csv")
    registry.files.register_output("out", folder / "out.json")
    load_inputs(registry, log)
    session = Session(registry, log, export=True)
    heard = [session.instructions(), session.opening("pay by city")]
    for call in calls:
        reply = session.run_plan(json.dumps(call))
        if reply.result or "did not finish" in reply.text:
            heard.append(("finished", reply.result is not None))
        # Chat repeats the model's note to it in the next turn.
        heard += [reply.text, reply.result and reply.result.note, session.handles()]
    return heard


@pytest.mark.parametrize("seed", range(40))
def test_two_data_sets_with_one_schema_give_one_transcript(seed, tmp_path, monkeypatch):
    """They may part only where one task finished and the other did not."""
    calls = list(any_conversation(random.Random(seed)))
    one = converse(tmp_path / "one", f"one {seed}", calls)
    # The other counts as large, so that its handles stay unbuilt, lose fields and are rebuilt.
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", 0)
    monkeypatch.setattr("dale.agent.runtime.runner.SMALL_BYTES", 0)
    other = converse(tmp_path / "other", f"other {seed}", calls)
    parted = next((n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), None)
    if parted is not None:
        assert {one[parted], other[parted]} == {("finished", True), ("finished", False)}


def test_the_size_of_the_data_does_not_show_when_an_earlier_handle_is_taken_up():
    def heard(rows):
        session = private_session(pl.DataFrame({"n": range(rows), "m": range(rows)}))
        keep = {"primitive": "filter_where", "predicate": ["n", "<", 5], "name": "few"}
        count = {"primitive": "aggregate", "measures": [{"fn": "count", "as": "count"}]}
        session.run_plan({"steps": [keep, count], "finish": {"note": "x"}})
        shelved = session.shelved
        return shelved, [session.handles(), session.final_result({"handle": "few"}).text, session.handles()]

    (none, small), (some, large) = heard(10), heard(200_000)
    assert (none, some) == ([], ["few"]) and small == large


def test_a_task_that_fails_leaves_the_same_trace_wherever_it_failed():
    def trap(limit):
        divisor = {"case": [{"when": ["pay", ">", limit], "then": 0}], "else": 1}
        return {"primitive": "select_fields", "add": [{"fn": "divide", "args": [1, divisor], "as": "x"}]}

    def heard(pay):
        registry = dale.DataRegistry(dale.RegistryLimits(max_tool_calls=50), privacy_mode=True)
        registry.create("list", [{"pay": pay}], name="staff")
        session = Session(registry, dale.ActionLog())
        reply = session.run_plan({"steps": list(map(trap, [90, 50, 10, 0])), "finish": {"note": "x"}})
        return reply.stop, reply.text, session.handles(), session.steps_left

    assert heard(95) == heard(5) and heard(5)[0]


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def test_the_requests_are_the_same_bytes_even_when_the_plan_fails_on_one_data_set(server):
    def sent(rows):
        server.requests.clear()
        index = {"primitive": "index_by", "key_fields": ["who"]}
        server.replies[:] = [plan({**index, "key_fields": ["whom"]}, note="x"), plan(index, note="x")]
        try:
            return dale.ask("index them", privacy_mode=True, staff=rows).value, server.sent
        except dale.DuplicateKeyError as error:
            return str(error), server.sent

    value, one = sent([{"who": "Ann", "pay": Decimal("1.5")}])
    failure, other = sent([{"who": "Bob", "pay": Decimal("2.125")}] * 2)
    assert one == other and len(server.requests) == 2
    assert list(value) == ["Ann"] and "Bob" in failure


def private_session(table, **attributes):
    registry = dale.DataRegistry(privacy_mode=True)
    registry.create("list", table, name="rows")
    session = Session(registry, dale.ActionLog())
    vars(session).update(attributes)
    return session


def unsure(*header):
    frame = pl.DataFrame([["a", "b"]] * len(header), schema=list(header))
    return dale.Table(frame, unsure_names=frozenset(header))


def test_an_unsure_header_gets_neutral_names_that_a_plan_can_use():
    session = private_session(unsure("Quillfeather", "asthma"))
    assert "{unnamed_1: str, unnamed_2: str}" in session.handles()
    guess = {"primitive": "filter_where", "predicate": ["asthma", "==", "a"]}
    assert session.run_plan({"steps": [guess]}).error.code == "FIELD_NOT_FOUND"
    steps = [{**guess, "predicate": ["unnamed_2", "==", "a"], "name": "kept"}]
    assert session.run_plan({"steps": steps, "finish": {"note": "x"}}).result
    assert session.registry.materialize("kept") == [{"Quillfeather": "a", "asthma": "a"}]
    assert "Quillfeather" not in session.handles() + "".join(shown.text for shown in session.log.shown)


def test_everyday_column_words_and_the_persons_own_words_are_sent():
    assert "{name: str, city: str}" in private_session(unsure("name", "city")).handles()
    listing = private_session(unsure("Quillfeather", "asthma", "Oslo"), said="asthma in Oslo").handles()
    assert "{unnamed_1: str, asthma: str, Oslo: str}" in listing
    # Over MCP the assistant words the task, and could use it to test guesses.
    assert "asthma: str" not in private_session(unsure("Quillfeather", "asthma")).opening("asthma")


@pytest.mark.parametrize("agreed", [True, False])
def test_the_person_reviews_the_names_once(agreed):
    asked = []
    session = private_session(unsure("name", "Zanzibar"), review_names=lambda *a: asked.append(a) or agreed)
    assert ("Zanzibar" in session.handles() + session.handles()) == agreed
    assert asked == [("rows", ["name", "Zanzibar"], ["Zanzibar"])]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Quillfeather,asthma\nBrambleworth,gout\nOxenholme,flu\n"),
        ("a.csv", "name,,\nQuillfeather,asthma,Oslo\nBrambleworth,gout,Rome\n"),
        ("a.csv", "Patient: Quillfeather,MRN: 1\nglucose,5\nsodium,140\n"),
        ("a.jsonl", "".join(f'{{"Quillfeather{n}@example.org": {n}}}\n' for n in range(300))),
        ("a.json", '[{"id": 1, "to": {"Quillfeather@example.org": 1, "b@example.org": "x"}}]'),
    ],
    ids=["no header", "header that could be data", "banner", "addresses as keys", "map of two"],
)
def test_names_that_are_data_are_never_sent(name, text, tmp_path, server):
    (tmp_path / name).write_text(text)
    server.replies.append(plan({"primitive": "top_k", "k": 1}, note="x"))
    try:
        dale.ask("the first row", privacy_mode=True, a=tmp_path / name)
    except dale.LoadError:
        assert server.requests == []
    assert "Quillfeather" not in server.sent


@pytest.mark.parametrize("private", [True, False])
def test_a_hidden_sheet_is_never_named(private, tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name in ("Sales", "Costs", "Layoffs"):
            sheet = book.add_worksheet(name)
            sheet.write_column(0, 0, ["total", 1, 2])
        sheet.hide()
    registry, log = dale.DataRegistry(privacy_mode=private), dale.ActionLog()
    registry.files.register("book", tmp_path / "book.xlsx")
    load_inputs(registry, log)
    session = Session(registry, log)
    told = session.opening("costs")
    for sheet in ("Layofs", 3, 9):
        told += session.run_plan(
            {"steps": [{"primitive": "load_excel", "file": "book", "sheet": sheet}]}
        ).text
    assert "Costs: list {total: int}" in told and "Layoffs" not in told


@pytest.mark.parametrize("private", [False, True])
def test_sheets_with_the_same_columns_are_offered_and_can_be_stacked(private, tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name, total in (("May", 3), ("June", 4)):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["shop", "total"])
            sheet.write_row(1, 0, ["North", total])
    registry, log = dale.DataRegistry(privacy_mode=private), dale.ActionLog()
    registry.files.register("book", tmp_path / "book.xlsx")
    load_inputs(registry, log)
    session = Session(registry, log)
    opening = session.opening("all sales")
    assert all(f"{name}: list {{shop: str, total: int}}" in opening for name in ("May", "June"))
    steps = [{"primitive": "concat", "handles": ["May", "June"], "name": "both"}]
    reply = session.call("run_plan", {"steps": steps, "finish": {"note": "Stacked."}})
    assert [row["total"] for row in registry.materialize(reply.result.handle)] == [3, 4]


@pytest.mark.parametrize("task", ["the first row", "what did quillfeather and oxenholme score?"])
def test_keys_that_recur_in_every_row_are_sent_only_if_the_task_has_them(task):
    registry = dale.DataRegistry(privacy_mode=True)
    rows = [{"scores": {"quillfeather": n, "oxenholme": 0.5}, "geo": {"lat": 1, "lon": n}} for n in range(5)]
    registry.create("list", rows, name="games")
    session = Session(registry, dale.ActionLog())
    session.said = task
    assert ("quillfeather" in session.handles()) == ("quillfeather" in task) and "lat" in session.handles()
    total = {"primitive": "aggregate", "measures": [{"fn": "sum", "field": "scores.quillfeather", "as": "n"}]}
    reply = session.run_plan({"steps": [total], "finish": {"note": "Done."}})
    assert registry.materialize(reply.result.handle) == [{"n": 10}]
