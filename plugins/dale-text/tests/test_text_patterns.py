import re
import sqlite3
from decimal import Decimal
from ipaddress import ip_address
from random import Random

import pytest

import dale
from dale.testing import run


def computed(cells, fn, *args):
    add = [{"as": "v", "fn": fn, "args": [{"field": "x"}, *args]}]
    return [row["v"] for row in run("select_fields", handle=[{"x": cell} for cell in cells], add=add)]


def ordered(cells, fn):
    rows = [{"x": cell} for cell in Random(1).sample(cells, len(cells))]
    return [row["x"] for row in run("sort_by", handle=rows, keys=[{"field": {"fn": fn, "args": ["x"]}}])]


def test_like_agrees_with_sqlite():
    random, database = Random(3), sqlite3.connect(":memory:")
    cells = ["".join(random.choices("aA.*%\n", k=random.randrange(4))) for _ in range(150)]
    for _ in range(60):
        pattern = "".join(random.choices(["a", ".", "*", "%", "_", r"\%"], k=random.randrange(4)))
        expected = [
            database.execute(r"select ? like ? escape '\'", (c, pattern)).fetchone() == (1,) for c in cells
        ]
        assert computed(cells, "ilike", {"const": pattern}) == expected, pattern
    database.close()
    assert computed(["Ab", "ab", None], "like", "a%") == [False, True, None]


def test_regular_expressions_agree_with_python():
    cells, pattern = ["é a12 b3", "none", ""], r"([a-z])(?P<n>\d+)"
    assert computed(cells, "regex_match", pattern) == [True, False, False]
    assert computed(cells, "regex_count", pattern) == [len(re.findall(pattern, cell)) for cell in cells]
    assert computed(cells, "regex_extract", pattern) == ["a", None, None]
    assert computed(cells, "regex_extract", pattern, "n") == ["12", None, None]
    assert computed(cells, "regex_extract", r"\d+") == ["12", None, None]
    for new in ("$2x$1", r"\2x\1", r"\g<n>x${1}"):
        assert computed(cells, "regex_replace", pattern, new) == [re.sub(pattern, r"\2x\1", c) for c in cells]
    assert computed(["ab"], "regex_replace", "a", "[$0]$ $$5") == ["[a]$ $5b"]


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    assert computed(["a" * 50_000 + "!"], "regex_match", "^(a+)+$") == [False]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (["regex_match", "(a"], "unclosed group"),
        (["regex_match", "a(?=b)"], "look-around"),
        (["regex_match", "a" * 1001], "1,000 characters"),
        (["regex_match", "((a{20}){20}){20}"], "too large"),
        (["regex_match", r"\w{1900}"], "too large"),
        (["regex_extract", "(a)", 2], "no group '2'"),
        (["regex_replace", "a", "$5"], "for a dollar sign"),
        (["regex_count", "a"], "Row 2 of 'x' is over"),
        (["version_key"], "Row 1 of 'x' is not a version"),
        (["ip_key"], "Row 1 of 'x' is not an IP address"),
    ],
)
def test_what_cannot_be_run_is_refused(call, said):
    with pytest.raises(dale.DaleError, match=said):
        computed(["1.2.3.x.y", "a" * 20_001], *call)


@pytest.mark.parametrize(
    "versions",
    [
        "0.9 1 v1.0.1 1.1.1 1.1.1k 2.6 2.9.1 2.15.0 2.60 10.0",
        "1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta 1.0.0-beta.2 1.0.0-beta.11 1.0.0-rc.1 1.0.0",
        "1.0.dev2 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0-rc.2 1.0rc10 1.0 1.0.post1 1.0.1",
    ],
)
def test_versions_are_ordered(versions):
    assert ordered(versions.split(), "version_key") == versions.split()


def test_versions_are_compared():
    cells = ["2.9.1", "V2.15", "2.15.0+build7", "2.60", " ", None]
    assert computed(cells, "compare_versions", "2.15.0") == [-1, 0, 0, 1, None, None]
    assert computed([2, 3], "compare_versions", "2.15.0") == [-1, 1]


@pytest.mark.parametrize(("cell", "other"), [(Decimal("2.60"), "2.7"), (2.6, "2.7"), ("2.7", 2.60)])
def test_a_version_that_was_read_as_a_number_stops(cell, other):
    with pytest.raises(dale.TypeMismatchError, match='"types"'):
        computed([cell], "compare_versions", other)


def test_addresses_are_ordered():
    random = Random(2)
    addresses = sorted({ip_address(random.getrandbits(32) >> random.randrange(24)) for _ in range(50)})
    addresses += sorted(ip_address(random.getrandbits(128) >> random.randrange(64)) for _ in range(50))
    assert ordered(list(map(str, addresses)), "ip_key") == list(map(str, addresses))
    assert len(set(computed(["::ffff:10.0.0.1", " 10.0.0.1"], "ip_key"))) == 1


def test_addresses_are_compared():
    assert computed(["10.0.0.10", "9.0.0.1", "10.0.0.9", None], "compare_ips", "10.0.0.9") == [1, -1, 0, None]


@pytest.mark.parametrize("fn", ["ip_key", "version_key"])
@pytest.mark.parametrize("op", ["<", "=="])
def test_a_key_cannot_be_compared_with_plain_text(fn, op):
    predicate = {"field": {"fn": fn, "args": ["x"]}, "op": op, "value": "10.0.0.9"}
    with pytest.raises(dale.TypeMismatchError):
        run("filter_where", handle=[{"x": "10.0.0.9"}], predicate=predicate)


def test_a_missing_version_sorts_last():
    assert ordered([None, "2.10", "2.9"], "version_key") == ["2.9", "2.10", None]
