"""A stored case's scan, for when its input is not part of the run."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from custom_components.common.errors import InputError
from custom_components.io.formats.nifti import read_nifti
from custom_components.io.formats.reading import is_plain, read_scan, source_digest
from custom_components.io.formats.scan import Scan
from custom_components.io.store.case_folder import IMAGE, MASK, MODEL, CaseFolder
from custom_components.io.store.record import Record, Values
from custom_components.io.studies.description import Details
from custom_components.io.studies.manifest import BODY_RANGES

_ARRAYS = ("world_from_voxel", "slice_positions_mm")
_PLAIN = ("flags", "heartbeat", "frame_interval_s", "cycle_s", "sex", "age_years", "manufacturer", "field_strength_t")


def facts_of(scan: Scan, details: Details) -> Values:
    """Give what measuring a mask needs of its scan, and its header does not hold exactly."""
    arrays = {key: getattr(scan, key).tolist() for key in _ARRAYS if getattr(scan, key) is not None}
    body = {"height_cm": details.height_cm or scan.height_cm, "weight_kg": details.weight_kg or scan.weight_kg}
    known = {key: value for key, value in body.items() if value and BODY_RANGES[key][0] <= value <= BODY_RANGES[key][1]}
    # Mosteller's formula. Headers hold placeholders that no patient has.
    bsa_m2 = math.sqrt(math.prod(known.values()) / 3600) if len(known) == len(body) else None
    return {**arrays, **{key: getattr(scan, key) for key in _PLAIN}, **known, "bsa_m2": bsa_m2}


def find_image(case: CaseFolder, record: Record) -> Path | None:
    """Give a file that holds the image which the mask was made from, if there is one where the record says."""
    if case.file(IMAGE).exists():
        return case.file(IMAGE)
    path = case.path.parent / (record.path or "")
    return path if is_plain(path) and path.is_file() and source_digest(path) == record.input_sha256 else None


def stored_scan(case: CaseFolder, record: Record, image: Path | None) -> Scan:
    """Read ``image`` as the case's scan. Without one, give a blank scan on the same grid."""
    if image is not None:
        return _with_facts(read_scan(image), record.scan)
    if case.file(MODEL).exists():
        scan = _with_facts(read_nifti(case.file(MODEL)), record.scan)
    else:
        # The reader's own file is all there is, and a viewer may have turned its axes or dropped its voxel size.
        scan = read_scan(case.file(MASK) if case.file(MASK).exists() else case.mask_files()[0])
        scan = _with_facts(scan, {key: value for key, value in record.scan.items() if key not in _ARRAYS})
        if np.allclose(np.linalg.norm(scan.world_from_voxel[:3, :3], axis=0), 1):
            raise InputError("The corrected mask does not give its voxel size. Run the case again with its input.")
    return replace(scan, voxels=np.broadcast_to(np.uint8(0), scan.voxels.shape))


def _with_facts(scan: Scan, facts: Values) -> Scan:
    known: Values = {key: np.array(facts[key]) for key in _ARRAYS if key in facts}
    return replace(scan, **known, **{key: facts[key] for key in _PLAIN if key in facts})
