"""Keys for versions and IP addresses: text whose alphabetical order is the right one."""

from contextlib import suppress
from ipaddress import IPv6Address

import polars as pl

import dale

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
    key = pl.concat_str(
        pl.lit("version:"), release, stage.str.replace(".dev", "!", literal=True), pl.lit("#")
    )
    return _spread(parts.select(dale.natural_key(key)).to_series(), distinct, cells)


def _spread(keys: pl.Series, distinct: pl.Series, cells: pl.Series) -> pl.Series:
    """The key of each cell, from those of the distinct ones."""
    return keys.gather(cells.cast(pl.Enum(distinct)).to_physical())


def _compare_versions(a: dale.Term, b: dale.Term) -> pl.Expr:
    first, second = _version_key(a).expr, _version_key(b).expr
    return (first > second).cast(pl.Int64) - (first < second).cast(pl.Int64)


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


KEY_FUNCTIONS = [
    dale.Function(
        "version_key(text)",
        "a key to sort or compare versions by",
        _version_key,
        "any",
        "str",
        size=lambda text: 40 + 13 * text,
        keywords="semver release newest latest oldest order",
        example=(["v2.0"], f"version:{2:024}$#"),
    ),
    dale.Function(
        "compare_versions(a, b)",
        "-1, 0 or 1 as a is older, the same or newer",
        _compare_versions,
        "any",
        "int",
        keywords="semver release outdated upgrade",
        example=(["2.9.1", "2.15.0"], -1),
    ),
    dale.Function(
        "ip_key(text)",
        "a key to sort or compare IP addresses by",
        _ip_key,
        "text",
        "str",
        size=lambda text: 40,
        keywords="ipv4 ipv6 address range order",
        example=(["10.0.0.9"], "ipv4:010.000.000.009"),
    ),
]
