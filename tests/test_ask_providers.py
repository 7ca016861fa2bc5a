"""Each provider's real SDK against a loopback server that speaks its protocol."""

import json

import pytest
from openai import AsyncOpenAI
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.alibaba import AlibabaProvider
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.google import GoogleProvider
from scripted_model import Call, ScriptedModel, Stall, Status, plan

import dale

ROWS = [{"n": 1}, {"n": 5}]
BIG = {
    "primitive": "filter_where",
    "handle": "rows",
    "predicate": {"field": "n", "op": ">", "value": 2},
    "name": "big",
}
KEY = "key-for-the-mock"
PROVIDERS = {
    "anthropic": lambda server: "anthropic:claude-haiku-5-5",
    "openai": lambda server: "openai:gpt-6-luna",
    "compatible": lambda server: "openai-chat:anything",
    "ollama": lambda server: "ollama:qwen3",
    "moonshot": lambda server: "moonshotai:kimi-k2.6",
    "gemini": lambda server: GoogleModel(
        "gemini-3.1-flash-lite", provider=GoogleProvider(api_key=KEY, base_url=server.root)
    ),
    "deepseek": lambda server: OpenAIChatModel(
        "deepseek-flash",
        provider=DeepSeekProvider(openai_client=AsyncOpenAI(api_key=KEY, base_url=server.url)),
    ),
    "alibaba": lambda server: OpenAIChatModel(
        "qwen-plus", provider=AlibabaProvider(api_key=KEY, base_url=server.url)
    ),
}


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        for name in ("ANTHROPIC", "OPENAI", "OLLAMA", "MOONSHOTAI"):
            monkeypatch.setenv(f"{name}_BASE_URL", server.root if name == "ANTHROPIC" else server.url)
            monkeypatch.setenv(f"{name}_API_KEY", KEY)
        monkeypatch.setenv("DALE_TIMEOUT", "1.5")
        yield server


def ask(server, provider, *replies):
    server.replies += replies
    return dale.ask("rows above two", model=PROVIDERS[provider](server), rows=ROWS)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_task_survives_a_429_a_500_a_stall_broken_arguments_and_chatter(server, provider):
    faults = [Status(429), Call("run_plan", '{"steps": [{"prim'), Status(500), "Let me think.", Stall()]
    answer = ask(server, provider, *faults, plan(BIG, handle="big"))
    assert answer.value == [{"n": 5}] and len(server.requests) == 6
    assert (answer.usage.requests, answer.usage.input_tokens, answer.usage.output_tokens) == (3, 3000, 300)
    assert "INVALID_PARAMS" in json.dumps(server.requests[-1])
    tools = json.dumps(server.requests[0]["tools"])
    assert all(json.dumps(request["tools"]) == tools for request in server.requests)
    assert [word for word in ("$ref", "oneOf", "anyOf", '"strict": true', "confirm") if word in tools] == []
    # A step's own parameters must stay open, or a provider would strip them.
    assert '"additionalProperties": true' in tools


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_a_bad_key_is_said_plainly_and_never_repeated(server, provider):
    with pytest.raises(dale.agent.ModelError, match="refused the API key") as caught:
        ask(server, provider, Status(401, f"Incorrect API key: {KEY}"))
    assert KEY not in str(caught.value) and len(server.requests) == 1


def test_a_server_that_keeps_failing_is_given_up_on(server):
    with pytest.raises(dale.agent.ModelError, match="HTTP 500"):
        ask(server, "compatible", *[Status(500)] * 9)
    assert len(server.requests) == 3


def test_anthropic_is_asked_to_cache_and_its_cost_is_known(server):
    answer = ask(server, "anthropic", plan(BIG, handle="big"))
    assert "cache_control" in server.sent
    assert answer.usage.cost_usd == pytest.approx((1000 * 0.10 + 100 * 0.50) / 1e6)


@pytest.mark.parametrize("provider", ["compatible", "ollama"])
def test_structured_mode_sends_a_schema_and_no_tools(server, provider):
    server.replies.append(json.dumps({"steps": [{**BIG, "intent": "keep"}]}))
    model = PROVIDERS[provider](server)
    assert dale.ask("above two", model=model, structured=True, confirm=lambda _: True, rows=ROWS).value == [
        {"n": 5}
    ]
    (request,) = server.requests
    assert "tools" not in request and '"enum": ["rows", "r1"' in json.dumps(request["response_format"])
