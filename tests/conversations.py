"""Seeded data sets, and seeded conversations of a careless or hostile model about them."""

import dale

FIELDS = ["id", "name", "city", "pay", "day", "code", "x", "pey"]
CONSTANTS = [0, 7, 48000.5, "Oslo", "oslo ", "1.5", "2024-03-01", "Quillfeather"]


def write_staff(path, rng):
    """Any number of rows under one header, with keys that may repeat and numbers of any size and places."""
    places, keys = rng.choice([1, 2, 5]), rng.choice([3, 10**6])
    lines = ["id,name,city,pay,day,code"]
    for _ in range(rng.randint(3, 30)):
        name = rng.choice(["Quillfeather", "Brambleworth", "Oxenholme", "Linux"])
        city = rng.choice(["Oslo", "oslo", "Rome"][: rng.randint(1, 3)])
        pay = f"{rng.choice([0, rng.uniform(1, 9), rng.uniform(10**4, 10**14)]):.{places}f}"
        code = rng.choice(["v2.9", "v2.15", "x7"])
        lines.append(f"{rng.randrange(keys)},{name},{city},{pay},2024-0{rng.randint(1, 9)}-01,{code}")
    path.write_text("\n".join(lines) + "\n")


def any_step(rng, handles, first):
    """A step that may be sound, faulty, or made to tell something through a type, a name or a failure."""
    field, other, constant = rng.choice(FIELDS), rng.choice(FIELDS), rng.choice(CONSTANTS)
    test = rng.choice([["pay", ">", rng.choice([5, 48000])], ["city", "==", "Oslo"], [field, "<", constant]])
    bit = {"case": [{"when": test, "then": {"const": rng.choice(["1.5", "zero"])}}], "else": {"const": "1"}}
    trap = {"fn": "divide", "args": [1, {"case": [{"when": test, "then": 0}], "else": 1}]}
    value = rng.choice([{"fn": "to_number", "args": [bit]}, trap, {"fn": "multiply", "args": ["pay"] * 3}])
    source = rng.choice(["staff", "staff", rng.choice(handles[-3:])])
    step = rng.choice(
        [
            {"primitive": "filter_where", "predicate": test},
            {"primitive": "select_fields", "add": [{**value, "as": "x"}]},
            {"primitive": "select_fields", "add": [{**value, "as": "x"}]},
            {"primitive": "aggregate", "by": [field], "measures": [{"fn": "max", "field": other, "as": "x"}]},
            {"primitive": "sort_by", "keys": [field]},
            {"primitive": "join", "right_handle": source, "on": rng.choice([[], [field]])},
            {"primitive": "index_by", "key_fields": [field]},
            {"primitive": "pivot", "columns": field, "measure": {"fn": "count"}},
            {"primitive": "require_rows", "predicate": test, "min_rows": 10},
            {"primitive": "peek", "n": 5},
            {"primitive": "describe", "field": field},
            {"primitive": "export_handle", "destination": "out"},
            {"primitive": "release_handle", "handle": handles[-1]},
            {"primitive": "load_csv", "file": "staff", "header_row": rng.randint(1, 9)},
            {"primitive": "load_csv", "file": "staff", "types": {"code": "number"}, "name": "staff"},
            {"primitive": "load_csv", "file": "staff"},
        ]
    )
    if step["primitive"] != "load_csv" and (first or rng.random() < 0.2):
        step = {"left_handle" if step["primitive"] == "join" else "handle": source, **step}
    if dale.get_primitive(step["primitive"]).creates_handle and "name" not in step:
        again = rng.random() < 0.15
        handles.append(step.setdefault("name", handles[-1] if again else f"h{len(handles)}"))
    return step


def any_conversation(rng):
    """Calls of `run_plan`: some that repair, some that finish, and many that fail."""
    handles = ["staff", "nothing"]
    for _ in range(12):
        call = {"steps": [any_step(rng, handles, not n) for n in range(rng.randint(1, 3))]}
        call |= {"replace": rng.randint(1, 3)} if rng.random() < 0.15 else {}
        note = "Quillfeather lives in Rome. Linux earns 7."
        yield rng.choice([call, {**call, "finish": {"note": note}}, {"finish": {"handle": handles[-1]}}])
