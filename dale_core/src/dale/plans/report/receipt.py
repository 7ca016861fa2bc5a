"""The receipt, as a table."""

from collections.abc import Mapping

from dale.engine.receipt import Receipt
from dale.plans.report.markup import Markup, tag

_FOLDED_ABOVE = 12


def receipt_table(receipt: Receipt) -> Markup:
    """Who ran what and when, and the SHA-256 of each file."""
    facts = receipt.to_json()
    digests = facts["sha256"]
    rows = {
        "Run": tag("code", facts["run_id"]),
        "Started": facts["time"],
        "User": facts["user"],
        "Versions": ", ".join(f"{name} {version}" for name, version in facts["versions"].items()),
        "Plan": digests["plan"] and tag("code", digests["plan"]),
        **{name.capitalize(): _files(digests[name]) for name in ("policy", "lock", "inputs", "outputs")},
    }
    lines = (tag("tr", tag("th", name), tag("td", value)) for name, value in rows.items() if value)
    return tag("div", tag("table", *lines, class_="prose"), tag("p", "Digests are SHA-256.", class_="quiet"))


def _files(digests: Mapping[str, str | None]) -> Markup | None:
    lines = [
        tag("div", f"{name} ", tag("code", digest) if digest else "(no digest: a server, or changed since)")
        for name, digest in digests.items()
    ]
    if len(lines) > _FOLDED_ABOVE:
        return tag("details", tag("summary", f"{len(lines):,} files"), *lines)
    return tag("div", *lines) if lines else None
