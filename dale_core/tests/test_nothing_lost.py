"""No write costs anyone a file, or shows data to someone who could not read it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from test_run_command import READ, TWICE, cli  # noqa: F401
from toy_primitives import CATALOG, ROWS, plan, step

import dale

COPY = step("repeat", handle="rows", name="copy")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def run(source, **options):
    return dale.run_plan(source, catalog=CATALOG, rows=ROWS, **options)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def outputs(folder, *names):
    files = dale.FileRegistry()
    for name in names:
        files.register_output(name, folder / name)
    return files


@pytest.mark.parametrize("option", ["--report", "--log"])
@pytest.mark.parametrize("text", ["a,b\n1,2\n", '{"step": 1}\n', "<!doctype html><title>Mine</title>"])
def test_a_record_touches_no_file_of_another_kind(cli, option, text):  # noqa: F811
    Path("mine").write_text(text)
    status, _, err = cli(f"run plan.json {option} mine")
    assert (status, Path("mine").read_text(), "not one of DALE's" in err) == (1, text, True)


def test_a_log_grows_and_a_report_is_replaced(cli):  # noqa: F811
    for files in ("", "rows.toy", "rows.toy"):
        cli(f"run plan.json {files} --log log --report report")
    lines = [json.loads(line) for line in Path("log").read_text().splitlines()]
    assert [line.get("primitive") for line in lines] == [None, "read", "repeat", "read", "repeat"]
    assert lines[0]["receipt"]["error"]["code"] == "FILE_NOT_REGISTERED"
    assert len({line["run"] for line in lines}) == 3
    assert Path("report").read_text().count("<h1>") == 1


def test_a_plan_is_saved_over_nothing_but_a_plan(tmp_path):
    saved = dale.read_plan(plan(COPY))
    saved.save(tmp_path / "plan")
    saved.save(tmp_path / "plan")
    (tmp_path / "data").write_text(json.dumps(ROWS))
    with pytest.raises(dale.ExportError, match="not one of DALE's plans"):
        saved.save(tmp_path / "data")


def test_python_refuses_the_plans_own_file_and_a_shared_path(tmp_path):
    (path := tmp_path / "plan.toy").write_text(json.dumps(plan(COPY)))
    before = contents(tmp_path)
    for source, options in [
        (path, {"out": path}),
        (dale.read_plan(path).bind(), {"out": path}),
        (path, {"out": {"a": tmp_path / "x.toy", "b": tmp_path / ".." / tmp_path.name / "x.toy"}}),
        (path, {"out": tmp_path / "x.toy", "log_file": tmp_path / "x.toy"}),
    ]:
        with pytest.raises(dale.ExportError, match="path of its own"):
            run(source, **options)
    assert contents(tmp_path) == before


def test_on_windows_two_spellings_are_one_path(tmp_path, monkeypatch):
    files = outputs(tmp_path, "out.toy", "OUT.toy")
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(dale.ExportError, match="another output"):
        files.output("out.toy")


def test_an_output_is_kept_out_of_an_inputs_folder(tmp_path):
    (tmp_path / "jan.csv").write_text("a\n")
    files = outputs(tmp_path, "total.csv", "total.xlsx")
    files.register("sales", tmp_path)
    files.output("total.xlsx")
    with pytest.raises(dale.ExportError, match="part of the input 'sales'"):
        files.output("total.csv")
    files.register("sales", tmp_path / "j*.csv")
    files.output("total.csv")


def test_two_exports_to_one_destination_are_refused_before_step_one(tmp_path):
    write = step("write", handle="rows", destination="out")
    with pytest.raises(dale.InvalidPlanError, match="Steps 2 and 3 both write 'out'"):
        run(plan(step("crash", handle="rows"), write, write), out=tmp_path / "out.toy")


def test_parts_build_on_each_other_within_a_plan_but_never_on_an_old_file(tmp_path):
    (tmp_path / "book").write_text("old")
    files = outputs(tmp_path, "book")
    for _ in range(2):
        with files.transaction():
            for part in "ab":
                with files.transaction():
                    earlier = files.written("book") or b""
                    with files.write("book", part=part) as file:
                        file.write(earlier + part.encode())
        assert contents(tmp_path) == {"book": "ab"}


def test_an_answer_that_was_edited_is_not_replaced(tmp_path):
    files = outputs(tmp_path, "out")
    files.write_text("out", "first")
    files.write_text("out", "second")
    with pytest.raises(dale.ExportError, match="edited"), files.transaction():
        files.write_text("out", "third")
        (tmp_path / "out").write_text("my own changes")
    assert (files.edited(), contents(tmp_path)) == (["out"], {"out": "my own changes"})
    (tmp_path / "out").rename(tmp_path / "kept")
    files.write_text("out", "third")
    assert (tmp_path / "out").read_text() == "third"


def test_a_file_held_open_on_windows_is_explained_and_no_other_output_lands(tmp_path, monkeypatch):
    for name in ("a", "held"):
        (tmp_path / name).write_text("old")
    files, replace = outputs(tmp_path, "a", "new", "held"), Path.replace

    def windows_replace(source, target):
        if target.name == "held":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", windows_replace)
    with pytest.raises(dale.ExportError, match="open in Excel"), files.transaction():
        for name in files.outputs:
            files.write_text(name, "new")
    assert contents(tmp_path) == {"a": "old", "held": "old"}


def test_progress_says_wrote_only_of_a_file_that_exists(cli):  # noqa: F811
    write = step("write", handle="rows", destination="out")
    Path("plan.json").write_text(json.dumps(plan(READ, write, step("crash", handle="rows"))))
    status, _, err = cli("run plan.json rows.toy --out out.toy --report report")
    assert (status, Path("out.toy").exists()) == (1, False)
    assert "wrote" not in err + Path("report").read_text()
    Path("plan.json").write_text(json.dumps(plan(READ, write)))
    assert f"wrote {Path('out.toy').absolute()}" in cli("run plan.json rows.toy --out out.toy")[2]


@posix
@pytest.mark.parametrize("nameless", [True, False])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644], ids=oct)
def test_outputs_are_no_more_readable_than_inputs(cli, monkeypatch, mode, nameless):  # noqa: F811
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    Path("rows.toy").chmod(mode)
    Path("old.toy").write_text("[]")
    before = os.umask(0o022)
    try:
        Path("old.toy").chmod(0o644)
        assert cli("run plan.json rows.toy --out old.toy --out new.toy --log log --report report")[0] == 0
    finally:
        os.umask(before)
    assert {Path(name).stat().st_mode & 0o777 for name in ("old.toy", "new.toy", "log", "report")} == {mode}


@posix
@pytest.mark.parametrize(
    "work",
    [
        "time.sleep(30)",
        "many.join(many, how='cross').select((pl.col('n') * pl.col('n_right')).max()).collect()",
    ],
)
def test_sigterm_leaves_a_log_even_during_a_query(tmp_path, work):
    script = f"""
