"""`dale run` and `dale primitives`: what goes where, the exit status, and the report."""

import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from toy_primitives import CATALOG, ROWS, plan, step

import dale
from dale.cli.main import main
from dale.plans.record import RunRecord
from dale.plans.report.page import render_report

HOSTILE = "<script>alert(1)</script>\x1b[2J[red]"
READ = step("read", file="rows", name="rows")
TWICE = step("repeat", handle="rows", name="twice", times=2)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for module in ("dale.engine.registry", "dale.catalog.catalog"):
        monkeypatch.setattr(f"{module}.default_catalog", lambda: CATALOG)
    Path("rows.toy").write_text(json.dumps(ROWS))
    Path("plan.json").write_text(json.dumps(plan(READ, TWICE, task="Say it twice.")))

    def run(command):
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        return ended.value.code, *capsys.readouterr()

    return run


def test_the_answer_goes_to_stdout_and_the_progress_to_stderr(cli):
    status, out, err = cli("run plan.json rows.toy --json --log log.jsonl")
    assert (status, json.loads(out)) == (0, ROWS * 2)
    assert all(words in err for words in ("Say it twice.", "read it", "twice: 4 rows", "note: Read as"))
    assert [json.loads(line)["primitive"] for line in Path("log.jsonl").read_text().splitlines()] == [
        "read",
        "repeat",
    ]
    assert cli("run plan.json rows.toy")[1].splitlines()[2].split() == ["Oslo", "1"]


def test_a_file_may_be_given_under_another_name(cli):
    Path("rows.toy").rename("year=2024.toy")
    assert cli("run plan.json rows=year=2024.toy")[0] == 0
    assert "Choose from: 'year=2024'" in cli("run plan.json year=2024.toy")[2]


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("run absent.json", 1, "No such file"),
        ("run plan.json absent.toy", 1, "absent.toy"),
        ("run plan.json rows.toy --out rows.toy", 1, "also an input"),
        ("run plan.json rows.toy --log rows.toy", 1, "also an input"),
        ("run plan.json rows.toy --out nowhere/a.toy", 1, "does not exist"),
        ("run plan.json rows.toy --out a.doc", 1, "'.toy'"),
        ("run plan.json rows.toy --out plan.json", 2, "path of their own"),
        ("run plan.json rows.toy rows.toy", 2, "NAME=PATH"),
        ("run", 2, "PLAN"),
        ("run plan.json rows.toy --max-rows 3 --out a.toy", 3, "--yes"),
        ("primitives repet", 1, "Did you mean 'repeat'"),
    ],
)
def test_a_mistake_gives_a_message_and_touches_nothing(cli, command, status, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ended, out, err = cli(command)
    assert (ended, out) == (status, "")
    assert words in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_primitives_are_listed_and_shown(cli):
    assert [spec["name"] for spec in json.loads(cli("primitives --json")[1])] == CATALOG.names()
    assert "list handle" in cli("primitives repeat")[1]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_in_the_terminal_and_the_report(cli):
    Path("rows.toy").write_text(json.dumps([{HOSTILE: HOSTILE}]))
    Path("plan.json").write_text(
        json.dumps(plan(READ | {"intent": HOSTILE, "description": HOSTILE}, task=HOSTILE))
    )
    _, out, err = cli("run plan.json rows.toy --report run.html")
    assert "\x1b" not in out + err
    assert out.count("[red]") == 2
    page = Page(Path("run.html").read_text())
    assert "script" not in page.tags
    assert not page.attributes & {"src", "href"}
    assert page.text.count("<script>alert(1)</script>") >= 5


def test_the_report_tells_of_the_flow_the_gate_and_the_answer(cli):
    assert cli("run plan.json rows.toy --max-rows 3 --yes --report run.html")[0] == 0
    page = Page(Path("run.html").read_text())
    told = (
        "Say it twice.",
        "twice: 4 rows",
        "Approved by the host",
        "Read as <b>toy</b>",
        "dale-toy",
        "Lima",
    )
    assert [words for words in told if words not in page.text] == []
    assert {"svg", "path", "circle"} <= page.tags


def test_a_failed_run_gets_a_report(cli):
    assert cli("run plan.json rows.toy --max-rows 3 --report run.html")[0] == 3
    assert all(words in Page(Path("run.html").read_text()).text for words in ("Failed", "Refused", "4 rows"))


def test_a_private_report_holds_no_cell_value():
    answer = dale.run_plan(plan(TWICE), catalog=CATALOG, rows=ROWS)
    error = dale.TypeMismatchError("Row 1 is odd.", found="Oslo")
    for ending in ({"answer": answer}, {"error": error}):
        assert "Oslo" in render_report(RunRecord("task", False, answer.log, **ending))
        assert "Oslo" not in render_report(RunRecord("task", True, answer.log, **ending))
