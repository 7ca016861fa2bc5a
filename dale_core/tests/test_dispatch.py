"""What the core checks for every primitive, and what it does when one misbehaves."""

import json

import polars as pl
import pytest
from pydantic import BaseModel
from toy_primitives import ROWS, RowsParams, crash, maker, registry_with_rows, repeat

import dale


def call(registry, primitive, **params):
    return dale.call_primitive(registry, primitive, {"handle": "rows", "name": "made", **params})


def test_a_new_handle_records_its_lineage_and_shape():
    registry = registry_with_rows()
    meta = call(registry, "repeat", times=2, description="twice").handle
    assert (meta.kind, meta.size, meta.description, meta.created_by) == ("list", 4, "twice", "repeat")
    assert (meta.source_handles, meta.fields) == (["rows"], {"city": "str", "n": "int"})
    assert registry.materialize("made") == ROWS * 2


@pytest.mark.parametrize(
    ("primitive", "params", "code", "words"),
    [
        ("repaet", {}, "PRIMITIVE_NOT_FOUND", "Did you mean 'repeat'"),
        ("repeat", {"tims": 2}, "INVALID_PARAMS", "Did you mean 'times'"),
        ("repeat", {"times": "many"}, "INVALID_PARAMS", "'times'"),
        ("repeat", {"handle": "row"}, "HANDLE_NOT_FOUND", "Did you mean 'rows'"),
        ("repeat", {"handle": "keyed"}, "TYPE_MISMATCH", "is a dict, but repeat needs a list"),
        ("repeat", {"fields": ["n", "City"]}, "FIELD_NOT_FOUND", "Did you mean 'city'"),
        ("repeat", {"fields": ["x" * 100_000]}, "FIELD_NOT_FOUND", "Choose from: 'city', 'n'"),
        ("repeat", {"name": "rows"}, "DUPLICATE_HANDLE", "new name"),
        ("repeat", {"name": "two words"}, "INVALID_PARAMS", "cannot name a handle"),
    ],
    ids=range(9),
)
def test_a_mistake_gets_a_short_repair_and_makes_no_handle(primitive, params, code, words):
    registry = registry_with_rows()
    registry.create("dict", {"a": 1}, name="keyed")
    with pytest.raises(dale.DaleError, match=words) as caught:
        call(registry, primitive, **params)
    assert caught.value.code == code
    assert len(json.dumps(caught.value.to_payload())) < 1000
    assert registry.handle_count() == 2


def panic(registry, params):
    raise pl.exceptions.PanicException("Oslo")


def half_done(registry, params):
    registry.create("list", ROWS, name=params.name)
    crash(registry, params)


@pytest.mark.parametrize("fn", [crash, panic, half_done, repeat, lambda registry, params: "Oslo"])
def test_a_faulty_plugin_is_named_and_leaks_nothing(fn):
    registry = registry_with_rows(maker("faulty", fn))
    with pytest.raises(dale.InternalError, match="dale-toy") as caught:
        call(registry, "faulty", times=2)
    assert "Oslo" not in f"{caught.value} {caught.value.to_payload()}"
    assert registry.handle_count() == 1


def test_only_the_hosts_copy_of_an_error_shows_the_value():
    column = dale.to_table(ROWS).column("city")
    with pytest.raises(dale.TypeMismatchError, match=r"Row 2 of 'city' is odd\. Found: 'Lima'") as caught:
        column.reject(column.values == "Lima", "is odd.")
    assert "Lima" not in json.dumps(caught.value.to_payload())


def test_a_primitive_may_use_plain_pydantic_and_make_its_own_handle():
    class PlainParams(BaseModel):
        handle: str
        name: str
        description: str = ""

    def first(registry, params):
        rows = registry.get(params.handle)[:1]
        meta = registry.create(
            "list", rows, name=params.name, created_by="first", source_handles=[params.handle]
        )
        return dale.PrimitiveOutput(status="ok", handle=meta)

    registry = registry_with_rows(maker("first", first, PlainParams))
    assert call(registry, "first").handle.source_handles == ["rows"]
    assert registry.get("made") == ROWS[:1]
    with pytest.raises(dale.InvalidParamsError, match="Unknown key 'extra'"):
        call(registry, "first", name="other", extra=1)


def test_a_result_is_brought_to_plain_types():
    def awkward(registry, params):
        return registry.table(params.handle).select(pl.len(), nan=pl.lit(float("nan")))

    registry = registry_with_rows(maker("awkward", awkward))
    assert call(registry, "awkward").handle.fields == {"len": "int", "nan": "float"}
    assert registry.get("made") == [{"len": 2, "nan": None}]


def test_an_estimator_and_its_primitive_share_work_within_one_step():
    runs = []

    @dale.once_per_step
    def prepared(registry, params):
        runs.append(params.name)
        return repeat(registry, params)

    shared = maker(
        "shared", prepared, cost_estimator=lambda r, p: dale.CostEstimate(prepared(r, p).height, 99)
    )
    registry = registry_with_rows(shared)
    call(registry, "shared", name="a")
    call(registry, "shared", name="b")
    assert runs == ["a", "b"]


def test_handles_cannot_be_changed_through_what_they_give():
    registry = registry_with_rows()
    registry.materialize("rows")[0]["n"] = 99
    registry.table("rows").drop_in_place("n")
    assert registry.materialize("rows") == ROWS


def test_a_growing_primitive_must_declare_its_bound():
    with pytest.raises(TypeError, match="bounded_by_input=True or a cost_estimator"):
        dale.Primitive("grow", repeat, RowsParams, creates_handle=True)


def test_hard_limits_hold():
    with pytest.raises(dale.RegistryLimitError, match="handles"):
        call(registry_with_rows(max_handles=1), "repeat")
    with pytest.raises(dale.RegistryLimitError, match="max_total_bytes"):
        call(registry_with_rows(max_total_bytes=10_000), "repeat", times=10**9, confirm=True)
    registry = registry_with_rows(max_tool_calls=1)
    call(registry, "repeat")
    with pytest.raises(dale.ToolCallLimitError):
        call(registry, "repeat", name="again")
