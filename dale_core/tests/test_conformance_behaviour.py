"""Each check of behaviour catches a primitive with that one fault, though its example is right."""

import itertools
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from pydantic import BaseModel

import dale
from dale.testing import check

pytest_plugins = ["dale.testing"]

PETS = [{"pet": "cat", "age": 3}, {"pet": "dog", "age": 5}]
EXAMPLE = dale.Example(data={"pets": PETS}, params={"handle": "pets", "field": "pet"}, gives=PETS)


class Params(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldName


def primitive(body, estimate=None, **options):
    """A primitive that gives what `body(table, column, registry)` gives, or else its input."""

    def fn(registry, params):
        """Keep the rows."""
        table = registry.data(params.handle)
        made = body(table, table.column(params.field), registry)
        return made if isinstance(made, dale.Table | pl.DataFrame) else table

    estimator = estimate and (lambda registry, params: estimate(registry.data(params.handle), registry))
    options = {"bounded_by_input": not estimate, "example": EXAMPLE, **options}
    return dale.Primitive("pets", fn, Params, estimator, creates_handle=True, **options)


def nothing(table, column, registry):
    pass


def caught(spec, name, said):
    report = check(spec)
    assert report.failed == {name}, report
    assert said in str(report)


def test_a_sound_primitive_passes_on_many_inputs():
    report = check(primitive(nothing, lambda table, _: dale.CostEstimate(table.height, table.nbytes)))
    assert report.passed
    assert report.cases["pets"] > 40


@pytest.mark.parametrize(
    ("estimate", "said"),
    [
        (lambda table, _: dale.CostEstimate(min(table.height, 100), table.nbytes), "100 rows and made 240"),
        (lambda table, _: dale.CostEstimate(table.height), "estimated 0 bytes"),
        (lambda table, _: dale.CostEstimate(table.height, table.height * 300), "long text"),
        (
            lambda table, r: dale.CostEstimate(table.height, min(table.nbytes, r.limits.max_result_bytes)),
            "1 b",
        ),
    ],
)
def test_low_estimates(estimate, said):
    caught(primitive(nothing, estimate), "estimates", said)


@pytest.mark.parametrize("estimate", [None, lambda *_: dale.CostEstimate(10**5, 10**7)])
def test_growth_that_only_repeated_keys_show(estimate):
    def join_to_itself(table, column, registry):
        return table.take(dale.Matches.on([column], [column]).pairs()[0])

    caught(primitive(join_to_itself, estimate, bounded_by_input=True), "bounded", "cost_estimator")


def edit_in_place(table, column, registry):
    untouched = table.frame.clone()
    if untouched.width:
        table.frame.drop_in_place(table.names[0])
    return untouched


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (edit_in_place, "changed the rows of 'pets'"),
        (lambda table, column, registry: registry.create("list", [1], name="scratch"), "'scratch' behind"),
        (lambda table, column, registry: table.height > 2 or registry.release("pets"), "released 'pets'"),
    ],
)
def test_changed_inputs(body, said):
    report = check(primitive(body))
    assert "unchanged" in report.failed
    assert said in str(report)


def test_an_order_that_changes():
    calls = itertools.count()

    def shuffle(table, column, registry):
        return table.frame.sample(fraction=1, shuffle=True, seed=next(calls)) if table.height > 20 else table

    caught(primitive(shuffle), "repeatable", "maintain_order")


def reject(message, **more):
    def body(table, column, registry):
        if column.kind == "mixed":
            raise dale.TypeMismatchError(message(column), **more)

    return body


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (lambda table, column, _: column.values[0], "given:  'pets' with no rows"),
        (lambda table, column, _: [cell.upper() for cell in column.text()], "missing in every row"),
        (lambda table, column, _: column.is_blank or column.values.str.len_bytes(), "Column.reject"),
        (lambda table, column, _: table.height and table.frame["age"], "without 'age'"),
        (lambda table, c, _: table.height and len(table.frame.select(x=pl.col(c.name))), "renamed '*'"),
        (reject(lambda _: "No.", details={"rows": list(range(500))}), "under 1 KB"),
        (reject(lambda _: "No.", details={"type": pl.String}), "not JSON"),
    ],
)
def test_crashes_and_unfit_errors(body, said):
    caught(primitive(body), "errors", said)


