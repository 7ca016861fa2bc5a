"""Loads text as a file, for the tests of load_csv."""

import tempfile
from pathlib import Path

import dale
from dale.testing import call


def load(content, **params):
    """The table that `content`, as text or bytes, loads to."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sheet.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return call("load_csv", file=path, **params)[1].data("result")


def rows(content, **params):
    """The field names, then each row, as lists."""
    table = load(content, **params)
    return [table.names, *map(list, table.frame.rows())]


def column(cells, delimiter=",", **params):
    """The field `v` of a file that holds these cells beside a column of words."""
    return load(beside_words(cells, delimiter), **params).column("v")


def values(cells, delimiter=",", **params):
    return dale.to_values(column(cells, delimiter, **params).values)


def beside_words(cells, delimiter=","):
    return f"k{delimiter}v\n" + "".join(f'word{delimiter}"{cell}"\n' for cell in cells)
