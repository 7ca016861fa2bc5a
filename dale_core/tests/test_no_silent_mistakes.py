"""Natural values and predicates whose literal reading would be wrong give the right answer, or stop."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from grammar_support import A, B, fn, worked
from pydantic import TypeAdapter

import dale


def holds(values, *comparison):
    predicate = TypeAdapter(dale.Predicate).validate_python(["a", *comparison])
    return dale.matches(predicate, dale.to_table([{"a": value} for value in values])).to_list()


def value_in(table, value):
    return dale.evaluate(TypeAdapter(dale.Value).validate_python(value), table)


def order_of(cells, **key):
    return dale.sort_order(dale.to_table([{"a": cell} for cell in cells]), [dale.SortKey(field="a", **key)])


@pytest.mark.parametrize(
    ("cells", "natural"),
    [
        (["2.9", "2.9.1", "2.17.0"], True),
        (["10.0.0.9", "10.0.0.100"], True),
        (["9 kg", "100 kg"], True),
        (["5-9", "10-14", "15+"], True),
        (["1.25 kg", "9.5 kg", "10.5 kg"], False),
        (["45m", "9h 30m"], False),
        (["900 MB", "2 GB"], False),
        (["-7", "-5"], False),
        (["Q4 2024", "Q1 2025"], False),
        (["March", "April"], False),
    ],
)
def test_natural_order_is_offered_only_where_it_is_right(cells, natural):
    with pytest.raises(dale.TypeMismatchError) as sorting:
        order_of(cells)
    with pytest.raises(dale.TypeMismatchError) as comparing:
        holds(cells, "<", cells[-1])
    assert ['"natural"' in str(stop.value) for stop in (sorting, comparing)] == [natural, natural]
    assert not natural or order_of(cells, collate="natural").is_sorted()


def test_natural_order_reads_through_thousands_marks():
    assert order_of(["PHP 900.00", "PHP 1,200.50", "PHP 1,000,000.00"], collate="natural").is_sorted()


@pytest.mark.parametrize(
    "cells", [["1kg", "1.25kg", "1.5kg", "10kg"], ["$9.25", "$9.5", "$1,000"], ["1.9", "1.10"]]
)
def test_natural_order_reads_the_fraction_of_an_amount(cells):
    assert order_of(cells, collate="natural").is_sorted()


@pytest.mark.parametrize("nothing", [0, "0:00"])
def test_a_gap_among_lengths_of_time_can_be_filled(nothing):
    assert worked(fn("coalesce", A, nothing), [timedelta(hours=1), None]) == [timedelta(hours=1), timedelta()]


def test_gaps_are_noticed_beside_a_third_field():
    with pytest.raises(dale.TypeMismatchError, match="coalesce"):
        worked(fn("add", fn("coalesce", A, 5), A, B), [900, None, None], [None, 40, 10])


def test_lengths_of_time_are_read_from_text_and_from_clocks():
    minutes = {"9h 30m": 570, "37:15": 2235, "1 day, 0:01:00": 1441, "PT45M": 45, "-0:30:00": -30}
    lengths = [timedelta(minutes=each) for each in minutes.values()]
    assert worked(fn("to_duration", A), [*minutes, " ", None]) == [*lengths, None, None]
    shift = fn("subtract", fn("to_duration", A), fn("to_duration", B))
    assert worked(shift, [time(17, 30)], ["09:00"]) == [timedelta(hours=8.5)]
    assert holds(lengths, ">", "1h") == [True, True, True, False, False]
    with pytest.raises(dale.TypeMismatchError, match="Row 2 of 'a' is not a length of time"):
        worked(fn("to_duration", A), ["1h", "90"])


@pytest.mark.parametrize("end", ["17:30", time(17, 30)])
@pytest.mark.parametrize("start", ["9:00", time(9)])
def test_two_times_of_day_have_a_difference(end, start):
    hours = {"fn": "time_diff", "args": ["a", "b", "hour"]}
    assert worked(hours, [end, None], [start, start]) == [8.5, None]
    with pytest.raises(dale.TypeMismatchError, match=r"Row 1 .* next day"):
        worked(hours, [start], [end])
    with pytest.raises(dale.TypeMismatchError, match="Row 2 of 'a' is a time of day"):
        worked(hours, [end, end], ["9:00", "late"])


def test_a_night_shift_is_settled_by_putting_dates_in_front():
    end, start = fn("concat", "2025-01-02 ", A), fn("concat", "2025-01-01 ", B)
    assert worked(fn("time_diff", end, start, "hour"), ["06:00"], ["22:00"]) == [8]


@pytest.mark.parametrize(
    ("unit", "wrong"), [("epoch", "epoch_ms"), ("epoch", "epoch_us"), ("epoch_ms", "epoch_us")]
)
def test_a_count_since_1970_is_not_read_in_too_small_a_unit(unit, wrong):
    count = 1_735_689_600 * (1000 if unit == "epoch_ms" else 1)
    with pytest.raises(dale.TypeMismatchError, match="1970"):
        worked(fn("to_time", A, wrong), [count])
    assert worked(fn("time_part", fn("to_time", A, unit), "year"), [count]) == [2025]


def test_a_few_times_may_be_early_in_1970():
    years = fn("time_part", fn("to_time", A, "epoch_ms"), "year")
    assert worked(years, [10**9, 10**12, -(10**11)]) == [1970, 2001, 1966]


@pytest.mark.parametrize("op", ["==", "!=", "<", "<=", ">", ">="])
def test_rounding_in_a_float_does_not_decide_a_comparison(op):
    floats, exact = (
        [1 / 10 + 2 / 10, 0.7 - 0.4, 0.3000001],
        [Decimal("0.3"), Decimal("0.3"), Decimal("0.3000001")],
    )
    assert 0.3 not in floats
    assert holds(floats, op, 0.3) == holds(exact, op, 0.3)
    assert holds(floats, "in", [0.3, 5]) == [True, True, False]


def test_the_repair_for_a_duration_names_its_unit():
    with pytest.raises(dale.TypeMismatchError, match="seconds"):
        worked(fn("multiply", A, 20), [timedelta(hours=1)])


@pytest.mark.parametrize("spelt", [str, datetime.fromisoformat])
def test_a_day_is_more_than_its_first_moment(spelt):
    times = [spelt(each) for each in ("2025-03-30 23:00", "2025-03-31 10:00", "2025-04-01 00:00")]
    assert holds(times, "==", "2025-03-31") == holds(times, "in", ["2025-03-31"]) == [False, True, False]
    assert holds(times, "<=", "2025-04-01") == [True, True, True]
    assert holds(times, "<=", "2025-03-31") == [True, True, False]
    assert holds(times, ">", "2025-03-31") == [False, False, True]
    assert holds(times, ">", "2025-03-31T00:00") == [False, True, True]
    table = dale.to_table([{"a": each, "due": date(2025, 3, 31)} for each in times])
    for op, held in {">": [False, False, True], "==": [False, True, False]}.items():
        late = TypeAdapter(dale.Predicate).validate_python(["a", op, {"field": "due"}])
        assert dale.matches(late, table).to_list() == held
    assert holds(times, "<", "2025-04-01") == [True, True, False]


def test_python_times_with_offsets_ask_for_a_zone():
    evening = [datetime.fromisoformat("2025-03-31T23:30:00-05:00")]
    with pytest.raises(dale.TypeMismatchError, match="zone"):
        worked(fn("truncate_time", A, "day"), evening)
    local = fn("to_time", A, "iso", "America/Chicago")
    assert worked(fn("truncate_time", local, "day"), evening) == [date(2025, 3, 31)]


def test_whole_numbers_among_python_decimals_are_decimals():
    assert worked(fn("add", A, 1), [Decimal("0.10"), 0]) == [Decimal("1.10"), Decimal("1.00")]


def test_gaps_are_noticed_through_a_function():
    with pytest.raises(dale.TypeMismatchError, match="coalesce"):
        worked(fn("add", A, fn("multiply", B, -1)), [900, None, None], [None, 40, 10])


@pytest.mark.parametrize("credit", [fn("coalesce", A, 0), A])
def test_gaps_on_one_side_of_a_ledger_stop(credit):
    credits, debits = [900, None if credit is not A else 0, 0], [None, 40, 10]
    with pytest.raises(dale.TypeMismatchError, match="coalesce"):
        worked(fn("subtract", credit, B), credits, debits)
    assert worked(fn("subtract", credit, fn("coalesce", B, 0)), credits, debits) == [900, -40, -10]


def test_a_gap_among_rows_with_two_amounts_is_left():
    assert worked(fn("subtract", A, B), [10, 10, 10, 10], [0, 0, 1, None]) == [10, 10, 9, None]


def test_a_currency_lasts_through_counts_percentages_and_rounding():
    units = {"a": dale.Traits(unit="$"), "b": dale.Traits(unit="€"), "tax": dale.Traits(unit="%")}
    table = dale.to_table([{"a": 5, "b": 4, "n": 2, "tax": Decimal("0.2")}]).changed(traits=units)
    for dollars in (fn("multiply", {"field": "n"}, A), fn("round", fn("multiply", A, {"field": "tax"}), 2)):
        for value in (fn("add", dollars, B), fn("coalesce", dollars, B)):
            with pytest.raises(dale.TypeMismatchError, match="to_number"):
                value_in(table, value)
    assert value_in(table, fn("add", fn("multiply", A, 150), B)).cell(0) == 754
    assert value_in(table, fn("add", fn("to_number", A), B)).cell(0) == 9
    assert value_in(table, fn("greatest", A, {"field": "tax"})).cell(0) == 5


def test_two_currencies_are_neither_added_nor_compared():
    units = {"a": dale.Traits(unit="$"), "b": dale.Traits(unit="€")}
    table = dale.to_table([{"a": 5, "b": 4}]).changed(traits=units)
    for value in (fn("add", A, B), fn("subtract", fn("add", A, 1), B), fn("greatest", A, B)):
        with pytest.raises(dale.TypeMismatchError, match="different currencies"):
            value_in(table, value)
    assert value_in(table, fn("add", A, fn("multiply", B, 1.25))).cell(0) == 10
    total = dale.summarise(table, [], [dale.Measure.model_validate({"fn": "sum", "field": "a", "as": "n"})])
    assert total.column("n").traits.unit == "$"


def test_to_number_does_not_guess_a_mark_that_the_loader_doubted():
    doubt = dale.Doubt("number", "its marks are unclear.", settle=("decimal",))
    table = dale.to_table([{"a": "1.200"}]).changed(doubts={"a": doubt})
    with pytest.raises(dale.TypeMismatchError, match="unclear"):
        value_in(table, fn("to_number", A))
    assert value_in(table, fn("to_number", A, ",")).cell(0) == 1200


@pytest.mark.parametrize("cells", [["9 kg", "10 kg", "unknown", "N/A", ""], ["PHP900", "PHP950", "PHP1,200"]])
def test_quantities_are_not_hidden_by_cells_that_could_be_labels(cells):
    with pytest.raises(dale.TypeMismatchError, match="quantities"):
        order_of(cells)


def test_one_time_in_two_spellings_is_equal():
    times = ["2025-01-05T10:00:00.000Z", "2025-01-05T10:00:00+00:00", "2025-01-05T11:00:00Z"]
    assert holds(times, "==", "2025-01-05T10:00:00Z") == [True, True, False]
    assert holds(times, "in", ["2025-01-05T10:00:00Z"]) == [True, True, False]
    assert dale.summarise(dale.to_table([{"a": each} for each in times]), ["a"], []).height == 2


def test_a_time_with_no_offset_among_others_is_not_taken_for_utc():
    with pytest.raises(dale.TypeMismatchError, match="Row 2 of 'a' has no offset"):
        order_of(["2025-01-05T10:00:00+09:00", "2025-01-05T05:00:00"])


def test_a_week_is_written_with_its_own_year():
    with pytest.raises(ValueError, match="%G"):
        TypeAdapter(dale.Value).validate_python(fn("to_text", A, "%Y-W%V"))
    assert worked(fn("to_text", A, "%G-W%V"), [date(2024, 12, 30)]) == ["2025-W01"]


def test_the_median_of_decimals_is_as_it_would_be_written():
    table = dale.to_table([{"a": Decimal("0.10")}, {"a": Decimal("0.20")}])
    median = dale.Measure.model_validate({"fn": "median", "field": "a", "as": "n"})
    assert dale.summarise(table, [], [median]).column("n").cell(0) == 0.15


@pytest.mark.parametrize(
    ("op", "day"),
    [(">", "01/06/2025"), (">", "2025-6-1"), ("<", "June 1, 2025"), ("==", "09/03/2025"), ("<=", "2025-03")],
)
def test_iso_text_is_compared_only_with_iso_constants(op, day):
    days = ["2025-03-09", "2025-11-10"]
    with pytest.raises(dale.TypeMismatchError, match="starts_with"):
        holds(days, op, day)
    assert holds(days, "starts_with", "2025-03") == holds(days, "<", "2025-04") == [True, False]


def test_percentages_are_not_compared_with_numbers_that_lack_the_sign():
    frame = pl.DataFrame({"a": [Decimal("0.12"), Decimal("2.50")], "b": [10, 300]})
    table = dale.Table(frame, traits={"a": dale.Traits(unit="%")})

    def where(*comparison):
        return dale.matches(TypeAdapter(dale.Predicate).validate_python(list(comparison)), table).to_list()

    for comparison in [(">", 10), ("between", [5, 20]), ("in", [12]), (">", B)]:
        with pytest.raises(dale.TypeMismatchError, match="to_number"):
            where("a", *comparison)
    assert where("a", ">", 1) == where(fn("to_number", A), ">", 2) == [False, True]
    assert where("a", ">", fn("divide", B, 100)) == [True, False]
    assert where("a", "<", fn("to_number", B)) == [True, True]
