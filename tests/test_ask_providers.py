"""Each provider's real SDK against a loopback server that speaks its protocol."""

import json
import sys

import pytest
from scripted_model import Call, Ended, ScriptedModel, Stall, Status, plan

import dale
from dale.agent import AgentError, ModelError
from dale.agent.runtime.providers import open_model

ROWS = [{"n": 1}, {"n": 5}]
BIG = {
    "primitive": "filter_where",
    "handle": "rows",
    "predicate": {"field": "n", "op": ">", "value": 2},
    "name": "big",
}
KEY = "key-for-the-mock"
PROVIDERS = {
    "anthropic": "anthropic:claude-haiku-5-5",
    "openai": "openai:gpt-6-luna",
    "compatible": "openai-chat:anything",
    "ollama": "ollama:qwen3",
    "moonshot": "moonshotai:kimi-k2.6",
    "gemini": "google:gemini-3.1-flash-lite",
    "deepseek": "deepseek:deepseek-flash",
    "alibaba": "alibaba:qwen-plus",
}
PLAN = {"steps": [{**BIG, "intent": "keep"}]}


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        for name in ("ANTHROPIC", "OPENAI", "OLLAMA", "MOONSHOTAI", "DEEPSEEK", "ALIBABA"):
            monkeypatch.setenv(f"{name}_BASE_URL", server.root if name == "ANTHROPIC" else server.url)
            monkeypatch.setenv(f"{name}_API_KEY", KEY)
        for address, key in [("GOOGLE_GEMINI_BASE_URL", "GOOGLE"), ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI")]:
            monkeypatch.setenv(address, server.root)
            monkeypatch.setenv(f"{key}_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
        monkeypatch.setenv("DALE_TIMEOUT", "20")
        yield server


def ask(server, provider, *replies, **options):
    server.replies += replies
    model = open_model(PROVIDERS.get(provider, provider))
    assert model.base_url.startswith(server.root)
    return dale.ask("rows above two", model=model, rows=ROWS, **options)


def ask_structured(server, provider, *replies):
    return ask(server, provider, *replies, structured=True, confirm=lambda _: True)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_task_survives_a_429_a_500_a_stall_broken_arguments_and_chatter(server, provider, monkeypatch):
    monkeypatch.setenv("DALE_TIMEOUT", "1.5")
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
    with pytest.raises(ModelError, match="refused the API key") as caught:
        ask(server, provider, Status(401, f"Incorrect API key: {KEY}"))
    assert KEY not in str(caught.value) and len(server.requests) == 1


def test_a_server_that_keeps_failing_is_given_up_on(server):
    with pytest.raises(ModelError, match="HTTP 500"):
        ask(server, "compatible", *[Status(500)] * 9)
    assert len(server.requests) == 3


def test_anthropic_is_asked_to_cache_and_its_cost_is_known(server):
    answer = ask(server, "anthropic", plan(BIG, handle="big"))
    assert "cache_control" in server.sent
    assert answer.usage.cost_usd == pytest.approx((1000 * 0.10 + 100 * 0.50) / 1e6)


@pytest.mark.parametrize("provider", ["compatible", "ollama"])
def test_structured_mode_sends_a_schema_and_no_tools(server, provider):
    assert ask_structured(server, provider, json.dumps(PLAN)).value == [{"n": 5}]
    (request,) = server.requests
    assert "tools" not in request and '"enum": ["rows", "r1"' in json.dumps(request["response_format"])


@pytest.mark.parametrize("provider", ["anthropic", "moonshot", "deepseek", "alibaba"])
def test_structured_mode_prompts_a_provider_that_takes_no_schema(server, provider):
    reply = f"<think>Keep the big ones.</think>Here it is:\n```json\n{json.dumps(PLAN)}\n```"
    assert ask_structured(server, provider, reply).value == [{"n": 5}]
    (request,) = server.requests
    assert not request.keys() & {"tools", "temperature"} and "json_schema" not in server.sent
    assert request.get("max_tokens", request.get("max_completion_tokens", 4096)) >= 4096


def test_structured_mode_asks_plainly_once_a_server_refuses_its_schema_or_settings(server):
    def fussy(request):
        refused = "temperature" in request or "json_schema" in json.dumps(request)
        return Status(400, "invalid temperature: only 1 is allowed") if refused else next(replies)

    replies = iter(["no plan", json.dumps(PLAN)])
    assert ask_structured(server, "compatible", *[fussy] * 3).value == [{"n": 5}]
    assert len(server.requests) == 3


@pytest.mark.parametrize("replies", [[Status(400, "bad function")] * 2, ["words"] * 3])
def test_structured_mode_never_advises_itself(server, replies):
    with pytest.raises(dale.DaleError) as caught:
        ask_structured(server, "compatible", *replies)
    assert "--structured" not in str(caught.value) and len(server.requests) == len(replies)


@pytest.mark.parametrize("model", ["alibaba:qwen3-max", "alibaba:qwq-plus", "openai-chat:qwen3.5-plus"])
def test_a_thinking_qwen_is_not_forced_to_call_a_tool(server, model):
    def dashscope(request):
        forced = request.get("tool_choice") not in (None, "auto")
        return (
            Status(400, "tool_choice is not supported in thinking mode")
            if forced
            else plan(BIG, handle="big")
        )

    assert ask(server, model, dashscope).value == [{"n": 5}]


def test_azure_gets_a_reasoning_models_tools_through_responses(server):
    for name in ("gpt-6-luna", "gpt-4o"):
        ask(server, f"azure:{name}", plan(BIG, handle="big"))
    assert "/responses" in server.paths[0] and "/chat/" in server.paths[1]
    with pytest.raises(ModelError, match="azure-responses:ours"):
        ask(server, "azure:ours", Status(400, "Function tools with reasoning_effort are not supported"))


def test_a_key_of_another_region_names_the_setting_for_the_address(server):
    with pytest.raises(ModelError, match="ALIBABA_BASE_URL"):
        ask(server, "alibaba", Status(401))


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("anthropic", Ended("refusal")),
        ("compatible", Ended("content_filter")),
        ("gemini", Ended("SAFETY")),
        ("azure:gpt-4o", Status(400, "The prompt triggered the content management policy")),
        ("alibaba", Status(400, "data_inspection_failed")),
    ],
)
@pytest.mark.parametrize("way", [ask, ask_structured])
def test_a_refusal_costs_one_request_and_is_called_one(server, provider, reply, way):
    with pytest.raises(ModelError, match="declined the task") as caught:
        way(server, provider, *[reply] * 3)
    assert len(server.requests) == 1 and "--structured" not in str(caught.value)


