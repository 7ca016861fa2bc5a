"""A diagram of how handles flowed: a row for each step, and a lane for each handle while it is in use."""

from dataclasses import dataclass
from itertools import count

from dale.engine.log import ActionLog
from dale.errors import clip
from dale.plans.report.markup import Markup, tag

_ROW, _LANE, _MAX_WIDTH = 34, 18, 120


@dataclass
class _Node:
    label: str
    detail: str
    status: str
    sources: list[int]
    lane: int = 0


def flow_diagram(log: ActionLog) -> Markup:
    """The lanes as SVG, beside labels that are ordinary text and so fit any screen."""
    nodes = _nodes(log)
    _assign_lanes(nodes)
    lanes = 1 + max((node.lane for node in nodes), default=0)
    pitch = min(_LANE, _MAX_WIDTH / lanes)

    def centre(row: int) -> tuple[float, float]:
        return round(8 + nodes[row].lane * pitch, 1), (row + 0.5) * _ROW

    lines, dots = [], []
    for row, node in enumerate(nodes):
        x, y = centre(row)
        dots.append(tag("circle", cx=x, cy=y, r=5, class_=node.status))
        for from_x, from_y in map(centre, node.sources):
            bend = y - _ROW / 2
            lines.append(tag("path", d=f"M{from_x} {from_y}V{y - _ROW}C{from_x} {bend} {x} {bend} {x} {y}"))
    drawing = tag("svg", *lines, *dots, width=round(lanes * pitch + 8), height=len(nodes) * _ROW, role="img")
    labels = [tag("li", tag("b", node.label), " ", tag("span", node.detail)) for node in nodes]
    return tag("div", drawing, tag("ul", *labels), class_="flow")


def _nodes(log: ActionLog) -> list[_Node]:
    nodes = [_Node(meta.summary, "given", "ok", []) for meta in log.inputs]
    rows = {meta.handle: row for row, meta in enumerate(log.inputs)}
    for entry in log.entries:
        label = entry.error.code if entry.error else entry.final_outcome.partition(":")[0]
        status = "cost_gate_exceeded" if entry.approved else entry.status
        detail = f"step {entry.number}, {clip(entry.primitive, 60)}"
        sources = [rows[name] for name in entry.reads if name in rows]
        nodes.append(
            _Node(entry.final_outcome if entry.handle and not entry.error else label, detail, status, sources)
        )
        if entry.handle:
            rows[entry.handle.handle] = len(nodes) - 1
    return nodes


def _assign_lanes(nodes: list[_Node]) -> None:
    last_use = {source: row for row, node in enumerate(nodes) for source in node.sources}
    busy_until: dict[int, int] = {}
    for row, node in enumerate(nodes):
        ending = [nodes[source].lane for source in node.sources if last_use[source] == row]
        node.lane = ending[0] if ending else next(n for n in count() if busy_until.get(n, -1) < row)
        busy_until[node.lane] = last_use.get(row, row)
