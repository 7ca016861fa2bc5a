{% set name = cookiecutter.primitive -%}
"""The hook through which DALE finds what this package adds."""

from __future__ import annotations

import dale


@dale.hookimpl
{% if cookiecutter.kind == "function" -%}
def dale_functions() -> list[dale.Function]:
{%- else -%}
def dale_primitives() -> list[dale.Primitive]:
{%- endif %}
    # Imported here, so that `dale --help` does not wait for Polars.
{%- if cookiecutter.kind == "loader" %}
    from .{{ name }} import PRIMITIVES

    return PRIMITIVES
{%- else %}
    from .{{ name }} import {{ name }}

    return [{{ name }}]
{%- endif %}
