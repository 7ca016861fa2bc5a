"""Charts, read back from the files that they are written to."""

import math
import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from datetime import date
from decimal import Decimal
from xml.etree import ElementTree

import pytest

import dale
from dale.testing import assert_conforms
from dale_chart import spreads

SVG = "{http://www.w3.org/2000/svg}"
MARKS = {
    "bar": {"x": "name", "y": "n", "color": "kind"},
    "line": {"x": "name", "y": "n", "color": "kind"},
    "scatter": {"x": "n", "y": "n", "color": "name"},
    "histogram": {"x": "n", "color": "name"},
    "box": {"x": "name", "y": "n"},
    "heatmap": {"x": "name", "y": "kind", "color": "n"},
}


@pytest.fixture
def draw(tmp_path):
    def drawn(rows, mark, suffix=".svg", **params):
        step = {"primitive": "chart", "handle": "t", "mark": mark, "destination": "picture", **params}
        path = tmp_path / f"picture{suffix}"
        dale.run_plan({"version": 1, "steps": [step]}, t=rows, out={"picture": path})
        return path.read_bytes()

    return drawn


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def shapes(svg, kind):
    groups = ElementTree.fromstring(svg).iter(f"{SVG}g")
    return [path for g in groups if f"mark-{kind} role-mark" in g.get("class", "") for path in g]


def heights(svg):
    return [float(re.search(r"v([\d.]+)", bar.get("d"))[1]) for bar in shapes(svg, "rect")]


def column(values):
    return dale.Column("v", dale.to_series(values))


def test_the_family_conforms():
    assert_conforms("dale-chart")


def test_bars_keep_the_order_of_the_rows_and_are_to_scale(draw):
    svg = draw([{"k": "b", "v": Decimal("1234.50")}, {"k": "a", "v": Decimal("617.25")}], "bar", x="k", y="v")
    assert [text for text in texts(svg) if text in ("a", "b", "1,234.50")] == ["b", "a", "1,234.50"]
    assert heights(svg)[0] == pytest.approx(2 * heights(svg)[1])


def test_rows_that_share_a_bar_are_added_exactly_and_the_axis_says_so(draw):
    rows = [{"k": "a", "v": 2**62}, {"k": "a", "v": 2**62 + 1}]
    assert {"Sum of v", f"{2**63 + 1:,}"} <= set(texts(draw(rows, "bar", x="k", y="v")))


def test_what_cannot_be_drawn_is_counted_on_the_chart(draw):
    rows = [
        {"k": "Feb", "v": 1.0},
        {"k": "Mar", "v": None},
        {"k": "Apr", "v": math.inf},
        {"k": None, "v": 2.0},
    ]
    shown = set(texts(draw(rows, "bar", x="k", y="v")))
    assert {"Mar", "Apr", "(missing)", "Not shown, for want of a value: 2 rows."} <= shown


def test_a_line_runs_in_time_order_and_breaks_at_a_gap(draw):
    rows = [{"day": f"2025-0{n}-01", "v": v} for n, v in [(5, 1), (1, 2), (2, 3), (3, None), (4, 5)]]
    svg = draw(rows, "line", x="day", y="v")
    (path,) = (each.get("d") for each in shapes(svg, "line"))
    across = [float(x) for x in re.findall(r"[ML]([\d.]+),", path)]
    assert path.count("M") == 2 and across == sorted(across) and "Jan 2025" in texts(svg)


def test_a_histogram_counts_each_value_in_its_own_range():
    values = [Decimal(n * n % 100) / 100 for n in range(500)]
    bars = spreads.histogram(column(values), None, 10).rows
    found = {round(start * 10): count for start, count in bars.select("x", "y").rows()}
    assert found == Counter(int(value * 10) for value in values)


def test_a_box_has_quartiles_whiskers_and_outliers():
    values = [-40, 1, 2, 3, 5, 8, 9, 11, 14, 90]
    figure = spreads.box(column(values), None)
    q1, median, q3 = statistics.quantiles(values, method="inclusive")
    assert figure.rows.select("low", "q1", "x", "q3", "high").row(0) == (1, q1, median, q3, 14)
    assert [point["x"] for point in figure.layers[-1]["data"]["values"]] == [-40, 90]


