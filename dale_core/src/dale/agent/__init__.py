"""Lets a model work on a registry. `Session` needs no model library; the loop needs the `agent` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dale.agent.delivery import export_answer as export_answer
    from dale.agent.delivery import load_inputs as load_inputs
    from dale.agent.loop import build_agent as build_agent
    from dale.agent.loop import run_agent as run_agent
    from dale.agent.loop import run_agent_async as run_agent_async
    from dale.agent.models import pick_model as pick_model
    from dale.agent.outcomes import AgentError as AgentError
    from dale.agent.outcomes import AgentRun as AgentRun
    from dale.agent.outcomes import BlockedError as BlockedError
    from dale.agent.outcomes import ModelError as ModelError
    from dale.agent.outcomes import Usage as Usage
    from dale.agent.session import Reply as Reply
    from dale.agent.session import Session as Session
    from dale.agent.tools import TOOLS as TOOLS
    from dale.agent.tools import DaleResult as DaleResult
    from dale.engine.log import ActionLog as ActionLog

_HOMES = {
    "ActionLog": "dale.engine.log",
    "AgentError": "dale.agent.outcomes",
    "AgentRun": "dale.agent.outcomes",
    "BlockedError": "dale.agent.outcomes",
    "DaleResult": "dale.agent.tools",
    "ModelError": "dale.agent.outcomes",
    "Reply": "dale.agent.session",
    "Session": "dale.agent.session",
    "TOOLS": "dale.agent.tools",
    "Usage": "dale.agent.outcomes",
    "build_agent": "dale.agent.loop",
    "export_answer": "dale.agent.delivery",
    "load_inputs": "dale.agent.delivery",
    "pick_model": "dale.agent.models",
    "run_agent": "dale.agent.loop",
    "run_agent_async": "dale.agent.loop",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'dale.agent' has no attribute {name!r}")
        if _HOMES[name] == "dale.agent.loop":
            import_module("dale.agent.models").require_agent_extra()
        return getattr(import_module(_HOMES[name]), name)
