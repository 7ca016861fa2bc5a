"""How a model's plan is filled in, repaired, settled and saved, with the real primitives."""

import json
import random
import re
import sqlite3
from contextlib import closing

import polars as pl
import pytest
from conversations import any_conversation, write_staff

import dale
from dale.agent import Session, load_inputs

SALES = [
    {"shop": "Oslo", "day": "2025-01-05", "total": 10},
    {"shop": "Oslo", "day": "2025-02-05", "total": 20},
    {"shop": "Lisbon", "day": "2025-02-06", "total": 40},
]
TOTALS = {
    "primitive": "aggregate",
    "by": ["shop"],
    "measures": [{"fn": "sum", "field": "total", "as": "sum"}],
}
LARGEST = {"primitive": "top_k", "k": 1, "keys": [{"field": "sum", "order": "desc"}]}
FINISH = {"note": "As asked."}
BOTH_MODES = pytest.mark.parametrize("private", [False, True], ids=["default", "private"])


def keep(*predicate, **more):
    return {"primitive": "filter_where", "predicate": list(predicate), **more}


def start(private=False, out=None, catalog=None, **data):
    registry, log = dale.DataRegistry(privacy_mode=private, catalog=catalog), dale.ActionLog()
    for name, value in (data or {"sales": SALES}).items():
        if isinstance(value, list):
            registry.create("list", value, name=name)
        else:
            registry.files.register(name, value)
    for path in out or ():
        registry.files.register_output(path.stem, path)
    load_inputs(registry, log)
    return Session(registry, log, export=True)


def send(session, *steps, **more):
    return session.run_plan({"steps": list(steps), **more})


def rows(session, reply):
    assert reply.result, reply.text
    return session.registry.materialize(reply.result.handle)


def rerun(session, reply, **data):
    return dale.run_plan(dale.plan_from_log(session.log, "", reply.result.handle), **data).value


@BOTH_MODES
def test_handles_names_and_intents_can_be_left_out(private):
    session = start(private)
    reply = send(session, keep("total", "<", 30), TOTALS, finish=FINISH)
    assert rows(session, reply) == rerun(session, reply, sales=SALES) == [{"shop": "Oslo", "sum": 30}]


def test_a_later_call_must_say_where_it_starts():
    """It could be the rest of the plan or the whole plan again, and a wrong guess would go unnoticed."""
    session = start()
    send(session, keep("total", "<", 30))
    assert "Give 'handle'" in send(session, TOTALS).text


@BOTH_MODES
def test_a_repair_replaces_one_step_and_the_rest_reruns_to_the_finish(private):
    session = start(private)
    failed = send(session, keep("total", ">", 0), keep("totl", "<", 30), TOTALS, LARGEST, finish=FINISH)
    assert "Step 2 (filter_where) failed" in failed.text and "replace:2" in failed.text
    reply = send(session, keep("total", "<", 30), replace=2)
    assert rows(session, reply) == rerun(session, reply, sales=SALES) == [{"shop": "Oslo", "sum": 30}]
    assert [entry.primitive for entry in session.log.entries if entry.status == "ok"].count(
        "filter_where"
    ) == 2


@BOTH_MODES
@pytest.mark.parametrize(
    ("steps", "total"),
    [([], 40), ([keep("total", "<", 30), keep("total", "<", 15)], 10)],
    ids=["none", "two"],
)
def test_a_step_that_ran_can_be_replaced_by_any_number(steps, total, private):
    session = start(private)
    send(session, keep("total", "==", 20), TOTALS, LARGEST)
    reply = send(session, *steps, replace=1, finish=FINISH)
    assert rows(session, reply)[0]["sum"] == rerun(session, reply, sales=SALES)[0]["sum"] == total


