"""A small framework for composing conversations, and the `dale chat` command."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

import dale

if TYPE_CHECKING:
    from dale_dialogue._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # Every `dale` command imports this module, so the API loads on first use.
        if name[:1].isupper() or name == "__all__":
            return getattr(import_module("dale_dialogue._api"), name)
        raise AttributeError(f"module 'dale_dialogue' has no attribute {name!r}")


@dale.hookimpl
def dale_commands() -> list[Callable[..., None]]:
    from dale_dialogue.chat.command import chat

    return [chat]
