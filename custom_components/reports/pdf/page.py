"""An A4 page that is written from the top down, in millimetres. Whatever is given as text stays text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

import matplotlib
from reportlab import rl_config
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

Colour = Sequence[int]
HEIGHT, LEFT, RIGHT = 297, 14, 196
WIDTH = RIGHT - LEFT
INK, QUIET, RULE, WASH, ACCENT = (24, 32, 42), (96, 108, 122), (205, 212, 220), (240, 244, 248), (22, 68, 114)
WHITE, AMBER, RED = (255, 255, 255), (154, 92, 0), (176, 36, 36)
_REGULAR, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
_LEADING = 1.35


class Page:
    """``y`` is how far down the page has been written. Type sizes are in points."""

    def __init__(self, file: BinaryIO, title: str) -> None:
        _set_up()
        self.canvas, self.y = Canvas(file, (210 * mm, HEIGHT * mm), invariant=True, initialFontName=_REGULAR), 0.0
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
        text = _printable(text)
        width = width_of(text, size, bold)
        self.canvas.setFont(_BOLD if bold else _REGULAR, size)
        self.canvas.setFillColorRGB(*_shares(colour))
        self.canvas.drawString((x - align * width) * mm, (HEIGHT - y) * mm, text)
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

    def line(
        self,
        points: Sequence[Sequence[float]],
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


def width_of(text: str, size: float, bold: bool = False) -> float:
    """Give a text's width in millimetres."""
    return pdfmetrics.stringWidth(text, _BOLD if bold else _REGULAR, size) / mm


def wrapped(text: str, width: float, size: float, most: int, bold: bool = False) -> list[str]:
    """Break a text between words or, where one word is too long, within it. An ellipsis marks what is left out."""
    lines, rest = list[str](), text
    while rest and len(lines) < most:
        used, end = width_of("…", size, bold), 0
        while end < len(rest) and (used := used + width_of(rest[end], size, bold)) <= width:
            end += 1
        end = rest.rfind(" ", 0, end + 1) if end < len(rest) and " " in rest[end // 2 : end + 1] else max(end, 1)
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines[:-1], f"{lines[-1]}…"] if rest and lines else lines


def _printable(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())


def _shares(colour: Colour) -> list[float]:
    return [round(part / 255, 3) for part in colour]


@cache
def _set_up() -> None:
    """Matplotlib's font has the Latin, Greek and Cyrillic letters. ASCII85 would cost more than the drawing."""
    rl_config.useA85 = 0
    for name in (_REGULAR, _BOLD):
        pdfmetrics.registerFont(TTFont(name, Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")))
