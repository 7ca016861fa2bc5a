"""IP addresses. IPv4 is held as its IPv6 mapping, so that `::ffff:10.0.0.1` is in `10.0.0.0/8`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import polars as pl

from dale.data.term import Term

_MAPPED = 0xFFFF << 32
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"^{_OCTET}(?:\.{_OCTET}){{3}}$"


def in_subnet(address: Term, subnet: Term) -> pl.Expr:
    """Whether each row's address lies in that row's subnet."""
    number = _read(address, _addresses, "an IP address")
    first, last = (
        _read(subnet, partial(_subnet_end, end=end), "a subnet such as 10.0.0.0/8") for end in (0, 1)
    )
    return (first <= number) & (number <= last)


def _read(text: Term, parse: Callable[[pl.Series], pl.Series], wanted: str) -> pl.Expr:
    def numbers(cells: pl.Series) -> pl.Series:
        # Each distinct text is parsed once.
        distinct = cells.drop_nulls().unique()
        return parse(distinct.str.strip_chars()).gather(cells.cast(pl.Enum(distinct)).to_physical())

    number = text.mapped(numbers, pl.UInt128())
    return text.converted(number.expr, number.dtype, f"is not {wanted}. Guard it with a case.").expr


def _addresses(text: pl.Series) -> pl.Series:
    octets = text.str.split_exact(".", 3).struct.unnest().cast(pl.Int64, strict=False)
    a, b, c, d = octets.get_columns()
    numbers = (((a * 256 + b) * 256 + c) * 256 + d + _MAPPED).cast(pl.UInt128, strict=False)
    others = (~text.str.contains(_IPV4)).arg_true()
    if others.is_empty():
        return numbers
    return numbers.scatter(others, pl.Series(list(map(_ipv6, text.gather(others))), dtype=pl.UInt128))


def _ipv6(text: str) -> int | None:
    from ipaddress import IPv6Address

    with suppress(ValueError):
        return int(IPv6Address(text))
    return None


def _subnet_end(text: pl.Series, end: int) -> pl.Series:
    return pl.Series([_span(cell)[end] for cell in text], dtype=pl.UInt128)


def _span(text: str) -> tuple[int, int] | tuple[None, None]:
    from ipaddress import ip_network

    with suppress(ValueError):
        network = ip_network(text, strict=False)
        first = int(network.network_address) + (_MAPPED if network.version == 4 else 0)
        return first, first + network.num_addresses - 1
    return None, None
