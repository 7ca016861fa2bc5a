"""What a model is told of the catalog, within a fixed size however much is installed."""

import json
from collections import Counter
from collections.abc import Sequence

from dale.agent.prompt.instructions import brief, explained
from dale.agent.prompt.search import search, words_of
from dale.data.text import to_jsonable
from dale.errors import clip, quote
from dale.grammar.built_in import BUILT_IN
from dale.grammar.records import Function, Record
from dale.primitives.signatures import signature
from dale.primitives.spec import Primitive

CATALOG_TITLE = "Primitives (? is optional):"
_ROOM = 5700
# Enough for the basic primitives and the best match.
_LEAST_ROOM = 2600
_NAMES_CHARS = 750
_RECORD_NAMES_CHARS = 550
_RECORDS_CHARS = 600
_NAMES_PER_FAMILY = 24
_SMALL_CATALOG = 20
_SMALL_FAMILY = 8
_CONSIDERED = 24
_BASIC = 10
_BEST = 3
_FOUND = 6
_QUERY_WORDS = 8


def describe_primitive(spec: Primitive, *, example: bool = True) -> str:
    """A primitive's signature and summary on one line, and its example on the next."""
    arrow = " ->" if spec.creates_handle else ":"
    text = f"{spec.name}({clip(signature(spec), 1200)}){arrow} {clip(spec.summary, 300)}"
    return text + _example(spec) if example else text


def describe_catalog(
    specs: Sequence[Primitive], records: Sequence[Record], task: str, needed: Sequence[Primitive], taken: int
) -> str:
    """What suits the task in full, and the rest by name.

    The task's files call for the `needed` primitives, and its fields have `taken` some of the room.
    """
    functions = describe_records(records, task)
    ranked = by_relevance(specs, task, needed)
    room = _ROOM - _NAMES_CHARS - sum(map(len, functions)) - len(task) - taken
    shown = _in_full(ranked, max(room, _LEAST_ROOM))
    # Families are listed in the order of their most relevant primitives, shown or not.
    families: dict[str, list[str]] = {}
    for spec in {spec.name: spec for spec in [*ranked, *specs]}.values():
        families.setdefault(spec.distribution, []).extend([] if spec.name in shown else [spec.name])
    return "\n".join([*functions, CATALOG_TITLE, *shown.values(), *_by_name(families)])


def describe_records(records: Sequence[Record], task: str) -> list[str]:
    """The plugins' functions and measures: those that suit the task with their summaries, others by name."""
    added = [record for record in records if record.name not in BUILT_IN]
    found = search(added, task)
    lines, room, told = [], _RECORDS_CHARS, set()
    for record in found[:_CONSIDERED]:
        if len(line := _describe_record(record)) < room:
            lines.append(line)
            room -= len(line) + 1
            told.add(record.name)
    # A family of very many would crowd out the others.
    sizes = Counter(record.distribution for record in added)
    rest = {r.name: r for r in sorted([*found, *added], key=lambda r: sizes[r.distribution] > 40)}
    named, room = [], _RECORD_NAMES_CHARS
    for record in rest.values():
        if record.name not in told and (room := room - len(brief([record])) - 1) >= 0:
            named.append(record)
    for label in ("FN", "M"):
        if names := brief(record for record in named if _label(record) == label):
            lines.append(f"{label}: {names}")
    left = len(added) - len(told) - len(named)
    return lines + [f"find_primitives has {left:,} more functions."] * bool(left)


def by_relevance(specs: Sequence[Primitive], task: str, needed: Sequence[Primitive] = ()) -> list[Primitive]:
    """The basic tools, which a task needs without saying so, then those for its files, then the matches."""
    found = [spec for spec in search(specs, task) if not spec.reads]
    best = [spec for spec in found if not (spec.basic or spec.writes)][:_BEST]
    # Any plugin can call itself basic, so the families with the most basic tools come first.
    sizes = Counter(spec.distribution for spec in specs if spec.basic)
    basic = sorted((s for s in specs if s.basic), key=lambda s: -sizes[s.distribution])[:_BASIC]
    # A task that suits one tool of a family often needs another, as a test needs bins or outliers.
    kin = [spec for spec in specs if best and spec.distribution == best[0].distribution and not spec.reads]
    kin = sorted(kin, key=lambda spec: spec not in found) if len(kin) <= _SMALL_FAMILY else []
    ordered = [
        *basic,
        *best[:1],
        *needed,
        *best,
        *kin,
        *found,
        *(specs if len(specs) <= _SMALL_CATALOG else ()),
    ]
    return list({spec.name: spec for spec in ordered}.values())


def describe_matches(specs: Sequence[Primitive], records: Sequence[Record], query: str) -> list[str]:
    """The answer to a search, which says so if some of its words, or all, match nothing."""
    words = words_of(query)[:_QUERY_WORDS]
    missing = [word for word in words if not search(specs, word) and not search(records, word)]
    # If half of a query's words match nothing, a match on the rest is mostly chance.
    by_name = 2 * len(missing) >= len(words)
    lines = [describe_primitive(spec) for spec in search(specs, query, by_name)[:_FOUND]]
    functions = search(records, query, by_name)
    lines += map(_describe_record, functions[:_FOUND])
    if not lines:
        return ["No primitive or function matches. Try other words, or end as blocked."]
    return lines + [f"Nothing matches {', '.join(map(quote, missing))}."] * bool(missing)


def _label(record: Record) -> str:
    return "FN" if isinstance(record, Function) else "M"


def _describe_record(record: Record) -> str:
    return f"{_label(record)} {explained(record)}"


def _example(spec: Primitive) -> str:
    if spec.example is None:
        return ""
    params = json.dumps(to_jsonable(spec.example.params), separators=(",", ":"), ensure_ascii=False)
    return f"\n e.g. {params}" if len(params) <= 400 else ""


def _in_full(ranked: Sequence[Primitive], room: int) -> dict[str, str]:
    """As many of the first primitives as there is room for, and then examples of those that are not basic."""
    shown = dict[str, str]()
    for spec in ranked[:_CONSIDERED]:
        if (size := _sent_size(text := describe_primitive(spec, example=False))) < room:
            shown[spec.name] = text
            room -= size
    for spec in (spec for spec in ranked if spec.name in shown and not spec.basic):
        if (size := _sent_size(example := _example(spec))) <= room:
            shown[spec.name] += example
            room -= size
    return shown


def _sent_size(text: str) -> int:
    return len(json.dumps(text))


def _by_name(families: dict[str, list[str]]) -> list[str]:
    total = sum(map(len, families.values()))
    lines, room, unnamed = [], _NAMES_CHARS, total
    for names in families.values():
        named = names if len(names) <= _NAMES_PER_FAMILY else names[:5]
        if named and len(line := " ".join(named)) < room:
            lines.append(line)
            room, unnamed = room - len(line) - 1, unnamed - len(named)
    more = [f"and {unnamed:,} more."] * bool(unnamed)
    return (
        ["Also callable; find_primitives gives their parameters:", "; ".join(lines + more)] if total else []
    )
