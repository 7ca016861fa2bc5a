"""Lets a model work on a registry. `Session` needs no model library; the loop needs the `agent` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dale.agent.prompt.tools import TOOLS as TOOLS
    from dale.agent.prompt.tools import DaleResult as DaleResult
    from dale.agent.runtime.delivery import export_answer as export_answer
    from dale.agent.runtime.inputs import load_inputs as load_inputs
    from dale.agent.runtime.loop import build_agent as build_agent
    from dale.agent.runtime.loop import run_agent as run_agent
    from dale.agent.runtime.loop import run_agent_async as run_agent_async
    from dale.agent.runtime.models import pick_model as pick_model
    from dale.agent.runtime.outcomes import AgentError as AgentError
    from dale.agent.runtime.outcomes import AgentRun as AgentRun
    from dale.agent.runtime.outcomes import BlockedError as BlockedError
    from dale.agent.runtime.outcomes import ModelError as ModelError
    from dale.agent.runtime.outcomes import Usage as Usage
    from dale.agent.runtime.session import Reply as Reply
    from dale.agent.runtime.session import Session as Session
    from dale.engine.log import ActionLog as ActionLog

_HOMES = {
    "ActionLog": "dale.engine.log",
    "AgentError": "dale.agent.runtime.outcomes",
    "AgentRun": "dale.agent.runtime.outcomes",
    "BlockedError": "dale.agent.runtime.outcomes",
    "DaleResult": "dale.agent.prompt.tools",
    "ModelError": "dale.agent.runtime.outcomes",
    "Reply": "dale.agent.runtime.session",
    "Session": "dale.agent.runtime.session",
    "TOOLS": "dale.agent.prompt.tools",
    "Usage": "dale.agent.runtime.outcomes",
    "build_agent": "dale.agent.runtime.loop",
    "export_answer": "dale.agent.runtime.delivery",
    "load_inputs": "dale.agent.runtime.inputs",
    "pick_model": "dale.agent.runtime.models",
    "run_agent": "dale.agent.runtime.loop",
    "run_agent_async": "dale.agent.runtime.loop",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'dale.agent' has no attribute {name!r}")
        if _HOMES[name] == "dale.agent.runtime.loop":
            import_module("dale.agent.runtime.models").require_agent_extra()
        return getattr(import_module(_HOMES[name]), name)
