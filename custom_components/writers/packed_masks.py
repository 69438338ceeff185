"""Masks as the pages take them: the heart's crop, deflated. A page traces the contours itself."""

import base64
from typing import Any

import numpy as np
from isal import isal_zlib

from custom_components.anatomy.heart import Heart
from custom_components.measures.case import Case
from custom_components.writers.orientation import usual_view


def packed_labels(heart: Heart) -> dict[str, Any]:
    """Give the labels as (frames, Z, Y, X), where ``order`` says which slice of the file each Z is."""
    return {
        "box": [heart.box[0].start, heart.box[1].start, *heart.mask.shape[:2]],
        "pixel_mm": heart.pixel_mm.tolist(),
        "frames": heart.mask.shape[3],
        "order": heart.file_slices,
        "labels": _packed(heart.mask),
    }


def packed_mask(case: Case) -> dict[str, Any]:
    """Give a case's labels, its scar, its way up, its measured frames, and each class's volume as (Z, frames)."""
    heart, view = case.heart, usual_view(case)
    slices_ml = {key: heart.areas_mm2[key] * heart.slab_mm[:, None] / 1000 for key in case.labels.names}
    return {
        **packed_labels(heart),
        "phases": case.phases,
        "slices_ml": {key: ml.round(2).tolist() for key, ml in slices_ml.items()},
        "scar": None if case.scar is None else _packed(heart.crop(case.scar)),
        "display": {
            "matrix": view.screen_from_slice.T.ravel().tolist(),
            "sides": view.sides,
            "note": view.note,
            "axes": heart.world_from_voxel[:3, :2].round(2).ravel().tolist(),
        },
    }


def _packed(labels: np.ndarray) -> str:
    return base64.b64encode(isal_zlib.compress(np.ascontiguousarray(labels.T).data, 1)).decode()
