import inspect
import re
from dataclasses import fields
from pathlib import Path

import dale
from dale import hooks
from dale.catalog.plugin import HOOKS

PAGE = (Path(__file__).parents[2] / "docs/hooks.md").read_text()


def test_each_hook_has_a_heading_with_its_arguments():
    expected = [f"{name}({', '.join(inspect.signature(getattr(hooks, name)).parameters)})" for name in HOOKS]
    assert re.findall(r"^## `(.*)`$", PAGE, re.MULTILINE) == expected
    assert len(expected) == 6


def test_the_page_lists_what_the_call_hooks_are_given():
    for argument, kind in (("call", dale.Call), ("outcome", dale.Outcome)):
        properties = [name for name, value in vars(kind).items() if isinstance(value, property)]
        listed = re.findall(rf"^\| `{argument}\.(\w+)`", PAGE, re.MULTILINE)
        # `make_receipt` only stands behind `receipt`.
        assert set(listed) == {*(field.name for field in fields(kind)), *properties} - {"make_receipt"}
