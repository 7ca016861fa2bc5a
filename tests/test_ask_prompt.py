"""The size and content of the first request, as it goes over the wire."""

import json
import re

import polars as pl
import pytest
from ask_tasks import TASKS, crowded_catalog, listed
from scripted_model import ScriptedModel, final, plan

import dale
from dale.agent.runtime.structured import StructuredSession

CATALOGS = {"installed": dale.Catalog.discover(), "crowded": crowded_catalog()}


def sales(rows):
    numbers = pl.int_range(rows, eager=True)
    return pl.DataFrame({"order": numbers, "country": (numbers % 9).cast(pl.String), "amount": numbers / 4})


@pytest.fixture
def first_request(monkeypatch):
    def ask(task, catalog="installed", data=None):
        server.replies.append(final(handle="sales"))
        dale.ask(task, catalog=CATALOGS[catalog], sales=sales(100) if data is None else data)
        return server.requests[-1]

    with ScriptedModel() as server:
        ask.server = server
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield ask


@pytest.mark.parametrize(("catalog", "ceiling"), [("installed", 11_000), ("crowded", 11_000)])
def test_the_first_request_is_small_and_knows_what_the_task_needs(first_request, catalog, ceiling):
    requests = {task: first_request(task, catalog) for task in TASKS}
    assert max(len(json.dumps(request)) for request in requests.values()) <= ceiling
    told = {task: set().union(*listed(request)) for task, request in requests.items()}
    assert sum(told[task] >= set(needs.split()) for task, needs in TASKS.items()) >= 36


def test_the_prefix_is_the_same_bytes_for_any_task_catalog_and_data(first_request):
    one, other = first_request("count them"), first_request("find a path", "crowded", [{"a": "b"}])
    assert (one["tools"], one["messages"][0]) == (other["tools"], other["messages"][0])


def test_only_digits_change_with_the_number_of_rows(first_request):
    small, large = (json.dumps(first_request("top five", data=sales(rows))) for rows in (100, 1_000_000))
    assert small != large and re.sub(r"\d", "", small) == re.sub(r"\d", "", large)


def test_a_very_wide_table_costs_little_more(first_request):
    wide = pl.DataFrame({f"question_{n}": [n] for n in range(5000)})
    request = json.dumps(first_request("the mean of question_4321", data=wide))
    assert "question_4321: int" in request and len(request) <= 12_000


def test_a_primitive_that_was_not_shown_can_be_found_and_called(first_request):
    step = {
        "primitive": "validate_tweet_438",
        "handle": "sales",
        "field": "order",
        "as": "x",
        "name": "sales_2",
    }
    first_request.server.replies.append(plan(step, handle="sales_2"))
    answer = dale.ask("top five", catalog=CATALOGS["crowded"], sales=sales(3))
    assert answer.plan.steps[0]["primitive"] == "validate_tweet_438"
    assert "validate_tweet_438" not in first_request.server.sent
    session = dale.agent.Session(dale.DataRegistry(catalog=CATALOGS["crowded"]), dale.ActionLog())
    assert session.find_primitives("validate_tweet_438").text.startswith("validate_tweet_438(handle")


NEEDS = {
    "Do the ages follow a normal distribution?": "stat_test",
    "Is the mean fare significantly different between men and women?": "stat_test",
    "Is the correlation of height and weight significant? Give r and the p-value.": "stat_test corr",
    "Give the skewness and kurtosis of the logarithm of price.": "skewness kurtosis log",
    "Predict the price from area with a 20% test set, and give the RMSE.": "regression",
    "Drop outliers by z-score, then split age into four groups and test whether pay differs.": (
        "flag_outliers bin_field stat_test"
    ),
    "Which pair of columns is most strongly correlated?": "correlation_matrix",
    "Count the notes that match the regex [A-Z]{3}-\\d+.": "regex_match",
    "Count films by genre; a film has several, separated by commas.": "split_to_rows",
    "Make a crosstab of region against month.": "pivot",
    "Fail unless every invoice adds up.": "require_rows",
}


