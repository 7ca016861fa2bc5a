"""Long identifiers that a spreadsheet saved as `1.23457E+12`. Different ones have then become the same."""

import json
import re
from collections.abc import Iterable

import dale
from dale_loaders.grids.tally import Tally
from dale_loaders.source import stop

_SHORTENED = re.compile(r"[1-9](?:[.,][0-9]{1,5})?E\+[12][0-9]")
_IDENTIFIES = re.compile(
    r"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:id|no|number|(?:bar)?code|ref|sku|ean|upc|gtin|isbn|imei|account|card|phone)"
    r"[0-9.]*$"
)


def require_all_digits(tallies: Iterable[Tally], file: str) -> None:
    """Stop at such a cell in the sample of a field that is named like an identifier."""
    for tally in tallies:
        found = next(filter(_SHORTENED.fullmatch, tally.reader.cells), None)
        if found and not tally.reader.wanted and _IDENTIFIES.search(tally.name):
            types = json.dumps({tally.name[:60]: "text"}, ensure_ascii=False)
            problem = (
                f"has numbers in {dale.quote(tally.name)} that a spreadsheet cut to their first digits. "
                f"Export it again with that column as text. To use them as they are, set types to {types}."
            )
            raise stop(file, problem, ["types"], found=found)