def test_a_heat_map_counts_rows_if_it_has_no_numbers(draw):
    svg = draw([{"a": "p", "b": "q"}] * 37 + [{"a": "r", "b": "q"}] * 13, "heat_map", x="a", y="b")
    assert [each.text for each in shapes(svg, "text")] == ["37", "13"]


@pytest.mark.parametrize("mark", MARKS)
def test_cells_and_field_names_stay_text(draw, mark):
    cells = [
        "</text><script>a()</script>",
        "__proto__",
        "constructor",
        "'+datum.x+'\\",
        '"]]>&amp;',
        "url(#clip7)",
    ]
    names = {"name": 'a.b[0]"\\<i>', "n": "'); x('&", "kind": "toString"}
    rows = [dict(zip(names.values(), (cell, n, "k\x00\n"), strict=True)) for n, cell in enumerate(cells)]
    params = {key: names[field] for key, field in MARKS[mark].items()}
    page = draw(rows, mark, ".html", title="</title><img src=x>", **params).decode()
    svg = page[page.index("<svg") : page.index("</html>")]
    assert {*cells, *params.values(), "</title><img src=x>"} <= set(texts(svg))
    assert not re.search("<script|<img|<i>|href=", page)


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("values", [[], [None], [0], [1e300, -1e300], [1e-300, 2e-300]])
def test_few_or_extreme_values_are_drawn(draw, mark, values):
    svg = draw([{"name": "a", "kind": "k", "n": n} for n in values], mark, **MARKS[mark])
    assert b"NaN" not in svg
    assert any("nothing to draw" in text for text in texts(svg) if text) == (not values or values == [None])


@pytest.mark.parametrize(
    ("mark", "params"),
    [
        ("bar", {"x": "name", "y": "n"}),
        ("bar", {"x": "few", "y": "n", "color": "other"}),
        ("line", {"x": "n", "y": "n"}),
        ("line", {"x": "few", "y": "n", "color": "few"}),
        ("scatter", {"x": "n", "y": "n"}),
        ("box", {"x": "few", "y": "n"}),
        ("heatmap", {"x": "n", "y": "few"}),
    ],
)
def test_more_marks_than_can_be_read_are_refused(draw, tmp_path, mark, params):
    rows = [{"name": f"c{n}", "n": n, "few": n % 71, "other": n % 10} for n in range(10_001)]
    with pytest.raises(dale.InvalidParamsError, match="too many to read"):
        draw(rows, mark, **params)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mark", ["histogram", "box"])
def test_summaries_take_any_number_of_rows(draw, mark):
    assert len(draw([{"n": 1 / n} for n in range(1, 100_000)], mark, x="n")) < 60_000


def test_wrong_fields_and_formats_are_refused(draw):
    rows = [{"k": "a", "v": 1}]
    with pytest.raises(dale.TypeMismatchError, match="'k' is str"):
        draw(rows, "scatter", x="k", y="v")
    with pytest.raises(dale.InvalidParamsError, match="needs 'y'"):
        draw(rows, "line", x="k")
    with pytest.raises(dale.ExportError, match=r"\.svg, \.png or \.html"):
        draw(rows, "bar", ".pdf", x="k", y="v")


@pytest.mark.parametrize(
    ("suffix", "start"), [(".svg", b"<svg"), (".PNG", b"\x89PNG"), (".html", b"<!doctype")]
)
def test_the_same_rows_give_the_same_bytes(draw, suffix, start):
    rows = [{"a": date(2025, 1, 1 + n % 5), "b": n % 3, "v": n / 7} for n in range(300)]
    first, second = (draw(rows, "heatmap", suffix, x="a", y="b", color="v") for _ in range(2))
    assert first == second and first.startswith(start)


def test_the_machines_time_zone_changes_nothing(draw, tmp_path):
    rows = [{"at": f"2025-03-{n:02}T23:30:00", "v": n} for n in range(1, 30)]
    step = {"primitive": "chart", "mark": "line", "x": "at", "y": "v", "destination": "picture"}
    code = f"import dale; dale.run_plan({ {'version': 1, 'steps': [step]} }, t={rows}, out='far.svg')"
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, "TZ": "Pacific/Apia"}, check=True
    )
    assert (tmp_path / "far.svg").read_bytes() == draw(rows, "line", x="at", y="v")
