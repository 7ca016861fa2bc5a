"""The memory that a process may use, and what its terminal can show."""

import io
import json
import sys
from pathlib import Path

import pytest
from test_run_command import Page, cli  # noqa: F401
from toy_primitives import CATALOG, ROWS, WriteParams, plan, step

import dale
from dale.engine import limits
from dale.plans.record import RunRecord
from dale.plans.report.page import render_report


@pytest.mark.parametrize("name", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_the_default_memory_limit_heeds_the_processs_own(monkeypatch, name):
    resource = pytest.importorskip("resource")
    caps = {getattr(resource, name): 400_000_000}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: [caps.get(kind, resource.RLIM_INFINITY)] * 2)
    assert 0 < dale.RegistryLimits().max_total_bytes < 200_000_000


def test_the_default_memory_limit_heeds_a_group_above_ours_and_needs_no_posix(tmp_path, monkeypatch):
    (tmp_path / "jobs/ours").mkdir(parents=True)
    for name, text in {
        "own": "0::/jobs/ours",
        "jobs/ours/memory.max": "max",
        "jobs/memory.max": "8000",
    }.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_available_memory", limits._available_memory.__wrapped__)
    monkeypatch.setitem(sys.modules, "resource", None)
    assert dale.RegistryLimits().max_total_bytes == 4000


def test_redirected_output_on_windows_takes_any_letter(cli, monkeypatch):  # noqa: F811
    Path("rows.toy").write_text(json.dumps([{"city": "東京"}]))
    monkeypatch.setattr(sys, "stdout", redirected := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert cli("run plan.json rows.toy")[0] == 0
    assert "東京" in redirected.buffer.getvalue().decode()


def test_json_spells_infinity_as_text_that_any_reader_takes(cli):  # noqa: F811
    Path("rows.toy").write_text(r'[{"x": 1e999, "t": "\" 1e999"}, {"x": -1e999, "t": "1e999"}]')
    rows = json.loads(cli("run plan.json rows.toy --json")[1])
    assert rows[:2] == [{"x": "Infinity", "t": '" 1e999'}, {"x": "-Infinity", "t": "1e999"}]


def test_progress_and_errors_number_steps_alike(cli):  # noqa: F811
    Path("plan.json").write_text(json.dumps(plan(step("repeat", handle="rows"), step("crash"))))
    err = cli("run plan.json rows.toy")[2]
    assert " 2. crash it" in err
    assert "Step 2 (crash)" in err


def test_a_picture_is_in_the_report_as_an_image_unless_the_run_is_private(tmp_path):
    def draw(registry, params):
        registry.files.write_text(params.destination, "")
        registry.files.illustrate(params.destination, lambda: b"<svg><script>alert(1)</script></svg>")
        return dale.PrimitiveOutput(result={})

    catalog = CATALOG.with_primitives(dale.Primitive("draw", draw, WriteParams))
    drawing = plan(step("draw", destination="chart"))
    answer = dale.run_plan(drawing, catalog=catalog, rows=ROWS, out=tmp_path / "chart.svg")
    shown, private = (Page(render_report(RunRecord("", p, answer.log, answer=answer))) for p in (False, True))
    assert ("img" in shown.tags, "script" in shown.tags, "img" in private.tags) == (True, False, False)
    assert "draw (handle: rows; destination: chart)" in shown.text
