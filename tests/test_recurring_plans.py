"""A saved plan on next month's files: assumptions, checks, unread files, `dale explain` and large answers."""

import json
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import dale
from dale.cli.main import main

SALES = "day,region,net,tax,gross,memo\n2025-01-13,North,10.50,2.10,12.60,a\n2025-01-20,South,20,4,24,b\n"
ADDS_UP = {"field": {"fn": "add", "args": ["net", "tax"]}, "op": "==", "value": {"field": "gross"}}
CHECK = {"primitive": "require_rows", "handle": "sales", "predicate": ADDS_UP, "message": "Totals differ"}
RECENT = {"field": "day", "op": ">=", "value": {"param": "since"}}
STEPS = [
    {"primitive": "load_csv", "file": "sales", "name": "sales"},
    {"primitive": "filter_where", "predicate": RECENT, "intent": "keep everything"},
    {
        "primitive": "aggregate",
        "by": ["region"],
        "measures": [{"fn": "sum", "field": "net", "as": "total"}],
        "name": "totals",
    },
]
TOTALS = [{"region": "North", "total": Decimal("10.50")}, {"region": "South", "total": 20}]


def plan(*steps):
    return {
        "version": 1,
        "parameters": {"since": {"type": "date", "default": "2025-01-01"}},
        "steps": [*steps],
    }


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs commands beside `sales.csv` and `plan.json`, saved with a check off the answer's path."""
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(SALES)
    log = dale.run_plan(plan(*STEPS, CHECK), sales="sales.csv").log
    dale.plan_from_log(log, "Totals", "totals").save("plan.json")

    def run(command):
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        return ended.value.code, *capsys.readouterr()

    return run


def next_month(text):
    Path("next.csv").write_text(text)
    return dale.run_plan("plan.json", sales="next.csv").value


def test_a_saved_plan_assumes_only_the_fields_that_it_uses(cli):
    numbers = dict.fromkeys(["net", "tax", "gross"], "number")
    assert dale.read_plan("plan.json").assumes == {"sales": {"day": "time", "region": "text", **numbers}}


@pytest.mark.parametrize(
    "text",
    [
        SALES,
        SALES.replace("day,region,net", "DAY,Region,Net"),
        SALES.replace("\n", ",new\n"),
        SALES.replace(",memo", "").replace(",a", "").replace(",b", ""),
        SALES.replace(",a\n", ",1\n").replace(",b\n", ",2\n"),
    ],
    ids=["same", "case", "new field", "unused field gone", "unused field retyped"],
)
def test_a_harmless_change_is_no_reason_to_stop(cli, text):
    assert next_month(text) == TOTALS


def test_an_empty_field_or_file_fits_any_kind(cli):
    blank = SALES.replace("North", "").replace("South", "")
    assert next_month(blank) == [{"region": None, "total": Decimal("30.50")}]
    assert next_month(SALES.partition("\n")[0]) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("net", "netto", "'net'"), ("10.50", "ten", "'net'"), ("2025-01-13", "soon", "'day'")],
)
def test_a_change_that_matters_stops_the_run_and_is_named(cli, old, new, words):
    with pytest.raises(dale.DaleError, match=f"^Step 1.*{words}"):
        next_month(SALES.replace(old, new))


def test_assumptions_hold_for_python_data_and_lapse_for_a_field_edited_out():
    keep = {"primitive": "filter_where", "predicate": {"field": "code", "op": "is_not_null"}, "name": "kept"}
    saved = dale.plan_from_log(dale.run_plan(plan(keep), rows=[{"code": "A1"}]).log, "", "kept")
    assert dale.run_plan(saved, rows=[{"Code": "B2"}]).value == [{"code": "B2"}]
    with pytest.raises(dale.TypeMismatchError, match="'code' in 'rows' was text, but now it is number"):
        dale.run_plan(saved, rows=[{"code": 7}])
    edited = json.loads(saved.to_json().replace('"field": "code"', '"field": "id"'))
    assert dale.run_plan(edited, rows=[{"id": 7}]).value == [{"id": 7}]


def test_a_saved_lookup_stops_when_its_key_is_no_longer_unique():
    join = {"primitive": "join", "left_handle": "a", "right_handle": "b", "on": ["k"], "name": "both"}
    a, b = [{"k": 1}, {"k": 1}, {"k": 2}], [{"k": 1, "v": 1}, {"k": 2, "v": 2}]
    saved = dale.plan_from_log(dale.run_plan(plan(join), a=a, b=b).log, "", "both")
    with pytest.raises(dale.DuplicateKeyError):
        dale.run_plan(saved, a=[{"k": 1}], b=[*b, {"k": 1, "v": 3}])


def test_a_failed_check_exits_with_4_and_keeps_its_rows(cli):
    Path("sales.csv").write_text(SALES.replace(",24,", ",25,"))
    status, out, err = cli("run plan.json sales.csv --out o.csv --report r.html --failed-rows f.jsonl")
    assert (status, out, Path("o.csv").exists()) == (4, "", False)
    for told in (err, Path("r.html").read_text()):
        assert ("Totals differ" in told, "South" in told, "North" in told) == (True, True, False)
    assert json.loads(Path("f.jsonl").read_text())["gross"] == 25


def test_a_check_after_the_answer_leaves_the_answer_to_the_output(cli):
    assert cli("run plan.json sales.csv --out o.csv --set since=2025-01-15")[0] == 0
    assert Path("o.csv").read_text().split() == ["region,total", "South,20.00"]


