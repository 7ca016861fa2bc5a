"""Times as an SVG chart: a row for each job and a dot for each contender, on a logarithmic axis."""

import math

COLOURS = ("#1a7f45", "#2f6fd0", "#d08a00", "#b3332b")
WIDTH, LEFT, RIGHT, TOP, ROW = 720, 110, 690, 70, 30


def draw(title, seconds):
    """`seconds` holds each contender's time for each job."""
    times = [time for row in seconds.values() for time in row.values()]
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)))
    bottom = TOP + ROW * len(seconds)

    def x(time):
        return round(LEFT + (math.log10(time) - low) / (high - low) * (RIGHT - LEFT), 1)

    parts = [f'<text x="12" y="24" font-weight="bold">{title}</text>']
    for place, label in enumerate(next(iter(seconds.values()))):
        left = LEFT + 130 * place
        parts.append(_dot(left, 48, place) + f'<text x="{left + 12}" y="53">{label}</text>')
    for tick in (10**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick)} {TOP}V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x(tick)}" y="{bottom + 18}" text-anchor="middle">{tick:g} s</text>')
    for number, (job, row) in enumerate(seconds.items()):
        y = TOP + ROW * number + ROW // 2
        parts.append(f'<text x="12" y="{y + 5}">{job}</text><path d="M{LEFT} {y}H{RIGHT}" stroke="#eee"/>')
        parts += reversed([_dot(x(time), y, place) for place, time in enumerate(row.values())])
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" width="{WIDTH}"'
    paper = 'font-family="sans-serif" font-size="14"><rect width="100%" height="100%" fill="white"/>'
    return "\n".join([f"{opening} {paper}", *parts, "</svg>\n"])


def _dot(x, y, place):
    return f'<circle cx="{x}" cy="{y}" r="6" fill="{COLOURS[place]}" stroke="white"/>'
