"""One patient's PDF: a page for the ventricles' function, and one for late enhancement."""

import io
from collections.abc import Mapping, Sequence

from custom_components.anatomy.views import SHORT_AXIS
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, reasons
from custom_components.measures.wall import directions_of, with_anterior
from custom_components.reports.pdf.charts import draw_bullseye, draw_curves
from custom_components.reports.pdf.frame import draw_foot, draw_head, draw_remarks
from custom_components.reports.pdf.numbers import draw_others, draw_ventricles, number
from custom_components.reports.pdf.page import ACCENT, LEFT, QUIET, RIGHT, WASH, WIDTH, Page
from custom_components.reports.pdf.slices import Slices
from custom_components.reports.row import Row
from custom_components.reports.subjects import Subject
from custom_components.writers.bullseye import panels_of
from custom_components.writers.page_data import RESLICE

_GAP_MM, _PHASE_MM, _SMALLEST_CHART_MM = 1, 6, 30
_IN_THE_HEAD = {"bsa_m2", "heart_rate_bpm", "confidence"}
_SAME_AS_AT_ED = {"lv_ml", "myo_ml", "rv_ml"}
_MOST_MEASURES = 15
# Below this height, there would be too little room for the flags.
_CHARTS_END_MM = 248
_UNSIDED = "Turned as the images are, since it is unknown which wall is anterior."


def patient_pdf(scans: Sequence[Subject], columns: Sequence[Column], folder: OutputFolder) -> bytes:
    """Show the best of a patient's scans of each kind, as the summaries choose it, and name the others."""
    ranked, by_key = sorted(scans, key=lambda one: (not one.counts, one.rank)), {one.key: one for one in columns}
    late = [one for one in ranked if one.rows[0].record.scar_sha256]
    chosen = [*[one for one in ranked if one not in late][:1], *late[:1]]
    others = ", ".join(one.name for one in ranked if one not in chosen)
    page = Page(file := io.BytesIO(), f"Cardiac MR: {scans[0].patient}")
    for place, subject in enumerate(chosen, 1):
        topic = "late enhancement" if subject in late else "ventricular function" if _beats(subject) else "volumes"
        draw_head(page, subject, topic, by_key)
        settled = _draw_findings(page, subject, by_key, folder) if subject.values else set()
        notes = [note for row in subject.rows for note in row.notes if note not in settled]
        notes += [f"The tables hold this patient's other scans: {others}."] * bool(others)
        draw_remarks(page, subject, notes, columns)
        draw_foot(page, subject, f"Page {place} of {len(chosen)}")
        page.canvas.showPage()
    page.canvas.save()
    return file.getvalue()


def _beats(subject: Subject) -> bool:
    return subject.values.get("lv_edv_ml") is not None


def _draw_findings(page: Page, subject: Subject, columns: Mapping[str, Column], folder: OutputFolder) -> set[str]:
    """Gives the notes that are not true of this page."""
    used, beats = set(_IN_THE_HEAD), _beats(subject)
    if "scar_pct" in columns and (scar := number(subject, columns["scar_pct"])):
        page.box(LEFT, page.y + 3, WIDTH, 9, WASH)
        page.text(LEFT + 2.5, page.y + 9, f"Scar: {scar}% of the left ventricle's wall", 12, ACCENT, bold=True)
        page.y += 11
    if beats:
        used |= draw_ventricles(page, subject, columns) | _SAME_AS_AT_ED | {key for key in columns if "_m2" in key}
    others = [one for key, one in columns.items() if key not in used and one.quantity and number(subject, one)]
    if others and not beats:
        page.heading("Measures")
        draw_others(page, subject, sorted(others, key=lambda column: not column.optional)[:_MOST_MEASURES], 8)
    shown, values = _draw_contours(page, subject, folder), subject.rows[0].values
    directions, turned = directions_of(values), Values()
    if shown and directions is not None and not directions[1].any():
        turned = with_anterior(values, shown.up, "picture")
    _draw_charts(page, values | turned, _CHARTS_END_MM - 30 * beats, sided=not turned)
    if others and beats:
        strain = any("from contours" in column.title for column in others)
        page.heading("Further measures", "Strain compares contours, and is not feature tracking." * strain)
        draw_others(page, subject, others[:_MOST_MEASURES])
    return set(reasons(values)) - set(reasons(values | turned))


