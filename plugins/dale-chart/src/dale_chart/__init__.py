"""Charts for DALE, drawn offline with Vega-Lite."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_chart.chart import chart

    return [chart]
