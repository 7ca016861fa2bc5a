"""Reaches the chosen model, and says in plain words why it could not."""

import os
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider
from pydantic_ai.settings import ModelSettings

from dale.agent.runtime.models import pick_model
from dale.agent.runtime.outcomes import AgentError, ModelError
from dale.errors import clip, quote

_TIMEOUT_SECONDS = 120
_REPAIRS: dict[type[Exception], str] = {
    exceptions.ModelAuthenticationError: "refused the API key. Check the key in the environment",
    exceptions.ModelNotFoundError: "was not found. Check its name and the server's address",
    exceptions.ModelQuotaExceededError: "is out of quota. Check the account's billing",
    exceptions.ModelRateLimitError: "is still rate limited after retries. Try again later",
    exceptions.ModelContextWindowExceededError: "has too small a context window for this task",
    exceptions.ModelTimeoutError: "did not answer in time. DALE_TIMEOUT sets the seconds to wait",
    exceptions.ModelConnectionError: "cannot be reached. Check the network and the server's address",
    exceptions.ModelRequestRejectedError: "refused the request. If it lacks tools, try dale ask --structured",
}


def open_model(model: Model | str | None) -> Model:
    """The model to talk to. Nothing is sent yet."""
    chosen = pick_model(model)
    try:
        return infer_model(chosen, _provider)
    except (exceptions.UserError, ImportError, ValueError) as error:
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


def explain(error: Exception) -> AgentError:
    """A failure inside pydantic-ai, for the person."""
    if isinstance(error, exceptions.UsageLimitExceeded):
        return AgentError(f"The run was stopped at a ceiling. {clip(str(error).split('. ')[0], 200)}.")
    if not isinstance(error, exceptions.ModelAPIError):
        return ModelError(f"The model's reply could not be used: {clip(str(error), 300)}")
    repair = next((text for kind, text in _REPAIRS.items() if isinstance(error, kind)), "failed")
    status = f"HTTP {error.status_code}: " if isinstance(error, exceptions.ModelHTTPError) else ""
    # A provider that refuses a key may quote it.
    refused = isinstance(error, exceptions.ModelAuthenticationError)
    said = "not authorised" if refused else clip(str(error.body or error.message), 300)
    return ModelError(f"Model {quote(error.model_name)} {repair}. ({status}{said})")


def _provider(name: str) -> Provider[Any]:
    if name == "ollama" and not os.environ.get("OLLAMA_BASE_URL"):
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaProvider(base_url="http://localhost:11434/v1")
    return infer_provider(name)
