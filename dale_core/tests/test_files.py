"""Inputs are never harmed, and an output is whole or absent."""

import errno
import os
import subprocess
import sys

import pytest

import dale


@pytest.fixture(params=["nameless", "named"])
def files(request, tmp_path, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "out").write_text("old")
    registry = dale.FileRegistry()
    registry.register_output("out", tmp_path / "out")
    return registry


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_write_replaces_the_file_and_keeps_its_permissions(files, tmp_path):
    (tmp_path / "out").chmod(0o600)
    files.write_text("out", "new")
    assert contents(tmp_path) == {"out": "new"}
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "/a/path"), dale.ExportError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(files, tmp_path, failure, raised):
    with pytest.raises(raised), files.write("out") as file:
        file.write(b"half")
        raise failure
    assert contents(tmp_path) == {"out": "old"}


@pytest.mark.skipif(sys.platform != "linux", reason="nameless files are a Linux feature")
def test_a_kill_in_mid_write_leaves_no_stray_file(tmp_path):
    (tmp_path / "out").write_text("old")
    script = """
import os
from dale.sources.files import FileRegistry
files = FileRegistry()
files.register_output("out", "out")
with files.write("out") as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert contents(tmp_path) == {"out": "old"}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_an_output_under_any_name(files, tmp_path, link):
    link(tmp_path / "out", tmp_path / "alias")
    files.register("in", tmp_path / "alias")
    with pytest.raises(dale.ExportError, match="also an input"):
        files.write_text("out", "new")


def test_an_input_that_changes_while_it_is_read_is_an_error(files, tmp_path):
    files.register("in", tmp_path / "out")
    with pytest.raises(dale.LoadError, match="changed"), files.open("in"):
        (tmp_path / "out").write_text("longer")


@pytest.mark.parametrize(("name", "words"), [("absent.csv", "no such file"), (".", "folder")])
def test_an_unusable_input_shows_its_path_to_the_host_alone(tmp_path, name, words):
    with pytest.raises(dale.LoadError, match=words) as caught:
        dale.FileRegistry().register("in", tmp_path / name)
    assert tmp_path.name in caught.value.message
    assert tmp_path.name not in str(caught.value.to_payload())
