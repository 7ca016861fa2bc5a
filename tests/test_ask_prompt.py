"""The size and content of the first request, as it goes over the wire."""

import json
import re

import polars as pl
import pytest
from ask_tasks import TASKS, crowded_catalog, listed
from scripted_model import ScriptedModel, final, plan

import dale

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


@pytest.mark.parametrize(("catalog", "ceiling"), [("installed", 11_000), ("crowded", 12_000)])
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
