"""A small line chart as inline SVG. A report can have 200,000 of them, so series stay in columns."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import NamedTuple

import msgspec
from markupsafe import Markup

WIDTH, HEIGHT = 380, 220
LEFT, RIGHT, TOP, BOTTOM = 76, 360, 10, 178
LEAST_BYTES, LEAST_COUNT = 4096, 4


class Curve(NamedTuple):
    x: list[int]  # never falling
    y: list[int]


@dataclass(slots=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    own: Curve
    neighbour: Curve
    is_count: bool = False
    least_span: float = 0


def svg(chart: Chart) -> Markup:
    own = chart.own
    first, last = own.x[0], max(own.x[-1], own.x[0] + 1)
    neighbour = _within(chart.neighbour, first, last)
    low = min(0, *own.y, *neighbour.y)
    high = max(low + (LEAST_COUNT if chart.is_count else max(LEAST_BYTES, chart.least_span)), *own.y, *neighbour.y)
    low, high, value_axis = _value_axis(low, high, chart.is_count)

    def line(name: str, curve: Curve) -> str:
        if len(curve.x) < 2:
            return ""
        width, steps, height, span = RIGHT - LEFT, last - first, BOTTOM - TOP, high - low
        points = curve.x * 2
        points[0::2] = [LEFT + (x - first) * width // steps for x in curve.x]
        points[1::2] = [BOTTOM - (y - low) * height // span for y in curve.y]
        return f'<polyline class="{name}" points="{msgspec.json.encode(points)[1:-1].decode()}"/>'

    opening = _opening(chart.title, chart.x_label, chart.y_label)
    return Markup(
        f"{opening}{value_axis}{_step_axis(first, last)}{line('neighbour', neighbour)}{line('own', own)}</svg>"
    )


def _within(curve: Curve, first: int, last: int) -> Curve:
    """A longer run is cut at the edge of the plot."""
    start, end = bisect_left(curve.x, first), bisect_right(curve.x, last)
    x, y = curve.x[start:end], curve.y[start:end]
    if x and end < len(curve.x):
        y.append(y[-1] + (curve.y[end] - y[-1]) * (last - x[-1]) // (curve.x[end] - x[-1]))
        x.append(last)
    return Curve(x, y)


@lru_cache(maxsize=256)
def _opening(title: str, x_label: str, y_label: str) -> str:
    title, x_label, y_label = map(escape, (title, x_label, y_label))
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}: {y_label} against {x_label}">'
        f'<text x="{(LEFT + RIGHT) // 2}" y="{HEIGHT - 5}">{x_label}</text>'
        f'<text transform="rotate(-90)" x="{-(TOP + BOTTOM) // 2}" y="12">{y_label}</text>'
    )


@lru_cache(maxsize=4)
def _step_axis(first: int, last: int) -> str:
    stride = _round_stride(last - first)
    parts = []
    for step in range(-(-first // stride) * stride, last + 1, stride):
        x = LEFT + (step - first) * (RIGHT - LEFT) // (last - first)
        parts.append(f'<path d="M{x} {BOTTOM}v4"/><text x="{x}" y="{BOTTOM + 17}">{_short(step, last)}</text>')
    return "".join(parts)


def _value_axis(low: int, high: float, is_count: bool) -> tuple[int, int, str]:
    """Its two ends, and its drawing. It ends on a tick above, and below too unless the dip under zero is slight."""
    power = 0 if is_count else min(4, int(math.log((high - low) / 2.5, 1024)))
    stride = _round_stride((high - low) / 1024**power)
    tick: int = stride * 1024**power
    bottom = low if -4 * low < tick else low // tick * tick
    top = math.ceil(high / tick) * tick
    return (
        bottom,
        top,
        _gridlines(bottom, top, tick, "" if is_count else ("B", "KiB", "MiB", "GiB", "TiB")[power], power),
    )


@lru_cache(maxsize=1024)
def _gridlines(bottom: int, top: int, tick: int, unit: str, power: int) -> str:
    parts = []
    for value in range(-(-bottom // tick) * tick, top + 1, tick):
        y = BOTTOM - (value - bottom) * (BOTTOM - TOP) // (top - bottom)
        label = f"{value // 1024**power} {unit}" if unit and value else _short(value, top)
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}"/><text class="y" x="{LEFT - 6}" y="{y + 4}">{label}</text>')
    return "".join(parts)


def _round_stride(span: float) -> int:
    """1, 2 or 5 times a power of ten, giving at most five intervals."""
    power: int = 10 ** max(0, math.floor(math.log10(span / 5)))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if span <= 5 * power * factor)


def _short(count: int, largest: int) -> str:
    for suffix, unit, least in (("M", 10**6, 10**6), ("k", 10**3, 10**4)):
        if count and largest >= least:
            return f"{count / unit:g}{suffix}"
    return f"{count:,}"
