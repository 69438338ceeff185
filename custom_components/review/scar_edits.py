"""Redrawing scar from the image."""

import numpy as np
from scipy import ndimage

from custom_components.anatomy.scar import INFARCT, NO_REFLOW
from custom_components.common.errors import InputError

# The brightest pixel is noise.
_PEAK_PERCENTILE = 98
_IN_PLANE = ndimage.generate_binary_structure(2, 1)[..., None, None]
_SMALLEST_PIXELS = 5


def thresholded(image: np.ndarray, wall: np.ndarray, blood: np.ndarray, scar: np.ndarray, share: float) -> np.ndarray:
    """Give the scar that lies above a ``share`` of the way from the healthy wall to the brightest scar.

    Only bright parts that touch the present ``scar`` count, since the wall's edges are bright in every heart. Without
    any, the blood stands in for its brightness. No-reflow is dark, and stays. All arrays are (X, Y, Z, frames).
    """
    image, seeds = np.nan_to_num(image), wall & (scar > 0)
    healthy, bright = wall & ~seeds, wall & (scar == INFARCT)
    if not healthy.any() or not (bright.any() or blood.any()):
        raise InputError("There is no healthy wall to set a threshold by. Trace or paint the scar.")
    low = np.median(image[healthy])
    high = np.percentile(image[bright], _PEAK_PERCENTILE) if bright.any() else np.median(image[blood])
    above = wall & (image > low + share * (high - low))
    parts = ndimage.label(above, np.pad(_IN_PLANE, [(0, 0), (0, 0), (1, 1), (1, 1)]))[0]
    kept = parts[seeds] if seeds.any() else np.flatnonzero(np.bincount(parts.ravel()) >= _SMALLEST_PIXELS)
    return np.where(scar == NO_REFLOW, scar, np.uint8(INFARCT) * (above & np.isin(parts, kept)))
