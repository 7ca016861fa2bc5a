"""Lets a model work on a registry. `Session` needs no model library; the loop needs the `agent` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dale.agent.delivery import export_answer as export_answer
    from dale.agent.delivery import load_inputs as load_inputs
    from dale.agent.session import Reply as Reply
    from dale.agent.session import Session as Session
    from dale.agent.tools import TOOLS as TOOLS
    from dale.agent.tools import DaleResult as DaleResult
    from dale.log import ActionLog as ActionLog

_HOMES = {
    "ActionLog": "dale.log",
    "DaleResult": "dale.agent.tools",
    "Reply": "dale.agent.session",
    "Session": "dale.agent.session",
    "TOOLS": "dale.agent.tools",
    "export_answer": "dale.agent.delivery",
    "load_inputs": "dale.agent.delivery",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'dale.agent' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
