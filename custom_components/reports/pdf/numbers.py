"""A scan's numbers, rounded as ``subjects.csv`` rounds them."""

from collections.abc import Mapping, Sequence

from custom_components.measures.base import Column
from custom_components.reports.pdf.page import ACCENT, INK, LEFT, QUIET, WASH, WIDTH, Page, wrapped
from custom_components.reports.subjects import Subject

_VENTRICLE = {"End-diastolic volume": "edv_ml", "End-systolic volume": "esv_ml", "Stroke volume": "sv_ml"}
_VENTRICLE |= {"Ejection fraction": "ef_pct", "Mass": "mass_g", "Cardiac output": "co_l_min"}
_SAID_ELSEWHERE = {"lv_ml", "myo_ml", "rv_ml", "bsa_m2", "heart_rate_bpm", "confidence"}
_ROW_MM, _GAP_MM = 4.8, 6


def shown(subject: Subject, column: Column) -> str:
    """Give a value with its unit, or nothing."""
    value = subject.values.get(column.key)
    number = f"{column.rounded(value):z.{column.digits}f}" if isinstance(value, float) else value
    return "" if value is None else f"{number} {column.unit}".strip()


def draw_ventricles(page: Page, subject: Subject, columns: Mapping[str, Column]) -> set[str]:
    """Draw a table for each ventricle, side by side, and give the keys of the columns in them."""
    row, width, top, used = subject.rows[0], (WIDTH - _GAP_MM) / 2, page.y + 3, set(_SAID_ELSEWHERE)
    for x, side, title in ((LEFT, "lv", "Left ventricle"), (LEFT + width + _GAP_MM, "rv", "Right ventricle")):
        ends = x + width - 39, x + width - 18.5, x + width - 1
        page.box(x, top, width, 5.5, ACCENT)
        page.text(x + 1.5, top + 3.8, title, 8, (255, 255, 255), bold=True)
        for end, heading in zip(ends, ("Value", "Indexed", "Range"), strict=True):
            page.text(end, top + 3.8, heading, 7, (255, 255, 255), align=1)
        keys = {name: key for name, suffix in _VENTRICLE.items() if (key := f"{side}_{suffix}") in columns}
        for place, (name, key) in enumerate(keys.items()):
            y, both = top + 5.5 + place * _ROW_MM, [own for own in (key, f"{key}_m2") if own in columns]
            page.box(x, y, width, _ROW_MM, WASH if place % 2 else (255, 255, 255))
            page.text(x + 1.5, y + 3.4, name, 7.5)
            for end, own in zip(ends, both, strict=False):
                _draw_value(page, end, y + 3.4, subject, columns[own])
            limits = next((row.ranges[own] for own in reversed(both) if own in row.ranges), None)
            page.text(ends[2], y + 3.4, "{:g} to {:g}".format(*limits) if limits else "", 7, QUIET, align=1)
            used.update(both)
            page.y = max(page.y, y + _ROW_MM)
    marks = "▲ ▼ mark a value outside the reference range, which is that of the indexed value where there is one."
    page.paragraph(marks if row.ranges else row.no_range or "", 6.5, QUIET)
    return used


def draw_others(page: Page, subject: Subject, columns: Sequence[Column], most_rows: int) -> None:
    """List measures in three columns."""
    held = [column for column in columns if column.quantity and shown(subject, column)][: 3 * most_rows]
    rows, width = -(-len(held) // 3), (WIDTH - 2 * _GAP_MM) / 3
    for place, column in enumerate(held):
        x, y = LEFT + place // rows * (width + _GAP_MM), page.y + 3 + place % rows * 3.9
        room = width - 1 - _draw_value(page, x + width, y, subject, column, 7)
        page.text(x, y, wrapped(column.title, room, 6.5, 1)[0], 6.5, QUIET)
    page.y += rows * 3.9


def _draw_value(page: Page, end: float, y: float, subject: Subject, column: Column, size: float = 7.5) -> float:
    row, text = subject.rows[0], shown(subject, column)
    if outside := column.key in row.outside_range:
        text = f"{'▼' if subject.values[column.key] < row.ranges[column.key][0] else '▲'} {text}"
    return page.text(end, y, text or "-", size - 0.8 * outside, INK, bold=outside, align=1)
