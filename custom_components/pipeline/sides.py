"""Anterior and inferior for a stack that cannot tell them itself, from the manifest or from the patient's cine."""

import numpy as np

from custom_components.common.grouping import group_by
from custom_components.io.store.record import Values
from custom_components.io.studies.description import Details
from custom_components.measures.base import reasons
from custom_components.measures.wall import directions_of, with_anterior
from custom_components.reports.row import Row

COLUMN = "anterior"
_RAS_BY_LETTER = dict(zip("RASLPI", np.vstack([np.eye(3), -np.eye(3)]), strict=True))
_NO_LETTER = f"The manifest's column {COLUMN} is not used: it takes one of {', '.join(_RAS_BY_LETTER)}."
_NO_SIDE = f"The manifest's column {COLUMN} is not used: its direction points to neither side of the septum."
# Two scans of one heart show its septum within 30 degrees. If they do not, their headers do not share a frame.
_SAME_COSINE = np.cos(np.radians(30))


def listed_anterior(details: Details) -> np.ndarray | None:
    """Take the letter at that edge of a viewer towards which the anterior wall lies, and give its direction in RAS."""
    return _RAS_BY_LETTER.get(details.columns.get(COLUMN, "").strip().upper())


def sides_from_manifest(rows: list[Row]) -> None:
    """Let the manifest overrule the image, or note why it cannot."""
    for row in rows:
        if not row.record.details.columns.get(COLUMN, "").strip() or directions_of(row.values) is None:
            continue
        if (anterior := listed_anterior(row.record.details)) is None:
            row.notes.append(_NO_LETTER)
        elif changed := with_anterior(row.values, anterior, "manifest"):
            _update(row, changed)
        else:
            row.notes.append(_NO_SIDE)


def sides_from_cines(rows: list[Row]) -> None:
    """Give late enhancement the side of its patient's cines, if they agree. They show the RV better than it does."""
    measured = (row for row in rows if row.record.details.patient_id and directions_of(row.values) is not None)
    for patient in group_by(measured, lambda row: row.record.details.patient_id):
        cines = [row for row in patient if "scar_g" not in row.values and row.review.verdict != "rejected"]
        for row in patient:
            if "scar_g" in row.values and row.values.get("sides_from") in ("unknown", "anatomy"):
                _take_side(row, cines)


def _take_side(row: Row, cines: list[Row]) -> None:
    known = [both for cine in cines if (both := directions_of(cine.values)) is not None and both[1].any()]
    own = directions_of(row.values)
    told = [anterior for septum, anterior in known if own is not None and septum @ own[0] > _SAME_COSINE]
    if told and all(told[0] @ other > 0 for other in told):
        _update(row, with_anterior(row.values, told[0], "cine", least_cosine=_SAME_COSINE))


def _update(row: Row, changed: Values) -> None:
    """The note that says why segments are blank goes with its cause."""
    lapsed = set(reasons(row.values)) - set(reasons(row.values | changed))
    row.values, row.notes = row.values | changed, [note for note in row.notes if note not in lapsed]
