"""Plans that version 0.1.0 saved, with the answers that it gave, still open whole and run."""

import json
from pathlib import Path

import pytest

import dale


@pytest.mark.parametrize(
    "folder", sorted((Path(__file__).parent / "released_plans").iterdir()), ids=lambda folder: folder.name
)
def test_a_released_plan_gives_the_released_answer(folder):
    files = {path.stem: path for path in folder.iterdir() if path.name not in ("plan.json", "answer")}
    answer = dale.run_plan(folder / "plan.json", **files)
    assert dale.to_jsonable(answer.value) == json.loads((folder / "answer").read_text())
    assert answer.plan.to_json() == (folder / "plan.json").read_text()
