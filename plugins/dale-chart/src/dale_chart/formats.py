"""A specification as the bytes of a file."""

import html
import re
from collections.abc import Callable

from dale_chart.channels import Spec, printable

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>svg {{ display: block; margin: 2rem auto; max-width: 100%; height: auto }}</style>
{svg}
</html>
"""


def draw(spec: Spec) -> str:
    """The chart as SVG. Nothing may be fetched."""
    # Imported here, since it holds a whole JavaScript engine.
    import vl_convert

    svg = vl_convert.vegalite_to_svg(spec, vl_version="6.4", allowed_base_urls=[])
    # Vega numbers its gradients and clips through the life of the process.
    numbers: dict[str, int] = {}

    def renumbered(found: re.Match[str]) -> str:
        return f"{found[1]}{numbers.setdefault(found[2], len(numbers))}"

    return re.sub(r'(<[^<>]*?(?: id="|url\(#)(?:gradient_|clip))([0-9]+)', renumbered, svg)


def _png(svg: str, _title: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg, scale=2)


FORMATS: dict[str, Callable[[str, str], bytes]] = {
    ".svg": lambda svg, _title: svg.encode(),
    ".png": _png,
    ".html": lambda svg, title: _PAGE.format(title=html.escape(printable(title)), svg=svg).encode(),
}
