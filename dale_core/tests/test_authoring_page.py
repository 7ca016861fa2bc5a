"""The author's pages stay in step with the API."""

import dataclasses
import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest

import dale
import dale.testing

DOCS = Path(__file__).parents[2] / "docs"
RELEASED = json.loads((Path(__file__).parent / "samples" / "released_names.json").read_text())


def prose(page):
    return re.sub(r"```.*?```", "", (DOCS / page).read_text(), flags=re.DOTALL)


def words_in_code(text):
    return {word for code in re.findall(r"`([^`]+)`", text) for word in re.findall(r"\w+", code)}


def section(heading):
    return prose("authoring.md").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def first_cells(text):
    """The names that the first column of a table defines."""
    cells = "".join(re.findall(r"^\|([^|]*)\|", text, re.MULTILINE))
    return set(re.findall(r"`(?:\w+\.)?(\w+)", cells))


def members(thing):
    fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
    return {*dir(thing), *(each.name for each in fields)}


def test_every_name_of_the_authors_api_is_on_the_page():
    names = dale.__all__[: dale.__all__.index("primitive") + 1]
    assert len(names) < 30 and set(names) - words_in_code(prose("authoring.md")) == set()


@pytest.mark.parametrize("heading", ["Parameters", "Helpers"])
def test_no_table_lists_a_name_that_has_gone(heading):
    rows = "".join(line for line in section(heading).splitlines() if line.startswith("|"))
    assert [name for name in words_in_code(rows) if not hasattr(dale, name)] == []


@pytest.mark.parametrize(
    ("heading", "classes"),
    [
        ("Table", [dale.Table]),
        ("Column", [dale.Column]),
        ("Query and Term", [dale.Query, dale.Term]),
        ("Functions and measures", [dale.Function, dale.MeasureFunction]),
    ],
)
def test_the_members_are_the_real_ones(heading, classes):
    listed = first_cells(section(heading))
    assert listed and listed <= {name for cls in classes for name in members(cls)}


@pytest.mark.parametrize("owner", RELEASED)
def test_every_name_that_the_released_manual_shows_is_still_there(owner):
    thing = pkgutil.resolve_name(owner)
    assert [
        name for name in RELEASED[owner].split() if not hasattr(thing, name) and name not in members(thing)
    ] == []


def test_the_decorators_options_are_the_real_ones():
    options = set(inspect.signature(dale.primitive).parameters) - {"name", "param_schema"}
    assert first_cells(section("Primitives")) == options


def test_the_kit_is_documented():
    page = prose("conformance.md")
    assert set(dale.testing.__all__) <= words_in_code(page)
    assert first_cells(page.partition("## The inputs")[0]) == set(dale.testing.CHECKS)
