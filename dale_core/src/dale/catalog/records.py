"""The functions and measures of a catalog: the core's, and those that plugins offer."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from dale.catalog.claims import Claims
from dale.catalog.curation.policy import Policy
from dale.catalog.plugin import Plugin
from dale.errors import quote
from dale.grammar.built_in import BUILT_IN
from dale.grammar.records import Record


@dataclass(frozen=True, eq=False)
class RecordOffer:
    """The name and owner of a function or a measure, and the way to fetch it."""

    name: str
    distribution: str
    owner: str
    fetch: Callable[[], Record]


def record_offer(record: Record) -> RecordOffer:
    """The offer of a record that is already at hand."""
    return RecordOffer(record.name, record.distribution, record.owner, lambda: record)


def record_offers_of(plugin: Plugin) -> list[RecordOffer]:
    """A plugin's offers. A lock lists them, so a locked plugin is not imported until one is fetched."""
    if plugin.pin is None:
        return list(map(record_offer, plugin.records()))
    names = [name for kind in ("functions", "measures") for name in plugin.pin.entry.get(kind, ())]
    return [
        RecordOffer(name, plugin.distribution, plugin.owner, partial(_fetch, plugin, name)) for name in names
    ]


class Records(Mapping[str, Record]):
    """Functions and measures by name. They share one set of names, in which the core's cannot be taken."""

    def __init__(self, offers: Iterable[RecordOffer], policy: Policy) -> None:
        self.offers = list(offers)
        self._claims = Claims(
            "functions", ((o.name, o) for o in self.offers if o.name not in BUILT_IN), policy
        )

    def clashes(self) -> list[str]:
        """A message for each name that has several claimants."""
        taken = [
            f"{o.owner} claims {quote(o.name)}, which stays DALE's own."
            for o in self.offers
            if o.name in BUILT_IN
        ]
        return [*taken, *self._claims.clashes().values()]

    def __getitem__(self, name: str) -> Record:
        return BUILT_IN[name] if name in BUILT_IN else self._claims.winner(name).fetch()

    def __iter__(self) -> Iterator[str]:
        return iter([*BUILT_IN, *self._claims.settled()])

    def __len__(self) -> int:
        return len(BUILT_IN) + len(self._claims.settled())


def _fetch(plugin: Plugin, name: str) -> Record:
    return next(record for record in plugin.records() if record.name == name)
