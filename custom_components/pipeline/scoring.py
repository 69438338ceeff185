"""Comparing a case with its reference, in an evaluation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from custom_components.anatomy.scar import split_scar, with_scar_classes
from custom_components.geometry.rigid import plane_angle_deg
from custom_components.io.formats.nifti import read_nifti
from custom_components.io.store.record import Record, Values
from custom_components.measures.case import Case
from custom_components.measures.scores import score_case, score_scar
from custom_components.transforms.load import read_label
from custom_components.transforms.paired_plane import paired_long_axis


def read_reference(case: Case, labelled: Mapping[str, Any]) -> None:
    """Give a case its ``reference`` and, where both have scar, its ``reference_scar``."""
    wide = with_scar_classes(case.labels) if case.scar is not None else None
    if wide and wide.value("infarct") in wide.drawn(labelled.get("labelled")):
        case.reference, case.reference_scar = split_scar(read_label(labelled, case.scan, wide), case.labels)
    else:
        case.reference = read_label(labelled, case.scan, case.labels)


def score(case: Case, record: Record, uncertainty: Path) -> list[Values]:
    """Give the scores of each structure, and add those of the whole case to its values."""
    if case.reference is None or case.input is None:
        return []
    labelled = case.input.labelled
    if case.scar is not None and case.reference_scar is not None:
        case.values["_scar_score"] = score_scar(case, case.scar > 0, case.reference, case.reference_scar > 0)
    if labelled.get("sax") and record.long_axis:
        true_axis = paired_long_axis(labelled["sax"])
        case.values["_plane_error_deg"] = plane_angle_deg(true_axis.new_tensor(record.long_axis), true_axis).item()
    entropy = read_nifti(uncertainty).voxels if uncertainty.exists() else None
    return score_case(case, case.reference, labelled.get("labelled"), entropy)
