"""concat gives the right answer, or a stop that each of its parameters settles."""

from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest
from table_checks import priced, result_of

import dale
from dale.testing import call, run


def stop(handles, primitive="concat", **params):
    with pytest.raises(dale.DaleError) as caught:
        run(primitive, **({"handles": handles} if handles else {}), **params)
    return caught.value.details["settle"]


def money(**fields):
    frame = pl.DataFrame({name: [amount] for name, (amount, _) in fields.items()})
    return dale.Table(frame, traits={name: dale.Traits(unit=unit) for name, (_, unit) in fields.items()})


@pytest.mark.parametrize("other", ["Unit Price", "UNITPRICE", " unit_price ", "unit-price", "unit\xa0price"])
def test_case_and_spacing_make_no_new_field(other):
    table = result_of("concat", handles=[[{"unit_price": 1}], [{other: 2}]])
    assert table.to_python() == [{"unit_price": 1}, {"unit_price": 2}]
    assert "under 'unit_price'" in table.notes[0]


def test_spellings_that_share_a_table_are_two_fields():
    assert priced("concat", handles=[[{"a": 1, "A": 2}], [{"A": 3}]]) == [
        {"a": 1, "A": 2},
        {"a": None, "A": 3},
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [("amount", "amt"), ("amount", "Amount ($)"), ("amount", "ammount"), ("net total", "total net")],
)
def test_a_name_that_may_be_respelt_stops_until_it_is_settled(one, other):
    handles = [[{"id": 1, one: 5}], [{other: 7, "id": 2}]]
    assert stop(handles) == ["rename", "keep_apart"]
    assert [row[one] for row in run("concat", handles=handles, rename={other: one})] == [5, 7]
    assert [row[one] for row in run("concat", handles=handles, keep_apart=True)] == [5, None]


@pytest.mark.parametrize(("one", "other"), [("email", "phone"), ("sales_2024", "sales_2025"), ("a", "b")])
def test_different_fields_stack_with_gaps(one, other):
    assert run("concat", handles=[[{one: 1}], [{other: 2}]]) == [{one: 1, other: None}, {one: None, other: 2}]


@pytest.mark.parametrize("row", [{"id": 2, "value": 7}, {"value": 7, "id": 2, "note": "x"}])
def test_a_plan_cannot_total_one_of_two_fields_that_stand_for_each_other(row):
    def total(**settled):
        steps = [
            {"primitive": "concat", "handles": ["jan", "feb"], "name": "both", **settled},
            {"primitive": "aggregate", "handle": "both", "name": "total"}
            | {"measures": [{"fn": "sum", "field": "amount", "as": "t"}]},
        ]
        return dale.run_plan({"version": 1, "steps": steps}, jan=[{"id": 1, "amount": 5}], feb=[row]).value

    with pytest.raises(dale.DaleError, match='"value": "amount"'):
        total()
    assert total(rename={"value": "amount"}) == [{"t": 12}]
    assert total(keep_apart=True) == [{"t": 5}]


def test_one_number_that_changes_its_name_stops_even_if_both_are_kept():
    assert stop([[{"id": 1, "amount": 5}], [{"id": 2, "value": 7}]]) == ["rename", "keep_apart"]


def test_placeholders_are_gaps_beside_numbers():
    assert run("concat", handles=[[{"x": 1}], [{"x": "N/A"}, {"x": "-"}]]) == [{"x": 1}, *[{"x": None}] * 2]
    handles = [[{"x": 1}], [{"x": "n/a"}, {"x": "2"}]]
    assert stop(handles) == ["types"]
    assert [row["x"] for row in run("concat", handles=handles, types={"x": "number"})] == [1, None, 2]
    assert run("concat", handles=[[{"x": "US"}], [{"x": "NA"}]]) == [{"x": "US"}, {"x": "NA"}]


def test_a_code_that_lost_its_zeros_is_not_split_in_two():
    step = {"handles": [[{"k": 450}], [{"k": "0450"}]], "types": {"k": "text"}}
    assert stop(**step) == ["types", "keep_apart"]
    assert run("concat", **step, keep_apart=True) == [{"k": "450"}, {"k": "0450"}]
    assert run("concat", **{**step, "types": {"k": "number"}}) == [{"k": 450}, {"k": 450}]


def test_percentages_stack_with_shares_but_not_with_bare_percentages():
    rates = money(x=(0.12, "%"))
    assert run("concat", handles=[rates, [{"x": 0.15}]]) == [{"x": 0.12}, {"x": 0.15}]
    assert stop([rates, [{"x": 15}]]) == ["types"]
    assert run("concat", handles=[rates, [{"x": 15}]], types={"x": "number"}) == [{"x": 0.12}, {"x": 15}]


@pytest.mark.parametrize(
    ("names", "rows", "total"),
    [
        (["a", "b", "Grand Total"], [[1, 2, 9]], "Grand Total"),
        (["a", "b", "Gesamt"], [[1, 2, 3], [4, None, 4], [0.1, 0.2, 0.3]], "Gesamt"),
        (["year", "h1", "h2"], [[3, 1, 2], [9, 4, 5]], "year"),
        (["dec", "jan", "feb", "q1", "apr"], [[7, 1, 2, 3, 8], [1, 4, 5, 9, 2]], "q1"),
    ],
)
def test_unpivot_does_not_count_a_total_among_its_parts(names, rows, total):
    table = [dict(zip(names, row, strict=True)) for row in rows]
    assert stop(None, "unpivot", handle=table, keep=[]) == ["keep", "fields"]
    assert {row["field"] for row in run("unpivot", handle=table, keep=[total])} == {*names} - {total}
    assert {row["field"] for row in run("unpivot", handle=table, keep=[], fields=names)} == {*names}


