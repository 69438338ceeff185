"""A row for each cine, pair or lone stack and the patient whose it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from custom_components.anatomy.views import SHORT_AXIS
from custom_components.common.grouping import group_by
from custom_components.io.store.record import Values
from custom_components.reports.row import CHECK, OK, WORST_FIRST, Row

TEXT_COLUMNS = ("subject", "status", "message")
_BODY = ("height_cm", "weight_kg")
ORIGIN_COLUMNS = (
    *_BODY,
    "outside_range",
    "patient",
    "cases",
    "kind",
    "sides_from",
    "mask",
    "review",
    "review_note",
    "bundle",
    "weights",
)
_VERDICTS_WORST_FIRST = ("rejected", None, "accepted")


@dataclass(eq=False)
class Subject:
    """A case, or the cases of a pair with ED first. ``patient`` is the name that all of a patient's subjects share."""

    name: str
    rows: list[Row]
    patient: str = ""

    @cached_property
    def patient_id(self) -> str:
        """What tells its patient from all others."""
        return self.rows[0].record.details.patient_id or self.name

    @property
    def counts(self) -> bool:
        """Whether it enters a summary: it is measured, and was not rejected."""
        return self.status in (OK, CHECK) and self.review != "rejected"

    @property
    def rank(self) -> int:
        """Which of a patient's scans gives a measure, the lowest first: a short-axis cine, a pair, any other."""
        first = self.rows[0]
        return 0 if first.record.view == SHORT_AXIS and first.values.get("frames", 1) > 1 else 1 if first.partner else 2

    @cached_property
    def status(self) -> str:
        """That of its worse half."""
        return min((row.status for row in self.rows), key=WORST_FIRST.index)

    @property
    def review(self) -> str | None:
        """``rejected`` if either half is, and ``accepted`` if both are."""
        return min((row.review.verdict or None for row in self.rows), key=_VERDICTS_WORST_FIRST.index)

    @property
    def corrected(self) -> bool:
        """Whether a reader changed either mask."""
        return any(row.values.get("mask") == "corrected" for row in self.rows)

    @property
    def values(self) -> Values:
        """Its numbers. The stacks of a pair that gave no EF have no phase, so none of theirs stand for it."""
        first = self.rows[0]
        if len(self.rows) > 1 and not first.partner:
            return {}
        values = {key: value for key, value in first.values.items() if not key.startswith("_")}
        confidences = [row.values["confidence"] for row in self.rows if "confidence" in row.values]
        return values | ({"confidence": sum(confidences) / len(confidences)} if confidences else {})

    @cached_property
    def numbers(self) -> Values:
        """Its values, the patient's size and, in an evaluation, its mean Dice.

        They are rounded as in ``subjects.csv``, so that every summary can be repeated from that file.
        """
        dice = [score["dice"] for row in self.rows for score in row.scores if score["reference_ml"]]
        shown = {key: self.rows[0].rounded(key, value) for key, value in self.values.items()}
        return shown | self._body | ({"dice": sum(dice) / len(dice)} if dice else {})

    @property
    def _body(self) -> Values:
        return {key: row.record.scan[key] for row in reversed(self.rows) for key in _BODY if key in row.record.scan}

    @property
    def message(self) -> str:
        """What both halves say, and then what each says alone under its name."""
        own = [row.remarks for row in self.rows]
        shared = [text for text in own[0] if all(text in other for other in own)]
        apart = [(row.name, [text for text in row.remarks if text not in shared]) for row in self.rows]
        return " ".join([*(f"{name}: {' '.join(texts)}" for name, texts in apart if texts), *shared])

    def cells(self) -> Values:
        """Give its cells, without the manifest's."""
        own = [row.cells() for row in self.rows]
        return {
            **self.values,
            **self._body,
            "outside_range": own[0]["outside_range"] if self.values else None,
            **{key: _joined([one.get(key) for one in own]) for key in ("review_note", "bundle", "weights")},
            **{"subject": self.name, "status": self.status, "message": self.message, "review": self.review},
            "patient": self.patient,
            "cases": _joined([row.name for row in self.rows]),
            "kind": self.rows[0].record.details.kind,
            "mask": min((one["mask"] for one in own if "mask" in one), default=None),
        }

    def listed(self) -> dict[str, str]:
        """Give what the manifest or the data set says of it. Where the halves differ, that is both, ED first."""
        return self._listed

    @cached_property
    def _listed(self) -> dict[str, str]:
        own = [row.listed() for row in self.rows]
        return {key: _joined([one.get(key) for one in own]) for keys in own for key in keys if key != "patient"}


def subjects_of(rows: Sequence[Row]) -> list[Subject]:
    """Join the halves of each pair. A cine is a subject by itself, whatever pair it was given."""

    def pair(row: Row) -> str | None:
        return row.pair if row.values.get("frames", 1) == 1 else None

    same = group_by(rows, lambda row: (pair(row), "" if pair(row) else row.name))
    taken = {row.name for row in rows if not pair(row)}
    subjects = []
    for halves in same:
        name = pair(halves[0])
        while name in taken:
            name = f"{name}_pair"
        subjects.append(Subject(name or halves[0].name, sorted(halves, key=lambda row: row.phase != "ED")))
    subjects.sort(key=lambda subject: subject.name)
    for scans in group_by(subjects, lambda subject: subject.patient_id):
        given = (row.record.details.columns.get("patient") for subject in scans for row in subject.rows)
        patient = next(filter(None, given), min((subject.name for subject in scans), key=len))
        for subject in scans:
            subject.patient = patient
    return subjects


def _joined(texts: Sequence[str | None]) -> str:
    return "; ".join(dict.fromkeys(text for text in texts if text))
