"""Functions of text, and conversions to and from it, against Python."""

import ipaddress
from datetime import date

import pytest
from grammar_support import A, B, fn, seeded, worked
from hypothesis import given
from hypothesis import strategies as st

import dale

texts = st.text("ab .$0(\\\nßΐİ", max_size=8)


def nth(items, n):
    return items[n - (n > 0)] if abs(n) <= len(items) else None


def likeness(a, b):
    a, b = a.strip().casefold(), b.strip().casefold()
    shared = [0] * (len(b) + 1)
    for letter in a:
        above = list(shared)
        for place, other in enumerate(b, 1):
            shared[place] = above[place - 1] + 1 if letter == other else max(above[place], shared[place - 1])
    return pytest.approx(2 * shared[-1] / len(a + b) if a + b else 1)


@seeded(60)
@given(texts, texts, st.text("a.$(", min_size=1, max_size=2), st.sampled_from([1, 2, 3, -1, -2]))
def test_text_functions_agree_with_python(text, other, piece, n):
    start = n - 1 if n > 0 else len(text) + n
    for value, expected in [
        (fn("lower", A), text.lower()),
        (fn("upper", A), text.upper()),
        (fn("trim", A), text.strip()),
        (fn("trim", A, piece), text.strip(piece)),
        (fn("length", A), len(text)),
        (fn("concat", A, "-", B), f"{text}-{other}"),
        (fn("replace", A, piece, other), text.replace(piece, other)),
        (fn("split_part", A, piece, n), nth(text.split(piece), n)),
        (fn("substring", A, n), text[max(start, 0) :]),
        (fn("substring", A, n, 2), text[max(start, 0) : max(start + 2, 0)]),
        (fn("extract", A, piece + "{}"), text.partition(piece)[2] if piece in text else None),
        (fn("extract", A, "{}" + piece), text.partition(piece)[0] if piece in text else None),
        (fn("similarity", A, B), likeness(text, other)),
    ]:
        assert worked(value, [text, None], [other, other]) == [expected, None], value


def test_a_template_finds_its_holes_in_a_log_line():
    lines = ["sshd[7]: Failed password for invalid user bob from 10.1.2.3 port 22 ssh2", "sshd[7]: Accepted"]
    template = "Failed password for {} from {} port"
    assert worked(fn("extract", A, template), lines) == ["invalid user bob", None]
    assert worked(fn("extract", A, template, 2), lines) == ["10.1.2.3", None]
    assert worked(fn("extract", A, "{}a" * 20 + "b"), ["a" * 200_000]) == [None]


def test_concat_spells_other_types_and_length_counts_items():
    assert worked(fn("concat", A, "/", B), [date(2024, 1, 2)], [3]) == ["2024-01-02/3"]
    assert worked(fn("length", A), [[1, 2], [], None]) == [2, 0, None]


@seeded(40)
@given(
    st.sampled_from([4, 6]).flatmap(lambda v: st.lists(st.ip_addresses(v=v), min_size=3, max_size=3)),
    st.data(),
)
def test_in_subnet_agrees_with_the_standard_library(addresses, data):
    subnet = f"{addresses[0]}/{data.draw(st.integers(0, addresses[0].max_prefixlen))}"
    network = ipaddress.ip_network(subnet, strict=False)
    expected = [address in network for address in addresses]
    assert worked(fn("in_subnet", A, B), [*map(str, addresses), None], [subnet] * 4) == [*expected, None]


def test_an_ipv4_address_is_the_same_in_its_ipv6_spelling():
    addresses = ["::ffff:10.0.0.1", " 10.255.255.255", "11.0.0.0", "fe80::1%eth0"]
    assert worked(fn("in_subnet", A, "10.0.0.0/8"), addresses) == [True, True, False, False]


@pytest.mark.parametrize(
    ("cells", "mark", "expected"),
    [
        ([" 12", "+3", "-007", "", None], None, [12, 3, -7, None, None]),
        (["9007199254740993"], None, [2**53 + 1]),
        (["1.5", "2", "1e3", ".5"], None, [1.5, 2.0, 1000.0, 0.5]),
        (["1,234.5", "12,34,567", "1 000"], ".", [1234.5, 1234567.0, 1000.0]),
        (["1.234,5", "0,25"], ",", [1234.5, 0.25]),
        ([1, "2.5"], None, [1.0, 2.5]),
        ([True, False], None, [1, 0]),
    ],
)
def test_to_number_reads_what_is_certainly_a_number(cells, mark, expected):
    assert worked(fn("to_number", A, mark), cells) == expected


@pytest.mark.parametrize(
    ("value", "good", "bad"),
    [
        *(
            (fn("to_number", A), "1", bad)
            for bad in ("n/a", "1,234", "$5", "nan", "inf", "1e999", "9" * 21, "1e-20")
        ),
        (fn("to_number", A, None, "int"), "5", "0.5"),
        (fn("to_number", A, "."), "1", "1,5"),
        (fn("to_number", A, ","), "1", "0.125"),
        *((fn("in_subnet", A, "::/0"), "::1", bad) for bad in ("-", "1.2.3", "1.2.3.256", "010.1.1.1", "")),
        (fn("in_subnet", "1.1.1.1", A), "1.1.1.1", "1.1.1.1/33"),
        (fn("similarity", A, "a"), "a" * 1000, "a" * 1001),
        (fn("substring", "abc", A), 1, 0),
        (fn("substring", "abc", A), 1, 1.5),
        (fn("substring", "abc", 1, A), 1, -1),
    ],
)
def test_a_cell_that_will_not_do_is_an_error_with_its_row(value, good, bad):
    with pytest.raises(dale.DaleError, match="Row 2") as caught:
        worked(value, [good, bad])
    assert len(caught.value.message) < 500
