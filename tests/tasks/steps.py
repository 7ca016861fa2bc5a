"""Short ways to write the JSON of a plan. In a value, text is a field and a number is a constant."""


def step(primitive, handle, name, **params):
    named = {key.removesuffix("_"): given for key, given in params.items()}
    return {"primitive": primitive, "handle": handle, **named, "name": name}


def join(left, right, name, on=(), primitive="join", **params):
    """`on` holds a shared field's name, or a pair of names, for each key."""
    pairs = [(key, key) if isinstance(key, str) else key for key in on]
    keys = [{"left": ours, "right": theirs} for ours, theirs in pairs]
    return {
        "primitive": primitive,
        "left_handle": left,
        "right_handle": right,
        "on": keys,
        **params,
        "name": name,
    }


def where(handle, name, *tests):
    return step("filter_where", handle, name, predicate=every(*tests))


def add(handle, name, **values):
    added = [{"as": field, "value": value(given)} for field, given in values.items()]
    return step("select_fields", handle, name, add=added)


def aggregate(handle, name, by=(), **measures):
    grouping = {"by": list(by)} if by else {}
    return step("aggregate", handle, name, **grouping, measures=[{**m, "as": n} for n, m in measures.items()])


def measure(fn, field=None, **options):
    return {"fn": fn, **({"field": field} if field else {}), **options}


def order(*fields):
    """Sort keys; a leading minus means descending."""
    return [{"field": name[1:], "order": "desc"} if name[0] == "-" else {"field": name} for name in fields]


def value(given):
    return given if isinstance(given, dict) else {"field" if isinstance(given, str) else "const": given}


def text(constant):
    return {"const": constant}


def fn(name, *args):
    return {"fn": name, "args": [value(arg) for arg in args]}


def case(*branches, otherwise):
    return {
        "case": [{"when": when, "then": value(then)} for when, then in branches],
        "else": value(otherwise),
    }


def check(field, op, *operand):
    """A comparison. Its operand is a constant unless it is a `value`."""
    return {"field": field, "op": op, **({"value": operand[0]} if operand else {})}


def every(*tests):
    return tests[0] if len(tests) == 1 else {"and": list(tests)}


def either(*tests):
    return {"or": list(tests)}
