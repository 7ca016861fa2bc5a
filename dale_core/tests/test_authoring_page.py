"""The author's pages stay in step with the API."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import dale
import dale.testing

DOCS = Path(__file__).parents[2] / "docs"


def prose(page):
    return re.sub(r"```.*?```", "", (DOCS / page).read_text(), flags=re.DOTALL)


def words_in_code(text):
    return {word for code in re.findall(r"`([^`]+)`", text) for word in re.findall(r"\w+", code)}


def section(heading):
    return prose("authoring.md").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def first_cells(text):
    """The names that the first column of a table defines."""
    cells = "".join(re.findall(r"^\|([^|]*)\|", text, re.MULTILINE))
    return set(re.findall(r"`(?:Table\.)?(\w+)", cells))


def test_every_public_name_is_on_the_authors_page_or_the_hosts():
    assert set(dale.__all__) - words_in_code(prose("authoring.md") + prose("python.md")) == set()


@pytest.mark.parametrize("heading", ["Parameters", "Estimators", "The grammar", "Helpers"])
def test_no_table_lists_a_name_that_has_gone(heading):
    rows = "".join(line for line in section(heading).splitlines() if line.startswith("|"))
    others = {"Annotated", "DUPLICATE_KEY", "ceiling", "fn", "hookimpl", "other", "registry", "releases"}
    assert set(re.findall(r"`(\w+)[^`]*`", rows)) - others - set(dale.__all__) == set()


@pytest.mark.parametrize("cls", [dale.Table, dale.Column])
def test_the_members_are_the_real_ones(cls):
    members = {name for name in dir(cls) if name[0] != "_"} | {each.name for each in dataclasses.fields(cls)}
    assert first_cells(section(cls.__name__)) <= members <= words_in_code(section(cls.__name__))


def test_the_decorators_options_are_the_real_ones():
    options = set(inspect.signature(dale.primitive).parameters) - {"name", "param_schema"}
    assert first_cells(section("Declaring a primitive")) == options


def test_the_kit_is_documented():
    page = prose("conformance.md")
    assert set(dale.testing.__all__) <= words_in_code(page)
    assert first_cells(page.partition("## The inputs")[0]) == set(dale.testing.CHECKS)
