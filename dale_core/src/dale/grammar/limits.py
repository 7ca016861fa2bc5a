"""Size limits on what a step may hold, checked on the raw JSON before any recursive work."""

from typing import Any

MAX_LEVELS = 16
MAX_NODES = 256
MAX_LIST_ITEMS = 10_000
MAX_TEMPLATE_HOLES = 20
# Comparing two texts takes time in proportion to the product of their lengths.
MAX_SIMILARITY_CHARACTERS = 1_000
# The gate's ceiling on bytes, by default.
DEFAULT_CEILING = 500_000_000


def _is_comparison(items: list[Any]) -> bool:
    return len(items) in (2, 3) and isinstance(items[1], str)


def check_expression_size(raw: Any) -> Any:
    """Return `raw` if it is a small enough expression, or raise `ValueError`."""
    pending, nodes = [(raw, 0)], 0
    while pending:
        item, level = pending.pop()
        if isinstance(item, dict):
            # A case's branch is punctuation, not a node.
            if "when" not in item:
                level, nodes = level + 1, nodes + 1
            pending += [(inner, level) for inner in item.values()]
        elif isinstance(item, list):
            # A list inside a list is a comparison, or its constants.
            inner = [each for each in item[: MAX_NODES + 1] if isinstance(each, dict | list)]
            nodes += sum(isinstance(each, list) and _is_comparison(each) for each in inner)
            pending += [(each, level) for each in inner]
        if level > MAX_LEVELS:
            raise ValueError(f"nested more than {MAX_LEVELS} levels deep; split it over several steps")
        if nodes > MAX_NODES or len(pending) > 4 * MAX_NODES:
            raise ValueError(f"has more than {MAX_NODES} nodes; use 'in' with a list, or a join")
    return raw