def test_a_crash_gives_its_line():
    def first_cell(table, column, registry):
        column.values[0]

    line = first_cell.__code__.co_firstlineno + 1
    caught(primitive(first_cell), "errors", f"IndexError at test_conformance_behaviour.py:{line}")


def test_a_name_read_as_a_pattern_in_silence():
    example = replace(EXAMPLE, gives=[{"pet": "cat"}, {"pet": "dog"}])

    def select(table, column, registry):
        return table.frame.select(column.name) if table.height else table

    caught(primitive(select, example=example), "errors", "changed the shape")


def pivot(table, column, registry):
    if table.height > 20:
        return table.with_columns(column.named(f"is_{column.cell(0)}"))
    return table


def refuse_negative_ages(table, column, registry):
    if table.types.get("age") == "int" and (table.frame["age"].min() or 0) < 0:
        raise dale.TypeMismatchError("An age is negative.", {"age": table.frame["age"].min()})


def largest_age(table, column, registry):
    if table.types.get("age") == "int":
        return table.warn(f"The largest is {table.frame['age'].max() or 0:,}.")
    return table


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (reject(lambda column: f"Cannot use {column.cell(1)}."), "is in an error"),
        (reject(lambda column: f"Cannot use {str(column.cell(1)).upper()}."), "ZQ7PLANTED"),
        (lambda table, column, _: replace(table, notes=(str(column.values.to_list()[:1]),)), "is in a note"),
        (refuse_negative_ages, "{'age': -867500}"),
        (largest_age, "is in a warning: The largest is 867,505"),
        (pivot, "is in a field's name"),
    ],
)
def test_leaks(body, said):
    caught(primitive(body), "privacy", said)


def test_values_may_go_to_the_host_or_be_declared():
    assert check(primitive(reject(lambda _: "Row 1 is odd.", found="zq7planted"))).passed
    assert check(primitive(pivot, reveals_values=True)).passed


def test_a_step_that_refuses_planted_values_is_still_tried_on_more_rows():
    def young_pets_only(table, column, registry):
        age = table.column("age")
        age.reject(age.numbers() > 100, "is too old.")
        assert table.height < 200

    caught(primitive(young_pets_only), "errors", "more rows")


def test_sockets_processes_and_files_are_stopped(tmp_path):
    (tmp_path / "notes.txt").write_text("kept")

    def in_a_thread():
        def quietly():
            with suppress(OSError):
                (tmp_path / "notes.txt").read_text()

        thread = threading.Thread(target=quietly)
        thread.start()
        thread.join()

    attempts = [
        (socket.socket, "use the network"),
        (lambda: subprocess.run([sys.executable, "-c", "pass"]), "start a process"),
        ((tmp_path / "notes.txt").read_text, f"read {tmp_path / 'notes.txt'}"),
        (in_a_thread, f"read {tmp_path / 'notes.txt'}"),
        (lambda: (tmp_path / "cache").write_text("x"), f"write {tmp_path / 'cache'}"),
        ((tmp_path / "notes.txt").unlink, "write"),
    ]
    for attempt, said in attempts:
        caught(primitive(lambda *_, attempt=attempt: attempt()), "isolation", f"It tried to {said}")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes.txt": "kept"}


