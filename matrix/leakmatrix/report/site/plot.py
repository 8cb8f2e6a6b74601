"""A small line chart as inline SVG. A report can have 200,000 of them, so series stay in columns."""

import math
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import NamedTuple

import msgspec
from markupsafe import Markup

WIDTH, HEIGHT = 380, 220
LEFT, RIGHT, TOP, BOTTOM = 76, 360, 10, 178
LEAST_BYTES, LEAST_COUNT = 4096, 4
NEIGHBOUR_ROOM = LIMIT_ROOM = 1.25


class Curve(NamedTuple):
    x: list[int]  # never falling
    y: list[int]


@dataclass(slots=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    own: Curve
    neighbour: Curve  # within the steps of `own`
    is_count: bool = False
    least_span: float = 0
    floor: float = 0  # a rate to draw as a line
    limit: int = 0  # the level at which it stops
    limit_step: int = 0  # where it gets there, which may be after the run
    steps_per_tick: int = 1  # a watch's steps are milliseconds, and its axis is in seconds


def svg(chart: Chart) -> Markup:
    own = chart.own
    first, last = (
        own.x[0],
        max(own.x[-1], own.x[0] + 1, round(LIMIT_ROOM * chart.limit_step) * (chart.limit_step > own.x[-1])),
    )
    low = min(0, *own.y)
    high = max(low + (LEAST_COUNT if chart.is_count else max(LEAST_BYTES, chart.least_span)), chart.limit, *own.y)
    # The scale is the cell's own, so that no neighbour flattens its curve.
    high = max([high, *(min(value, NEIGHBOUR_ROOM * high) for value in chart.neighbour.y)])
    low, high, value_axis = _value_axis(low, high, chart.is_count)

    def line(name: str, curve: Curve) -> str:
        if len(curve.x) < 2:
            return ""
        width, steps, height, span = RIGHT - LEFT, last - first, BOTTOM - TOP, high - low
        xs = [LEFT + (x - first) * width // steps for x in curve.x]
        points = _corners(xs, [BOTTOM - (y - low) * height // span for y in curve.y])
        return f'<polyline class="{name}" points="{msgspec.json.encode(points)[1:-1].decode()}"/>'

    floor = Curve([first, last], [0, round(chart.floor * (last - first))]) if chart.floor else Curve([], [])
    others = line("floor", _framed(floor, low, high)) + line("neighbour", _framed(chart.neighbour, low, high))
    if chart.limit:
        others += line("limit", Curve([first, last], [chart.limit] * 2))
        if chart.limit_step > own.x[-1]:
            others += line("projected", Curve([own.x[-1], chart.limit_step, last], [own.y[-1], *[chart.limit] * 2]))
    axes = value_axis + _step_axis(first, last, chart.steps_per_tick)
    return Markup(f"{_opening(chart.title, chart.x_label, chart.y_label)}{axes}{others}{line('own', own)}</svg>")


def _corners(xs: list[int], ys: list[int]) -> list[int]:
    """As x, y, x, y. A point inside a level stretch draws nothing, and most curves are mostly level."""
    points = [xs[0], ys[0]]
    for x, before, y, after in zip(xs[1:], ys, ys[1:], [*ys[2:], None], strict=False):
        if not before == y == after:
            points += x, y
    return points


def _framed(curve: Curve, low: int, high: int) -> Curve:
    """It ends where it leaves by the top, and lies along the bottom where it is lower."""
    x, y = curve.x, [max(low, value) for value in curve.y]
    end = next((row for row, value in enumerate(y) if value > high), None)
    if end is None:
        return Curve(x, y)
    if not end:
        return Curve([], [])
    leaves = x[end - 1] + (x[end] - x[end - 1]) * (high - y[end - 1]) // (y[end] - y[end - 1])
    return Curve([*x[:end], leaves], [*y[:end], high])


@lru_cache(maxsize=256)
def _opening(title: str, x_label: str, y_label: str) -> str:
    title, x_label, y_label = map(escape, (title, x_label, y_label))
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}: {y_label} against {x_label}">'
        f'<text x="{(LEFT + RIGHT) // 2}" y="{HEIGHT - 5}">{x_label}</text>'
        f'<text transform="rotate(-90)" x="{-(TOP + BOTTOM) // 2}" y="12">{y_label}</text>'
    )


@lru_cache(maxsize=256)
def _step_axis(first: int, last: int, per_tick: int) -> str:
    stride = _round_stride((last - first) / per_tick) * per_tick
    labels = ""
    for step in range(-(-first // stride) * stride, last + 1, stride):
        x = LEFT + (step - first) * (RIGHT - LEFT) // (last - first)
        labels += f'<text x="{x}" y="{BOTTOM + 17}">{_short(step // per_tick, last // per_tick)}</text>'
    return labels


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
    lines, labels = "", ""
    for value in range(-(-bottom // tick) * tick, top + 1, tick):
        y = BOTTOM - (value - bottom) * (BOTTOM - TOP) // (top - bottom)
        label = f"{value // 1024**power} {unit}" if unit and value else _short(value, top)
        lines += f"M{LEFT} {y}H{RIGHT}"
        labels += f'<text x="{LEFT - 6}" y="{y + 4}">{label}</text>'
    return f'<path d="{lines}"/><g class="y">{labels}</g>'


def _round_stride(span: float) -> int:
    """1, 2 or 5 times a power of ten, giving at most five intervals."""
    power: int = 10 ** max(0, math.floor(math.log10(span / 5)))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if span <= 5 * power * factor)


def _short(count: int, largest: int) -> str:
    for suffix, unit, least in (("M", 10**6, 10**6), ("k", 10**3, 10**4)):
        if count and largest >= least:
            return f"{count / unit:g}{suffix}"
    return f"{count:,}"
