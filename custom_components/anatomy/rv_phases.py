"""The RV's own ED and ES, which a bundle branch block or pulmonary hypertension parts from the LV's."""

import math

import numpy as np
from scipy import ndimage

_NEAR_SHARE = 0.2
_SMOOTHING_SHARE = 0.025
_SMALLEST_SLICE_SHARE = 0.1
# How much fuller at ED, and emptier at ES, the RV and its typical slice must be. One R wave starts both
# ventricles, and the RV's mask is at its least steady before the base descends, so ED needs more.
_CLEAR_SHARES = (0.15, 0.04)


def find_rv_phases(areas_mm2: np.ndarray, lv_phases: tuple[int, int]) -> tuple[int, int]:
    """Give the frames near the LV's in which most of the RV's slices are clearly larger, and smaller, than in those.

    Each slice names its own frame and the median wins, so one that drops out or takes in the atrium cannot decide.

    Args:
        areas_mm2: the RV's, as (Z, frames).

    >>> beat = 2 + np.cos((np.arange(20) - 3) * np.pi / 10)
    >>> find_rv_phases(np.outer([3, 2, 1], beat), (2, 10))
    (2, 13)
    """
    count, whole = areas_mm2.shape[1], areas_mm2.sum(axis=0)
    usual = ndimage.gaussian_filter1d(
        ndimage.median_filter(areas_mm2, (1, 3), mode="wrap"), _SMOOTHING_SHARE * count, mode="wrap"
    )
    usual = usual[usual.max(axis=1) > _SMALLEST_SLICE_SHARE * usual.max()]
    if not usual.size:
        return lv_phases
    reach, shares, found = math.floor(_NEAR_SHARE * count), usual / usual.max(axis=1, keepdims=True), []
    for frame, sign, clear in zip(lv_phases, (1, -1), _CLEAR_SHARES, strict=True):
        near = (frame + np.arange(-reach, reach + 1)) % count
        best = int(near[round(np.median((sign * shares[:, near]).argmax(axis=1)))])
        of_slices = np.median(sign * (shares[:, best] - shares[:, frame]))
        gain = min(of_slices, sign * (whole[best] - whole[frame]) / whole.max())
        found.append(best if gain > clear else frame)
    return found[0], found[1]
