"""Asks for a plan as one JSON reply: under its schema if the provider enforces one, and else by prompt."""

from dataclasses import replace
from typing import Any

from pydantic_ai import RetryModelRequest, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import UserError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from dale.agent.runtime.refusals import is_about_form
from dale.agent.runtime.structured import StructuredSession

# For a small model on the person's own server, which may otherwise ramble. It leaves room to reason.
_TAMED: ModelSettings = {"temperature": 0, "max_tokens": 8192}
_OWN_SERVERS = ("ollama", "vllm", "openai")
# A bare outline of the schema. The prompt's rules and examples show the rest in far fewer tokens.
_OUTLINE = {
    "type": "object",
    "properties": {"steps": {"type": "array", "items": {"type": "object"}}},
    "required": ["steps"],
}


class WholeReply(AbstractCapability[Any]):
    """Tries the schema first. Once that is refused, it sends plain requests with no settings of its own."""

    def __init__(self, session: StructuredSession) -> None:
        super().__init__()
        self._session, self._plain = session, False

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        model = request_context.model
        self._plain |= not model.profile.get("supports_json_schema_output")
        schema = _OUTLINE if self._plain else self._session.schema()
        request_context.model_request_parameters = replace(
            request_context.model_request_parameters,
            output_mode="prompted" if self._plain else "native",
            output_object=OutputObjectDefinition(schema, "plan", strict=False),
        )
        if not self._plain and model.system in _OWN_SERVERS and not model.profile.get("supports_thinking"):
            request_context.model_settings = {**_TAMED, **(request_context.model_settings or {})}
        return request_context

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        if self._plain or not (is_about_form(error) or isinstance(error, UserError)):
            raise error
        self._plain = True
        raise RetryModelRequest
