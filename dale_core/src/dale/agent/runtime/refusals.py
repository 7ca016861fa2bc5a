"""Says in plain words why a provider gave no usable answer, and what to do about it."""

import os
import re

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from dale.agent.runtime.outcomes import AgentError, ModelError
from dale.errors import clip, quote

MAX_WAIT_SECONDS = 30
OLLAMA_CONTEXT = 4096
SMALL_CONTEXT = (
    f"Ollama's default context of {OLLAMA_CONTEXT:,} tokens is too small for DALE, and Ollama drops what "
    "does not fit. Start it with OLLAMA_CONTEXT_LENGTH=16384."
)
_REFUSED = "declined the task, or the provider's content filter stopped it. Reword it, or use another model"
_REPAIRS: dict[type[Exception], str] = {
    exceptions.ModelAuthenticationError: "refused the API key. Check the key in the environment",
    exceptions.ModelNotFoundError: "was not found. Check its name and the server's address",
    exceptions.ModelQuotaExceededError: "is out of quota. Check the account's billing",
    exceptions.ModelRateLimitError: "is rate limited. Try again later",
    exceptions.ModelContextWindowExceededError: "has too small a context window for this task",
    exceptions.ModelTimeoutError: "did not answer in time. DALE_TIMEOUT sets the seconds to wait",
    exceptions.ModelConnectionError: "cannot be reached. Check the network and the server's address",
    exceptions.ModelRequestRejectedError: "refused the request",
}
_FILTERED = re.compile(r"content.?(filter|policy|management)|data.?inspection|high risk", re.IGNORECASE)
_ABOUT_TOOLS = re.compile(r"tool|function", re.IGNORECASE)


def explain(error: Exception, model: Model, has_tools: bool) -> AgentError:
    """A failure inside pydantic-ai, for the person."""
    if isinstance(error, exceptions.UsageLimitExceeded):
        return AgentError(f"The run was stopped at a ceiling. {clip(str(error).split('. ')[0], 200)}.")
    if not isinstance(error, exceptions.ModelAPIError):
        return ModelError(f"The model's reply could not be used: {clip(str(error), 300)}")
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    # A provider that refuses a key may quote part of it, which no search for the key would find.
    said = "not authorised" if status == 401 else _without_keys(str(error.body or error.message), model)
    reason = f"HTTP {status}: " * bool(status) + clip(said, 300)
    return ModelError(
        f"Model {quote(error.model_name)} {_repair(error, status, model, has_tools)}. ({reason})"
    )


def require_willing(response: ModelResponse, model: Model) -> None:
    """Raise if the model or a filter refused. Asking again would only be refused again."""
    details = response.provider_details or {}
    if response.finish_reason == "content_filter" or details.get("refusal"):
        reason = details.get("refusal") or response.text or details.get("finish_reason") or "no reason given"
        raise ModelError(f"Model {quote(model.model_name)} {_REFUSED}. ({clip(str(reason), 300)})")


def is_about_form(error: Exception) -> bool:
    """Whether a provider refused the shape of a request, so that a plainer one may pass."""
    others = (
        exceptions.ModelAuthenticationError
        | exceptions.ModelNotFoundError
        | exceptions.ModelQuotaExceededError
    )
    rejected = isinstance(error, exceptions.ModelRequestRejectedError) and not isinstance(error, others)
    return rejected and not _FILTERED.search(str(error))


def _repair(error: exceptions.ModelAPIError, status: int | None, model: Model, has_tools: bool) -> str:
    if (wait := error.retry_after or 0) > MAX_WAIT_SECONDS:
        return f"asks for a wait of {wait:,.0f} seconds, longer than DALE waits. Try again after that"
    if _FILTERED.search(str(error)):
        return _REFUSED
    if status == 403 and not isinstance(error, exceptions.ModelQuotaExceededError):
        return "is not open to this account, key or region"
    if status == 401 and model.system == "alibaba":
        return "refused the API key. A key works in its own region only: set ALIBABA_BASE_URL to match"
    if has_tools and is_about_form(error) and _ABOUT_TOOLS.search(str(error.body or error.message)):
        if model.system == "azure":
            return f"refused the tools. Name a reasoning model as azure-responses:{model.model_name}"
        if "responses" in str(error):
            return f"takes tools only through the Responses API. Name it as openai:{model.model_name}"
        return "refused the request. If it lacks tools, try dale ask --structured"
    return next((text for kind, text in _REPAIRS.items() if isinstance(error, kind)), "failed")


def _without_keys(text: str, model: Model) -> str:
    keys = [value for name, value in os.environ.items() if name.endswith(("_KEY", "_TOKEN"))]
    keys.append(getattr(getattr(model.provider, "client", None), "api_key", None) or "")
    for key in sorted((key for key in keys if isinstance(key, str) and len(key) > 5), key=len, reverse=True):
        text = text.replace(key, "***")
    return re.sub(r"\b(sk-|AIza)[\w*-]{6,}", "***", text)
