"""A cohort as the plain data that both pages show."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Real
from statistics import fmean
from typing import Any
from urllib.parse import quote

from custom_components.anatomy.labels import LabelSet, Structure
from custom_components.anatomy.scar import SCAR_LABELS
from custom_components.anatomy.views import AXIAL
from custom_components.common import grouping
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, reasons
from custom_components.measures.wall import directions_of
from custom_components.reports.agreement import readings_of, title_of
from custom_components.reports.evaluation import TestSet
from custom_components.reports.page_columns import arranged, in_words
from custom_components.reports.row import PARTNER, Row
from custom_components.reports.statistics import describe, few_labels, groups_of, one_per_patient
from custom_components.reports.subjects import Subject, subjects_of
from custom_components.reports.tables import grouping as grouping_of
from custom_components.writers.page_data import CONTOURS

PICTURES = (".png", ".gif")
_DICE = Column("dice", "Dice", digits=3)
_LISTED = ("scar_pct", "lv_edv_ml", "lv_ef_pct", "rv_edv_ml", "rv_ef_pct", "lv_mass_g", "confidence", "dice")
_LISTED_WITHOUT_A_BEAT = ("lv_ml", "myo_ml", "rv_ml")
_SPARE_DIGITS = 3
_WORST_CASES = 3


def cohort_content(
    rows: Sequence[Row],
    columns: Sequence[Column],
    labels: LabelSet,
    notes: Sequence[str],
    evaluation: Mapping[str, TestSet],
    group_by: str | None = None,
) -> dict[str, Any]:
    """Give all but the cases' images and masks. The summary starts on ``group_by``, a column of ``subjects.csv``."""
    lone = any(row.values.get("frames") == 1 and not row.partner for row in rows)
    listed, cohort = (*_LISTED, *(_LISTED_WITHOUT_A_BEAT if lone else ())), subjects_of(rows)
    own = [subject.listed() for subject in cohort]
    labelled = {key: few_labels([one.get(key, "") for one in own]) for key in dict.fromkeys(chain(*own))}
    by, chosen = grouping_of(cohort, columns, group_by) if group_by else ([], [])
    if group_by := " / ".join(key.removeprefix("manifest_") for key in by) or None:
        labelled[group_by] = chosen
    return {
        "subjects": [subject_content(subject, columns) for subject in cohort],
        "everyone": _groups(cohort, ["All"] * len(cohort), columns),
        "groupings": [{"by": by, "groups": _groups(cohort, labelled[by], columns)} for by in labelled],
        "group_by": group_by,
        "columns": arranged((*columns, _DICE), listed),
        "structures": [_structure(one) for one in labels],
        "scar_structures": [_structure(one) | {"scar": True} for one in SCAR_LABELS],
        "notes": list(notes),
        "evaluation": [_test_set(name, one, rows) for name, one in evaluation.items()],
    }


def subject_content(subject: Subject, columns: Sequence[Column]) -> dict[str, Any]:
    """Give one subject, with its cases. What is empty is left out, which keeps a large cohort's page small."""
    content = {
        "name": subject.name.encode(errors="replace").decode(),
        "status": subject.status,
        "verdict": subject.review,
        "note": subject.cells()["review_note"],
        "corrected": any(row.values.get("mask") == "corrected" for row in subject.rows),
        "imported": any(row.record.imported for row in subject.rows),
        "older": any(row.older for row in subject.rows),
        "kind": kind_in_words(subject),
        "lapsed": any(row.lapsed for row in subject.rows),
        "flags": _flags(subject, columns),
        **_agreement(subject),
        "listed": {name: text for name, text in subject.listed().items() if text},
        **{key: subject.values and getattr(subject.rows[0], key) for key in ("ranges", "outside_range", "no_range")},
        "rows": [row_content(row, columns) for row in subject.rows],
    }
    return {key: value for key, value in content.items() if value} | {"values": _cells(subject.numbers, columns)}


def row_content(row: Row, columns: Sequence[Column]) -> dict[str, Any]:
    """Give what is a case's own, and not its subject's."""
    record, files, blanks = row.record, files_shown(row), reasons(row.values)
    directions = directions_of(row.values) if row.values.get("sides_from") in ("manifest", "cine") else None
    content = {
        "id": address_of(row.name),
        "name": row.name.encode(errors="replace").decode(),
        "cause": in_words(row.message, columns) if row.failure or row.missing else None,
        "missing": bool(row.missing),
        "notes": [in_words(note, columns) for note in row.notes if note not in blanks],
        "blanks": [in_words(note, columns) for note in row.notes if note in blanks],
        "anterior": directions is not None and directions[1].any() and directions[1].round(2).tolist(),
        "values": row.pair and not row.partner and _cells(row.values, columns),
        "phase": row.phase,
        "corrected": row.values.get("mask") == "corrected",
        "mask_only": record.scan.get("mask_only"),
        "plane": record.view,
        "made": record.made[:10],
        "release": record.release,
        "bundle": record.bundle,
        "weights": row.cells().get("weights"),
        "files": files if row.values else None,
        "curves_ml": None if CONTOURS in files else row.values.get("_curves_ml"),
    }
    return {key: value for key, value in content.items() if value}


