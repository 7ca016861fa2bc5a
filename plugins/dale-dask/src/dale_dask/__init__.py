"""Runs DALE plans on a Dask cluster, for data that one process cannot hold."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import dale

__all__ = ["ClusterError", "run_plan"]

if TYPE_CHECKING:
    from dale_dask.errors import ClusterError
    from dale_dask.run import run_plan
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that no other command waits for Dask.
        if name not in __all__:
            raise AttributeError(f"module 'dale_dask' has no attribute {name!r}")
        from dale_dask import errors, run

        return getattr(errors if name == "ClusterError" else run, name)


@dale.hookimpl
def dale_commands() -> list[Callable[..., None]]:
    from dale_dask.command import cluster

    return [cluster]
