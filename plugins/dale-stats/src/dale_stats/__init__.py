"""Statistics for DALE: moments, tests, regression, bins and outliers."""

from __future__ import annotations

import dale

# Modules are imported inside the hooks, so that `dale --help` does not wait for Polars.


@dale.hookimpl
def dale_functions() -> list[dale.Function]:
    from dale_stats.functions import FUNCTIONS

    return FUNCTIONS


@dale.hookimpl
def dale_measures() -> list[dale.MeasureFunction]:
    from dale_stats.measures import MEASURES

    return MEASURES


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    from dale_stats.bin_field import bin_field
    from dale_stats.correlation_matrix import correlation_matrix
    from dale_stats.regression import regression
    from dale_stats.spread import flag_outliers, standardize
    from dale_stats.stat_test import stat_test

    return [bin_field, correlation_matrix, flag_outliers, regression, standardize, stat_test]