def test_an_import_inside_a_primitive_is_allowed(tmp_path, monkeypatch):
    (tmp_path / "late_library.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    assert check(primitive(lambda *_: __import__("late_library"))).passed
    del sys.modules["late_library"]


class LoadParams(dale.NewHandleParams):
    file: dale.InputFile


def loader(on_error):
    def load(registry, params):
        """Load a number from each line."""
        with registry.files.open(params.file) as file:
            try:
                return pl.DataFrame({"n": [int(line) for line in file]}, {"n": pl.Int64})
            except ValueError as error:
                raise on_error(error, registry.files.input(params.file)) from None

    example = dale.Example({"file": "ages"}, [{"n": 3}, {"n": 5}], files={"ages.txt": "3\n5\n"})
    return dale.Primitive(
        "load", load, LoadParams, bounded_by_input=True, creates_handle=True, example=example
    )


def test_a_loader_meets_damaged_files():
    assert check(loader(lambda error, path: dale.LoadError("A line is no number.", found=str(error)))).passed
    caught(loader(lambda error, path: error), "errors", "dale.LoadError")
    caught(loader(lambda error, path: dale.LoadError(str(error))), "privacy", "A cell value is in an error")
    caught(loader(lambda error, path: dale.LoadError(f"{path} is bad.")), "privacy", "A path is in an error")


def test_plain_pydantic_and_polars_pass_once_the_advice_is_taken():
    class Plain(BaseModel):
        handle: str
        field: str
        name: str
        description: str = ""

    class Marked(Plain):
        handle: dale.ListHandle
        field: dale.FieldName

    def with_polars(registry, params):
        """Keep the rows that have text."""
        return registry.table(params.handle).filter(pl.col(params.field).str.len_bytes() > 0)

    def with_column(registry, params):
        """Keep the rows that have text."""
        text = registry.data(params.handle).column(params.field).text()
        return registry.table(params.handle).filter(text.str.len_bytes() > 0)

    first = replace(primitive(nothing), fn=with_polars, param_schema=Plain)
    advice = " ".join(finding.repair for finding in check(first).findings)
    assert all(name in advice for name in ("dale.ListHandle", "dale.FieldName", ".column(name)", ".text()"))
    assert check(replace(first, fn=with_column, param_schema=Marked)).passed


class AnyHandle(dale.NewHandleParams):
    handle: dale.Handle


@pytest.mark.parametrize(
    "data",
    [
        [],
        {},
        [{}],
        [1, "a", None],
        {3, 4},
        {("a", 1): {"n": 1}, ("b", 2): {"n": 2}},
        {"a": [{"n": 1}, {"n": 2}]},
        [{"day": date.max, "at": datetime(2026, 1, 1, tzinfo=UTC), "clock": time(9), "span": timedelta(1)}],
        [
            {
                "price": Decimal("1.10"),
                "n": 2**63 - 1,
                "x": float("inf"),
                "pair": (1, "a"),
                "deep": {"a": [[1]]},
            }
        ],
        [{"handle": "data", "*": 1, "a.b": 2, "len": ""}],
    ],
    ids=str,
)
def test_any_example_can_be_varied_and_a_primitive_may_make_its_own_handle(data):
    def copy(registry, params):
        """Copy a handle."""
        table = registry.data(params.handle)
        return dale.PrimitiveOutput(handle=registry.create(table.kind, table, name=params.name))

    example = dale.Example({"handle": "data"}, data, {"data": data})
    report = check(replace(primitive(nothing), fn=copy, param_schema=AnyHandle, example=example))
    assert report.passed, report


def test_the_seed_decides_the_inputs():
    def seen(seed):
        ages = []
        check(primitive(lambda table, *_: ages.append(table.frame.to_dicts())), seed=seed)
        return ages

    assert seen(1) == seen(1) != seen(2)


def test_the_fixtures_check_an_authors_own_data(run_checked, make_file, registry):
    load = loader(lambda error, path: error)
    assert run_checked(load, file=make_file("ages.txt", "7\n")) == [{"n": 7}]
    with pytest.raises(AssertionError, match="estimated 0 bytes"):
        run_checked(primitive(nothing, lambda *_: dale.CostEstimate(9)), handle=PETS, field="pet")
    with pytest.raises(dale.FieldNotFoundError):
        run_checked(primitive(nothing), handle=PETS, field="owner")
    assert registry.handle_count() == 0
