"""Checks that a mask looks like a heart."""

from collections.abc import Iterator

import numpy as np
from nibabel.affines import voxel_sizes

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import AXIAL, SHORT_AXIS
from custom_components.checks.base import SMALLEST_AREA_MM2, Check, flag_at
from custom_components.measures.case import Case

_SMALLEST_HEART_ML = 1.5
_SMALLEST_FIELD_MM = 90.0
_END_MM = 12.0
_OPEN_SHARE = 0.12
_ADVICE = {
    SHORT_AXIS: "Check that this is a short-axis stack. For an axial one use ax2sax_adaptation; if the blood is not "
    "bright, use bayeseg.",
    AXIAL: "Check that the blood is bright and that the header gives the true orientation.",
}


class NoHeart(Check):
    """There is no cavity with a wall."""

    first = True

    def of_case(self, case: Case) -> Iterator[Flag]:
        heart = case.heart
        sizes, least = (heart.areas_mm2, SMALLEST_AREA_MM2)
        if heart.mask.shape[2] > 1:
            sizes, least = heart.volumes_ml, _SMALLEST_HEART_ML
        if all(sizes[key].max() >= least for key in ("lv", "myo") if key in case.labels.names):
            return
        advice = _ADVICE[case.view.name]
        field_mm = np.sort(voxel_sizes(case.scan.world_from_voxel) * case.mask.shape[:3])[-1]
        if field_mm < _SMALLEST_FIELD_MM:
            advice = (
                f"The image is only {field_mm:.0f} mm across. The networks know human hearts; if this is one, check "
                "the voxel size in the header."
            )
        yield Flag(f"No heart was found. {advice}", withholds="all")


class BrokenRing(Check):
    """The wall surrounds the cavity, except where it opens into the outflow tract and where the apex blurs it."""

    views = (SHORT_AXIS,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        heart, depth_mm = case.heart, np.cumsum(case.heart.slab_mm)
        for frame in case.phases.values():
            held = np.flatnonzero(heart.areas_mm2["lv"][:, frame] >= SMALLEST_AREA_MM2)
            held_mm: np.ndarray = depth_mm[held]
            from_end_mm = np.minimum(held_mm - held_mm[:1], held_mm[-1:] - held_mm)
            broken = [z for z in held[from_end_mm > _END_MM].tolist() if heart.open_share(z, frame) > _OPEN_SHARE]
            if broken:
                yield flag_at(case, "The myocardial ring is broken in {place}.", broken, frame)


class SkippedSlice(Check):
    """A structure is missing from a slice and present on both sides of it."""

    def of_case(self, case: Case) -> Iterator[Flag]:
        for frame in case.phases.values():
            for structure in (one for one in case.labels.in_table_order() if one.key in ("lv", "myo", "rv")):
                areas_mm2 = case.heart.areas_mm2[structure.key][:, frame]
                flanks_mm2 = np.minimum(np.maximum.accumulate(areas_mm2), np.maximum.accumulate(areas_mm2[::-1])[::-1])
                skipped = np.flatnonzero((flanks_mm2 > 2 * SMALLEST_AREA_MM2) & (areas_mm2 < 0.2 * flanks_mm2))
                if skipped.size:
                    text = (
                        f"The {structure.title.lower()} skips {{place}}, but lies on both sides. One of them is wrong."
                    )
                    yield flag_at(case, text, skipped.tolist(), frame)
                    break


class MissingRightVentricle(Check):
    """The LV was found but the RV was not."""

    def of_case(self, case: Case) -> Iterator[Flag]:
        for frame in case.phases.values() if "rv" in case.labels.names else ():
            if case.heart.areas_mm2["rv"][:, frame].max() < SMALLEST_AREA_MM2:
                yield flag_at(case, "No right ventricle was found in {place}.", frame=frame)


class LowConfidence(Check):
    """The network's confidence, averaged over ED and ES, is below ``minimum``."""

    def __init__(self, minimum: float) -> None:
        self.minimum = minimum

    def of_case(self, case: Case) -> Iterator[Flag]:
        if case.values.get("confidence", 1) < self.minimum:
            yield Flag("The network is unsure of this mask. Look at the overlay, the basal and apical slices first.")
