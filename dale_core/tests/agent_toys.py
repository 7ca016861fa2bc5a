"""A small catalog for the agent's tests. It is built by hand, so that it never joins the default one."""

import json

import polars as pl

import dale

PEOPLE = [
    {"name": "Quillfeather", "city": "Zanzibar", "pay": 48151, "tags": {"pet": ["axolotl"]}},
    {"name": "Brambleworth", "city": "Zanzibar", "pay": 62342, "tags": {"pet": ["pangolin"]}},
    {"name": "Oxenholme", "city": "Timbuktu", "pay": 31415, "tags": {"pet": []}},
]
CELLS = ["Quillfeather", "Brambleworth", "Oxenholme", "Zanzibar", "Timbuktu", "48151", "62342", "axolotl"]


class One(dale.Params):
    handle: dale.Handle


class New(dale.NewHandleParams):
    handle: dale.ListHandle


class Keep(New):
    predicate: dale.Predicate


class Save(One):
    to: dale.OutputFile


class Read(dale.NewHandleParams):
    file: dale.InputFile
    skip: int = 0


def keep(registry, params):
    """Keep the matching rows."""
    table = registry.data(params.handle)
    return table.take(dale.matches(params.predicate, table))


def square(registry, params):
    """Repeat the rows as many times as there are rows."""
    return pl.concat([registry.table(params.handle)] * registry.meta(params.handle).size)


def price_square(registry, params):
    return dale.CostEstimate(registry.meta(params.handle).size ** 2, 10_000)


def look(registry, params):
    """Show everything."""
    return dale.PrimitiveOutput(result=registry.materialize(params.handle))


def save(registry, params):
    """Write JSON."""
    with registry.files.write(params.to) as file:
        file.write(json.dumps(registry.materialize(params.handle)).encode())
    return dale.PrimitiveOutput(result={"saved": params.to})


def read(registry, params):
    """Read lines of words, under a line of field names."""
    with registry.files.open(params.file) as file:
        header, *rows = [line.split() for line in file.read().decode().splitlines()][params.skip :]
    if header == ["preamble"]:
        raise dale.LoadError("The first line is no header. Set skip.")
    return pl.DataFrame(rows, schema=header, orient="row")


def toy(fn, params=New, **more):
    creates = issubclass(params, dale.NewHandleParams)
    bounded = creates and "cost_estimator" not in more
    return dale.Primitive(fn.__name__, fn, params, creates_handle=creates, bounded_by_input=bounded, **more)


CATALOG = dale.Catalog(
    [
        toy(keep, Keep, keywords="filter"),
        toy(square, cost_estimator=price_square),
        toy(look, One, reveals_values=True),
        toy(save, Save, writes=(".json",)),
        toy(read, Read, reads=(".words",)),
    ]
)


def open_registry(*extra, private=False, rows=PEOPLE, **limits):
    catalog = CATALOG.with_primitives(*extra)
    registry = dale.DataRegistry(dale.RegistryLimits(**limits), privacy_mode=private, catalog=catalog)
    registry.create("list", rows, name="people")
    return registry


def open_session(*extra, primitives=None, approve=None, **options):
    return dale.agent.Session(
        open_registry(*extra, **options), dale.ActionLog(), primitives=primitives, approve=approve
    )


def step(primitive, name=None, **params):
    named = {"name": name} if name else {}
    return {"primitive": primitive, "handle": "people", **params, **named, "intent": f"try {primitive}"}


def where(field, op, value, name="kept", **more):
    return step("keep", name, predicate={"field": field, "op": op, "value": value}, **more)


def plan(*steps, **finish):
    return {"steps": list(steps), **({"finish": finish} if finish else {})}


WELL_PAID = where("pay", ">", 40000)