import os, signal, threading, time, dale, polars as pl
from dale.cli.main import main

@dale.primitive("wait", dale.NewHandleParams, bounded_by_input=True, creates_handle=True)
def wait(registry, params):
    many = pl.select(n=pl.int_range(1_000_000)).lazy()
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGTERM]).start()
    {work}

main()
"""
    (tmp_path / "plan.json").write_text(json.dumps(plan(step("wait"))))
    ran = subprocess.run([sys.executable, "-c", script, "run", "plan.json", "--log", "log"], cwd=tmp_path)
    line = json.loads((tmp_path / "log").read_text())
    assert ran.returncode == -signal.SIGTERM
    assert (line["primitive"], line["receipt"]["error"]["code"]) == ("wait", "INTERRUPTED")


def test_an_input_that_changes_during_the_run_stops_it(tmp_path):
    (source := tmp_path / "rows.toy").write_text(json.dumps(ROWS))

    def approve(estimate):
        source.write_text(json.dumps(ROWS * 2))
        return True

    options = {"limits": dale.RegistryLimits(max_result_rows=2), "approve": approve, "catalog": CATALOG}
    with pytest.raises(dale.LoadError, match="changed"):
        dale.run_plan(plan(READ, TWICE), rows=source, out=tmp_path / "out.toy", **options)
    assert not (tmp_path / "out.toy").exists()