def _draw_contours(page: Page, subject: Subject, folder: OutputFolder) -> Slices | None:
    """A lone axial stack has no charts, which leaves room for its short-axis reslice. Gives the first stack shown."""
    first = None
    for layer, title in (("", "Contours"), (RESLICE, "Resliced in short axis")):
        stacks = [
            (row, one) for row in subject.rows if (one := Slices.of(folder.case(row.name), row.record.labels, layer))
        ]
        for row, slices in stacks:
            slices.agree_with(row.values)
            if slices.shares_grid(stacks[0][1]):
                slices.follow(stacks[0][1])
        if stacks and not (layer and _beats(subject)):
            page.heading(title, stacks[0][1].note)
            _draw_tiles(page, stacks)
            _draw_key(page, stacks[0][1], from_the_base=bool(layer) or stacks[0][0].record.view == SHORT_AXIS)
            first = first or stacks[0][1]
    return first


def _draw_tiles(page: Page, stacks: Sequence[tuple[Row, Slices]]) -> None:
    """Each phase of a beat gets one line of tiles, and a lone stack gets two."""
    phases = [(row.phase or name, one, frame) for row, one in stacks for name, frame in one.phases.items()]
    first, extent_mm, left = phases[0][1], max(one.extent_mm for _, one in stacks), _PHASE_MM * (len(phases) > 1)
    across, down = (6, 1) if len(phases) > 1 else (5 if len(first.spread(10)) > 8 else 4, 2)
    side = (WIDTH - left - (across - 1) * _GAP_MM) / across
    for name, slices, frame in phases:
        shown = (first if slices.shares_grid(first) else slices).spread(across * down)
        for place, z in enumerate(shown):
            x, y = LEFT + left + place % across * (side + _GAP_MM), page.y + place // across * (side + _GAP_MM)
            slices.draw(page, x, y, side, z, frame, extent_mm, sides=place == 0)
        page.text(LEFT, page.y + side / 2 + 1, name if left else "", 8, bold=True)
        page.y += -(-len(shown) // across) * (side + _GAP_MM)


def _draw_key(page: Page, slices: Slices, *, from_the_base: bool) -> None:
    x, page.y = float(LEFT), page.y + 2.5
    for structure in (one for labels, _ in slices.layers for one in labels.in_table_order()):
        page.box(x, page.y - 1.4, 3.5, 1, structure.colour)
        x += page.text(x + 4.5, page.y, structure.title, 6.5, QUIET) + 8
    page.text(RIGHT, page.y, f"{'From base to apex. ' * from_the_base}Slices count from 0.", 6.5, QUIET, align=1)


def _draw_charts(page: Page, values: Values, bottom: float, *, sided: bool) -> None:
    curves = "_curves_ml" in values and "ed_frame" in values
    panels = [panel for panel in panels_of(values) if not (curves and panel.title.endswith("ES"))]
    if not (curves or panels):
        return
    title = " and ".join(["volume curves"] * curves + ["segments"] * bool(panels)).capitalize()
    page.heading(title, ("The 16 AHA segments, seen from the apex." if sided else _UNSIDED) * bool(panels))
    side = min(48 if curves else 56, WIDTH / (len(panels) + curves), max(bottom - page.y, _SMALLEST_CHART_MM))
    step = side if curves else WIDTH / len(panels)
    x = RIGHT - step * len(panels)
    if curves:
        draw_curves(page, LEFT, page.y, x - LEFT - 5 * bool(panels), side + 3, values)
    for place, panel in enumerate(sorted(panels, key=lambda panel: panel.title.startswith("Wall"))):
        draw_bullseye(page, x + (place + 0.5) * step - side / 2, page.y, side, panel, sided=sided)
    page.y += side + 3.5
