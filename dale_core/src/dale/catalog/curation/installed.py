"""What an installed distribution says about itself. None of its code runs here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from dale.errors import quote

CORE = "dale-core"
_GROUP = re.compile(r"^\s*\[dale\]", re.MULTILINE)
_HEADER = re.compile(r"^(name|version|requires-dist):[ \t]*(.*(?:\n[ \t].*)*)", re.MULTILINE | re.IGNORECASE)
_ON_CORE = re.compile(r"dale[-_.]+core(?![\w.-])\s*(?:\[.*?\])?(?P<versions>[^;@]*)", re.IGNORECASE)


def canonical(name: str) -> str:
    """A distribution's name as installers compare it: `Dale_Table` is `dale-table`."""
    return re.sub(r"[-_.]+", "-", name).lower()


def is_name(name: str) -> bool:
    """Whether a distribution could have this name."""
    return re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name) is not None


def is_range(versions: str) -> bool:
    """Whether this is a version range, such as `>=0.1,<0.2` or `*`."""
    try:
        in_range("0", versions)
    except ValueError:
        return False
    # `===` would accept any text at all.
    return re.fullmatch(r"[\w.*+!<>=~, -]*", versions) is not None


@cache
def core_version() -> str:
    """The version of the authoring API."""
    return metadata.version(CORE)


@cache
def in_range(version: str, versions: str) -> bool:
    """Whether `version` is within a range such as `>=0.1,<0.2`. A malformed range raises `ValueError`."""
    from packaging.specifiers import SpecifierSet
    from packaging.version import InvalidVersion, Version

    wanted = SpecifierSet("" if versions.strip() == "*" else versions)
    try:
        return wanted.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return not len(wanted)


@dataclass(frozen=True)
class Installed:
    """A plugin, or a distribution that one depends on."""

    name: str
    version: str
    requirements: tuple[str, ...]
    source: metadata.Distribution

    @property
    def entry_points(self) -> list[metadata.EntryPoint]:
        """One entry point for each object named, in a fixed order."""
        entries = {entry.value: entry for entry in self.source.entry_points.select(group="dale")}
        return [entries[value] for value in sorted(entries)]

    @property
    def core_ranges(self) -> dict[str, str]:
        """Each of its requirements on dale-core, with that requirement's version range."""
        matches = filter(None, map(_ON_CORE.match, self.requirements))
        return {found.string: found["versions"].strip(" ()") for found in matches}

    def unmet_requirement(self) -> str | None:
        """Why this dale-core will not do for the plugin, if it will not."""
        for requirement, versions in self.core_ranges.items():
            try:
                if versions and not in_range(core_version(), versions) and _applies(requirement):
                    return f"it needs {CORE}{versions}, and this is {core_version()}. Upgrade one of the two"
            except ValueError:
                return f"its requirement {quote(requirement)} is malformed"
        return None


def _applies(requirement: str) -> bool:
    # The full parser is slow to import, and only a requirement that seems unmet needs it.
    from packaging.requirements import Requirement

    marker = Requirement(requirement).marker
    return marker is None or marker.evaluate({"extra": ""})


def find_installed() -> list[Installed]:
    """The installed plugins, by name. Of two copies, the first on `sys.path` counts, as for an import."""
    found: dict[str, Installed] = {}
    for installed in _candidates():
        found.setdefault(installed.name, installed)
    return [found[name] for name in sorted(found)]


def find_distribution(name: str) -> Installed | None:
    """The installed distribution of this name, plugin or not."""
    return next(filter(None, map(_read, metadata.distributions(name=name))), None)


def _candidates() -> Iterator[Installed]:
    # `metadata.entry_points` would let one damaged distribution, plugin or not, stop them all.
    for source in metadata.distributions():
        if _GROUP.search(_text(source, "entry_points.txt")) and (installed := _read(source)):
            yield installed


def _read(source: metadata.Distribution) -> Installed | None:
    # `source.metadata` would parse each README as an email, at every start.
    headers = (_text(source, "METADATA") or _text(source, "PKG-INFO")).partition("\n\n")[0]
    fields: dict[str, list[str]] = {}
    for key, value in _HEADER.findall(headers):
        fields.setdefault(key.lower(), []).append(" ".join(value.split()))
    if "name" not in fields:
        return None
    version, requirements = fields.get("version", ["0"])[0], tuple(fields.get("requires-dist", ()))
    return Installed(canonical(fields["name"][0]), version, requirements, source)


def _text(source: metadata.Distribution, name: str) -> str:
    try:
        return source.read_text(name) or ""
    except (OSError, ValueError):
        return ""
