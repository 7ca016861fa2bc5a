"""Chat and MCP through one task after another: nothing is lost or stale, and both do what `dale run` does."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import product
from pathlib import Path

import polars as pl
import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from scripted_model import ScriptedModel

import dale
from dale.cli import open_registry, side_files
from dale_dialogue import AgentProcessor
from dale_dialogue.chat.conversation import Conversation
from dale_mcp.service import Service

sys.path.append(str(Path(__file__).parents[1] / "plugins" / "dale-sql" / "tests"))
from sql_servers import postgres_programs, postgres_server

MONTHLY = Path(__file__).parents[1] / "docs" / "examples" / "monthly"
SALES = "shop,units\nCorvid,4\nDunlin,9\n"


class Mcp:
    """`task` sends calls and says whether the last one finished. `heard` is all that the model was told."""

    def __init__(self, registry, records):
        self.service, self.heard = Service(registry, records), ""

    def task(self, *calls):
        self.heard += self.service.list_handles({"task": "Do it."}).text
        for call in calls:
            told = self.service.call("run_plan", call() if callable(call) else call, can_ask=False)
            self.heard += told.text
        return not told.failed and "blocked" not in json.dumps(calls[-1], default=str)

    def save(self):
        """The server saves each finished task's plan."""


class Chat:
    def __init__(self, registry, records):
        self.calls, self.heard = [], ""
        agent = AgentProcessor(registry, model=FunctionModel(self.reply), blocking=True)
        # Chat saves a plan when it is asked to.
        records.outputs.pop("plan", None)
        self.conversation = Conversation(agent, False, records)
        self.conversation.desk.load(registry.files.inputs)

    def reply(self, messages, info):
        self.heard += "".join(str(part.content) for part in messages[-1].parts)
        call = self.calls.pop(0) if self.calls else {"finish": {"blocked": "I give up."}}
        return ModelResponse([ToolCallPart("run_plan", call() if callable(call) else call)])

    def task(self, *calls):
        self.calls = list(calls)
        return self.type("Do it.")

    def type(self, *lines):
        return self.conversation.run(lines, interactive=False)

    def save(self):
        assert self.type("/save plan.json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(SALES)


def begin(kind, files=("sales.csv",), outs=("out.csv",), private=False):
    registry = open_registry(files, outs, private=private)
    records = {"log": "log.jsonl", "plan": "plan.json", "report": "report.html", "failed rows": "failed.csv"}
    return kind(registry, side_files(registry, {name: Path(file) for name, file in records.items()}))


def above(least, name, handle="sales"):
    predicate = {"field": "units", "op": ">", "value": least}
    return {"primitive": "filter_where", "handle": handle, "predicate": predicate, "name": name}


def check(least, name="checked"):
    return above(least, name) | {"primitive": "require_rows", "message": "Too few units"}


def export(handle, destination="out", **more):
    return {"primitive": "export_handle", "handle": handle, "destination": destination, **more}


def finishing(*steps, handle=None, **more):
    return {"steps": list(steps), "finish": {"handle": handle or steps[-1]["name"]}, **more}


def shops(file="out.csv"):
    return pl.read_csv(file)["shop"].to_list()


def logged():
    return [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]


both = pytest.mark.parametrize("kind", [Mcp, Chat])
either_mode = pytest.mark.parametrize("private", [False, True], ids=["open", "private"])


@both
@either_mode
@pytest.mark.parametrize(
    "ending", [{"finish": {"blocked": "No."}}, finishing(check(5)), finishing(above(1, "x", "absent"))]
)
def test_a_task_that_does_not_finish_writes_nothing_then_or_later(kind, private, ending):
    Path("out.csv").write_text("old")
    host = begin(kind, private=private)
    assert not host.task({"steps": [export("sales")]}, ending)
    assert Path("out.csv").read_text() == "old"
    assert not host.task({"finish": {"blocked": "No."}})
    assert host.task(finishing(above(5, "top"))) and shops() == ["Dunlin"]


@both
def test_a_later_task_does_not_destroy_an_earlier_answer(kind, capsys):
    Path("out.1.csv").write_text("mine")
    host = begin(kind)
    assert host.task(finishing(above(5, "top"))) and host.task(finishing(above(5, "same")))
    assert not host.task(finishing(check(5)))
    assert sorted(map(str, Path().glob("out*"))) == ["out.1.csv", "out.csv"]
    assert host.task(finishing(above(1, "every")))
    assert (shops(), shops("out.2.csv")) == (["Corvid", "Dunlin"], ["Dunlin"])
    assert Path("out.1.csv").read_text() == "mine" and "out.2.csv" in capsys.readouterr().err


@both
@either_mode
def test_an_edited_answer_stays_until_it_is_moved(kind, private, capsys):
    host = begin(kind, outs=["out.csv", "copy.json"], private=private)
    assert host.task(finishing(above(5, "top")))
    Path("out.csv").write_text("my notes")
    assert not host.task(finishing(above(1, "every")))
    assert Path("out.csv").read_text() == "my notes" and "Corvid" not in Path("copy.json").read_text()
    assert "edited" in (host.heard if kind is Mcp else capsys.readouterr().err)
    Path("out.csv").rename("mine.csv")
    assert host.task(finishing(above(1, "again"))) and shops() == ["Corvid", "Dunlin"]


def test_chat_does_not_export_over_an_edited_export():
    host = begin(Chat, outs=())
    assert host.type("/export sales mine.csv", "/export sales mine.csv")
    Path("mine.csv").write_text("my notes")
    assert not host.type("/export sales mine.csv") and Path("mine.csv").read_text() == "my notes"


@both
def test_a_log_is_appended_to_and_has_each_tasks_receipt(kind):
    for name in ("first", "second"):
        assert begin(kind).task(finishing(above(5, name)))
    made = [line["params"].get("name") for line in logged() if "params" in line]
    assert made == ["sales", "first", None, "sales", "second", None]
    digests = logged()[-1]["receipt"]["sha256"]
    assert digests["plan"] and digests["inputs"]["sales"] and digests["outputs"]["out"]


@both
@either_mode
def test_a_changed_input_is_read_again_and_takes_its_handles_with_it(kind, private):
    Path("other.csv").write_text("shop,units\nEgret,7\n")
    host = begin(kind, ["sales.csv", "other.csv"], private=private)
    assert host.task(finishing(check(0), above(5, "kept", "other"), above(5, "top")))
    Path("sales.csv").write_text(f"{SALES}Fulmar,8\nGannet,0\n")
    assert not host.task(finishing(handle="top"))
    assert "'sales' changed on disk" in host.heard
    assert host.task(finishing(above(5, "top"))) and shops() == ["Dunlin", "Fulmar"]
    host.save()
    assert dale.run_plan("plan.json", sales="sales.csv").table["shop"].to_list() == shops()
    assert host.task(finishing(handle="kept")) and shops() == ["Egret"]


@both
def test_an_input_that_changes_during_a_task_gives_no_stale_answer(kind):
    def change():
        Path("sales.csv").write_text(f"{SALES}Fulmar,8\n")
        return finishing(handle="top")

    assert not begin(kind).task({"steps": [above(5, "top")]}, change)
    assert not Path("out.csv").exists()


@both
def test_an_input_that_goes_missing_stops_every_task_until_it_is_back(kind):
    Path("months").mkdir()
    Path("sales.csv").rename("months/1.csv")
    host = begin(kind, ["sales=months"])
    assert host.task(finishing(above(5, "top")))
    Path("months/1.csv").unlink()
    assert not host.task(finishing(handle="sales")) and not host.task(finishing(handle="top"))
    for month in "12":
        Path(f"months/{month}.csv").write_text(SALES)
    assert host.task(finishing(above(5, "top"))) and shops() == ["Dunlin"] * 2


@both
@either_mode
def test_a_changed_database_is_read_again(kind, private):
    def run(sql):
        with closing(sqlite3.connect("shop.db")) as database:
            database.executescript(sql)

    run("CREATE TABLE sold (shop TEXT, units INTEGER); INSERT INTO sold VALUES ('Corvid', 6)")
    host = begin(kind, ["shop.db"], private=private)
    assert host.task(finishing(above(5, "top", "sold"))) and shops() == ["Corvid"]
    run("INSERT INTO sold VALUES ('Dunlin', 9); CREATE TABLE returned (shop TEXT)")
    assert host.task(finishing(above(5, "top", "sold"))) and shops() == ["Corvid", "Dunlin"]
    assert host.heard.count("changed on disk") == 1 and "returned" in host.heard


@pytest.mark.skipif(not postgres_programs(), reason="needs PostgreSQL")
def test_each_task_reads_a_servers_tables_anew():
    with postgres_server() as server:
        for kind, private in product([Mcp, Chat], [False, True]):
            server.run("DROP TABLE IF EXISTS sold; CREATE TABLE sold AS SELECT 'Corvid' shop, 6 units")
            host = begin(kind, [f"shop={server.address}"], private=private)
            assert host.task(finishing(above(5, "before", "sold"))) and shops() == ["Corvid"]
            server.run("INSERT INTO sold VALUES ('Dunlin', 9)")
            assert host.task(finishing(above(5, "after", "sold"))) and shops() == ["Corvid", "Dunlin"]
            stack = {"primitive": "concat", "handles": ["before", "after"], "name": "stacked"}
            assert host.task(finishing(stack)) and len(shops()) == 3
            host.save()
            assert len(dale.run_plan("plan.json", shop=server.address).value) == 4
            assert "Tulip" not in host.heard + Path("log.jsonl").read_text()


@both
@either_mode
def test_a_failed_check_gives_the_person_its_rows(kind, private, capsys):
    host = begin(kind, private=private)
    assert not host.task(finishing(check(5)))
    errors = capsys.readouterr().err
    assert "Too few units" in errors and "Corvid" in errors and shops("failed.csv") == ["Corvid"]
    assert "Corvid" not in host.heard and ("Too few units" in host.heard) == (kind is Mcp and not private)


@both
def test_a_stop_is_settled_in_one_more_call_and_the_person_is_told_how(kind, capsys):
    Path("vans.csv").write_text("shop,van\nCorvid,1\nCorvid,2\n")
    join = {
        "primitive": "join",
        "left_handle": "vans",
        "right_handle": "vans",
        "on": ["shop"],
        "name": "pairs",
    }
    join |= {"suffix": "_2"}
    host = begin(kind, ["vans.csv"])
    assert host.task(finishing(join), finishing(join | {"expect": "many_to_many"}))
    assert len(shops()) == 4
    chose = 'The model chose expect="many_to_many"'
    assert chose in capsys.readouterr().err and (kind is Chat or chose in host.heard)


@both
def test_a_load_that_stops_is_settled_by_the_model_and_stops_again_when_the_file_changes(kind, capsys):
    Path("sales.csv").write_text(f"{SALES}Total,99\n")
    host = begin(kind)
    load = {"primitive": "load_csv", "file": "sales", "name": "sales", "totals": "skip"}
    for expected in (["Corvid", "Dunlin"], ["Corvid", "Dunlin", "Egret"]):
        host.heard = ""
        assert host.task(finishing(load)) and shops() == expected
        assert "Loading sales failed" in host.heard
        assert 'The model chose totals="skip"' in capsys.readouterr().err
        Path("sales.csv").write_text(f"{SALES}Egret,5\nTotal,99\n")


@both
def test_a_private_session_hears_the_same_of_any_rows_that_end_the_same_way(kind):
    pivot = {"primitive": "pivot", "handle": "sales", "by": [], "columns": "shop", "name": "wide"}
    pivot |= {"by": ["units"], "measure": {"fn": "count"}}
    index = {"primitive": "index_by", "handle": "sales", "key_fields": ["shop"], "name": "keyed"}
    heard = []
    # The second task fails on both, at different steps.
    for rows in ("Corvid,4\nDunlin,9\n", "Egret,70\nEgret,80\nFulmar,90\n" * 50):
        Path("sales.csv").write_text(f"shop,units\n{rows}")
        host = begin(kind, private=True)
        assert host.task(finishing(above(10, "top"), pivot))
        assert not host.task(finishing(check(5), index, handle="checked"))
        assert host.task(finishing(handle="top"))
        heard.append(host.heard)
    assert heard[0] == heard[1]


def test_a_private_server_says_only_that_an_input_did_not_load(capsys):
    Path("sales.csv").write_text("shop,units\nCorvid,4\nDunlin,9\nTotal,13\nEgret,1,2,3\n")
    host = begin(Mcp, private=True)
    assert not host.task(finishing(handle="sales"))
    assert "could not be loaded" in host.heard and "LOAD_ERROR" not in host.heard
    assert "LOAD_ERROR" in capsys.readouterr().err


@both
@either_mode
def test_the_monthly_job_gives_what_its_plan_gives_and_saves_a_plan_that_does_too(kind, private):
    shutil.copytree(MONTHLY / "sales", "months")
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript((MONTHLY / "shop.sql").read_text())
    plan = json.loads((MONTHLY / "plan.json").read_text())
    host = begin(kind, ["sales=months", "shop.db"], ["pack.xlsx", "trend.svg"], private)
    # An earlier task needs no chart, and its sheet is no part of the later one's plan.
    assert host.task(finishing(export("customers", "pack", sheet="Earlier"), handle="customers"))
    assert host.task(finishing(*plan["steps"], handle="regions", parameters=plan["parameters"]))
    host.save()
    assert set(dale.read_plan("plan.json").parameters) == {"since", "large"}
    for name, source in [("given", MONTHLY / "plan.json"), ("saved", "plan.json")]:
        out = {"pack": f"{name}.xlsx", "trend": f"{name}.svg"}
        dale.run_plan(source, sales="months", shop="shop.db", out=out)
        assert Path(out["trend"]).read_bytes() == Path("trend.svg").read_bytes()
        assert Path(out["pack"]).read_bytes() == Path("pack.xlsx").read_bytes()
    assert private or "<img" in Path("report.html").read_text()


@both
def test_a_later_task_can_use_fields_that_an_earlier_one_never_read(kind):
    rows = pl.select(units=pl.int_range(300_000), shop=pl.format("shop {}", pl.int_range(300_000)))
    rows.write_parquet("sales.parquet")
    total = {
        "primitive": "aggregate",
        "measures": [{"fn": "sum", "field": "units", "as": "n"}],
        "name": "total",
    }
    host = begin(kind, ["sales.parquet"])
    assert host.task(finishing(above(299_997, "top"), total))
    assert pl.read_csv("out.csv").item() == 299_998 + 299_999
    if kind is Chat:
        assert host.type("/handles", "/save top top.json", "/export top top.csv")
        assert shops("top.csv") == ["shop 299998", "shop 299999"]
    assert host.task(finishing(handle="top")) and shops() == ["shop 299998", "shop 299999"]


@pytest.mark.parametrize("command", ["mcp", "chat"])
def test_a_policy_can_insist_on_a_log(command):
    Path("policy.toml").write_text(
        "[require]\nlog = true\n[plugins]\n"
        + "".join(f'dale-{name} = "*"\n' for name in ("loaders", "mcp", "dialogue"))
    )

    def status(*more):
        with ScriptedModel() as model:
            run = [sys.executable, "-m", "dale", command, "sales.csv", "--policy", "policy.toml", *more]
            return subprocess.run(run, input=b"", env=os.environ | model.environment, capture_output=True)

    refused = status()
    assert refused.returncode == 3 and b"--log" in refused.stderr
    assert status("--log", "log.jsonl").returncode == 0


@both
def test_a_private_session_hears_the_same_whether_or_not_its_handles_were_kept_whole(kind):
    total = {"primitive": "aggregate", "measures": [{"fn": "count", "as": "n"}], "name": "total"}
    heard = []
    for height in (3, 300_000):
        rows = pl.select(units=pl.int_range(height), shop=pl.format("shop {}", pl.int_range(height)))
        rows.write_parquet("sales.parquet")
        host = begin(kind, ["sales.parquet"], private=True)
        assert host.task(finishing(above(0, "some"), above(1, "fewer", "some"), total))
        assert kind is Mcp or host.type("/show some")
        assert not host.task(finishing(check(5) | {"handle": "fewer"}))
        assert host.task(finishing(above(1, "again", "fewer")))
        rows.reverse().write_parquet("sales.parquet")
        assert not host.task(finishing(handle="fewer"))
        assert host.task(finishing(above(0, "some"), total))
        assert host.task(finishing(handle="some"))
        heard.append(host.heard)
    assert heard[0] == heard[1]
