"""The bundled examples, and the same plans on larger generated files, against plain Python."""

import json
from pathlib import Path

import pytest
from workload_answers import ANSWERS, is_right
from workload_data import EXAMPLES, inputs, make

from dale.cli.main import main


def dale_run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["run", *map(str, arguments)])
    return ended.value.code, *capsys.readouterr()


@pytest.mark.parametrize("name", ANSWERS)
def test_a_bundled_example_gives_its_stated_answer(name, capsys):
    folder = EXAMPLES / name
    status, out, _ = dale_run(capsys, folder / "plan.json", *inputs(name, folder).values(), "--json")
    assert status == 0
    assert is_right(name, folder, json.loads(out))
    assert is_right(name, folder, json.loads((folder / "expected.json").read_text()))


@pytest.mark.parametrize("name", ANSWERS)
def test_the_long_forms_of_the_first_release_give_the_same_answer(name, capsys):
    plan, folder = Path(__file__).parent / "long_plans" / f"{name}.json", EXAMPLES / name
    status, out, _ = dale_run(capsys, plan, *inputs(name, folder).values(), "--json")
    assert status == 0 and is_right(name, folder, json.loads(out))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_workload_is_right_and_repeatable_at_scale(name, tmp_path, capsys):
    files = make(name, 20_000, tmp_path, seed=7).values()
    for out in ("first.json", "second.json"):
        assert dale_run(capsys, EXAMPLES / name / "plan.json", *files, "--out", tmp_path / out)[0] == 0
    assert is_right(name, tmp_path, json.loads((tmp_path / "first.json").read_text()))
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()


def test_the_gated_join_is_refused_and_then_approved(capsys):
    folder = EXAMPLES / "gated-join"
    command = [folder / "plan.json", *folder.glob("*.csv"), "--max-rows", 10, "--json"]
    status, out, err = dale_run(capsys, *command)
    assert (status, out) == (3, "")
    assert "13 rows" in err
    assert "--yes" in err
    status, out, _ = dale_run(capsys, *command, "--yes")
    assert (status, len(json.loads(out))) == (0, 4 * 3 + 1)
