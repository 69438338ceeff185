"""What every page has: whose scan it shows, the flags and the verdict, and what made the masks."""

from collections.abc import Mapping, Sequence

from custom_components.io.studies.demographics import AGE_COLUMNS, OLDEST_YEARS, SEX_COLUMNS, sex_and_age
from custom_components.measures.base import Column
from custom_components.reports.page_columns import in_words
from custom_components.reports.page_content import kind_in_words
from custom_components.reports.pdf.fonts import width_of
from custom_components.reports.pdf.numbers import number
from custom_components.reports.pdf.page import ACCENT, AMBER, INK, LEFT, QUIET, RED, RIGHT, WIDTH, Colour, Page
from custom_components.reports.row import CHECK, OK, PARTNER
from custom_components.reports.subjects import Subject

_FOOT_MM, _LINE_MM = 280, 3.6
_STATUS = {OK: ("Contours not flagged", QUIET), CHECK: ("Contours flagged: see below", AMBER)}
_VERDICTS = {"accepted": ("Accepted by a reader", ACCENT), "rejected": ("Rejected by a reader", RED)}
_CAUTION = (
    "For research, not for diagnosis. The flags and the verdict are about the contours, and say nothing of the "
    "patient's health."
)


def draw_head(page: Page, subject: Subject, topic: str, columns: Mapping[str, Column]) -> None:
    """Name the patient and the scan, and say how far its contours can be trusted."""
    page.box(0, 0, 210, 4, ACCENT)
    page.text(LEFT, 13, f"CARDIAC MR: {topic.upper()}", 8, ACCENT, bold=True)
    page.y, room = 14, WIDTH - 50
    size = 17 if width_of(subject.patient, 17, bold=True) < room else 9.5
    page.paragraph(subject.patient, size, width=room, lines=3, bold=True)
    for place, (text, colour) in enumerate(_marks(subject)):
        page.text(RIGHT, 13 + 3.8 * place, text, 7.5, colour, bold=colour != QUIET, align=1)
    page.y = max(page.y, 21) + 1
    page.paragraph(_dotted(*_of_the_patient(subject, columns)), 8.5, lines=1)
    listed = {key: text for key, text in subject.listed().items() if text and key not in (*SEX_COLUMNS, *AGE_COLUMNS)}
    page.paragraph(_dotted(*(f"{key.replace('_', ' ').capitalize()}: {text}" for key, text in listed.items())), 7.5)
    page.paragraph(_dotted(*_of_the_scan(subject)), 7.5, QUIET)


def draw_remarks(page: Page, subject: Subject, notes: Sequence[str], columns: Sequence[Column]) -> None:
    """Give the reader's note, the flags and then the ``notes``, and count what does not fit."""
    texts: dict[str, Colour] = {f"Reader's note: {note}": INK for note in [subject.cells()["review_note"]] if note}
    for row in subject.rows:
        texts |= {in_words(cause, columns): RED for cause in [row.failure or row.missing] if cause}
        for flag in (flag for flag in row.flags if flag.check != PARTNER):
            half = f"{row.phase}: " if row.phase and not all(flag in one.flags for one in subject.rows) else ""
            texts[half + in_words(flag.text, columns)] = AMBER
    if subject.status == OK:
        texts["The automatic checks raised no flag."] = INK
    texts |= {in_words(note, columns): QUIET for note in notes}
    page.heading("Flags and review", _marks(subject)[-1][0])
    for place, (text, colour) in enumerate(texts.items()):
        later = list(texts.values())[place + 1 :]
        room = int((_FOOT_MM - page.y) / _LINE_MM) - bool(later)
        if room < 1:
            page.paragraph(f"The page report.html has {len(later) + 1} more.", 7.5, colour)
            break
        for_flags = 2 * sum(other in (AMBER, RED) for other in later)
        page.paragraph(text, 7.5, colour, lines=min(room, max(room - for_flags, 2)))


def draw_foot(page: Page, subject: Subject, place: str) -> None:
    """Say what made the masks, and which page this is."""
    record, page.y = subject.rows[0].record, _FOOT_MM + 2
    page.line([(LEFT, page.y), (RIGHT, page.y)])
    page.paragraph(_CAUTION, 6, QUIET)
    page.text(RIGHT, page.y, place, 6, QUIET, align=1)
    if record.release:
        made = "imported" if record.imported else f"made by {record.bundle} (weights {record.weights_sha256[:12]})"
        when = f" on {record.made[:10]}" * bool(record.made)
        page.paragraph(f"Contours {made}{when}, with Cardiac MR bundles {record.release}.", 6, QUIET, lines=1)


def _marks(subject: Subject) -> list[tuple[str, Colour]]:
    if subject.status not in _STATUS:
        return [("Not measured", RED)]
    origin = "Imported contours" if subject.rows[0].record.imported else "Automatic contours"
    return [
        ("Contours corrected by a reader", ACCENT) if subject.corrected else (origin, QUIET),
        _STATUS[subject.status],
        _VERDICTS.get(subject.review or "", ("Not reviewed", QUIET)),
    ]


def _of_the_patient(subject: Subject, columns: Mapping[str, Column]) -> list[object]:
    (sex, age), body = sex_and_age(subject.listed()), subject.numbers
    measured = (columns[key] for key in ("bsa_m2", "heart_rate_bpm") if key in columns and body.get(key))
    return [
        sex and sex.capitalize(),
        age is not None and f"{age:g} years{' or over' * (age >= OLDEST_YEARS)}",
        *(f"{body[key]:g} {unit}" for key, unit in (("height_cm", "cm"), ("weight_kg", "kg")) if body.get(key)),
        *(f"{column.title} {number(subject, column)} {column.unit}" for column in measured),
    ]


def _of_the_scan(subject: Subject) -> list[object]:
    values, scan, kind = subject.values, subject.rows[0].record.scan, kind_in_words(subject) or ""
    return [
        kind[:1].upper() + kind[1:],
        "slices" in values and f"{values['slices']} slices",
        values.get("frames", 1) > 1 and f"{values['frames']} frames",
        scan.get("manufacturer"),
        scan.get("field_strength_t") and f"{scan['field_strength_t']:g} T",
        subject.name != subject.patient and f"Scan {subject.name}",
    ]


def _dotted(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)
