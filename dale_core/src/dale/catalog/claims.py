"""Who gets a primitive's name, a command's or a file suffix when several plugins claim it."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Generic, Protocol, TypeVar

from dale.catalog.curation.policy import Policy
from dale.errors import PolicyError, quote, suggest

# How like a real name an unknown one must be to count as a slip of the keys.
MISSPELT = 0.85


class Claim(Protocol):
    """Something that a plugin offers."""

    @property
    def distribution(self) -> str: ...

    @property
    def owner(self) -> str: ...


C = TypeVar("C", bound=Claim)


class Claims(Generic[C]):
    """Names of one `kind`, as in `[prefer.KIND]`. A contested one goes to the policy's choice or nobody."""

    def __init__(self, kind: str, claims: Iterable[tuple[str, C]], policy: Policy) -> None:
        self._kind = kind
        self.by_name: dict[str, list[C]] = {}
        for name, claim in sorted(claims, key=lambda pair: (pair[0], pair[1].owner)):
            if not policy.withholds(kind, name, claim.distribution):
                self.by_name.setdefault(name, []).append(claim)
        for (of_kind, name), distribution in policy.preferred.items():
            chosen = [claim for claim in self.by_name.get(name, ()) if claim.distribution == distribution]
            if of_kind == kind and chosen:
                self.by_name[name] = chosen

    def settled(self) -> dict[str, C]:
        """The names that have one claimant, sorted."""
        return {name: claims[0] for name, claims in self.by_name.items() if len(claims) == 1}

    def clashes(self) -> dict[str, str]:
        """For each contested name, a message that names the claimants and says how to choose."""
        return {name: self._clash(name, claims) for name, claims in self.by_name.items() if len(claims) > 1}

    def winner(self, name: str) -> C:
        """The only claimant of a claimed name."""
        first, *others = self.by_name[name]
        if others:
            raise PolicyError(self._clash(name, self.by_name[name]))
        return first

    def _clash(self, name: str, claims: Sequence[C]) -> str:
        return (
            f"{' and '.join(claim.owner for claim in claims)} each claim {quote(name)}, so neither is used. "
            "Remove one, or choose in a policy: list only one under [plugins], "
            f'or put "{name}" = "{claims[0].distribution}" under [prefer.{self._kind}].'
        )


def check_names(policy: Policy, table: str, known: Collection[str]) -> None:
    """A misspelt name would deny nothing, so each one in this table of a policy must be a real one."""
    for layer in policy.layers:
        named = {name for names in layer.document.get(table, {}).values() for name in names}
        # A plugin that the environment keeps out is never imported, so its names cannot be known.
        all_seen = layer.plugins.keys() <= policy.layers[0].plugins.keys()
        for name in sorted(named.difference(known)):
            if all_seen or get_close_matches(name[:100], known, cutoff=MISSPELT):
                repair = suggest(name, sorted(known))
                raise layer.error(f"[{table}] names {quote(name)}, which no listed plugin has. {repair}")


def check_preferences(policy: Policy, kind: str, offered: Iterable[tuple[str, Claim]]) -> None:
    """Raise if the policy gives a name to a plugin that does not claim it, as a misspelling would."""
    if not policy.preferred:
        return
    names = {(name, claim.distribution) for name, claim in offered}
    for (of_kind, name), distribution in policy.preferred.items():
        if of_kind == kind and (name, distribution) not in names:
            its_own = sorted(other for other, owner in names if owner == distribution)
            raise policy.error(
                f"[prefer.{kind}] gives {quote(name)} to {distribution}, which does not claim it. "
                f"{suggest(name, its_own)}"
            )
