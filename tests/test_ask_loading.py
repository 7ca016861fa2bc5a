"""A model that loads a file again, with the real loaders."""

import os
import time

import pytest

import dale
from dale.agent import Session, load_inputs

TITLED = "Merger with Vandelay\n\nwho,owed\nKramer,1\nBenes,2\nNewman,soon\n"
HEADERLESS = "Kramer,1,2024-01-01\nBenes,2,2024-01-02\nNewman,3,2024-01-03\n"
REPAIR = {"types": {"owed": "number_or_missing"}}
FIRST = {"primitive": "top_k", "handle": "debts", "k": 1, "name": "first", "intent": "take one"}


@pytest.fixture
def start(tmp_path):
    def opened(text=TITLED, private=False):
        (tmp_path / "debts.csv").write_text(text)
        registry, log = dale.DataRegistry(privacy_mode=private), dale.ActionLog()
        registry.files.register("debts", tmp_path / "debts.csv")
        load_inputs(registry, log)
        return Session(registry, log)

    return opened


def load(session, *before, name="debts", **options):
    step = {"primitive": "load_csv", "file": "debts", "name": name, "intent": "load", **options}
    return session.run_plan({"steps": [*before, step]})


def owed(session):
    return session.registry.table("debts")["owed"].to_list()


def test_a_file_that_is_loaded_is_not_read_twice(start):
    session = start()
    assert not load(session, FIRST, description="who owes what").failed
    assert [entry.primitive for entry in session.log.entries] == ["load_csv", "top_k"]


def test_a_file_that_has_changed_is_read_again(start, tmp_path):
    session = start()
    (tmp_path / "debts.csv").write_text("owed\n7\n")
    os.utime(tmp_path / "debts.csv", (time.time() + 5,) * 2)
    assert not load(session).failed and owed(session) == [7]


def test_a_repaired_load_takes_the_place_of_the_first(start, tmp_path):
    session = start()
    assert load(session, types={"owed": "number"}).failed and owed(session) == ["1", "2", "soon"]
    assert not load(session, **REPAIR).failed and owed(session) == [1, 2, None]
    saved = dale.plan_from_log(session.log, "", "debts")
    assert dale.run_plan(saved, debts=tmp_path / "debts.csv").table["owed"].to_list() == [1, 2, None]


def test_a_handle_that_was_built_on_stays(start):
    assert load(start(), FIRST, **REPAIR).error.code == "DUPLICATE_HANDLE"


@pytest.mark.parametrize("text", [TITLED, HEADERLESS])
@pytest.mark.parametrize("options", [{"delimiter": ";"}, {"delimiter": " "}, {"header_row": 1}])
def test_a_row_that_becomes_the_header_counts_as_values(start, text, options):
    for private in (True, False):
        session = start(text, private)
        load(session, name="again", **options)
        session.handles() if private else None
        for shown in session.log.shown:
            assert (shown.values and not private) or not ("Vandelay" in shown.text or "Kramer" in shown.text)


@pytest.mark.parametrize(
    ("text", "options"),
    [(TITLED, {"footer_rows": 1}), (TITLED, {"header_row": 3}), (HEADERLESS, {"header_row": 0})],
)
def test_in_private_a_repair_that_shows_no_new_name_runs(start, text, options):
    assert not load(start(text, private=True), **options).failed
