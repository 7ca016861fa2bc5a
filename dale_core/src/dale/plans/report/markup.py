"""HTML built so that text is escaped unless it was made here."""

from html import escape


class Markup(str):
    """Finished HTML."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """An element. Write `class_` for `class`; a child that is `None` is left out."""
    spelt = "".join(f' {key.rstrip("_")}="{escape(str(value))}"' for key, value in attributes.items())
    inside = (c if isinstance(c, Markup) else escape(str(c)) for c in children if c is not None)
    return Markup(f"<{name}{spelt}>" + ("" if name == "img" else f"{''.join(inside)}</{name}>"))
