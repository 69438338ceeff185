"""One patient's PDF: a page for the ventricles' function, and one for late enhancement."""

import io
from collections.abc import Sequence

from custom_components.anatomy.views import SHORT_AXIS
from custom_components.io.store.folder import OutputFolder
from custom_components.io.studies.demographics import sex_and_age
from custom_components.measures.base import Column
from custom_components.reports.page_columns import in_words
from custom_components.reports.page_content import kind_in_words
from custom_components.reports.pdf.charts import draw_bullseye, draw_curves
from custom_components.reports.pdf.numbers import draw_others, draw_ventricles, shown
from custom_components.reports.pdf.page import ACCENT, AMBER, INK, LEFT, QUIET, RED, RIGHT, WIDTH, Page, width_of
from custom_components.reports.pdf.slices import Slices
from custom_components.reports.row import CHECK, OK, PARTNER
from custom_components.reports.subjects import Subject
from custom_components.writers.bullseye import panels_of

_FOOT_MM, _LINE_MM = 280, 3.6
_GAP_MM = 1
_STATUS = {OK: ("No check objected", QUIET), CHECK: ("Flagged: see below", AMBER)}
_VERDICTS = {"accepted": ("Accepted by a reader", ACCENT), "rejected": ("Rejected by a reader", RED)}
_CAUTION = (
    "For research, not for diagnosis. The contours are automatic unless this page says that they were corrected. The "
    "checks and the verdict are about the contours, and say nothing of the patient's health."
)


def patient_pdf(scans: Sequence[Subject], columns: Sequence[Column], folder: OutputFolder) -> bytes:
    """Show the best of a patient's scans of each kind, as the summaries choose it, and name the others."""
    ranked = sorted(scans, key=lambda one: (not one.counts, one.rank))
    late = [one for one in ranked if one.rows[0].record.scar_sha256]
    chosen = [*[one for one in ranked if one not in late][:1], *late[:1]]
    page = Page(file := io.BytesIO(), f"Cardiac MR: {scans[0].patient}")
    for number, subject in enumerate(chosen, 1):
        by_key = {column.key: column for column in columns}
        _draw_head(page, subject, "late enhancement" if subject in late else "ventricular function", by_key)
        if subject.values.get("lv_ml") is not None:
            _draw_findings(page, subject, by_key, folder)
        _draw_remarks(page, subject, [one for one in ranked if one not in chosen], columns)
        _draw_foot(page, subject, f"Page {number} of {len(chosen)}")
        page.canvas.showPage()
    page.canvas.save()
    return file.getvalue()


def _draw_head(page: Page, subject: Subject, topic: str, columns: dict[str, Column]) -> None:
    page.box(0, 0, 210, 4, ACCENT)
    page.text(LEFT, 13, f"CARDIAC MR: {topic.upper()}", 8, ACCENT, bold=True)
    page.y = 14
    size = 17 if width_of(subject.patient, 17, bold=True) < WIDTH - 50 else 10
    page.paragraph(subject.patient, size, width=WIDTH - 48, bold=True)
    corrected = any(row.values.get("mask") == "corrected" for row in subject.rows)
    marks = [
        _STATUS.get(subject.status, ("Not measured", RED)),
        _VERDICTS.get(subject.review or "", ("Not reviewed", QUIET)),
    ]
    for place, (text, colour) in enumerate([*marks, *[("Contours corrected", ACCENT)] * corrected]):
        page.text(RIGHT, 13 + 4 * place, text, 8, colour, bold=colour != QUIET, align=1)
    (sex, age), body = sex_and_age(subject.listed()), subject.numbers
    facts = [sex and sex.capitalize(), age is not None and f"{age:g} years{' or over' * (age >= 90)}"]
    facts += [f"{body[key]:g} {unit}" for key, unit in (("height_cm", "cm"), ("weight_kg", "kg")) if key in body]
    facts += [
        f"{columns[key].title} {text}"
        for key in ("bsa_m2", "heart_rate_bpm")
        if key in columns and (text := shown(subject, columns[key]))
    ]
    scan = subject.rows[0].record.scan
    what = [
        kind_in_words(subject),
        "slices" in body and f"{body['slices']} slices",
        body.get("frames", 1) > 1 and f"{body['frames']} frames",
    ]
    what += [scan.get("manufacturer"), scan.get("field_strength_t") and f"{scan['field_strength_t']:g} T"]
    page.y = max(page.y, 21) + 1
    page.paragraph(_dotted(*facts), 8.5, lines=1)
    page.paragraph(_dotted(*what, f"scan {subject.name}"), 7.5, QUIET, lines=1)


def _dotted(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)


def _draw_findings(page: Page, subject: Subject, columns: dict[str, Column], folder: OutputFolder) -> None:
    values, used = subject.values, {"bsa_m2", "confidence"}
    beats = values.get("lv_edv_ml") is not None
    if beats:
        used = draw_ventricles(page, subject, columns)
    if "scar_pct" in columns and (scar := shown(subject, columns["scar_pct"])):
        page.y += 3
        page.paragraph(f"Scar: {scar} of the LV's wall", 13, bold=True)
    others = [column for key, column in columns.items() if key not in used and not (beats and key.endswith("_m2"))]
    if not beats:
        page.heading("Measures")
        draw_others(page, subject, sorted(others, key=lambda column: not column.optional), 6)
    _draw_contours(page, subject, folder, (6, 1) if beats else (5, 2))
    _draw_charts(page, subject)
    if beats and any(shown(subject, column) for column in others if column.quantity):
        page.heading("Further measures", "Strain compares contours, and is not feature tracking")
        draw_others(page, subject, others, 5)


