"""An A4 page that is written from the top down, in millimetres. Whatever is given as text stays text."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from reportlab import rl_config
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from custom_components.reports.pdf.fonts import runs_of, shaped, usual_font, width_of, wrapped

Colour = Sequence[int]
HEIGHT, LEFT, RIGHT = 297, 14, 196
WIDTH = RIGHT - LEFT
INK, QUIET, RULE, WASH, ACCENT = (24, 32, 42), (96, 108, 122), (205, 212, 220), (240, 244, 248), (22, 68, 114)
WHITE, AMBER, RED = (255, 255, 255), (154, 92, 0), (176, 36, 36)
_LEADING = 1.35
_INVISIBLE = 3


class Page:
    """``y`` is how far down the page has been written. Type sizes are in points."""

    def __init__(self, file: BinaryIO, title: str) -> None:
        rl_config.useA85 = 0  # encoding the pictures as ASCII would cost more than all the drawing
        self.canvas = Canvas(file, (210 * mm, HEIGHT * mm), invariant=True, initialFontName=usual_font().fontName)
        self.y = 0.0
        self.canvas.setTitle(_printable(title))
        self.canvas.setAuthor("")

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = 8,
        colour: Colour = INK,
        *,
        bold: bool = False,
        align: float = 0,
    ) -> float:
        """Write on the baseline ``y``, with the share ``align`` of the text to the left of ``x``. Gives its width."""
        if not (text := _printable(text)):
            return 0
        width, outlines = width_of(text, size, bold), shaped(text, size, bold)
        plain = all(ord(letter) in usual_font().face.charToGlyph for letter in text)
        start = (x - align * width) * mm, (HEIGHT - y) * mm
        self.canvas.setFillColorRGB(*_shares(colour))
        line = self.canvas.beginText(*start)
        if outlines is not None:
            self._fill(outlines, *start)
            line.setTextRenderMode(_INVISIBLE)
        # This is what a viewer searches and copies, even where the font lacks a letter.
        self.canvas.addLiteral(f"/Span <</ActualText <feff{text.encode('utf-16-be').hex()}>>> BDC" * (not plain))
        for font, run in runs_of(text, bold):
            line.setFont(font, size)
            line.textOut(run)
        line.setTextRenderMode(0)
        self.canvas.drawText(line)
        self.canvas.addLiteral("EMC" * (not plain))
        return width

    def paragraph(
        self,
        text: str,
        size: float = 8,
        colour: Colour = INK,
        *,
        lines: int = 2,
        x: float = LEFT,
        width: float = WIDTH,
        bold: bool = False,
    ) -> None:
        """Write below what is there, and shorten what needs more than ``lines``."""
        for line in wrapped(_printable(text), width, size, lines, bold):
            self.y += _LEADING * size / mm
            self.text(x, self.y, line, size, colour, bold=bold)

    def heading(self, title: str, aside: str = "") -> None:
        """Begin a section."""
        self.y += 7
        self.text(LEFT, self.y, title, 9.5, ACCENT, bold=True)
        self.text(RIGHT, self.y, aside, 6.5, QUIET, align=1)
        self.line([(LEFT, self.y + 1.4), (RIGHT, self.y + 1.4)], ACCENT)
        self.y += 3

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """Fill a rectangle, from its top left corner."""
        self.canvas.setFillColorRGB(*_shares(colour))
        self.canvas.rect(x * mm, (HEIGHT - y - height) * mm, width * mm, height * mm, stroke=0, fill=1)

    def dot(self, x: float, y: float, colour: Colour) -> None:
        """Mark a point."""
        self.canvas.setFillColorRGB(*_shares(colour))
        self.canvas.circle(x * mm, (HEIGHT - y) * mm, 0.75 * mm, stroke=0, fill=1)

    def line(
        self,
        points: Sequence[Sequence[float]] | np.ndarray,
        colour: Colour = RULE,
        points_wide: float = 0.5,
        fill: Colour | None = None,
    ) -> None:
        """Join points with a line, and perhaps fill what it encloses."""
        steps = " l ".join(f"{x * mm:.2f} {(HEIGHT - y) * mm:.2f}" for x, y in points).replace(" l ", " m ", 1)
        self.canvas.setStrokeColorRGB(*_shares(colour))
        self.canvas.setFillColorRGB(*_shares(fill or WHITE))
        self.canvas.addLiteral(f"{points_wide} w 1 j {steps} l {'b' if fill else 'S'}")

    @contextmanager
    def clipped(self, x: float, y: float, side: float) -> Iterator[None]:
        """Draw only inside a square."""
        self.canvas.saveState()
        path = self.canvas.beginPath()
        path.rect(x * mm, (HEIGHT - y - side) * mm, side * mm, side * mm)
        self.canvas.clipPath(path, stroke=0)
        yield
        self.canvas.restoreState()

    def _fill(self, outlines: TextPath, x: float, y: float) -> None:
        """Curves are cut into lines at twenty times their size, so that they print smoothly."""
        path = self.canvas.beginPath()
        for polygon in outlines.to_polygons(Affine2D().scale(20)):
            first, *others = np.asarray(polygon) / 20 + (x, y)
            path.moveTo(*first)
            for point in others:
                path.lineTo(*point)
        self.canvas.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)


def _printable(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).encode(errors="replace").decode().split())


def _shares(colour: Colour) -> list[float]:
    return [round(part / 255, 3) for part in colour]