def test_a_malformed_gemini_call_is_answered_as_a_mistake(server):
    malformed = Ended("MALFORMED_FUNCTION_CALL")
    with pytest.raises(ModelError, match="MALFORMED_FUNCTION_CALL"):
        ask(server, "gemini", *[malformed] * 3)
    assert len(server.requests) == 3 and "malformed" in json.dumps(server.requests[1])
    assert ask(server, "gemini", malformed, plan(BIG, handle="big")).value == [{"n": 5}]


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_a_403_keeps_its_reason_but_not_the_key(server, provider):
    with pytest.raises(ModelError, match="Country not supported for") as caught:
        ask(server, provider, Status(403, f"Country not supported for {KEY}"))
    assert KEY not in str(caught.value) and "refused the API key" not in str(caught.value)


@pytest.mark.parametrize("provider", ["anthropic", "compatible", "gemini"])
def test_a_long_wait_is_passed_on(server, provider):
    with pytest.raises(ModelError, match="a wait of 45 seconds") as caught:
        ask(server, provider, Status(429, retry_after=45))
    assert len(server.requests) == 1 and "retries" not in str(caught.value)


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "I will filter.\n<tool_call>{}</tool_call>"])
@pytest.mark.parametrize("spelt", [lambda arguments: arguments, json.dumps])
def test_a_call_sent_as_text_is_taken(server, wrapping, spelt):
    calls = [("run_plan", PLAN), ("final_result", {"handle": "big"})]
    texts = [wrapping.format(json.dumps({"name": name, "arguments": spelt(each)})) for name, each in calls]
    assert ask(server, "ollama", *texts).value == [{"n": 5}]


def test_ollamas_small_context_is_named(server):
    with pytest.raises(AgentError, match="OLLAMA_CONTEXT_LENGTH"):
        ask(server, "ollama", *["What tools?"] * 3)
    server.requests.clear()
    server.prompt_tokens = 4096
    server.replies.append(plan(BIG, handle="big"))
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH"):
        dale.ask("rows above two " * 1000, model="ollama:qwen3", rows=ROWS)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("extra", "module"),
    [
        ("bedrock", "boto3"),
        ("mistral", "mistralai"),
        ("groq", "groq"),
        ("xai", "xai_sdk"),
        ("cohere", "cohere"),
    ],
)
def test_a_provider_whose_package_is_missing_names_its_extra(extra, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModelError, match=rf"pydantic-ai-slim\[{extra}\]"):
        open_model(f"{extra}:any")
