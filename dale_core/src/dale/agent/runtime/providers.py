"""Reaches the chosen model, in the way that its provider needs."""

import os
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from dale.agent.runtime.models import pick_model
from dale.agent.runtime.outcomes import ModelError
from dale.errors import clip, quote

_TIMEOUT_SECONDS = 120
# pydantic-ai reads no address from the environment for these providers.
_ADDRESSES = {"alibaba": ("ALIBABA_BASE_URL", "DASHSCOPE_BASE_URL"), "deepseek": ("DEEPSEEK_BASE_URL",)}


def open_model(model: Model | str | None) -> Model:
    """The model to talk to. Nothing is sent yet."""
    chosen = pick_model(model)
    try:
        return _suited(infer_model(chosen, _provider)) if isinstance(chosen, str) else infer_model(chosen)
    except ImportError as error:
        raise ModelError(f"Model {quote(chosen)} needs another package. {clip(str(error), 400)}") from None
    except (UserError, ValueError) as error:
        raise ModelError(
            f"Model {quote(chosen)} cannot be used: {clip(str(error), 400).rstrip('.')}. "
            "A model is named PROVIDER:NAME, such as ollama:qwen3 or openai-chat:my-model."
        ) from None


def settings_for(model: Model) -> ModelSettings:
    """Prompt caching and a timeout for each attempt, unless the model came with its own."""
    given = os.environ.get("DALE_TIMEOUT") or str(_TIMEOUT_SECONDS)
    if not given.replace(".", "", 1).isdecimal() or not float(given):
        raise ModelError(f"DALE_TIMEOUT is a number of seconds, not {quote(given)}.")
    return {"cache": True, "timeout": float(given), **(model.settings or {})}


def _provider(name: str) -> Provider[Any]:
    address = next(filter(None, map(os.environ.get, _ADDRESSES.get(name, ()))), None)
    if name == "ollama":
        address = os.environ.get("OLLAMA_BASE_URL") or "http://localhost:11434/v1"
    kind: Any = infer_provider_class(name) if address else None
    return kind(base_url=address) if kind else infer_provider(name)


def _suited(model: Model) -> Model:
    """The same model, set up so that its provider takes a request that has tools."""
    name, profile = model.model_name, model.profile
    if model.system == "azure" and profile.get("openai_supports_reasoning"):
        # Azure's chat endpoint refuses tools while a model reasons.
        return infer_model(f"azure-responses:{name}")
    if model.system == "alibaba" or (model.system == "openai" and name.lower().startswith(("qwen", "qwq"))):
        # DashScope refuses a forced tool call while a model thinks.
        kind: Any = type(model)
        unforced: Model = kind(name, provider=model.provider, profile={"supports_forced_tool_choice": False})
        return unforced
    return model