@pytest.mark.parametrize(
    "rows",
    [
        [{"a": 1, "b": 2, "c": 3}],
        [{"a": 0, "b": 2, "c": 2}, {"a": 0, "b": 5, "c": 5}],
        [{"total_2023": 1, "total_2024": 5, "total_2025": 2}],
    ],
)
def test_unpivot_takes_fields_that_are_no_totals(rows):
    assert len(run("unpivot", handle=rows, keep=[])) == 3 * len(rows)


def test_a_number_and_text_never_become_mixed_unasked():
    handles = [[{"k": 1100}], [{"k": "1100"}, {"k": "0450"}]]
    assert stop(handles) == ["types"]
    settled = {"text": ["1100", "1100", "0450"], "number": [1100, 1100, 450], "mixed": [1100, "1100", "0450"]}
    for kind, keys in settled.items():
        assert [row["k"] for row in priced("concat", handles=handles, types={"k": kind})] == keys


def test_iso_text_beside_dates_is_read_as_dates():
    found = priced("concat", handles=[[{"day": date(2025, 1, 1)}], [{"day": "2025-01-02"}]])
    assert found == [{"day": date(2025, 1, 1)}, {"day": date(2025, 1, 2)}]


def test_decimals_keep_every_place():
    amounts = [Decimal("0.1"), Decimal("2.675"), 3]
    assert [row["x"] for row in priced("concat", handles=[[{"x": x}] for x in amounts])] == amounts


def test_two_currencies_stop_until_they_are_named_or_said_to_be_one():
    handles = [money(x=(10, "$")), money(x=(5000, "¥"))]
    assert stop(handles) == ["currency_field", "types"]
    assert priced("concat", handles=handles, currency_field="in") == [
        {"x": 10, "in": "$"},
        {"x": 5000, "in": "¥"},
    ]
    assert priced("concat", handles=handles, types={"x": "number"}) == [{"x": 10}, {"x": 5000}]
    assert result_of("concat", handles=[handles[0], [{"x": 1}]]).traits["x"].unit == "$"


def total_of(field, by=(), before=(), concat=None, **data):
    steps = [
        *before,
        {"primitive": "concat", "handles": [step["name"] for step in before] or [*data], "name": "all"}
        | (concat or {}),
        {"primitive": "aggregate", "handle": "all", "name": "total", "by": [*by]}
        | {"measures": [{"fn": "sum", "field": field, "as": "t"}]},
    ]
    return [row["t"] for row in dale.run_plan({"version": 1, "steps": steps}, **data).value]


def test_a_currency_field_that_is_never_read_settles_nothing():
    step = {"concat": {"currency_field": "in"}, "us": money(x=(10, "$")), "jp": money(x=(5000, "¥"))}
    with pytest.raises(dale.TypeMismatchError, match="group or convert"):
        total_of("x", **step)
    assert total_of("x", ["in"], **step) == [10, 5000]


@pytest.mark.parametrize("fn", ["multiply", "divide"])
def test_one_constant_is_not_the_rate_of_two_currencies(fn):
    def scaled(*factors):
        return [
            {"primitive": "select_fields", "handle": handle, "name": f"{handle}2"}
            | {"add": [{"as": "y", "value": {"fn": fn, "args": ["x", factor]}}]}
            for handle, factor in zip(data, factors, strict=True)
        ]

    data = {"us": money(x=(10, "$")), "eu": money(x=(20, "€"))}
    with pytest.raises(dale.TypeMismatchError, match="currency"):
        total_of("y", before=scaled(1.2, 1.2), **data)
    assert total_of("y", before=scaled(1, 2), **data) == [50 if fn == "multiply" else 20]


@pytest.mark.parametrize("inner", [{"Amount": 2}, {"amount": "2"}])
def test_a_field_inside_records_is_not_split_unseen(inner):
    data = {"jan": [{"o": {"amount": 1}}], "feb": [{"o": inner}]}
    with pytest.raises(dale.TypeMismatchError, match="select_fields"):
        total_of("o.amount", **data)
    assert len(run("concat", handles=[*data.values()])) == 2


def test_lengths_of_time_stack_with_their_text():
    handles = [[{"x": timedelta(hours=30)}], [{"x": "08:00:00"}]]
    with pytest.raises(dale.TypeMismatchError, match='"duration"'):
        run("concat", handles=handles)
    assert run("concat", handles=handles, types={"x": "duration"})[1] == {"x": timedelta(hours=8)}


def test_unpivot_does_not_mix_currencies_unasked():
    step = {"handle": money(a=(1, "$"), b=(2, "€")), "keep": []}
    assert stop(None, "unpivot", **step) == ["fields", "any_currency"]
    assert [row["value"] for row in run("unpivot", **step, any_currency=True)] == [1, 2]


def test_stacking_large_tables_never_asks():
    frame = pl.select(n=pl.int_range(3_000_000))
    assert call("concat", handles=[frame, frame], source_field="from")[0].status == "ok"


def test_dates_in_doubt_are_settled_by_their_load():
    doubt = dale.Doubt("date", "day and month could be swapped.", settle=("date_order",))
    unsure = dale.Table(pl.DataFrame({"day": ["04/03/2025"]}), doubts={"day": doubt})
    assert stop([[{"day": date(2025, 3, 25)}], unsure]) == ["date_order"]
