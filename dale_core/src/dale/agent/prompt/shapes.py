"""A handle's fields in a bounded amount of text."""

import json
import re
from collections import Counter
from collections.abc import Mapping

from dale.agent.prompt.search import words_of
from dale.data.table import Table
from dale.errors import clip

_UNITS = {"list": "rows", "dict": "keys", "set": "values"}
_HOLDS = {"record": "one record", "records": "many records", "value": "one value"}


def spell(name: str) -> str:
    """A name as it is if it is an identifier, and otherwise as JSON, so that it cannot pass for prose."""
    name = clip(name, 256)
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)


def describe_kind(name: str, table: Table, size: int | None) -> str:
    """A handle's name and kind, such as `orders: list, 12 rows`."""
    parts = [f"{name}: {table.kind}"]
    if table.kind == "dict":
        parts[0] += f" from ({clip(', '.join(map(spell, table.key_fields)), 200)}) to {_HOLDS[table.holds]}"
    return ", ".join(parts + [f"{size} {_UNITS[table.kind]}"] * (size is not None))


def describe_fields(fields: Mapping[str, str], room: int, about: str = "") -> str:
    """Names and types within `room` characters. If not all fit, those nearest to `about` are chosen."""
    widest = max(room // 3, room - 20 * len(fields))
    texts = {name: f"{spell(name)}: {clip(kind, widest)}" for name, kind in fields.items()}
    if sum(len(text) + 2 for text in texts.values()) <= room:
        return "{" + ", ".join(texts.values()) + "}"
    kept, room = set(), room - 100
    for name in dict.fromkeys([*fields_about(fields, about), *fields]):
        if len(texts[name]) + 2 <= room:
            kept.add(name)
            room -= len(texts[name]) + 2
    left = Counter(re.split(r"\W", kind)[0] or "record" for name, kind in fields.items() if name not in kept)
    summary = ", ".join(f"{count} {kind}" for kind, count in left.most_common(4))
    listed = ", ".join(text for name, text in texts.items() if name in kept)
    return f"{{{listed}}} and {left.total()} unlisted fields ({summary})"


def fields_about(fields: Mapping[str, str], about: str) -> list[str]:
    """The fields whose names share words with `about`. Rare words count most."""
    wanted = set(words_of(about))
    shared = {name: wanted.intersection(re.findall(r"[^\W_]+", name.casefold())) for name in fields}
    uses = Counter(word for words in shared.values() for word in words)
    return sorted(filter(shared.get, fields), key=lambda name: -sum(1 / uses[word] for word in shared[name]))
