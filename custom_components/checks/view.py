"""Checks that a stack is in the view that its bundle takes."""

from collections.abc import Iterator

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import AXIAL, SHORT_AXIS
from custom_components.checks.base import SMALLEST_AREA_MM2, Check
from custom_components.io.formats.scan import Scan
from custom_components.measures.case import Case

_OVAL_RATIO, _TILT_DEG = 1.4, 35.0
_FLATTENED_RATIO, _FLATTENED_TILT_DEG, _DILATED_RV_RATIO, _SURE = 1.8, 20.0, 1.3, 0.87
# Thinner slices make a volume, which reslices well whichever way it was cut.
_THICK_MM, _OFF_AXIAL_DEG = 4.0, 30.0
# The RV lies to the right of the LV and in front of it. These are cosines, with room for a heart that is turned.
_LEAST_RIGHT_AND_FORWARD = (-0.3, -0.15)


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
    """By its header, a stack of thick slices lies far from the axial plane; or the header may mirror the image."""

    views = (AXIAL,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        if _gives_spacing_only(case.scan):
            yield Flag(
                "The header gives a voxel size but no position in the scanner, so left and right may be swapped, "
                "which spoils this bundle's mask. Convert the scan again with its orientation."
            )
        elif _looks_mirrored(case):
            yield Flag(
                "The RV lies to the left of the LV or behind it. Unless this heart does lie so, the header mirrors the "
                "image, which spoils this bundle's mask. Convert the scan again with its orientation."
            )
        normal = np.cross(*case.heart.world_from_voxel[:3, :2].T)
        off_deg = np.degrees(np.arctan2(np.linalg.norm(normal[:2]), abs(normal[2])))
        if off_deg > _OFF_AXIAL_DEG and case.heart.slab_mm.mean() >= _THICK_MM:
            yield Flag(f"The slices lie {off_deg:.0f} degrees from axial. Short-axis ones need sax_segmentation.")


def _gives_spacing_only(scan: Scan) -> bool:
    """Tools that know no geometry leave the axes unturned, with the origin in the first voxel or in the middle."""
    unturned = np.count_nonzero(scan.world_from_voxel[:3, :3].round(6)) == 3
    origin, middle = np.linalg.inv(scan.world_from_voxel)[:3, 3], (np.array(scan.voxels.shape[:3]) - 1) / 2
    uncoded = not (scan.header["sform_code"] or scan.header["qform_code"])
    return uncoded or (unturned and any(np.allclose(origin, place, atol=1e-3) for place in (0, middle)))


def _looks_mirrored(case: Case) -> bool:
    """A mirror puts the RV either to the left or behind. With both, the heart is only turned."""
    heart = case.heart
    rv, lv = (np.argwhere(heart.mask[..., case.ed_frame] == value) for value in (case.labels.rv, case.labels.lv))
    if not (len(rv) and len(lv)):
        return False
    offset_mm = heart.world_from_voxel[:3, :3] @ (rv.mean(axis=0) - lv.mean(axis=0))
    left, behind = offset_mm[:2] < np.multiply(_LEAST_RIGHT_AND_FORWARD, np.linalg.norm(offset_mm))
    return bool((left and offset_mm[1] > 0) or (behind and offset_mm[0] > 0))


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
