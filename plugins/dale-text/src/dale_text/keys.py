"""Orders versions and IP addresses, by text whose alphabetical order is the right one."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import IPv6Address

import polars as pl

import dale

_Reader = Callable[[dale.Term], dale.Term]
_BLANK = dale.make_tuples([pl.Series(dtype=pl.String)])
_TUPLE, _PART = _BLANK.dtype, _BLANK.struct.fields[0]
_PRE = "alpha|beta|preview|pre|rc|snapshot"
_VERSION = (
    r"^v?(?P<release>[0-9]{1,24}(?:\.[0-9]{1,24})*)"
    r"(?:[._-]?(?P<post>(?:post|patch|p)\.?[0-9]+(?:\.dev[0-9]*)?)|(?P<letter>[a-z])|[._]?(?P<dev>dev[0-9]*)"
    rf"|(?P<pre>-[0-9a-z][0-9a-z.-]*|[._]?(?:{_PRE}|[abc][0-9])[0-9a-z.]*)|\.(?:final|release|ga))?"
    r"(?:\+[0-9a-z.-]+)?$"
)
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"^{_OCTET}(?:\.{_OCTET}){{3}}$"


def _version_key(version: dale.Term) -> dale.Term:
    if version.kind in ("decimal", "float"):
        raise dale.TypeMismatchError(
            f"{dale.quote(version.name)} is a number, and as numbers the versions 2.6 and 2.60 are the same. "
            'Give the loader "types": {FIELD: "text"}, and put a constant in quotes.',
            {"settle": ["types"]},
        )
    text = (version if version.kind == "int" else version.text()).filled()
    keys = text.mapped(_version_keys, pl.String())
    problem = "is not a version such as 2.15.0 or v1.0-rc1. Use regex_extract, or guard it with a case."
    return text.converted(keys.expr, keys.dtype, problem)


def _version_keys(cells: pl.Series) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    parts = distinct.str.to_lowercase().str.extract_groups(_VERSION).struct.unnest()
    # The marks rise in the order ! # $ %, and all come before the dot of a longer release.
    pre = pl.col("pre").str.strip_chars_start("._-").str.replace(r"^(alpha|beta|rc|a|b)\.?([0-9])", "$1.$2")
    stage = pl.coalesce("!" + pl.col("dev"), "#" + pre, "%" + pl.coalesce("post", "letter"), pl.lit("$"))
    release = pl.col("release").str.replace(r"(?:\.0+)+$", "")
    key = pl.concat_str(release, stage.str.replace(".dev", "!", literal=True), pl.lit("#"))
    return _spread(parts.select(dale.natural_key(key)).to_series(), distinct, cells)


def _spread(keys: pl.Series, distinct: pl.Series, cells: pl.Series) -> pl.Series:
    """The key of each cell, from those of the distinct ones."""
    return keys.gather(cells.cast(pl.Enum(distinct)).to_physical())


def _ip_key(address: dale.Term) -> dale.Term:
    text = address.filled()
    keys = text.mapped(_ip_keys, pl.String())
    return text.converted(keys.expr, keys.dtype, "is not an IP address. Guard it with a case.")


def _ip_keys(cells: pl.Series) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    octets = distinct.str.split_exact(".", 3).struct.unnest()
    keys = octets.select("ipv4:" + pl.concat_str(pl.all().str.zfill(3), separator=".")).to_series()
    others = (~distinct.str.contains(_IPV4)).arg_true()
    if len(others):
        keys = keys.scatter(others, pl.Series(list(map(_ipv6_key, distinct.gather(others))), dtype=pl.String))
    return _spread(keys, distinct, cells)


def _ipv6_key(text: str) -> str | None:
    with suppress(ValueError):
        address = IPv6Address(text)
        if mapped := address.ipv4_mapped:
            return "ipv4:" + ".".join(f"{octet:03}" for octet in mapped.packed)
        return f"ipv6:{int(address):032x}"
    return None


def _sort_key(read: _Reader, value: dale.Term) -> dale.Term:
    """The key inside a tuple. As bare text it could be compared with "2.15.0", and give a wrong answer."""
    key = read(value)
    return key.becomes(pl.when(key.expr.is_not_null()).then(pl.struct(key.expr.alias(_PART))), _TUPLE)


def _compare(read: _Reader, a: dale.Term, b: dale.Term) -> pl.Expr:
    first, second = read(a).expr, read(b).expr
    return (first > second).cast(pl.Int64) - (first < second).cast(pl.Int64)


KEY_FUNCTIONS = [
    dale.Function(
        "version_key(text)",
        "a sort key; to filter, use compare_versions",
        partial(_sort_key, _version_key),
        "any",
        "list",
        size=lambda text: 64 + 13 * text,
        keywords="semver release newest latest oldest order",
        example=(["v2.0"], (f"{2:024}$#",)),
    ),
    dale.Function(
        "compare_versions(a, b)",
        "-1, 0 or 1 as a is older, the same or newer",
        partial(_compare, _version_key),
        "any",
        "int",
        keywords="version semver release outdated upgrade",
        example=(["2.9.1", "2.15.0"], -1),
    ),
    dale.Function(
        "ip_key(text)",
        "a sort key; to filter, use compare_ips",
        partial(_sort_key, _ip_key),
        "text",
        "list",
        size=lambda text: 64,
        keywords="ipv4 ipv6 address order",
        example=(["10.0.0.9"], ("ipv4:010.000.000.009",)),
    ),
    dale.Function(
        "compare_ips(a, b)",
        "-1, 0 or 1 as a is lower, the same or higher",
        partial(_compare, _ip_key),
        "text",
        "int",
        keywords="ip ipv4 ipv6 address range",
        example=(["10.0.0.9", "10.0.0.10"], -1),
    ),
]
