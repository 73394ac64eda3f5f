"""A report's small multiples of cohorts. Sixty of matplotlib's axes would take seconds to draw."""

import math
from collections.abc import Sequence

import numpy as np

from cohortree.report.canvas import WIDTH, Canvas, shorten, text_width
from cohortree.report.colors import CATEGORIES, QUIET, RULE, WHITE, blend
from cohortree.report.scales import Scale, round_ticks
from cohortree.report.trends.curves import Curve, is_wide

_COLOR = CATEGORIES[1]
_DOT = blend(WHITE, _COLOR, 0.55)
_HEIGHT = 150.0
_TICK_SIZE = 8.0
_MARGIN = 0.04
# The seven digits of a label could not tell apart the levels of a relative range below this.
_FLAT = 1e-5


def grid(count: int) -> tuple[int, int, float]:
    """The rows and columns for this many panels, and the height of a row."""
    columns = 2 if count in (1, 2, 4) else 3
    return math.ceil(count / columns), columns, _HEIGHT * (3 / columns) ** 0.5


def title_size(shown: Sequence[Curve], width: float) -> float:
    return 9.5 if max(text_width(curve.name) for curve in shown) < width else 7.5


def changes_size(curve: Curve, width: float) -> float:
    return 8.5 * min(1, width / text_width(curve.summary(), 8.5))


def panels_svg(shown: Sequence[Curve], label: str) -> str:
    canvas, (rows, columns, height) = Canvas(), grid(len(shown))
    pitch = (WIDTH - 16) / columns
    years = np.concatenate([curve.points["x"].to_numpy() for curve in shown])
    span = _padded(float(years.min()), float(years.max()))
    width, size = pitch - 54, title_size(shown, pitch - 54)
    ticks = _time_ticks(span, width, are_whole=years.dtype.kind != "f")
    for index, curve in enumerate(shown):
        row, column = divmod(index, columns)
        left, top = 60 + column * pitch, row * height
        bottom = top + height - 24
        canvas.text(left, top + 8, shorten(curve.name, width, size), size=size, bold=True)
        canvas.text(left, top + 21, curve.summary(), size=changes_size(curve, width), color=QUIET)
        across = Scale(span, left, left + width)
        canvas.line((left, top + 30), (left, bottom), (across.end, bottom), color=QUIET, width=0.6)
        for tick, text in ticks.items():
            canvas.line((across(tick), bottom), (across(tick), bottom + 2), color=QUIET, width=0.6)
            canvas.text(across(tick), bottom + 9, text, size=_TICK_SIZE, align="center")
        _draw_curve(canvas, curve, across, _draw_levels(canvas, curve, across, bottom, top + 30))
    canvas.text(9, rows * height / 2, label, align="center", angle=90)
    return canvas.svg(WIDTH, rows * height)


def _time_ticks(span: tuple[float, float], width: float, are_whole: bool) -> dict[float, str]:
    """Round times and their labels, as many as have room."""
    ticks = _inside(round_ticks(*span, 6), *span)
    labeled = [(tick, f"{tick:.14g}") for tick in ticks if tick.is_integer() or not are_whole]
    if len(labeled) < 2:
        return dict(labeled)
    room = width * (labeled[1][0] - labeled[0][0]) / (span[1] - span[0])
    widest = max(text_width(text, _TICK_SIZE) for _, text in labeled)
    return dict(labeled[:: math.ceil((widest + _TICK_SIZE) / room)])


def _draw_levels(canvas: Canvas, curve: Curve, across: Scale, bottom: float, top: float) -> Scale:
    values = np.concatenate([curve.dots()[1], *(y for _, y in curve.lines())])
    low, high = float(values.min()), float(values.max())
    if is_wide([curve]) and low > 0:
        low, high = (math.exp(end) for end in _padded(math.log(low), math.log(high)))
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
        steps = (1,) if high > 100 * low else (1, 2, 5)
        ticks = [step * 10.0**power for power in powers[:: len(powers) // 6 + 1] for step in steps]
        upward = Scale((low, high), bottom, top, math.log)
    else:
        low, high = _padded(low, high, least=_FLAT * abs(high))
        ticks, upward = round_ticks(low, high, 5), Scale((low, high), bottom, top)
    for tick in _inside(ticks, low, high):
        y = upward(tick)
        canvas.line((across.start, y), (across.end, y), color=RULE, width=0.6)
        canvas.text(across.start - 4, y, f"{tick:z,.7g}", size=_TICK_SIZE, align="right")
    return upward


def _draw_curve(canvas: Canvas, curve: Curve, across: Scale, upward: Scale) -> None:
    for x, y, is_odd in zip(*(values.tolist() for values in curve.dots()), strict=True):
        canvas.dot(across(x), upward(y), 1.1, *((WHITE, _COLOR) if is_odd else (_DOT, _DOT)))
    for xs, ys in curve.lines():
        points = zip(map(across, xs.tolist()), map(upward, ys.tolist()), strict=True)
        canvas.line(*points, color=_COLOR, width=1.6, on_top=True)
    for x, y in zip(*curve.bends(), strict=True):
        canvas.diamond(across(x), upward(y), 2.6, _COLOR)


def _padded(low: float, high: float, least: float = 0) -> tuple[float, float]:
    """The range with margins. One no wider than `least` is taken for a single value."""
    margin = _MARGIN * (high - low if high - low > least else abs(high) or 1)
    return low - margin, high + margin


def _inside(ticks: Sequence[float], low: float, high: float) -> list[float]:
    return [tick for tick in ticks if low <= tick <= high]
