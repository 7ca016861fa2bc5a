"""DALE primitives over ordered rows: rolling counts, ranks and visits."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_window.sessionize import sessionize
    from dale_window.window_compute import window_compute
    from dale_window.window_flag import window_flag

    return [window_flag, window_compute, sessionize]
