"""What a reader has accepted or corrected in an output folder, as labelled cases."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from custom_components.common.errors import InputError
from custom_components.io.formats.masks import read_mask
from custom_components.io.store.case_folder import MODEL, CaseFolder
from custom_components.io.store.record import ACCEPTED, REJECTED, Record, Review
from custom_components.io.store.scans import find_image, stored_scan
from custom_components.io.studies.kinds import LATE_ENHANCEMENT_VIEW
from custom_components.io.studies.layouts import patient_of

logger = logging.getLogger(__name__)


def find_reviewed_cases(root: Path) -> list[dict[str, Any]]:
    """List the cases with frames that a reader vouches for, under ``frames``. Any other folder gives none.

    Those are the frames that were corrected and, in an accepted case, the measured ones. A rejected case has none,
    and nor has the other half of its pair.
    """
    folders = [CaseFolder(root, path.name) for path in sorted(root.iterdir()) if path.is_dir()] if root.is_dir() else []
    cases = [(stored, record) for stored in folders if (record := stored.record())]
    rejected = {record.details.pair_id or stored for stored, record in cases if stored.review().verdict == REJECTED}
    patients: dict[str, str] = {}
    items = [
        # The scans of one patient may have any names, and must not be split.
        item | {"patient": patients.setdefault(record.details.patient_id or stored.name, item["patient"])}
        for stored, record in cases
        if record.mask_sha256 and not record.excluded and stored.mask_files() and stored.has_readers_work(record)
        if (record.details.pair_id or stored) not in rejected and (item := _item(stored, record))
    ]
    if cases and not items:
        raise InputError(f"No case in the output folder {root} is accepted or corrected. Review some first.")
    if items:
        frames = sum(len(item["frames"]) for item in items)
        logger.info("Took %d accepted or corrected frames from %d of %d cases.", frames, len(items), len(cases))
        for item in items:
            logger.info("  %s: frames %s", item["case"], ", ".join(map(str, item["frames"])))
    return items


def _item(stored: CaseFolder, record: Record) -> dict[str, Any] | None:
    labels, image = record.labels, find_image(stored, record)
    scan, review = stored_scan(stored, record, None if stored.file(MODEL).exists() else image), stored.review()
    mask = stored.read_mask(record, scan, labels)
    is_current = record.result.revision == stored.revision()
    accepted = review.verdict == ACCEPTED and review.mask_sha256 == mask.sha256
    accepted &= not (is_current and review.has_lapsed(record.result))
    frames: set[int] = set()
    if mask.sha256 != record.mask_sha256 and stored.file(MODEL).exists():
        changed = mask.voxels != read_mask(stored.file(MODEL), scan, labels)
        frames |= set(np.flatnonzero(changed.any(axis=(0, 1, 2))).tolist())
    if mask.voxels.shape[3] == 1:
        corrected = mask.sha256 != record.mask_sha256 or stored.has_readers_scar(record)
        frames |= {0} if accepted or corrected else set()
    elif accepted:
        frames |= _measured(record, review, mask.sha256)
    if not frames:
        return None
    if image is None:
        raise InputError(
            f"The image of the reviewed case {stored.name} was not found. Review the folder with --images, and accept "
            "the case again, which stores its image beside the mask."
        )
    details, scars = record.details, stored.scar_files() if record.scar_sha256 else []
    return {
        "case": stored.name,
        "image": image,
        "label": mask.file,
        **({"scar": max(scars, key=lambda file: file.stat().st_mtime_ns)} if scars else {}),
        "frames": sorted(frames),
        "view": LATE_ENHANCEMENT_VIEW if record.scar_sha256 else record.view,
        "mask_coding": {structure.value: structure.key for structure in labels},
        "patient": details.columns.get("patient") or details.pair or patient_of(stored.name),
        "group": details.group or details.columns.get("group", ""),
    }


def _measured(record: Record, review: Review, mask_sha256: str) -> set[int]:
    """A result that is older than the mask may name other frames than the reader saw."""
    values = record.result.values if record.result.mask_sha256 == mask_sha256 else {}
    frames = (values.get(key) if (own := getattr(review, key)) is None else own for key in ("ed_frame", "es_frame"))
    return {frame for frame in frames if frame is not None}
