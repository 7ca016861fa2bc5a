"""Folders, patterns, addresses and gzip as inputs."""

import gzip
import json

import pytest
from toy_primitives import CATALOG, ROWS, plan, step

import dale
from dale.cli import open_registry


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def registered(path):
    files = dale.FileRegistry()
    files.register("in", path)
    return files


def test_a_folder_is_its_data_files_in_natural_order(tmp_path):
    litter = (".DS_Store", "~$2.csv", "Thumbs.db")
    files = registered(make(tmp_path, "10.csv", "2.CSV", "3.csv.gz", "README.md", "old/1.csv", *litter))
    assert files.members("in") == ["in/2.CSV", "in/3.csv.gz", "in/10.csv"]
    assert files.left_out("in") == ("old/", "README.md")
    assert (files.input("in").suffix, files.size("in"), files.size("in/10.csv")) == (".csv", 19, 6)
    with files.open("in/10.csv") as file:
        assert file.read() == b"10.csv"


def test_a_report_names_a_folder_and_not_only_its_suffix(tmp_path):
    files = registered(make(tmp_path / "sales", "1.csv"))
    files.register("one", tmp_path / "sales" / "1.csv")
    assert files.labels() == ["sales/*.csv", "1.csv"]


def test_a_folder_of_folders_is_the_files_in_those(tmp_path):
    files = registered(make(tmp_path, "2025/a.csv", "2024/a.csv"))
    assert files.members("in") == ["in/2024/a.csv", "in/2025/a.csv"]


@pytest.mark.parametrize(
    ("pattern", "members"),
    [("2025-*", ["2025-1.csv", "2025-2.csv"]), ("202[4]-?.csv", ["2024-1.csv"]), ("**/x.csv", ["a/b/x.csv"])],
)
def test_a_pattern_is_expanded_even_below_a_folder_with_brackets(tmp_path, pattern, members):
    folder = make(tmp_path / "d[1]", "2024-1.csv", "2025-1.csv", "2025-2.csv", "a/b/x.csv")
    files = registered(folder / pattern)
    assert (files.members("in"), files.input("in").suffix) == ([f"in/{name}" for name in members], ".csv")


def test_a_file_with_a_patterns_name_is_that_file(tmp_path):
    assert registered(make(tmp_path, "d[1].csv", "d1.csv") / "d[1].csv").members("in") == ["in"]
    (tmp_path / "d[1].csv").unlink()
    with pytest.raises(dale.LoadError, match="no such file"):
        registered(tmp_path / "d[1].csv")


@pytest.mark.parametrize(("given", "words"), [("", "several formats.*pattern"), ("*.tsv", "matches no file")])
def test_a_group_is_of_one_format_and_not_empty(tmp_path, given, words):
    with pytest.raises(dale.LoadError, match=words):
        registered(make(tmp_path, "a.csv", "b.json") / given)


def test_a_plan_cannot_reach_out_of_a_folder(tmp_path):
    files = registered(make(tmp_path, "secret.csv", "data/a.csv") / "data")
    with pytest.raises(dale.FileNotRegisteredError):
        files.input("in/../secret.csv")


def test_a_pattern_that_no_shell_expanded_means_what_it_would_have(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, "a.csv", "b.csv", "c.txt"))
    assert list(open_registry(["*.csv"]).files.inputs) == ["a", "b"]
    assert open_registry(["all=*.csv"]).files.members("all") == ["all/a.csv", "all/b.csv"]


def test_a_loader_of_one_file_refuses_a_folder(tmp_path):
    with pytest.raises(dale.LoadError, match="several files, but read reads only one"):
        dale.run_plan(plan(step("repeat", handle="rows")), catalog=CATALOG, rows=make(tmp_path, "a.toy"))


def test_an_address_reaches_the_loader_and_nothing_else():
    address = "postgres://user:hunter2@db.invalid/shop?sslmode=require"
    files = open_registry([f"shop={address}"]).files
    assert (files.address("shop"), files.input("shop").suffix) == (address, ".postgresql")
    assert "hunter2" not in repr(vars(files)) + files.given("shop")
    for wrong in ([address], [f"shop={address.replace('://', ':/')}"], ["shop=host=db password=hunter2"]):
        with pytest.raises(Exception, match=r"NAME=|cannot be read|matches no file") as caught:
            open_registry(wrong)
        assert "hunter2" not in str(caught.value)


def test_a_host_can_tell_which_inputs_changed_since_they_were_read(tmp_path):
    files = registered(make(tmp_path, "data/a.csv", "one.csv") / "data")
    files.register("one", tmp_path / "one.csv")
    files.begin_reading("in"), files.begin_reading("one")
    assert files.changed() == []
    make(tmp_path, "data/b.csv")
    (tmp_path / "one.csv").write_text("longer than it was")
    assert files.changed() == ["in", "one"]
    files.begin_reading("in")
    assert (files.changed(), files.members("in")) == (["one"], ["in/a.csv", "in/b.csv"])


def test_gzip_reaches_a_loader_and_an_exporter_that_do_not_know_it(tmp_path):
    source, out = tmp_path / "rows.toy.gz", tmp_path / "out.toy.gz"
    source.write_bytes(gzip.compress(json.dumps(ROWS).encode()))
    copy = plan(step("repeat", handle="rows"))
    dale.run_plan(copy, catalog=CATALOG, rows=source, out=out)
    assert json.loads(gzip.decompress(out.read_bytes())) == ROWS
    source.write_bytes(gzip.compress(bytes(5_000_000)))
    with pytest.raises(dale.RegistryLimitError, match="decompressed"):
        dale.run_plan(copy, catalog=CATALOG, rows=source, limits=dale.RegistryLimits(max_total_bytes=10**6))
