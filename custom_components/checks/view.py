"""Checks that a stack is in the view that its bundle takes."""

from collections.abc import Iterator

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import AXIAL, SHORT_AXIS
from custom_components.checks.base import SMALLEST_AREA_MM2, Check
from custom_components.measures.case import Case

_OVAL_RATIO, _TILT_DEG = 1.4, 35.0
_FLATTENED_RATIO, _FLATTENED_TILT_DEG, _DILATED_RV_RATIO, _SURE = 1.8, 20.0, 1.3, 0.87
# Thinner slices make a volume, which reslices well whichever way it was cut.
_THICK_MM, _OFF_AXIAL_DEG = 4.0, 30.0


class WrongView(Check):
    """In short axis the LV is round and stays in place. Headers cannot tell: those without orientation look axial."""

    views = (SHORT_AXIS,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        if (shape := _lv_shape(case)) is None:
            return
        ratio, tilt_deg = shape
        lv_ml, rv_ml = (case.heart.volumes_ml[key][case.ed_frame] for key in ("lv", "rv"))
        # A dilated RV flattens the septum. That LV stays in place, and the network is at home with it.
        flattened = rv_ml > _DILATED_RV_RATIO * lv_ml and tilt_deg < _FLATTENED_TILT_DEG
        oval = ratio >= (_FLATTENED_RATIO if flattened and case.values.get("confidence", 1) >= _SURE else _OVAL_RATIO)
        if oval or tilt_deg >= _TILT_DEG:
            yield Flag(
                "The LV is oval or runs obliquely through the slices, as in an axial or long-axis view. "
                "Check the view: this bundle needs short-axis slices, and ax2sax_adaptation takes axial ones."
            )


class NotAxial(Check):
    """By its header, a stack of thick slices lies far from the axial plane."""

    views = (AXIAL,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        normal = np.cross(*case.heart.world_from_voxel[:3, :2].T)
        off_deg = np.degrees(np.arctan2(np.linalg.norm(normal[:2]), abs(normal[2])))
        if off_deg > _OFF_AXIAL_DEG and case.heart.slab_mm.mean() >= _THICK_MM:
            yield Flag(f"The slices lie {off_deg:.0f} degrees from axial. Short-axis ones need sax_segmentation.")


def _lv_shape(case: Case) -> tuple[float, float] | None:
    """Give the ratio of the axes of the LV with its wall in the slices, and the angle at which it runs through them."""
    heart = case.heart
    stack = heart.mask[..., case.ed_frame].T
    planes = ((stack == case.labels.lv) | (stack == case.labels.myo)).astype(np.float32)
    y, x = (np.arange(size, dtype=float) ** np.arange(3)[:, None] for size in planes.shape[1:])
    moments = y @ planes @ x.T  # [z, i, j] sums y**i * x**j over a slice
    held = moments[:, 0, 0] * heart.pixel_area_mm2 > 5 * SMALLEST_AREA_MM2
    if not held.any():
        return None
    sizes, positions_mm = moments[held, 0, 0], np.cumsum(heart.slab_mm)[held]
    means = moments[held] / sizes[:, None, None]
    centres_mm = means[:, [0, 1], [1, 0]] * heart.pixel_mm
    squares_mm2 = means[:, [[0, 1], [1, 2]], [[2, 1], [1, 0]]] * np.outer(heart.pixel_mm, heart.pixel_mm)
    minor, major = np.linalg.eigvalsh(squares_mm2 - centres_mm[:, :, None] * centres_mm[:, None]).T
    ratios = np.sqrt(major / minor.clip(min=1e-6))
    drift = np.polyfit(positions_mm, centres_mm, 1, w=np.sqrt(sizes))[0] if len(sizes) > 2 else 0
    return np.average(ratios, weights=sizes), np.degrees(np.arctan(np.linalg.norm(drift)))
