"""DALE runs data tasks as checked plans drawn from a closed catalog of primitives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dale.hooks import hookimpl as hookimpl

if TYPE_CHECKING:
    from dale._api import *  # noqa: F403
    from dale.helpers import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # The API loads on first use, so that `dale --help` never waits for Polars.
        if name in ("agent", "cli", "helpers", "testing"):
            return import_module(f"dale.{name}")
        api, helpers = import_module("dale._api"), import_module("dale.helpers")
        public = {each: getattr(module, each) for module in (api, helpers) for each in module.__all__}
        globals().update(public, __all__=api.__all__)
        if name not in globals():
            raise AttributeError(f"module 'dale' has no attribute {name!r}")
        return globals()[name]
