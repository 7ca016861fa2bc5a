"""Names for the fields that a step makes up."""

from collections.abc import Container


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, with as many underscores in front as it takes to be free."""
    while name in taken:
        name = f"_{name}"
    return name