@BOTH_MODES
def test_a_whole_plan_sent_again_with_one_change_takes_the_place_of_the_first(private):
    def whole(shop):
        other = keep("total", ">", 0, handle="sales", name="all")
        return [
            keep("shop", "==", shop, handle="sales", name="one"),
            other,
            {**TOTALS, "handle": "one", "name": "t"},
        ]

    session = start(private)
    send(session, *whole("Oslo"))
    reply = send(session, *whole("Lisbon"), replace=0, finish=FINISH)
    assert rows(session, reply) == rerun(session, reply, sales=SALES) == [{"shop": "Lisbon", "sum": 40}]


def test_a_step_sent_again_never_takes_a_check_away():
    session = start()
    send(session, keep("total", "<", 30, name="one"), {"primitive": "require_rows", "min_rows": 2})
    assert send(session, keep("total", "<", 15, handle="sales", name="one")).error.code == "DUPLICATE_HANDLE"


def test_a_misspelt_value_brings_the_nearest_within_the_budget():
    session = start()
    reply = send(session, keep("shop", "==", "lisboa"), TOTALS, finish=FINISH)
    assert reply.doubted and "Nearest in 'shop': [\"Lisbon\", " in reply.text and session.log.shown[-1].values
    assert rows(session, send(session, keep("shop", "==", "Lisbon"), replace=1))[0]["sum"] == 40
    session.view.disclosed_bytes = 16_384
    assert "Oslo" not in send(session, keep("shop", "==", "oslo", handle="sales")).text


def test_in_private_a_misspelt_value_is_the_persons_to_hear_of():
    session = start(private=True)
    reply = send(session, keep("shop", "==", "lisboa"), finish=FINISH)
    assert "No row of 'shop' has 'lisboa'." in reply.result.warnings and "No row" not in reply.text


@BOTH_MODES
def test_a_saved_plan_has_the_tasks_parameters(private):
    session = start(private)
    steps = [keep("day", ">=", {"param": "since"}), keep("total", "<", {"param": "most"})]
    reply = send(session, *steps, parameters={"since": "2025-02-01", "most": 30}, finish=FINISH)
    plan = dale.plan_from_log(session.log, "", reply.result.handle)
    assert {name: each.type for name, each in plan.parameters.items()} == {"since": "date", "most": "decimal"}
    assert rows(session, reply) == dale.run_plan(plan, sales=SALES).value == SALES[1:2]
    assert dale.run_plan(plan.bind(since="2025-01-01", most=10.5), sales=SALES).value == SALES[:1]


def test_a_follow_up_that_gives_a_parameter_another_value_leaves_earlier_steps_as_they_ran():
    session = start()
    send(session, keep("total", ">", {"param": "n"}, name="over"), parameters={"n": 15}, finish=FINISH)
    session.new_turn()
    reply = send(
        session, keep("total", "<", {"param": "n"}, handle="over"), parameters={"n": 30}, finish=FINISH
    )
    assert rows(session, reply) == rerun(session, reply, sales=SALES) == SALES[1:2]


def test_a_stop_is_settled_in_one_more_request_and_the_person_is_told():
    session, join = start(), {"primitive": "join", "right_handle": "sales", "on": ["shop"]}
    assert "Settle it with expect" in send(session, join, TOTALS, finish=FINISH).text
    reply = send(session, {**join, "expect": "many_to_many"}, replace=1)
    assert rows(session, reply) == [{"shop": "Oslo", "sum": 60}, {"shop": "Lisbon", "sum": 40}]
    (choice,) = reply.result.choices
    assert choice.startswith("Step 1 (join) stopped: ") and choice.endswith('chose expect="many_to_many".')


def net(credit, debit):
    value = {"fn": "subtract", "args": [credit, debit]}
    return {"primitive": "aggregate", "measures": [{"fn": "sum", "field": value, "as": "net"}]}


def older(**collate):
    return {"primitive": "filter_where", "predicate": {"field": "v", "op": "<", "value": "2.15.0", **collate}}


FILLED = [{"fn": "coalesce", "args": [{"field": side}, 0]} for side in ("credit", "debit")]


