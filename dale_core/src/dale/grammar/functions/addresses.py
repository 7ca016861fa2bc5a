"""IP addresses. IPv4 is held as its IPv6 mapping, so that `::ffff:10.0.0.1` is in `10.0.0.0/8`."""

from collections.abc import Callable
from contextlib import suppress

import polars as pl

from dale.data.column import Column

_MAPPED = 0xFFFF << 32
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"^{_OCTET}(?:\.{_OCTET}){{3}}$"


def in_subnet(address: Column, subnet: Column) -> pl.Series:
    """Whether each row's address lies in that row's subnet."""
    (number,) = _read(address, _addresses, "an IP address")
    first, last = _read(subnet, _subnets, "a subnet such as 10.0.0.0/8")
    return (first <= number) & (number <= last)


def _read(column: Column, parse: Callable[[pl.Series], list[pl.Series]], wanted: str) -> list[pl.Series]:
    """The numbers for each cell, with each distinct text parsed once."""
    text = column.text()
    distinct = text.drop_nulls().unique()
    places = text.cast(pl.Enum(distinct)).to_physical()
    numbers = [parsed.gather(places) for parsed in parse(distinct.str.strip_chars())]
    column.reject(numbers[0].is_null() & text.is_not_null(), f"is not {wanted}. Guard it with a case.")
    return numbers


def _addresses(text: pl.Series) -> list[pl.Series]:
    octets = text.str.split_exact(".", 3).struct.unnest().cast(pl.Int64, strict=False)
    a, b, c, d = octets.get_columns()
    numbers = (((a * 256 + b) * 256 + c) * 256 + d + _MAPPED).cast(pl.UInt128, strict=False)
    others = (~text.str.contains(_IPV4)).arg_true()
    if others.is_empty():
        return [numbers]
    return [numbers.scatter(others, pl.Series(list(map(_ipv6, text.gather(others))), dtype=pl.UInt128))]


def _ipv6(text: str) -> int | None:
    from ipaddress import IPv6Address

    with suppress(ValueError):
        return int(IPv6Address(text))
    return None


def _subnets(text: pl.Series) -> list[pl.Series]:
    spans = list(map(_span, text))
    return [pl.Series([span[end] for span in spans], dtype=pl.UInt128) for end in (0, 1)]


def _span(text: str) -> tuple[int, int] | tuple[None, None]:
    from ipaddress import ip_network

    with suppress(ValueError):
        network = ip_network(text, strict=False)
        first = int(network.network_address) + (_MAPPED if network.version == 4 else 0)
        return first, first + network.num_addresses - 1
    return None, None
