"""A small line chart as inline SVG."""

import math
from dataclasses import dataclass

from markupsafe import Markup, escape

Points = list[tuple[int, int]]
WIDTH, HEIGHT = 380, 220
LEFT, RIGHT, TOP, BOTTOM = 76, 360, 10, 178
LEAST_BYTES, LEAST_COUNT = 4096, 4


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    own: Points  # in the order of x
    neighbour: Points
    is_count: bool = False
    least_span: float = 0


def svg(chart: Chart) -> Markup:
    first, last = chart.own[0][0], max(chart.own[-1][0], chart.own[0][0] + 1)
    neighbour = _within(chart.neighbour, first, last)
    values = [value for _, value in chart.own + neighbour]
    low = min(0, min(values))
    high = max(*values, low + (LEAST_COUNT if chart.is_count else max(LEAST_BYTES, chart.least_span)))
    y_ticks = _value_ticks(low, high, chart.is_count)
    low, high = min(low, y_ticks[0][0]), max(high, y_ticks[-1][0])
    x_scale, y_scale = (RIGHT - LEFT) / (last - first), (BOTTOM - TOP) / (high - low)

    parts = []
    for value, label in y_ticks:
        y = round(BOTTOM - (value - low) * y_scale)
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}"/><text class="y" x="{LEFT - 6}" y="{y + 4}">{label}</text>')
    stride = _round_stride(last - first)
    for step in range(-(-first // stride) * stride, last + 1, stride):
        x = round(LEFT + (step - first) * x_scale)
        parts.append(f'<path d="M{x} {BOTTOM}v4"/><text x="{x}" y="{BOTTOM + 17}">{_short(step)}</text>')
    for name, points in (("neighbour", neighbour), ("own", chart.own)):
        if len(points) > 1:
            line = [f"{round(LEFT + (x - first) * x_scale)},{round(BOTTOM - (y - low) * y_scale)}" for x, y in points]
            parts.append(f'<polyline class="{name}" points="{" ".join(dict.fromkeys(line))}"/>')
    x_label, y_label = escape(chart.x_label), escape(chart.y_label)
    return Markup(
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="{escape(chart.title)}: {y_label} against {x_label}">{"".join(parts)}'
        f'<text x="{(LEFT + RIGHT) // 2}" y="{HEIGHT - 5}">{x_label}</text>'
        f'<text transform="rotate(-90)" x="{-(TOP + BOTTOM) // 2}" y="12">{y_label}</text></svg>'
    )


def _within(points: Points, first: int, last: int) -> Points:
    """A longer run is cut at the edge of the plot."""
    inside = [point for point in points if first <= point[0] <= last]
    beyond = next((point for point in points if point[0] > last), None)
    if inside and beyond:
        x, y = inside[-1]
        inside.append((last, y + (beyond[1] - y) * (last - x) // (beyond[0] - x)))
    return inside


def _round_stride(span: float) -> int:
    """1, 2 or 5 times a power of ten, giving at most five intervals."""
    power: int = 10 ** max(0, math.floor(math.log10(span / 5)))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if span <= 5 * power * factor)


def _value_ticks(low: float, high: float, is_count: bool) -> list[tuple[int, str]]:
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    power = 0 if is_count else min(len(units) - 1, int(math.log((high - low) / 2.5, 1024)))
    stride = _round_stride((high - low) / 1024**power)
    ticks = range(math.ceil(low / 1024**power / stride), math.ceil(high / 1024**power / stride) + 1)
    return [
        (
            tick * stride * 1024**power,
            _short(tick * stride) if is_count or not tick else f"{tick * stride} {units[power]}",
        )
        for tick in ticks
    ]


def _short(count: int) -> str:
    for suffix, unit in (("M", 10**6), ("k", 10**3)):
        if abs(count) >= 10 * unit:
            return f"{count / unit:g}{suffix}"
    return f"{count:,}"
