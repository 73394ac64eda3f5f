"""A drawing surface for report figures, measured in points from the top left.

Shapes gather into one path per colour, and text into one artist that skips matplotlib's
layout: a heat map with a number in every cell then takes milliseconds. The text stays
text in the SVG, so any script shows in the reader's own fonts, and `$` is never mathematics.
"""

import io
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from cohortree.report.colors import INK, LINE, WHITE
from cohortree.report.wording import printable

WIDTH = 740.0
"""The width of a figure that fills the page."""
FONT_SIZE = 9.5

Point = tuple[float, float]
Align = Literal["left", "center", "right"]

_BOLD_WIDTH = 1.2
_FONTS = ["Helvetica", "Arial", "sans-serif"]
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class _Style(NamedTuple):
    size: float
    color: str
    align: Align
    bold: bool
    angle: float


class Canvas:
    """Boxes lie under lines, lines under dots, and text is on top. Boxes must not overlap."""

    def __init__(self) -> None:
        self._boxes: dict[str, list[Sequence[Point]]] = defaultdict(list)
        self._lines: dict[tuple[str, float], list[Sequence[Point]]] = defaultdict(list)
        self._dots: list[tuple[Path, str, str]] = []
        self._texts: dict[_Style, list[tuple[float, float, str]]] = defaultdict(list)

    def box(self, x: float, y: float, width: float, height: float, color: str) -> None:
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        self._boxes[color].append(corners)

    def line(self, *points: Point, color: str = LINE, width: float = 0.8) -> None:
        self._lines[color, width].append(points)

    def dot(self, x: float, y: float, radius: float, color: str, edge: str = WHITE) -> None:
        self._dots.append((Path.circle((x, y), radius), color, edge))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        size: float = FONT_SIZE,
        color: str = INK,
        align: Align = "left",
        bold: bool = False,
        angle: float = 0,
    ) -> None:
        """Write one line, centred on `y` unless it is turned."""
        baseline = y if angle else y + 0.35 * size
        self._texts[_Style(size, color, align, bold, angle)].append((x, baseline, printable(text)))

    def legend(self, y: float, entries: Iterable[tuple[str, str]], title: str = "") -> float:
        """A key of names and colours that wraps at the page's width. Gives its last row's y."""
        if title:
            title = shorten(title, 220)
            self.text(0, y, title, bold=True)
        x = start = _BOLD_WIDTH * text_width(title) + 10 if title else 0
        for name, color in entries:
            name = shorten(name, 220)
            if x + 14 + text_width(name) > WIDTH:
                x, y = start, y + 15
            self.box(x, y - 5, 10, 10, color)
            self.text(x + 14, y, name)
            x += text_width(name) + 28
        return y

    def svg(self, width: float, height: float) -> str:
        """The drawing as an SVG document, the same on every run."""
        # A margin keeps strokes at the very edge whole.
        place = Affine2D().scale(1, -1).translate(2, height + 2)
        size = ((width + 4) / 72, (height + 4) / 72)
        figure = Figure(size, dpi=72, facecolor=WHITE, frameon=True)
        figure.set_layout_engine("none")
        layers: list[Artist] = []
        if self._boxes:
            outlines = [_one_path(boxes) for boxes in self._boxes.values()]
            layers.append(PathCollection(outlines, facecolors=list(self._boxes), edgecolors="none"))
        if self._lines:
            strokes = [_one_path(lines) for lines in self._lines.values()]
            colors, widths = zip(*self._lines, strict=True)
            layers.append(PathCollection(strokes, facecolors="none", edgecolors=colors, lw=widths))
        if self._dots:
            circles, fills, edges = zip(*self._dots, strict=True)
            layers.append(PathCollection(circles, facecolors=fills, edgecolors=edges, lw=0.8))
        for order, layer in enumerate([*layers, _Texts(self._texts)]):
            layer.set(transform=place, zorder=order)
            figure.add_artist(layer)
        document = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "font.sans-serif": []}):
            svg = FigureCanvasSVG(figure)
            svg.print_svg(document, metadata=NO_METADATA)  # type: ignore[no-untyped-call]
        return document.getvalue()


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """About how wide the text will be. The reader's fonts decide, so it errs on the wide side."""
    return size * sum(map(_character_width, text))


def shorten(text: str, width: float, size: float = FONT_SIZE) -> str:
    """The text, cut with an ellipsis if it would be wider than this."""
    used = 0.0
    if text_width(text, size) > width:
        for position, character in enumerate(text):
            used += size * _character_width(character)
            if used > width - size:
                return text[:position].rstrip() + "…"
    return text


def _one_path(shapes: list[Sequence[Point]]) -> Path:
    moves = [Path.LINETO if step else Path.MOVETO for shape in shapes for step in range(len(shape))]
    path = Path([point for shape in shapes for point in shape], moves)
    path.should_simplify = False
    return path


def _character_width(character: str) -> float:
    if character in " .,:;'!|()-ijlftrI":
        return 0.33
    if character in "mwMW%@" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.72 if character.isupper() else 0.57


class _Texts(Artist):
    def __init__(self, texts: dict[_Style, list[tuple[float, float, str]]]) -> None:
        super().__init__()
        self._texts = texts

    def draw(self, renderer: RendererBase) -> None:
        _, height = renderer.get_canvas_width_height()
        pen = renderer.new_gc()
        for style, texts in self._texts.items():
            pen.set_foreground(style.color)
            # The SVG renderer takes the alignment from this and leaves it to the viewer.
            anchor = Text(
                fontfamily=_FONTS,
                fontsize=style.size,
                fontweight="bold" if style.bold else "normal",
                horizontalalignment=style.align,
                rotation_mode="anchor",
            )
            font = anchor.get_fontproperties()
            places = self.get_transform().transform([text[:2] for text in texts]).tolist()
            for (x, y), (_, _, text) in zip(places, texts, strict=True):
                anchor.set_position((x, y))
                renderer.draw_text(pen, x, height - y, text, font, style.angle, mtext=anchor)
        pen.restore()
