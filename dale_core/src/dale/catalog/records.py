"""The functions and measures of a catalog: the core's, and those that plugins offer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from dale.catalog.claims import MISSPELT, Claims
from dale.catalog.curation.policy import Policy
from dale.catalog.offers import Offer, record_offer
from dale.errors import PolicyError, clip, quote
from dale.grammar.built_in import BUILT_IN
from dale.grammar.records import Record


class Records(Mapping[str, Record]):
    """Functions and measures by name. They share one set of names, in which the core's cannot be taken.

    Asking for one that is denied or contested raises `PolicyError`, even through `get`. So does asking for
    one that may belong to an `excluded` plugin.
    """

    def __init__(self, offers: Iterable[Offer[Record]], policy: Policy, excluded: Sequence[str] = ()) -> None:
        self.offers, self._excluded = list(offers), excluded
        added = (o for o in self.offers if o.name not in BUILT_IN and policy.functions.allows(o.name))
        self._claims = Claims("functions", ((o.name, o) for o in added), policy)
        # An `allow` list chooses among the plugins' functions. The core's go only by being denied.
        own = {name: record_offer(r) for name, r in BUILT_IN.items() if name not in policy.functions.deny}
        self._usable = own | self._claims.settled()

    def clashes(self) -> list[str]:
        """A message for each name that has several claimants."""
        taken = [
            f"{o.owner} claims {quote(o.name)}, which stays DALE's own."
            for o in self.offers
            if o.name in BUILT_IN
        ]
        return [*taken, *self._claims.clashes().values()]

    def __getitem__(self, name: str) -> Record:
        if name in self._usable:
            return self._usable[name].fetch()
        if name in self._claims.by_name:
            return self._claims.winner(name).fetch()
        if name in BUILT_IN or any(each.name == name for each in self.offers):
            raise PolicyError(f"The policy does not allow {quote(name)}.")
        if self._excluded and not get_close_matches(name[:100].lower(), self._usable, cutoff=MISSPELT):
            raise PolicyError(
                f"No plugin in the policy has a function or measure {quote(name)}. "
                f"Plugins not in the policy: {clip(', '.join(self._excluded), 120)}."
            )
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return name in self._usable

    def __iter__(self) -> Iterator[str]:
        return iter(self._usable)

    def __len__(self) -> int:
        return len(self._usable)