@pytest.mark.parametrize("catalog", CATALOGS)
def test_a_question_sees_the_arguments_of_what_it_needs_in_the_first_request(first_request, catalog):
    for task, needs in NEEDS.items():
        request = first_request(task, catalog)
        told = json.dumps(request["messages"])
        assert [name for name in needs.split() if not re.search(rf"(?:\\n| ){name}\(", told)] == [], task
        assert len(json.dumps(request)) <= 11_000


def test_many_fields_and_a_long_task_take_their_room_from_the_catalog(first_request):
    wide = pl.DataFrame({f"Measurement number {n}": [1.5] for n in range(30)})
    task = "Is the log of each measurement normally distributed, by Shapiro-Wilk? " + "Round it well. " * 30
    request = json.dumps(first_request(task, data=wide))
    assert len(request) <= 11_000 and "stat_test(" in request and "window_compute(" in request


def test_the_structured_schema_takes_the_catalogs_measures_with_their_options():
    jsonschema = pytest.importorskip("jsonschema")
    registry = dale.DataRegistry()
    registry.create("list", [{"fare": 1.5}], name="rows")
    session = StructuredSession(registry, dale.ActionLog())
    session.opening("the skewness of the fare")
    validator = jsonschema.Draft202012Validator(session.schema())

    def allows(**measure):
        measures = [{**measure, "as": "result"}]
        step = {"primitive": "aggregate", "intent": "x", "name": "r1", "handle": "rows", "measures": measures}
        return validator.is_valid({"steps": [step]})

    assert allows(fn="skewness", field="fare", form="population", where=["fare", ">", 0])
    assert allows(fn="count") and allows(fn="quantile", field="fare", q=0.5)
    assert not any([allows(fn="quantile", field="fare"), allows(fn="sum"), allows(fn="sum", field="fair")])


def test_a_search_says_when_nothing_matches():
    session = dale.agent.Session(dale.DataRegistry(), dale.ActionLog(), primitives=["graph_walk_resolve"])
    assert session.find_primitives("bar chart").text.startswith("No primitive or function matches")
    assert session.find_primitives("square root").text.startswith("FN sqrt(")
    crowded = dale.agent.Session(dale.DataRegistry(catalog=CATALOGS["crowded"]), dale.ActionLog())
    assert "FN tweet_validate_438(field) the validate" in crowded.find_primitives("tweet_validate_438").text


def test_the_short_forms_that_the_prompt_teaches_all_run():
    registry = dale.DataRegistry()
    registry.create("list", [{"a": 3, "b": 2, "t": "X", "d": "2025-03-04"}, {"a": None, "b": 2}], name="rows")
    product = {"fn": "multiply", "args": ["a", 2], "as": "p"}
    by = [{"fn": "lower", "args": ["t"], "as": "l"}, {"fn": "time_part", "args": ["d", "month"], "as": "m"}]
    mean = {"fn": "round", "args": [{"fn": "mean", "field": "p"}, 2], "as": "mean"}
    tests = [["b", "between", [1, 24]], {"not": ["b", ">", {"field": "a"}]}, ["t", "!=", "Y"]]
    steps = [
        {"primitive": "filter_where", "predicate": {"and": tests}},
        {"primitive": "select_fields", "add": [product]},
        {
            "primitive": "aggregate",
            "by": by,
            "measures": [mean, {"fn": "quantile", "field": "b", "q": 1, "as": "q"}],
        },
        {"primitive": "sort_by", "keys": ["l"]},
    ]
    reply = dale.agent.Session(registry, dale.ActionLog()).run_plan({"steps": steps})
    assert registry.materialize("step_4") == [
        {"l": "x", "m": 3, "mean": 6, "q": 2},
        {"l": None, "m": None, "mean": None, "q": 2},
    ], reply.text
