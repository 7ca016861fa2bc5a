"""Keeps a model's note to what it can know."""

import re

from dale.agent.privacy.masks import NUMBER, QUOTED, TOKEN, in_cells
from dale.data.table import Table

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")


def without_guesses(note: str, seen: set[str], tables: list[Table]) -> str:
    """`note` without the sentences that give a number, or a name from `tables`, that is not in `seen`."""
    numbers = {float(number) for token in seen for number in NUMBER.findall(token)}
    names = {word for word in TOKEN.findall(note) if not word.islower() or "@" in word}
    names |= set(TOKEN.findall(" ".join(QUOTED.findall(note))))
    folded = {word.casefold() for word in seen}
    guessed = in_cells({name for name in names if name.casefold() not in folded}, tables)

    def is_known(sentence: str) -> bool:
        stated = (
            [] if seen.issuperset(TOKEN.findall(sentence)) else NUMBER.findall(_THOUSANDS.sub("", sentence))
        )
        return guessed.isdisjoint(TOKEN.findall(sentence)) and all(_is_among(n, numbers) for n in stated)

    return " ".join(filter(is_known, _SENTENCE_END.split(note.strip())))


def _is_among(stated: str, numbers: set[float]) -> bool:
    """Whether it is one of `numbers`, perhaps rounded or as a percentage."""
    places = len(stated.partition(".")[2])
    return any(round(number * scale, places) == float(stated) for number in numbers for scale in (1, 100))
