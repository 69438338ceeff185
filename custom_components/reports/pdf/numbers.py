"""A scan's numbers, rounded as ``subjects.csv`` rounds them."""

from collections.abc import Mapping, Sequence

import numpy as np

from custom_components.measures.base import Column
from custom_components.reports.pdf.fonts import width_of, wrapped
from custom_components.reports.pdf.page import ACCENT, INK, LEFT, QUIET, RED, RULE, WASH, WHITE, WIDTH, Page
from custom_components.reports.subjects import Subject

_VENTRICLE = {"End-diastolic volume": "edv_ml", "End-systolic volume": "esv_ml", "Stroke volume": "sv_ml"}
_VENTRICLE |= {"Ejection fraction": "ef_pct", "Mass": "mass_g", "Cardiac output": "co_l_min"}
_SIDES = {"lv": ("Left ventricle", LEFT + 35), "rv": ("Right ventricle", LEFT + 109)}
# From a ventricle's left edge: where its value, indexed value and range end, and where its gauge starts.
_ENDS_MM, _GAUGE_MM = (12, 30, 51), (60.5, 11)
_ROW_MM, _GAP_MM = 4.8, 6
_MARKS = "▲ ▼ Above or below the reference range for this sex and age."
_NO_INDEX = "Indexed values need the patient's height and weight."


def number(subject: Subject, column: Column) -> str:
    """Give a value as text, or nothing."""
    value = subject.values.get(column.key)
    return (
        f"{column.rounded(value):z.{column.digits}f}" if isinstance(value, float) else f"{value}" * (value is not None)
    )


def draw_ventricles(page: Page, subject: Subject, columns: Mapping[str, Column]) -> set[str]:
    """Draw the table of both ventricles, and give the keys of the columns in it."""
    row, top, used = subject.rows[0], page.y + 3, set[str]()
    page.box(LEFT, top, WIDTH, 9, ACCENT)
    for title, x in _SIDES.values():
        page.text(x + 3, top + 3.9, title, 8.5, WHITE, bold=True)
        for start, heading in zip((3, 21.5, 42.5), ("Value", "Indexed", "Reference range"), strict=True):
            page.text(x + start, top + 7.5, heading, 6.5, WHITE)
    page.y = top + 9
    held = [name for name, end in _VENTRICLE.items() if any(f"{side}_{end}" in subject.values for side in _SIDES)]
    for place, name in enumerate(held):
        page.box(LEFT, page.y, WIDTH, _ROW_MM, WASH if place % 2 else WHITE)
        page.text(LEFT + 1.5, page.y + 3.4, name, 7.5)
        for side, (_, x) in _SIDES.items():
            both = [columns[key] for end in ("", "_m2") if (key := f"{side}_{_VENTRICLE[name]}{end}") in columns]
            for end, column in zip(_ENDS_MM, both, strict=False):
                _draw_value(page, x + end, page.y + 3.4, subject, column)
            if ranged := [column for column in both if column.key in row.ranges]:
                _draw_range(page, x, page.y + 3.4, subject, ranged[-1])
            used.update(column.key for column in both)
        page.y += _ROW_MM
    for _, x in _SIDES.values():
        page.line([(x, top + 9), (x, page.y)])
    page.line([(LEFT, page.y), (LEFT + WIDTH, page.y)])
    page.y += 0.5
    notes = [_MARKS if row.ranges else row.no_range, None if subject.values.get("bsa_m2") else _NO_INDEX]
    page.paragraph(" ".join(filter(None, notes)), 6.5, QUIET)
    return used


def draw_others(page: Page, subject: Subject, columns: Sequence[Column], size: float = 7) -> None:
    """List measures in three columns."""
    rows, width, step = -(-len(columns) // 3), (WIDTH - 2 * _GAP_MM) / 3, 0.56 * size
    for place, column in enumerate(columns):
        x, y = LEFT + place // rows * (width + _GAP_MM), page.y + 3 + place % rows * step
        room = width - 8 - _draw_value(page, x + width - 7, y, subject, column, size)
        title = column.title.removesuffix(" from contours")
        fitting = float(np.clip((room - 0.1) / width_of(title or " ", 1), size - 1.5, size - 0.5))
        page.text(x, y, "".join(wrapped(title, room, fitting, 1)), fitting)
    page.y += rows * step


def _draw_value(page: Page, end: float, y: float, subject: Subject, column: Column, size: float = 7.5) -> float:
    """The number ends at ``end``, and its unit follows. Gives the number's width."""
    row, text = subject.rows[0], number(subject, column)
    if outside := column.key in row.outside_range:
        text = f"{'▼' if subject.values[column.key] < row.ranges[column.key][0] else '▲'} {text}"
    width = page.text(end, y, text, size, RED if outside else INK, bold=outside, align=1)
    page.text(end + 0.8, y, column.unit if text else "", 6, QUIET)
    return width


def _draw_range(page: Page, x: float, y: float, subject: Subject, column: Column) -> None:
    """Write the limits, and put the value on a gauge whose middle half is the range."""
    row, (start, length) = subject.rows[0], _GAUGE_MM
    low, high = row.ranges[column.key]
    page.text(x + _ENDS_MM[2], y, f"{low:g} to {high:g}" if low < 0 else f"{low:g}\N{EN DASH}{high:g}", 7, align=1)
    page.text(x + _ENDS_MM[2] + 0.8, y, column.unit, 6, QUIET)
    page.box(x + start, y - 1.1, length, 0.3, RULE)
    page.box(x + start + length / 4, y - 1.7, length / 2, 1.5, RULE)
    share = np.clip(0.25 + (subject.values[column.key] - low) / (2 * (high - low) or 1), 0, 1)
    page.dot(x + start + share * length, y - 0.95, RED if column.key in row.outside_range else ACCENT)
