"""Which bundle a case goes to: by its headers or, where they cannot tell, by the anatomy that is found."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from custom_components.checks.anatomy import NoHeart
from custom_components.checks.view import WrongView
from custom_components.common.errors import InputError
from custom_components.inferers.prediction import Prediction
from custom_components.io.formats.scan import Scan
from custom_components.io.studies import kinds
from custom_components.measures.case import Case
from custom_components.pipeline.bundles import (
    AXIAL_BUNDLE,
    CONTRAST_BUNDLE,
    SCAR_BUNDLE,
    SHORT_AXIS_BUNDLE,
    BundleSet,
)

_BY_KIND = {
    kinds.SHORT_AXIS_CINE: SHORT_AXIS_BUNDLE,
    kinds.AXIAL_CINE: AXIAL_BUNDLE,
    kinds.LATE_ENHANCEMENT: SCAR_BUNDLE,
}
_NAMED_LATE = re.compile(r"(?<![a-z])(lge|psir)(?![a-z])", re.IGNORECASE)
_AXIAL_COSINE = np.cos(np.radians(15))
_ACROSS_COSINE = np.cos(np.radians(30))
# Short-axis stacks are seldom longer, and the LV seldom slants more through them.
_LONG_STACK_MM, _SLANT_DEG = 120.0, 15.0


def bundle_by_headers(item: Mapping[str, Any]) -> str | None:
    """Give the bundle for a DICOM series of a known kind, or for a file that is named as late enhancement."""
    if item.get("kind") is None and not item.get("pair") and _NAMED_LATE.search(item["case"]):
        return SCAR_BUNDLE
    return _BY_KIND.get(item.get("kind") or "")


def bundle_by_anatomy(
    bundles: BundleSet, item: Mapping[str, Any], scan: Scan, segment: Callable[[Scan], Prediction]
) -> tuple[str, Prediction | None]:
    """Have the short-axis bundle ``segment`` the first frame, and where that is poor let the others try.

    Returns:
        The bundle, and the case's prediction if that frame's already is it.
    """
    frame = replace(scan, voxels=scan.voxels[..., :1])
    found = segment(frame)
    bundle = _judged(bundles, item, frame, found)
    return bundle, found if bundle == SHORT_AXIS_BUNDLE and scan.voxels.shape[3] == 1 else None


def _judged(bundles: BundleSet, item: Mapping[str, Any], frame: Scan, found: Prediction) -> str:
    """The halves of a pair are frames of a cine, whose contrast the short-axis bundle knows."""
    case = Case(item["case"], frame, found.labels, bundles.part(SHORT_AXIS_BUNDLE, "labels"))
    empty = any(NoHeart().of_case(case))
    unsure = empty or found.confidence[0] < bundles.part(SHORT_AXIS_BUNDLE, "min_confidence")
    if _is_axial(bundles, item, case, empty=empty, unsure=unsure):
        return AXIAL_BUNDLE
    other = _tried(bundles, CONTRAST_BUNDLE, item, frame) if unsure and not item.get("pair") else None
    return CONTRAST_BUNDLE if other and (empty or other.confidence[0] > found.confidence[0]) else SHORT_AXIS_BUNDLE


def _is_axial(bundles: BundleSet, item: Mapping[str, Any], case: Case, *, empty: bool, unsure: bool) -> bool:
    """A header without orientation reads as axial too, so the axial bundle must find the heart lying across it."""
    normal = np.cross(*case.heart.world_from_voxel[:3, :2].T)
    normal /= np.linalg.norm(normal)
    if abs(normal[2]) < _AXIAL_COSINE:
        return False
    long = case.heart.slab_mm.sum() >= _LONG_STACK_MM
    if not (empty or (long and (unsure or _slant_deg(case) > _SLANT_DEG)) or any(WrongView().of_case(case))):
        return False
    other = _tried(bundles, AXIAL_BUNDLE, item, case.scan)
    if other is None or other.short_axis is None or abs(other.short_axis.normal.numpy() @ normal) > _ACROSS_COSINE:
        return False
    sure = not other.flags and other.confidence[0] >= bundles.part(AXIAL_BUNDLE, "min_confidence")
    return bool(sure or (empty and long))


def _slant_deg(case: Case) -> float:
    """Give the angle between the slices' normal and a line through the LV's cavity."""
    heart = case.heart
    *in_plane, z = np.nonzero(heart.mask[..., 0] == heart.labels.lv)
    if len(np.unique(z)) < 2:
        return 0.0
    slopes = np.polyfit(np.cumsum(heart.slab_mm)[z], np.transpose(in_plane) * heart.pixel_mm, 1)[0]
    return float(np.degrees(np.arctan(np.linalg.norm(slopes))))


def _tried(bundles: BundleSet, bundle: str, item: Mapping[str, Any], frame: Scan) -> Prediction | None:
    """Give what a bundle finds, if that is a heart."""
    segmenter = bundles.part(bundle, "segmenter")
    try:
        found = segmenter(item, frame)
    except InputError:
        return None
    case = Case(item["case"], frame, found.labels, bundles.part(bundle, "labels"))
    return None if any(NoHeart().of_case(case)) else found
