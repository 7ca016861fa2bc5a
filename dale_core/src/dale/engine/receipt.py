"""Who ran what, when and on which files. Nothing is digested until someone reads the receipt."""

import getpass
import hashlib
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from dale.catalog.curation.installed import CORE, core_version
from dale.engine.registry import DataRegistry


class Receipt:
    """The facts of one run, which is everything that is done on one registry.

    Attributes:
        plan_text: The plan as it was read or would be saved, or a function that gives it.
        parameters: The values that the plan's parameters had.
    """

    def __init__(self, registry: DataRegistry) -> None:
        self.run_id = os.urandom(16).hex()
        self.started = datetime.now(UTC)
        self.plan_text: Callable[[], bytes] | str | None = None
        self.parameters: dict[str, Any] = {}
        self._files, self._catalog = registry.files, registry.catalog

    def to_json(self) -> dict[str, Any]:
        """The receipt as it stands now, with the SHA-256 of the plan and of each file."""
        layers = self._catalog.policy.layers
        plugins = {each.distribution: each.version for each in self._catalog.plugins if each.allowed}
        text = self.plan_text
        plan = text() if callable(text) else (text or "").encode(errors="backslashreplace")
        return {
            "run_id": self.run_id,
            "time": self.started.isoformat(timespec="seconds"),
            "user": _user(),
            "versions": {
                "python": platform.python_version(),
                "polars": pl.__version__,
                CORE: core_version(),
                **plugins,
            },
            "parameters": dict(self.parameters),
            "sha256": {
                "plan": hashlib.sha256(plan).hexdigest() if plan else None,
                "policy": _digests([layer.path for layer in layers]),
                "lock": _digests([layer.lock_path for layer in layers]),
                "inputs": self._files.input_digests(),
                "outputs": self._files.output_digests(),
            },
        }


_receipts: WeakKeyDictionary[DataRegistry, Receipt] = WeakKeyDictionary()


def receipt_of(registry: DataRegistry) -> Receipt:
    """A registry's receipt."""
    if registry not in _receipts:
        _receipts[registry] = Receipt(registry)
    return _receipts[registry]


def _digests(paths: list[Path | None]) -> dict[str, str]:
    return {str(p): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if p and p.is_file()}


def _user() -> str:
    # The account comes first, since anyone can set the variables that getpass reads.
    with suppress(ImportError, KeyError):
        import pwd

        return pwd.getpwuid(os.getuid()).pw_name
    with suppress(ImportError, KeyError, OSError):
        return getpass.getuser()
    return "unknown"
