"""The kit refuses parameters that are open, untyped or not portable."""

import enum
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
import pytest
from pydantic import BaseModel, ConfigDict, Field, create_model

import dale
from dale.testing import check

EXAMPLE = dale.Example(data={"pets": [{"age": 3}]}, params={"handle": "pets"}, gives=[{"age": 3}])


class Copying(dale.NewHandleParams):
    handle: dale.ListHandle


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Loose(dale.Params):
    anything: Any


class Tree(dale.Params):
    branches: list["Tree"]


class Side(enum.StrEnum):
    LEFT = "left"


def copy(registry, params):
    """Copy the rows."""
    return registry.data(params.handle)


def declared(model=Copying, fn=copy, example=EXAMPLE):
    return dale.Primitive("copy", fn, model, bounded_by_input=True, creates_handle=True, example=example)


def taking(annotation, **options):
    return declared(create_model("Taking", __base__=Copying, option=(annotation, Field(None, **options))))


@pytest.mark.parametrize(
    ("annotation", "failed", "said"),
    [
        (Any, "parameters", "'option' takes Any"),
        (object, "parameters", "'option' takes object"),
        (dict, "parameters", "'option' takes dict"),
        (list, "parameters", "'option' takes list"),
        (bytes, "parameters", "'option' takes bytes"),
        (dict[str, list[Any]] | None, "parameters", "'option' takes Any"),
        (list[Loose], "parameters", "'option.anything' takes Any"),
        (Open, "parameters", "Open allows unknown keys"),
        (Path | None, "parameters", "dale.InputFile"),
        (Callable[[int], int], "parameters", "is a callable"),
        (pl.Expr, "parameters", "Pydantic cannot build"),
        (tuple[str, int], "portable", "is a tuple"),
        (set[str], "portable", "is a set"),
        (dict[int, str], "portable", "keys that are not text"),
        (Tree, "portable", "'option.branches' is recursive"),
    ],
)
def test_a_faulty_type_is_named(annotation, failed, said):
    report = check(taking(annotation))
    assert report.failed == {failed}
    assert said in str(report)


def test_a_name_that_a_provider_would_refuse():
    assert check(taking(int, alias="max size")).failed == {"portable"}


def test_a_file_in_a_plain_string():
    model = create_model("Loading", __base__=dale.NewHandleParams, source=(str, ...))
    example = dale.Example({"source": "pets"}, [], files={"pets.txt": ""})
    assert "'source' names a file, but is not marked" in str(check(declared(model, example=example)))


def test_closed_types_and_the_grammar_pass():
    plain = Literal["a"] | date | Side | Annotated[int, Field(ge=0)] | dict[dale.NewField, dale.Scalar]
    assert check(taking(list[plain | dale.Predicate | dale.Value | dale.SortKey | dale.Measure])).passed


def test_an_example_and_a_docstring_are_demanded():
    report = check(declared(fn=lambda registry, params: None, example=None))
    assert [(finding.check, finding.problem) for finding in report.findings] == [
        ("example", "It has no docstring."),
        ("example", "It has no example, so nothing could be run."),
    ]


@pytest.mark.parametrize(
    ("example", "said"),
    [
        (dale.Example({"handle": "pets"}, [{"age": 4}], EXAMPLE.data), "[{'age': 3}], not [{'age': 4}]"),
        (dale.Example({"handle": "pats"}, [], EXAMPLE.data), "HANDLE_NOT_FOUND"),
        (dale.Example({"handle": "pets"}, [], {"pets": 3}), "cannot be set up"),
    ],
)
def test_a_wrong_example(example, said):
    report = check(declared(example=example))
    assert report.failed == {"example"}
    assert said in str(report)
