"""Seeded data, and short ways to call the grammar."""

import numpy as np
import pandas as pd
import pytest

from dale.testing import run


def measured(rows, fn, by=(), **params):
    measures = [{"fn": fn, "as": "v", **params}]
    return [row["v"] for row in run("aggregate", handle=rows, by=list(by), measures=measures)]


def computed(cells, fn, *args):
    add = [{"as": "v", "fn": fn, "args": [{"field": "x"}, *args]}]
    return [row["v"] for row in run("select_fields", handle=[{"x": cell} for cell in cells], add=add)]


def close(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=1e-300)


def people(count=203):
    random = np.random.default_rng(7)
    frame = pd.DataFrame(
        {
            "x": random.normal(50, 9, count),
            "z": random.gamma(2, 3, count).round(),
            "town": random.choice(["north", "east", "west"], count),
            "arm": random.choice(["b", "a"], count),
        }
    )
    frame["y"] = 0.9 * frame.x + frame.z + 4 * (frame.town == "west") + random.normal(0, 6, count)
    frame["won"] = np.where(frame.y + random.normal(0, 9, count) > 52, "yes", "no")
    frame["gappy"] = frame.z.where(random.random(count) > 0.2)
    return frame


PEOPLE = people()
ROWS = PEOPLE.astype(object).where(PEOPLE.notna(), None).to_dict("records")


def on_people(primitive, **params):
    return pd.DataFrame(run(primitive, handle=ROWS, **params))