@pytest.mark.parametrize(
    ("step", "repair", "told"),
    [(net("credit", "debit"), net(*FILLED), "coalesce"), (older(), older(collate="natural"), "natural")],
)
def test_the_person_is_told_of_a_repair_that_is_no_parameter_of_the_step(step, repair, told):
    session = start(book=[{"credit": 9, "v": "2.9.1"}, {"debit": 4, "v": "2.17.0"}])
    assert send(session, step, finish=FINISH).failed
    (choice,) = send(session, repair, replace=1).result.choices
    assert told in choice.partition("The model chose")[2]


def test_an_input_is_loaded_again_under_the_steps_that_used_it(tmp_path):
    (tmp_path / "s.csv").write_text("shop,total\nOslo,10\nOslo,20\nOslo,30\nOslo,soon\n")
    session = start(s=tmp_path / "s.csv")
    assert send(session, keep("shop", "==", "Oslo"), TOTALS, finish=FINISH).failed
    load = {"primitive": "load_csv", "file": "s", "name": "s", "types": {"total": "number_or_missing"}}
    reply = send(session, load, TOTALS, replace=2)
    assert (
        rows(session, reply) == rerun(session, reply, s=tmp_path / "s.csv") == [{"shop": "Oslo", "sum": 60}]
    )
    assert "number_or_missing" in reply.result.choices[0]


def test_the_model_is_told_of_unmatched_rows():
    session = start(sales=SALES, shops=[{"shop": "Oslo"}])
    join = {"primitive": "join", "left_handle": "sales", "right_handle": "shops", "on": ["shop"], "name": "j"}
    text = send(session, join).text
    assert "1 " in (remark := session.registry.meta("j").remarks()[0]) and remark in text


@BOTH_MODES
def test_a_failed_check_ends_the_task_and_writes_nothing(private, tmp_path):
    session = start(private, [tmp_path / "out.csv"])
    check = {"primitive": "require_rows", "predicate": ["total", "<", 30], "message": "Too large."}
    reply = send(session, {"primitive": "export_handle", "destination": "out"}, check, finish=FINISH)
    assert reply.stop and reply.error.code == "CHECK_FAILED" and reply.error.rows.height == 1
    assert "Too large" not in reply.text and list(tmp_path.iterdir()) == []


@BOTH_MODES
def test_outputs_wait_for_the_finish_and_a_repair_writes_each_sheet_once(private, tmp_path):
    session = start(private, [tmp_path / "pack.xlsx", tmp_path / "best.json"])
    rows_, sums = (
        {"primitive": "export_handle", "destination": "pack", "sheet": s} for s in ("Rows", "Sums")
    )
    steps = [rows_, TOTALS, sums, {**LARGEST, "keys": ["summ"]}]
    assert send(session, *steps, finish=FINISH).failed and list(tmp_path.iterdir()) == []
    assert send(session, LARGEST, replace=4).result
    assert json.loads((tmp_path / "best.json").read_text()) == [{"shop": "Lisbon", "sum": 40}]
    again = start(private, pack=tmp_path / "pack.xlsx")
    assert "Sums: list {shop: str, sum: int}" in again.handles()
    assert rows(again, send(again, {**LARGEST, "handle": "Sums"}, finish=FINISH))[0]["sum"] == 40


@BOTH_MODES
def test_a_chart_needs_its_own_step_and_the_other_output_gets_the_answer(private, tmp_path):
    session = start(private, [tmp_path / "bars.svg", tmp_path / "sums.json"])
    session.given_for_task = True
    assert "\nchart(" in session.opening("takings by shop")
    assert "'bars' needs a chart step" in send(session, TOTALS, finish=FINISH).text
    chart = {"primitive": "chart", "handle": "step_1", "mark": "bar", "x": "shop", "destination": "bars"}
    assert send(session, {**chart, "y": "summ"}, finish=FINISH).failed and list(tmp_path.iterdir()) == []
    assert send(session, {**chart, "y": "sum"}, replace=2).result
    assert "Lisbon" in (tmp_path / "bars.svg").read_text()
    assert len(json.loads((tmp_path / "sums.json").read_text())) == 2