def _draw_contours(page: Page, subject: Subject, folder: OutputFolder, grid: tuple[int, int]) -> None:
    """Each phase gets ``grid``: so many tiles across, and so many rows."""
    stacks = [(row, Slices.of(folder.case(row.name), row.record.labels)) for row in subject.rows]
    phases = [(row.phase or name, one, frame) for row, one in stacks if one for name, frame in one.phases.items()]
    if not phases:
        return
    first, (across, down) = phases[0][1], grid if len(phases) == 1 else (6, 1)
    page.heading("Contours", first.display["note"])
    side, extent_mm = (WIDTH - 6 - (across - 1) * _GAP_MM) / across, max(one.extent_mm for _, one, _ in phases)
    for name, slices, frame in phases:
        same = slices.order == first.order
        for place, z in enumerate((first if same else slices).spread(across * down)):
            row, column = divmod(place, across)
            x, y = LEFT + 6 * bool(name) + column * (side + _GAP_MM), page.y + row * (side + _GAP_MM)
            slices.draw(page, x, y, side, z, frame, extent_mm, sides=place == 0)
        page.text(LEFT, page.y + side / 2 + 1, name, 8, bold=True)
        page.y += (row + 1) * (side + _GAP_MM)
    x, page.y = float(LEFT), page.y + 2.5
    for structure in (one for labels, _ in first.layers for one in labels.in_table_order()):
        page.box(x, page.y - 1.4, 3.5, 1, structure.colour)
        x += page.text(x + 4.5, page.y, structure.title, 6.5, QUIET) + 8
    way = "From base to apex. " if subject.rows[0].record.view == SHORT_AXIS else ""
    page.text(RIGHT, page.y, f"{way}Slices count from 0.", 6.5, QUIET, align=1)


def _draw_charts(page: Page, subject: Subject) -> None:
    values = subject.rows[0].values
    curves_ml = values.get("_curves_ml") if "ed_frame" in values else None
    panels = [panel for panel in panels_of(values) if not (curves_ml and panel.title.endswith("ES"))]
    if not (curves_ml or panels):
        return
    page.heading(" and ".join(["volume curves"] * bool(curves_ml) + ["segments"] * bool(panels)).capitalize())
    x, width = LEFT, min(46 if curves_ml or len(subject.rows) > 1 else 58, WIDTH / max(len(panels), 1))
    if curves_ml:
        x = RIGHT - int(width * len(panels))
        draw_curves(
            page,
            LEFT,
            page.y,
            min(x - LEFT - 5, 120),
            width + 1,
            curves_ml,
            {"ED": values["ed_frame"], "ES": values["es_frame"]},
        )
    for place, panel in enumerate(panels):
        draw_bullseye(page, x + place * width, page.y, width, panel)
    page.y += width


def _draw_remarks(page: Page, subject: Subject, others: Sequence[Subject], columns: Sequence[Column]) -> None:
    """The reader's note and the flags come first, and what does not fit is counted."""
    pair = len(subject.rows) > 1
    texts = [(f"Reader's note: {note}", INK) for note in [subject.cells()["review_note"]] if note]
    for row in subject.rows:
        texts += [(in_words(cause, columns), RED) for cause in [row.failure or row.missing] if cause]
        for flag in (flag for flag in row.flags if flag.check != PARTNER):
            half = f"{row.phase}: " if pair and row.phase and not all(flag in one.flags for one in subject.rows) else ""
            texts.append((half + in_words(flag.text, columns), AMBER))
    texts += [(in_words(note, columns), QUIET) for row in subject.rows for note in row.notes]
    if others:
        texts.append(
            (f"Other scans of this patient are in the tables: {', '.join(one.name for one in others)}.", QUIET)
        )
    page.heading("Flags and review")
    for left, (text, colour) in zip(range(len(dict(texts)), 0, -1), dict(texts).items(), strict=True):
        room = int((_FOOT_MM - page.y) / _LINE_MM) - (left > 1)
        if room < 1:
            return page.paragraph(f"report.html has {left} more.", 7.5, colour)
        page.paragraph(text, 7.5, colour, lines=min(room, max(room - 2 * (left - 1), 2)))
    if not texts:
        page.paragraph("No check objected to the contours.", 7.5, QUIET)


def _draw_foot(page: Page, subject: Subject, number: str) -> None:
    record, page.y = subject.rows[0].record, _FOOT_MM + 2
    page.line([(LEFT, page.y), (RIGHT, page.y)])
    page.paragraph(_CAUTION, 6, QUIET)
    weights = f", weights {record.weights_sha256[:12]}" if record.weights_sha256 else ""
    page.paragraph(
        f"Masks: {record.bundle}, release {record.release}{weights}." if record.bundle else " ",
        6,
        QUIET,
        lines=1,
        width=150,
    )
    page.text(RIGHT, 290.6, number, 6, QUIET, align=1)