def test_an_unread_file_is_named_and_stops_the_run_if_it_has_the_same_fields(cli):
    Path("march.csv").write_text(SALES.upper())
    Path("other.csv").write_text("day,region\n2025-01-01,North\n")
    Path("broken.json").write_text("{")
    status, _, err = cli("run plan.json sales.csv other.csv broken.json again=sales.csv")
    assert (status, "other.csv" in err, "broken.json" in err) == (0, True, True)
    status, _, err = cli("run plan.json sales.csv march.csv --out o.csv")
    assert (status, "'march' has the same fields as 'sales'" in err, Path("o.csv").exists()) == (
        1,
        True,
        False,
    )


def test_explain_says_what_steps_do_and_runs_nothing_on_rows(cli):
    Path("sales.csv").write_text(SALES.replace(",24,", ",25,"))
    status, out, _ = cli("explain plan.json sales.csv --set since=2025-02-01 --out o.csv")
    assert (status, Path("o.csv").exists()) == (0, False)
    assert 'keep rows where day ≥ "2025-02-01" [parameter since]' in out
    assert ("net + tax = gross" in out, "keep everything" in out, "North" in out) == (True, False, False)


def test_the_report_has_the_same_words(cli):
    steps = json.loads(cli("explain plan.json sales.csv --json")[1])["steps"]
    cli("run plan.json sales.csv --report r.html")
    page = Path("r.html").read_text().replace("&quot;", '"').replace("&#x27;", "'")
    assert len(steps) == 4
    assert all(step["checked"] and step["says"] in page for step in steps)


@pytest.mark.parametrize(
    ("last", "status", "words"),
    [
        ({"primitive": "sort_by", "keys": [{"field": "totl"}]}, 1, "Did you mean 'total'"),
        ({"primitive": "aggregate", "measures": [{"fn": "sum", "field": "region", "as": "x"}]}, 1, "Step 4"),
        ({"primitive": "require_rows", "min_rows": 1, "message": "No sales"}, 0, "total (decimal)"),
        ({"primitive": "export_handle", "destination": "pack"}, 0, "pack"),
    ],
)
def test_explain_exits_with_1_only_if_the_plan_could_not_run(cli, last, status, words):
    Path("plan.json").write_text(json.dumps(plan(*STEPS, last)))
    ended, out, err = cli("explain plan.json sales.csv")
    assert (ended, words in out + err) == (status, True)
    assert cli("explain plan.json")[0] == 0


def test_explain_admits_what_only_rows_can_tell(cli):
    pivot = {
        "primitive": "pivot",
        "by": ["day"],
        "columns": "region",
        "measure": {"fn": "sum", "field": "net"},
    }
    sort = {"primitive": "sort_by", "keys": [{"field": "North"}]}
    Path("plan.json").write_text(json.dumps(plan(STEPS[0], pivot, sort)))
    status, out, _ = cli("explain plan.json sales.csv")
    assert (status, "only a run can check their fields: 3." in out) == (0, True)


def test_a_text_parameter_is_never_taken_for_a_field():
    add = [
        {"as": "x", "value": {"fn": "upper", "args": [{"param": "p"}]}},
        {"as": "y", "value": {"param": "p"}},
    ]
    steps = [
        {"primitive": "filter_where", "predicate": {"field": "a", "op": "==", "value": {"param": "p"}}},
        {"primitive": "select_fields", "add": add, "keep": ["x", "y"]},
    ]
    source = {"version": 1, "parameters": {"p": {"type": "text", "default": "b"}}, "steps": steps}
    assert dale.run_plan(source, rows=[{"a": "b", "b": "z"}, {"a": "z", "b": "z"}]).value == [
        {"x": "B", "y": "b"}
    ]


def test_an_answer_too_large_for_memory_reaches_its_file_with_every_step_counted(cli, monkeypatch):
    pl.select(n=pl.int_range(300_000)).write_parquet("big.parquet")
    keep = {
        "primitive": "filter_where",
        "handle": "big",
        "predicate": {"field": "n", "op": ">=", "value": 10},
    }
    Path("plan.json").write_text(json.dumps(plan(keep)))
    monkeypatch.setattr("dale.engine.limits._available_memory", lambda: 2_000_000)
    status, out, _ = cli("run plan.json big.parquet --out o.parquet --log log")
    assert (status, len(out.splitlines()), pl.read_parquet("o.parquet").height) == (0, 52, 299_990)
    made = [json.loads(line)["output"]["handle"] for line in Path("log").read_text().splitlines()]
    assert [handle["size"] for handle in made[:2]] == [300_000, 299_990]
    assert len(json.loads(cli("run plan.json big.parquet --json")[1])) == 299_990


def test_running_out_of_room_points_to_a_cluster(cli, monkeypatch):
    monkeypatch.setattr("dale.engine.limits._available_memory", lambda: 20)
    status, _, err = cli("run plan.json sales.csv")
    assert (status, "REGISTRY_LIMIT" in err, "`dale cluster` from dale-dask" in err) == (1, True, True)


def test_a_file_that_is_replaced_before_its_rows_are_read_is_blamed(tmp_path):
    pl.select(n=pl.int_range(300_000)).write_parquet(path := tmp_path / "big.parquet")
    registry = dale.DataRegistry()
    registry.files.register("big", path)
    log = dale.ActionLog(listeners=[lambda entry: entry.label == "1" and path.write_text("gone")])
    keep = {"primitive": "filter_where", "predicate": {"field": "n", "op": ">=", "value": 10}}
    with pytest.raises(dale.LoadError, match=r"'big' .*(changed|damaged)"):
        dale.execute_plan(dale.read_plan(plan(keep)), registry, log, hold=False)
