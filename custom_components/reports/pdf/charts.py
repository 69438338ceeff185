"""The volume curves and the bullseyes, as lines that print sharply."""

from functools import cache

import numpy as np
from matplotlib.ticker import MaxNLocator

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.segments import SEGMENTS, segment_at
from custom_components.io.store.record import Values
from custom_components.reports.pdf.page import QUIET, RULE, WHITE, Page
from custom_components.writers.bullseye import BORDERS_PX, Panel

_AXIS_MM = 8


def draw_curves(
    page: Page,
    x: float,
    y: float,
    width: float,
    height: float,
    values: Values,
) -> None:
    """Plot both ventricles' volumes against the frames, with a dot wherever one is measured."""
    curves_ml, phases = values["_curves_ml"], {"ED": int(values["ed_frame"]), "ES": int(values["es_frame"])}
    shown = [one for one in LabelSet().in_table_order() if one.key in ("lv", "rv") and one.key in curves_ml]
    frames = len(next(iter(curves_ml.values())))
    marks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, max(1, *(max(curves_ml[one.key]) for one in shown)))
    xs, top, bottom = np.linspace(x + _AXIS_MM, x + width, frames), y + 8, y + height - 7
    page.text(x, y + 2.5, "Volume (ml)", 7, bold=True)
    for mark, down in zip(marks, np.linspace(bottom, top, len(marks)), strict=True):
        page.line([(xs[0], down), (xs[-1], down)], RULE, 0.3)
        page.text(xs[0] - 1.2, down + 0.8, f"{mark:g}", 6, QUIET, align=1)
    for frame in range(0, frames, 5 * (1 + frames // 50)):
        page.text(xs[frame], bottom + 3, str(frame), 6, QUIET, align=0.5)
    page.text(xs.mean(), bottom + 6.2, "Frame", 6, QUIET, align=0.5)
    for name, frame in phases.items():
        page.line([(xs[frame], top), (xs[frame], bottom)], QUIET, 0.4)
        page.text(xs[frame], top - 1, name, 6, QUIET, align=0.5)
    for place, one in enumerate(shown):
        downs = np.interp(curves_ml[one.key], (marks[0], marks[-1]), (bottom, top))
        page.line(list(zip(xs, downs, strict=True)), one.colour, 1.2)
        for frame in (int(values.get(f"{one.key}_{name.lower()}_frame", own)) for name, own in phases.items()):
            page.dot(xs[frame], downs[frame], one.colour)
        page.text(x + width - 8 * (len(shown) - 1 - place), y + 2.5, one.key.upper(), 7, one.colour, bold=True, align=1)


def draw_bullseye(page: Page, x: float, y: float, width: float, panel: Panel, *, sided: bool) -> None:
    """Draw one between its title and its scale. Unless it is ``sided``, its top and bottom have no name."""
    radius = width / 2 - 5
    centre = np.array([x + width / 2, y + radius + 8])
    page.text(centre[0], y + 2.5, f"{panel.title} ({panel.scale.unit})", min(7, width / 6), bold=True, align=0.5)
    for (outline, middle), number in zip(_wedges(), panel.numbers, strict=True):
        page.line(centre + radius * outline, WHITE, 0.6, panel.scale.colour(number))
        across, down = centre + radius * middle
        page.text(across, down + 0.7, panel.scale.text(number), min(7, radius / 3.3), align=0.5)
    page.text(centre[0], centre[1] - radius - 1, "Ant" if sided else "?", 5.5, QUIET, align=0.5)
    page.text(centre[0], centre[1] + radius + 2.5, "Inf" if sided else "?", 5.5, QUIET, align=0.5)
    page.text(centre[0] - radius - 0.5, centre[1] + 0.7, "Sep", 5.5, QUIET, align=1)
    page.text(centre[0] + radius + 0.5, centre[1] + 0.7, "Lat", 5.5, QUIET)
    for step, number in enumerate(np.linspace(0, panel.scale.top, 10).tolist()):
        page.box(centre[0] - 10 + 2 * step, y + width + 1.8, 2.05, 1.4, panel.scale.colour(number))
    page.text(centre[0] - 10.8, y + width + 3.2, "0", 5.5, QUIET, align=1)
    page.text(centre[0] + 10.8, y + width + 3.2, str(panel.scale.top), 5.5, QUIET)


@cache
def _wedges() -> list[tuple[np.ndarray, np.ndarray]]:
    """Give each segment's outline and middle in the unit circle, with the septum on the left."""
    wedges, angles = {}, np.radians(np.arange(0.5, 360))
    for level in range(3):
        outer, inner = (BORDERS_PX[ring] / BORDERS_PX[0] for ring in (level, level + 1))
        numbers = segment_at(level, angles)
        for number in set(numbers.tolist()):
            middle, half = np.angle(np.exp(1j * angles[numbers == number]).sum()), np.pi * np.mean(numbers == number)
            arc = -np.stack([function(middle + np.linspace(-half, half, 13)) for function in (np.cos, np.sin)], axis=1)
            wedges[number] = np.vstack([outer * arc, inner * arc[::-1]]), arc[6] * (outer + inner) / 2
    return [wedges[number] for number in range(SEGMENTS)]
