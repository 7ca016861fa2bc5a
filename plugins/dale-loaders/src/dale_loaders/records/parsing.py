"""JSON text to Python values.

msgspec reads what is ordinary. What it refuses goes to the slower `json` module, which also takes NaN and
lone surrogates, shows repeated keys, and knows the line of a fault.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

import dale
from dale_loaders.records.json_numbers import with_floats
from dale_loaders.source import load_error

_SPACE = re.compile(r"[ \t\r\n]*")
_KEY_OR_BRACE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")\s*(:?)|[{}]')
# Python values take about this many times the room of their JSON.
GROWTH = 8
_ITEM_BYTES = 56
_SMALL_BYTES = 8 << 20


class UnusualError(Exception):
    """The text needs the careful reader."""


class _RepeatedKeyError(Exception):
    pass


class _Key:
    """A key that equals no other, so that a dict keeps its repeats."""

    def __init__(self, text: str) -> None:
        self.text = text


# Numbers with a fraction stay as they were written, so that their places are known.
DECODER = msgspec.json.Decoder(float_hook=msgspec.Raw)
_CONSTANTS = {"NaN": None, "Infinity": msgspec.Raw("1e999"), "-Infinity": msgspec.Raw("-1e999")}
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_MEMBERS = msgspec.json.Decoder(dict[_Key, msgspec.Raw], dec_hook=lambda _, text: _Key(text))


def quickly(text: bytes, decode: Callable[[bytes], Any] = DECODER.decode) -> Any:
    """The value of valid JSON in which no key is repeated."""
    try:
        value = decode(text)
        # Each member has a colon, so a repeated key shows as fewer colons after parsing.
        colons = _colons(text)
        if colons == _outer_members(value) or colons == _colons(msgspec.json.encode(value)):
            return value
    except (msgspec.MsgspecError, RecursionError):
        pass
    raise UnusualError


def members(node: msgspec.Raw) -> dict[str, msgspec.Raw]:
    """An object's members, checked but not parsed, if no key is repeated."""
    every = _MEMBERS.decode(node)
    distinct = {key.text: value for key, value in every.items()}
    if len(distinct) < len(every):
        raise UnusualError
    return distinct


def _outer_members(value: Any) -> int:
    """For flat records this accounts for every colon, and saves writing them out to count."""
    try:
        return sum(map(dict.__len__, value if isinstance(value, list) else [value]))
    except TypeError:
        return 0


def _colons(text: bytes) -> int:
    escaped = text.count(b"\\u003a") + text.count(b"\\u003A") if b"\\" in text else 0
    return text.count(b":") + escaped


@dataclass(frozen=True)
class Reader:
    """The careful reader for one file."""

    registry: dale.DataRegistry
    file: str
    repeated_keys: Literal["first", "last"] | None

    def require_room(self, text_bytes: int) -> None:
        """Raise unless this much JSON can be held as Python values at once."""
        if text_bytes > _SMALL_BYTES:
            self.registry.require_room(GROWTH * text_bytes, f"File {dale.quote(self.file)}, once parsed,")

    def items(self, array: msgspec.Raw) -> list[msgspec.Raw]:
        """An array's items, checked but not parsed."""
        # They are counted only if the shortest possible ones would not fit.
        if len(array) > _SMALL_BYTES and len(array) // 2 * _ITEM_BYTES > self.registry.free_bytes:
            text = bytes(array)
            count = text.count(b"{" if re.match(rb"\[\s*\{", text) else b",")
            self.registry.require_room(count * _ITEM_BYTES, f"File {dale.quote(self.file)}, once parsed,")
        return _ITEMS.decode(array)

    def document(self, data: bytes) -> Any:
        """The one value that a file holds."""
        self.require_room(len(data))
        text = data.decode()
        value, end = self._value(text, _skip_space(text, 0), first_line=1, by_record=False)
        if (rest := _skip_space(text, end)) < len(text):
            problem = "has more after the JSON ends. If each line is a record, use load_jsonl (.jsonl)."
            raise load_error(self.file, problem, _line(text, rest, 1))
        return value

    def lines(self, data: bytes, first_line: int) -> Iterator[Any]:
        """The values on consecutive lines."""
        text, place = data.decode(), 0
        while (start := _skip_space(text, place)) < len(text):
            if place and text[place - 1] != "}" and not re.search("[\r\n]", text[place:start]):
                raise load_error(self.file, "is not JSON. Repair it.", _line(text, start, first_line))
            value, place = self._value(text, start, first_line, by_record=True)
            yield value

    def _value(self, text: str, start: int, first_line: int, *, by_record: bool) -> tuple[Any, int]:
        decoder = json.JSONDecoder(
            object_pairs_hook=self._object, parse_float=msgspec.Raw, parse_constant=_CONSTANTS.get
        )
        place, found = start, {}
        try:
            return decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A record that is cut short is only noticed on the line after it.
            place = start if by_record else error.pos
            cut_short = _skip_space(text, error.pos) == len(text)
            cause = "it stops part-way" if cut_short else error.msg.removesuffix(" at").lower()
            usual = ": JSON has no comments, trailing commas or single quotes" if "expecting" in cause else ""
            problem = f"is not valid JSON: {cause.removesuffix(' starting')}. Repair it{usual}."
            found = {} if cut_short else {"found": text[max(place, error.pos - 20) : error.pos + 20]}
        except _RepeatedKeyError as error:
            place, found = _repeat_of(error.args[0], text, start), {"found": error.args[0]}
            problem = "repeats a key with another value. Set repeated_keys to 'first' or 'last'."
        except RecursionError:
            problem = "starts a value that is nested more than 200 levels deep."
        except ValueError:
            problem = "starts a value that holds a number of thousands of digits. Write it in quotes."
        raise load_error(self.file, problem, _line(text, place, first_line), **found)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) == len(pairs) or self.repeated_keys == "last":
            return record
        record = {}
        for key, value in pairs:
            if not _alike(record.setdefault(key, value), value) and self.repeated_keys is None:
                raise _RepeatedKeyError(key)
        return record


def _alike(first: Any, second: Any) -> bool:
    return first is second or repr(with_floats([first])) == repr(with_floats([second]))


def _repeat_of(key: str, text: str, start: int) -> int:
    """Where an object first has `key` for the second time."""
    seen: list[bool] = []
    for token in _KEY_OR_BRACE.finditer(text, start):
        if token[0] == "{":
            seen.append(False)
        elif token[0] == "}":
            seen.pop()
        elif token[2] and json.loads(token[1]) == key:
            if seen[-1]:
                return token.start()
            seen[-1] = True
    return start


def _skip_space(text: str, place: int) -> int:
    space = _SPACE.match(text, place)
    return space.end() if space else place


def _line(text: str, place: int, first_line: int) -> int:
    return first_line + (text.count("\n", 0, place) if "\n" in text else text.count("\r", 0, place))
