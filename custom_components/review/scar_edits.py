"""Redrawing scar from the image."""

from dataclasses import replace

import numpy as np

from custom_components.anatomy.heart import Heart
from custom_components.anatomy.scar import INFARCT, without_specks
from custom_components.anatomy.thresholds import Regions
from custom_components.common.errors import InputError

_SMALLEST_ML = 0.2


def thresholded(heart: Heart, scar: np.ndarray, frame: int, share: float) -> np.ndarray:
    """Give the (X, Y, Z) scar above a ``share`` of the way from each slice's remote wall to its infarct's peak.

    One half gives the tables' FWHM. Only bright parts that touch the present ``scar``, which is on the file's grid,
    count, since the wall's edges are bright in every heart. Without any infarct, the blood stands in for its peak.
    """
    regions = Regions.of(heart, scar, frame)
    if regions is None:
        raise InputError("There is no healthy wall to set a threshold by. Trace or paint the scar.")
    if not (regions.guide == INFARCT).any():
        blood = heart.mask[..., frame] == heart.labels.lv
        pools = (regions.image[..., z][blood[..., z]] for z in range(blood.shape[2]))
        peak = np.array([np.median(pool) if pool.size else np.inf for pool in pools])
        bright = regions.wall & (regions.image > regions.mean + share * (peak - regions.mean))
        seeds = without_specks(bright, heart.pixel_area_mm2 * heart.slab_mm.mean() / 1000, _SMALLEST_ML)
        regions = replace(regions, peak=peak, guide=np.maximum(regions.guide, seeds))
    return regions.by_fwhm(share)