def test_in_a_conversation_not_every_answer_has_to_be_drawn(tmp_path):
    assert send(start(out=[tmp_path / "bars.svg"]), TOTALS, finish=FINISH).result
    assert list(tmp_path.iterdir()) == []


def test_two_steps_cannot_write_one_place_but_a_later_call_replaces_an_earlier(tmp_path):
    session, export = start(out=[tmp_path / "o.json"]), {"primitive": "export_handle", "destination": "o"}
    assert "would be lost" in send(session, export, TOTALS, export).text
    assert send(session, {**export, "handle": "step_2"}, finish=FINISH).result
    assert len(json.loads((tmp_path / "o.json").read_text())) == 2


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    n, path = pl.int_range(100_000, eager=True), tmp_path_factory.mktemp("wide") / "wide.parquet"
    pl.DataFrame({"n": n, "part": n % 4, "zero": n - 70_000, "text": n.cast(pl.String)}).write_parquet(path)
    return path


COUNT = {"primitive": "aggregate", "by": ["part"], "measures": [{"fn": "count", "as": "rows"}]}


@BOTH_MODES
def test_a_parquet_file_is_never_built_and_its_handles_serve_a_follow_up(wide, private):
    session = start(private, wide=wide)
    session.opening("count")
    first = send(session, keep("n", "<", 8, name="few"), COUNT, finish=FINISH)
    assert rows(session, first) == [{"part": part, "rows": 2} for part in range(4)]
    assert session.shelved == ["few"] and not session.registry.stored("wide").rows.is_built
    session.new_turn()
    assert re.search(r"few: list.* {n: int, part: int, zero: int, text: str}", session.handles())
    join = {"primitive": "join", "left_handle": "few", "right_handle": first.result.handle, "on": ["part"]}
    second = send(session, join, {"primitive": "select_fields", "keep": ["text", "rows"]}, finish=FINISH)
    expected = [{"text": str(n), "rows": 2} for n in range(8)]
    assert rows(session, second) == rerun(session, second, wide=wide) == expected
    session.restore("few")
    assert session.registry.table("few").shape == (8, 4)


@BOTH_MODES
def test_a_check_off_the_answers_path_runs_on_unbuilt_rows(wide, private):
    check = {"primitive": "require_rows", "predicate": ["n", "<", 99_999]}
    reply = send(start(private, wide=wide), check, {**COUNT, "handle": "wide"}, finish=FINISH)
    assert reply.stop and reply.error.code == "CHECK_FAILED"


def test_a_fault_that_shows_late_is_reported_at_its_own_step(wide):
    session = start(wide=wide)
    ratio = {"primitive": "select_fields", "add": [{"fn": "divide", "args": ["n", "zero"], "as": "ratio"}]}
    most = {"primitive": "aggregate", "measures": [{"fn": "max", "field": "ratio", "as": "most"}]}
    reply = send(session, keep("n", ">=", 0), ratio, keep("part", "==", 0), most, finish=FINISH)
    assert "Step 2 (select_fields) failed" in reply.text and "Row 70001" in reply.text
    assert "1. step_1: list {n: int, part: int, zero: int, text: str}" in reply.text
    ratio["add"][0]["fn"] = "divide_or_null"
    assert rows(session, send(session, ratio, replace=2)) == [{"most": 70_004 / 4}]


class TableParams(dale.NewHandleParams):
    source: dale.InputFile
    table: str


