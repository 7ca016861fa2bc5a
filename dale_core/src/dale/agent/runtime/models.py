"""Chooses a model. Nothing here waits for pydantic-ai until a model is really wanted."""

import os
from importlib.util import find_spec
from typing import Any

from dale.agent.runtime.outcomes import ModelError

# Each provider's cheap model, under the variables that hold its key, in order of preference.
_BY_KEY = {
    "ANTHROPIC_API_KEY": "anthropic:claude-haiku-5-5",
    "OPENAI_API_KEY": "openai:gpt-6-luna",
    "GEMINI_API_KEY": "google:gemini-3.1-flash-lite",
    "GOOGLE_API_KEY": "google:gemini-3.1-flash-lite",
    "MOONSHOTAI_API_KEY": "moonshotai:kimi-k2.6",
    "DEEPSEEK_API_KEY": "deepseek:deepseek-flash",
    "ALIBABA_API_KEY": "alibaba:qwen-plus",
    "DASHSCOPE_API_KEY": "alibaba:qwen-plus",
}


def pick_model(name: Any = None) -> Any:
    """`name` if given, else `DALE_MODEL`, else a cheap model of the first provider whose key is set."""
    keyed = (model for variable, model in _BY_KEY.items() if os.environ.get(variable))
    model = name or os.environ.get("DALE_MODEL") or next(keyed, None)
    if model is None:
        raise ModelError(
            "No model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, MOONSHOTAI_API_KEY, "
            "DEEPSEEK_API_KEY or ALIBABA_API_KEY, or name one with DALE_MODEL, such as ollama:qwen3. "
            "A saved plan needs no model: see `dale run`."
        )
    require_agent_extra()
    return model


def require_agent_extra() -> None:
    """Raise unless pydantic-ai is installed."""
    if find_spec("pydantic_ai") is None:
        raise ModelError(
            "Talking to a model needs the extra dale-core[agent]; install it as you did dale-core. "
            "A saved plan needs no model: see `dale run`."
        )
