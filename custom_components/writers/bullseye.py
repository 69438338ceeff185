"""The AHA segments as a picture. Its layout and its lettering are made once, so that a case costs a look-up."""

import io
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from custom_components.anatomy.segments import SEGMENTS, segment_at
from custom_components.io.files import fingerprint
from custom_components.io.store.record import Values
from custom_components.measures.scar import SHARE_KEY, TRANSMURALITY_KEY, scar_by_segment
from custom_components.measures.wall import segment_table, thickening_pct
from custom_components.writers.lettering import lettering
from custom_components.writers.of_values import ValuesWriter

_HEIGHT, _WIDTH, _CENTRE = 264, 224, (128, 120)
BORDERS_PX = (94, 68, 42, 14)
_SHADES, _INKS = 64, 8
_PAPER, _BLANK = _SHADES, _SHADES + _INKS
# Both ramps stay light enough for black figures, and differ in lightness for readers who confuse hues.
_THICKNESS_RAMP = ((255, 252, 225), (253, 200, 110), (240, 105, 70))
_THICKENING_RAMP = ((245, 250, 255), (160, 205, 235), (70, 150, 215))


class _Scale(NamedTuple):
    top: int
    unit: str
    digits: int
    first_shade: int

    def shade(self, number: float | None) -> int:
        return _BLANK if number is None else self.first_shade + round(min(max(number / self.top, 0), 1) * (_SHADES - 1))

    def colour(self, number: float | None) -> bytes:
        return _palette()[3 * self.shade(number) :][:3]

    def text(self, number: float | None) -> str:
        return "?" if number is None else f"{number:z.{self.digits}f}"


class Panel(NamedTuple):
    """One bullseye: a number for each segment, and how it is shown."""

    title: str
    scale: _Scale
    numbers: tuple[float | None, ...]


_THICKNESS, _THICKENING = _Scale(24, "mm", 1, 0), _Scale(120, "%", 0, _BLANK + 1)
_SCAR = _Scale(100, "%", 0, 0)


class Bullseye(ValuesWriter):
    """``bullseye.png``: thickness in each phase, thickening and scar, seen from the apex. Unknown segments are grey.

    The scales are the same for every case, so that pictures compare.
    """

    suffix = "bullseye.png"

    def content(self, values: Values, phase: str | None, old: bytes) -> bytes | None:
        panels = panels_of(values)
        if not panels:
            return None
        return old if fingerprint(panels).encode() in old else _png(tuple(panels))


def panels_of(values: Values) -> list[Panel]:
    """Give the bullseyes that a case's values hold."""
    table = segment_table(values)
    panels = [Panel(f"Wall thickness{name and ' at '}{name}", _THICKNESS, tuple(mm)) for name, mm in table.items()]
    if "ES" in table:
        panels.append(Panel("Wall thickening", _THICKENING, tuple(thickening_pct(table))))
    for title, key in (("Scar", SHARE_KEY), ("Transmurality", TRANSMURALITY_KEY)):
        if pct := scar_by_segment(values, key):
            panels.append(Panel(title, _SCAR, tuple(pct)))
    return panels


@lru_cache(maxsize=1)
def _png(panels: tuple[Panel, ...]) -> bytes:
    """The halves of a pair, which are drawn one after the other, have one picture."""
    picture = Image.fromarray(np.hstack([_panel(*panel) for panel in panels]))
    picture.putpalette(_palette())
    notes, file = PngImagePlugin.PngInfo(), io.BytesIO()
    notes.add_text("Source", fingerprint(list(panels)))
    picture.save(file, "PNG", compress_level=1, pnginfo=notes)
    return file.getvalue()


def _panel(title: str, scale: _Scale, numbers: Sequence[float | None]) -> np.ndarray:
    panel = _frame(title, scale).copy()
    for (pixels, centre), number in zip(_layout(), numbers, strict=True):
        panel.ravel()[pixels], text = scale.shade(number), lettering(scale.text(number), smooth=False)
        _place(panel, text, centre)[text > 0] = _PAPER + _INKS - 1
    return panel


@cache
def _layout() -> list[tuple[np.ndarray, tuple[int, int]]]:
    """Give each segment's pixels and middle. The septum is on the left, and the anterior wall at the top."""
    down, right = np.indices((_HEIGHT, _WIDTH)) - np.reshape(_CENTRE, (2, 1, 1))
    radius, from_septum_rad = np.hypot(down, right), np.arctan2(-down, -right)
    numbers = np.full(radius.shape, -1)
    for level in range(3):
        ring = (radius < BORDERS_PX[level]) & (radius >= BORDERS_PX[level + 1])
        numbers[ring] = segment_at(level, from_septum_rad[ring])
    inside = (numbers == np.roll(numbers, 1, axis=0)) & (numbers == np.roll(numbers, 1, axis=1))
    layout = []
    for segment in range(SEGMENTS):
        own = inside & (numbers == segment)
        towards = np.array([down[own].mean(), right[own].mean()])
        row, column = np.round(_CENTRE + towards / np.linalg.norm(towards) * radius[own].mean()).astype(int)
        layout.append((np.flatnonzero(own), (row, column)))
    return layout


@cache
def _frame(title: str, scale: _Scale) -> np.ndarray:
    panel = np.full((_HEIGHT, _WIDTH), _PAPER, np.uint8)
    (row, column), radius = _CENTRE, BORDERS_PX[0]
    panel[242:248, column - _SHADES : column + _SHADES] = scale.first_shade + np.arange(_SHADES).repeat(2)
    for text, centre in (
        (lettering(f"{title} ({scale.unit})"), (10, column)),
        (lettering("anterior"), (row - radius - 7, column)),
        (lettering("inferior"), (row + radius + 8, column)),
        (np.rot90(lettering("septum")), (row, column - radius - 8)),
        (lettering("0"), (256, column - _SHADES)),
        (lettering(f"{scale.top}+"), (256, column + _SHADES)),
    ):
        _place(panel, text, centre)[:] = _PAPER + text // (256 // _INKS)
    return panel


def _place(panel: np.ndarray, text: np.ndarray, centre: tuple[int, int]) -> np.ndarray:
    top, left = centre[0] - text.shape[0] // 2, centre[1] - text.shape[1] // 2
    return panel[top : top + text.shape[0], left : left + text.shape[1]]


@cache
def _palette() -> bytes:
    def ramp(colours: Sequence[Sequence[int]], count: int) -> np.ndarray:
        stops = np.linspace(0, count - 1, len(colours))
        return np.column_stack([np.interp(range(count), stops, channel) for channel in np.transpose(colours)])

    inks = ramp([(255, 255, 255), (0, 0, 0)], _INKS)
    parts = [ramp(_THICKNESS_RAMP, _SHADES), inks, np.full((1, 3), 215), ramp(_THICKENING_RAMP, _SHADES)]
    return np.vstack(parts).round().astype(np.uint8).tobytes()