def files_shown(row: Row) -> list[str]:
    """List the pictures and the data that a page loads of a case, without its name."""
    made = (*row.record.result.files, *row.record.made_files) if row.values else ()
    return [name for name in made if name.endswith((*PICTURES, ".js"))]


def address_of(name: str) -> str:
    """Give a name as part of a URL, even if the file system holds it in bytes that are no text."""
    return quote(name, safe="", errors="surrogateescape")


def kind_in_words(subject: Subject) -> str | None:
    """Say what kind of scan was measured."""
    row = subject.rows[0]
    if not row.values:
        return None
    if row.record.scar_sha256:
        return "late enhancement"
    if row.record.view == AXIAL:
        return "axial"
    return "ED and ES pair" if len(subject.rows) > 1 else "cine" if row.values.get("frames", 1) > 1 else "single stack"


def _flags(subject: Subject, columns: Sequence[Column]) -> list[dict[str, Any]]:
    """Give each flag once. In a pair it says which half it is about, unless its words or the pair's numbers do."""
    raised = [(member, flag) for member, row in enumerate(subject.rows) for flag in row.flags if flag.check != PARTNER]
    flags = []
    for same in grouping.group_by(raised, lambda pair: (pair[1].text, pair[1].slice)):
        (member, flag), phases = same[0], [subject.rows[member].phase for member, _ in same]
        text, of_the_pair = in_words(flag.text, columns), len(same) > 1 and flag is same[-1][1]
        if of_the_pair:
            member = next((own for own, _ in same if f"at {subject.rows[own].phase}" in text), member)
        elif all(phases):
            text = f"{' and '.join(map(str, dict.fromkeys(phases)))}: {text}"
        flags.append({"text": text, "slice": flag.slice, "frame": flag.frame, "member": member})
    return flags


def _agreement(subject: Subject) -> Values:
    """Give each structure's mean Dice, and the reference's measures under the keys of their columns."""
    scores = [score for row in subject.rows for score in row.scores if score["reference_ml"]]
    if not scores:
        return {}
    dice = {
        same[0]["structure"]: _cell(fmean(score["dice"] for score in same), _DICE)
        for same in grouping.group_by(scores, lambda score: score["structure"])
    }
    reference = {key: readings[0].reference for key, readings in readings_of(scores).items()}
    for side in (side for side in ("lv", "rv") if f"{side}_edv_ml" in reference):
        reference[f"{side}_sv_ml"] = reference[f"{side}_edv_ml"] - reference[f"{side}_esv_ml"]
    return {"dice": dice, "reference": reference}


def _test_set(name: str, scored: TestSet, rows: Sequence[Row]) -> dict[str, Any]:
    """Give its summary, and each measure's agreement with the cases that differ most."""
    readings = readings_of([score for row in rows if row.record.details.test_set == name for score in row.scores])
    measures = []
    for key, found in scored.summary.get("agreement", {}).items():
        errors = [(one.score["case"], one.value - one.reference) for one in readings.get(key, ())]
        worst, (title, unit) = sorted(errors, key=lambda pair: -abs(pair[1]))[:_WORST_CASES], title_of(key)
        measures.append({"key": key, "title": title, "unit": unit, **_finite(found), "worst": worst})
    return {"name": name, **_finite(scored._asdict()), "agreement": measures}


def _structure(structure: Structure) -> dict[str, Any]:
    return {**structure._asdict(), "colour": "#" + bytes(structure.colour).hex()}


def _groups(cohort: Sequence[Subject], labels: Sequence[str], columns: Sequence[Column]) -> list[dict[str, Any]]:
    """Subjects are given by their places in the cohort. One is ``spare`` where a better scan gives the measure."""
    places, groups = {subject: place for place, subject in enumerate(cohort)}, []
    for name, group in groups_of(cohort, labels).items():
        measures = {}
        for column in (*columns, _DICE):
            if column.quantity and (held := set(one_per_patient(group, column.key))):
                found = describe([one for one in group if one in held], column.key)
                spare = [places[one] for one in group if one not in held and column.key in one.numbers]
                measures[column.key] = {key: _cell(value, column) for key, value in found.items()} | {"spare": spare}
        members, patients = [places[one] for one in group], len({one.patient_id for one in group})
        groups.append({"name": name, "subjects": members, "patients": patients, "measures": measures})
    return groups


def _cells(values: Mapping[str, Any], columns: Sequence[Column]) -> dict[str, float | str]:
    return {one.key: cell for one in (*columns, _DICE) if (cell := _cell(values.get(one.key), one)) is not None}


def _cell(value: Any, column: Column) -> float | str | None:
    if isinstance(value, float | int | Real):
        return round(float(value), column.digits + _SPARE_DIGITS) if math.isfinite(value) else None
    return None if value is None else str(value)


def _finite(value: Any) -> Any:
    """JSON has no word for NaN."""
    if isinstance(value, dict):
        return {key: _finite(one) for key, one in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