@BOTH_MODES
def test_a_source_of_many_tables_is_listed_and_only_those_in_use_are_loaded(private, tmp_path):
    def read(registry, params):
        """Read a table."""
        return pl.DataFrame(SALES)

    def contents(registry, name):
        fields, links = {"shop": "str", "total": "int"}, {"shop": "Shop.name"}
        return [dale.SourceTable(n, {"table": n}, fields, links) for n in ("Sale", "Old sale")]

    loader = dale.Primitive(
        "read", read, TableParams, None, True, True, reads=(".many",), data_typed=True, contents=contents
    )
    (tmp_path / "secret.many").write_text("")
    session = start(
        private, catalog=dale.Catalog.discover().with_primitives(loader), db=tmp_path / "secret.many"
    )
    opening = session.opening("sums")
    assert "Sale: db {shop: str -> Shop.name, total: int}" in opening and "secret" not in opening
    assert rows(session, send(session, {**TOTALS, "handle": "Old_sale"}, finish=FINISH))[0]["sum"] == 30
    assert [entry.params.get("table") for entry in session.log.entries] == ["Old sale", None]


def test_a_folder_is_one_handle_and_its_files_names_are_not_sent(tmp_path):
    for name in ("Quillfeather", "Oxenholme"):
        (tmp_path / f"{name}.csv").write_text("shop,total\nOslo,10\n")
    session = start(private=True, sales=tmp_path)
    assert "file_field" in (opening := session.opening("sums")) and "Quillfeather" not in opening
    assert rows(session, send(session, TOTALS, finish=FINISH)) == [{"shop": "Oslo", "sum": 20}]


@BOTH_MODES
@pytest.mark.parametrize("seed", range(15))
def test_every_answer_is_what_its_saved_plan_gives(seed, private, tmp_path, monkeypatch):
    """Here every table counts as large, so that handles stay unbuilt, lose fields and are rebuilt."""
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", 0)
    monkeypatch.setattr("dale.agent.runtime.runner.SMALL_BYTES", 0)
    rng = random.Random(seed)
    write_staff(tmp_path / "staff.csv", rng)
    session = start(private, [tmp_path / "out.json"], staff=tmp_path / "staff.csv")
    for call in any_conversation(rng):
        reply = session.run_plan(call)
        assert "INTERNAL_ERROR" not in reply.text + session.handles()
        if reply.result:
            assert rows(session, reply) == rerun(session, reply, staff=tmp_path / "staff.csv")
        if reply.result or reply.stop:
            session.new_turn()


@BOTH_MODES
def test_a_database_is_asked_by_its_tables_names_and_the_plan_reruns(private, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "secret.sqlite")) as database:
        database.executescript(
            "CREATE TABLE Shop (id INTEGER PRIMARY KEY, shop TEXT); CREATE TABLE Unused (n INTEGER);"
            "CREATE TABLE Sale (shop_id INTEGER REFERENCES Shop (id), total INTEGER);"
            "INSERT INTO Shop VALUES (1, 'Oslo'); INSERT INTO Sale VALUES (1, 10), (1, 20);"
        )
    session = start(private, db=path)
    opening = session.opening("sums")
    assert "Sale: db {shop_id: int -> Shop.id, total: int}" in opening and "secret" not in opening
    join = {"primitive": "join", "left_handle": "Sale", "right_handle": "Shop", "on": [["shop_id", "id"]]}
    reply = send(session, join, TOTALS, finish=FINISH)
    assert rows(session, reply) == rerun(session, reply, db=path) == [{"shop": "Oslo", "sum": 30}]
    session.new_turn()
    load = {"primitive": "load_table", "source": "db", "table": "Sale", "name": "Sale"}
    again = send(session, load, {**LARGEST, "keys": ["total"]}, finish=FINISH)
    assert rows(session, again) == [{"shop_id": 1, "total": 10}] and again.result.choices == ()


def test_a_model_that_exits_does_not_hang_its_caller():
    from pydantic_ai.models.function import FunctionModel

    async def leave(messages, info):
        raise SystemExit(3)

    for _ in range(2):
        with pytest.raises(SystemExit):
            dale.ask("anything", model=FunctionModel(leave), rows=[{"n": 1}])
