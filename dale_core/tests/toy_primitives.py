"""Small primitives for testing the core with no family installed."""

import json
from typing import Annotated

import polars as pl

import dale


class RowsParams(dale.NewHandleParams):
    handle: dale.ListHandle
    fields: list[dale.FieldName] = []  # noqa: RUF012
    times: int = 1


class StackParams(dale.NewHandleParams):
    handles: list[dale.ListHandle]


class ReadParams(dale.NewHandleParams):
    file: dale.InputFile


class WriteParams(dale.Params):
    handle: dale.Handle
    destination: dale.OutputFile


class FreeParams(dale.Params):
    handle: Annotated[str, dale.HandleRef(releases=True)]


def repeat(registry, params):
    return pl.concat([registry.table(params.handle)] * params.times)


def price_repeat(registry, params):
    table = registry.data(params.handle)
    return dale.CostEstimate(table.height * params.times, table.nbytes * params.times)


def stack(registry, params):
    return pl.concat(map(registry.table, params.handles))


def price_stack(registry, params):
    return dale.CostEstimate(sum(registry.data(name).height for name in params.handles), 10**6)


def read(registry, params):
    with registry.files.open(params.file) as file:
        return dale.Table(dale.to_frame(json.load(file)), notes=("Read as <b>toy</b> JSON.",))


def write(registry, params):
    registry.files.write_text(params.destination, json.dumps(registry.materialize(params.handle)))
    return dale.PrimitiveOutput(result={"rows": registry.meta(params.handle).size})


def free(registry, params):
    registry.release(params.handle)
    return dale.PrimitiveOutput(result={})


def crash(registry, params):
    raise ValueError(f"cannot handle {registry.materialize(params.handle)}")


def maker(name, fn, schema=RowsParams, **options):
    options.setdefault("bounded_by_input", "cost_estimator" not in options)
    return dale.Primitive(name, fn, schema, creates_handle=True, distribution="dale-toy", **options)


CATALOG = dale.Catalog(
    [
        maker("repeat", repeat, cost_estimator=price_repeat),
        maker("stack", stack, StackParams, cost_estimator=price_stack),
        maker("read", read, ReadParams, reads=(".toy",)),
        maker("crash", crash),
        dale.Primitive("write", write, WriteParams, writes=(".toy",)),
        dale.Primitive("free", free, FreeParams),
    ]
)
ROWS = [{"city": "Oslo", "n": 1}, {"city": "Lima", "n": 2}]


def registry_with_rows(*primitives, **limits):
    registry = dale.DataRegistry(dale.RegistryLimits(**limits), catalog=CATALOG.with_primitives(*primitives))
    registry.create("list", ROWS, name="rows")
    return registry


def step(primitive, **params):
    return {"primitive": primitive, **params, "intent": f"{primitive} it"}


def plan(*steps, **rest):
    return {"version": 1, "steps": list(steps), **rest}
