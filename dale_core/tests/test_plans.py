"""Plans are checked whole, free what they no longer need, and write only on success."""

import asyncio
import json

import pytest
from toy_primitives import CATALOG, ROWS, plan, registry_with_rows, step

import dale
from dale.plans.run import execute

COPY = step("repeat", handle="rows", name="copy")
WRITE = step("write", handle="copy", destination="out")


def run(source, **options):
    return dale.run_plan(source, catalog=CATALOG, **options)


@pytest.fixture
def rows_file(tmp_path):
    path = tmp_path / "rows.toy"
    path.write_text(json.dumps(ROWS))
    return path


def test_one_plan_runs_on_records_or_on_a_file(rows_file):
    assert run(plan(COPY), rows=ROWS).value == run(plan(COPY), rows=rows_file).value == ROWS
    assert asyncio.run(dale.run_plan_async(plan(COPY), catalog=CATALOG, rows=ROWS)).table.height == 2


def test_a_lone_output_gets_the_answer_whatever_the_plan_calls_it(tmp_path):
    for number, source in enumerate([plan(COPY), plan(COPY, WRITE)]):
        run(source, rows=ROWS, out=tmp_path / f"{number}.toy")
        assert json.loads((tmp_path / f"{number}.toy").read_text()) == ROWS


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (step("repeet", handle="copy", name="x"), "Did you mean 'repeat'"),
        (step("repeat", handle="copy", name="x", time=2), "Did you mean 'times'"),
        (step("repeat", handle="cpy", name="x"), "Did you mean 'copy'"),
        (step("repeat", handle="rows", name="x"), "No handle 'rows'(?!.*PATH)"),
        (step("repeat", handle="sales", name="x"), "No handle 'sales'.* pass 'sales=PATH'"),
        (step("repeat", handle="copy", name="copy"), "already named"),
        (step("read", file="absent", name="x"), "No input file 'absent'"),
        (WRITE, "No output file 'out'"),
        ({"handle": "copy"}, "A step is an object"),
    ],
    ids=range(9),
)
def test_a_fault_in_the_last_step_stops_the_first(last, words):
    log = dale.ActionLog()
    with pytest.raises(dale.DaleError, match=f"^Step 3.*{words}"):
        execute(dale.read_plan(plan(COPY, step("free", handle="rows"), last)), registry_with_rows(), log)
    assert log.entries == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 1,\n "steps": [}', "line 2"),
        ("[]", "A plan is an object"),
        ('{"version": 2, "steps": [{}]}', "Upgrade"),
        ('{"version": 1, "stps": []}', "Did you mean 'steps'"),
        ('{"version": 1, "steps": []}', "at least 1"),
        ('{"version": 1, "steps": [{"a": 1, "a": 2}]}', "repeated"),
        ("[" * 100_000, "not valid JSON"),
        ('{"version": "1", "steps": [{}]}', "'version'.* should be 1"),
        ('{"version": 1, "steps": [{},]}', "no trailing commas"),
        ("```json\n{}\n```", "nothing around it"),
        ("", "A plan is an object"),
    ],
    ids=range(11),
)
def test_a_broken_plan_file_is_explained(tmp_path, text, words):
    (tmp_path / "plan.json").write_text(text)
    with pytest.raises(dale.InvalidPlanError, match=words):
        run(tmp_path / "plan.json")


def test_a_plan_saved_by_a_windows_editor_opens(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "plan.json").write_text(json.dumps(plan(COPY)), encoding=encoding)
        assert run(tmp_path / "plan.json", rows=ROWS).value == ROWS


def test_a_handle_is_freed_after_its_last_use():
    chain = [
        step("repeat", handle=source, name=name) for source, name in [("rows", "a"), ("a", "b"), ("b", "c")]
    ]
    assert run(plan(*chain), rows=ROWS).log.entries[-1].alive == ("rows", "b", "c")


def test_a_late_failure_leaves_an_earlier_output_untouched(tmp_path):
    out = tmp_path / "out.toy"
    out.write_text("old")
    with pytest.raises(dale.InternalError, match="Step 3"):
        run(plan(COPY, WRITE, step("crash", handle="copy", name="x")), rows=ROWS, out=out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.toy", "old")]


def test_a_saved_plan_keeps_only_what_the_answer_depends_on(tmp_path):
    registry, log = registry_with_rows(), dale.ActionLog()
    log.seed_from_registry(registry)
    steps = [
        step("repeat", handle="rows", name="a", times=2),
        step("repeat", handle="rows", name="detour"),
        step("repeat", handle="a", name="b"),
        step("free", handle="detour"),
        step("free", handle="a"),
        step("repeat", handle="b", name="a", times=3),
    ]
    for each in steps:
        dale.run_step(registry, each, log)
    with pytest.raises(dale.InternalError):
        dale.run_step(registry, step("crash", handle="a", name="x"), log)
    dale.plan_from_log(log, "six copies", "a").save(tmp_path / "plan.json")
    saved = dale.read_plan(tmp_path / "plan.json")
    assert (saved.task, saved.steps) == ("six copies", [steps[n] for n in (0, 2, 4, 5)])
    assert run(saved, rows=ROWS).value == ROWS * 6


def test_the_log_reads_as_text_and_as_json_lines():
    log = run(plan(COPY), rows=ROWS).log
    assert all(
        words in log.render() for words in ("repeat it", "copy: 2 rows", "dale-toy", "alive: rows, copy")
    )
    (entry,) = map(json.loads, log.to_jsonl().splitlines())
    assert (entry["intent"], entry["params"]["handle"], entry["status"]) == ("repeat it", "rows", "ok")
