"""Which bundle a case goes to: by its kind or, where that does not tell, by the anatomy that is found."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from custom_components.checks.anatomy import LowConfidence, NoHeart
from custom_components.checks.view import WrongView
from custom_components.common.errors import InputError
from custom_components.inferers.prediction import Prediction
from custom_components.io.formats.scan import Scan
from custom_components.io.studies import kinds
from custom_components.io.studies.description import CaseInput
from custom_components.measures.case import Case
from custom_components.pipeline.bundles import AXIAL_BUNDLE, CONTRAST_BUNDLE, SCAR_BUNDLE, SHORT_AXIS_BUNDLE, Bundle

BUNDLE_BY_KIND: dict[str | None, str] = {
    kinds.SHORT_AXIS_CINE: SHORT_AXIS_BUNDLE,
    kinds.AXIAL_CINE: AXIAL_BUNDLE,
    kinds.LATE_ENHANCEMENT: SCAR_BUNDLE,
}
_OTHER_CONTRAST = "This does not look like bright-blood cine, so bayeseg segmented it. Look at every slice."
_AXIAL_COSINE = np.cos(np.radians(15))
_ACROSS_COSINE = np.cos(np.radians(30))
# Short-axis stacks are seldom longer, and the LV seldom slants more through them.
_LONG_STACK_MM, _SLANT_DEG = 120.0, 15.0


def segment_by_anatomy(case: CaseInput, scan: Scan, bundles: Callable[[str], Bundle]) -> tuple[Bundle, Prediction]:
    """Have the short-axis bundle try the first frame, and where that is poor the others. The best segments the case."""
    frame, flags = replace(scan, voxels=scan.voxels[..., :1]), []
    trial = _Trial(bundles(SHORT_AXIS_BUNDLE), case, frame)
    if axial := _as_axial(trial, bundles, case):
        trial = axial
    elif trial.unsure and not case.details.pair:
        # Two networks' confidences cannot be compared, so only evidence of another contrast counts.
        other = _Trial(bundles(CONTRAST_BUNDLE), case, frame)
        if not other.empty and (trial.empty or other.has_dark_blood):
            trial, flags = other, [_OTHER_CONTRAST]
    found = trial.found if scan.voxels.shape[3] == 1 else trial.bundle.segmenter(case.entry, scan)
    return trial.bundle, replace(found, flags=(*found.flags, *flags))


class _Trial:
    """What a bundle finds in one frame."""

    def __init__(self, bundle: Bundle, case: CaseInput, frame: Scan) -> None:
        self.bundle, self.found = bundle, bundle.segmenter(case.entry, frame)
        self.case = Case(case.name, frame, self.found.labels, bundle.analysis.labels)
        self.empty, self.case.values["confidence"] = any(NoHeart().of_case(self.case)), self.found.confidence[0]
        checks = [check for check in bundle.analysis.every_check if isinstance(check, LowConfidence)]
        self.unsure = self.empty or any(flag for check in checks for flag in check.of_case(self.case))

    @property
    def has_dark_blood(self) -> bool:
        heart = self.case.heart
        blood, wall = (np.nanmedian(heart.image[heart.mask == value]) for value in (heart.labels.lv, heart.labels.myo))
        return bool(blood < wall)


def _as_axial(short: _Trial, bundles: Callable[[str], Bundle], case: CaseInput) -> _Trial | None:
    """A header without orientation reads as axial too, so the axial bundle must find the heart lying across it."""
    heart = short.case.heart
    normal = np.cross(*heart.world_from_voxel[:3, :2].T)
    normal /= np.linalg.norm(normal)
    if abs(normal[2]) < _AXIAL_COSINE:
        return None
    long = heart.slab_mm.sum() >= _LONG_STACK_MM
    slanting = long and (short.unsure or _slant_deg(short.case) > _SLANT_DEG)
    if not (short.empty or slanting or any(WrongView().of_case(short.case))):
        return None
    bundle = bundles(AXIAL_BUNDLE)
    try:
        trial = _Trial(bundle, case, short.case.scan)
    except InputError:
        return None
    plane = trial.found.short_axis
    if trial.empty or plane is None or abs(plane.normal.numpy() @ normal) > _ACROSS_COSINE:
        return None
    return trial if not (trial.found.flags or trial.unsure) or (short.empty and long) else None


def _slant_deg(case: Case) -> float:
    """Give the angle between the slices' normal and a line through the LV's cavity."""
    heart = case.heart
    *in_plane, z = np.nonzero(heart.mask[..., 0] == heart.labels.lv)
    if len(np.unique(z)) < 2:
        return 0.0
    slopes = np.polyfit(np.cumsum(heart.slab_mm)[z], np.transpose(in_plane) * heart.pixel_mm, 1)[0]
    return float(np.degrees(np.arctan(np.linalg.norm(slopes))))
