"""Telling from their shapes which labels are the wall and the ventricles, whatever they are called."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from scipy import ndimage

from custom_components.geometry.grids import bounding_box

_IN_PLANE = ndimage.generate_binary_structure(2, 1)[..., None]


def wall_and_cavity(stack: np.ndarray, values: Sequence[int]) -> tuple[int, int] | None:
    """Give the first pair of ``values`` of which one forms rings around most of the other, in (X, Y, Z) labels."""
    if (box := bounding_box(stack)) is None:
        return None
    crop = stack[box]
    filled = {value: ndimage.binary_fill_holes(crop == value, _IN_PLANE) for value in values}
    for wall, cavity in permutations(values, 2):
        if 2 * np.count_nonzero(crop[filled[wall]] == cavity) > np.count_nonzero(crop == cavity):
            return wall, cavity
    return None


def roundness(region: np.ndarray, spacing_mm: np.ndarray) -> float:
    """Compare the largest slice of an (X, Y, Z) region with a disc, by its moment of inertia. A disc gives 1.

    >>> round(roundness(np.ones((40, 10, 1), bool), np.ones(2)), 2)
    0.45
    """
    points_mm = np.argwhere(region[..., region.sum(axis=(0, 1)).argmax()]) * spacing_mm
    inertia = points_mm.var(axis=0).sum() + (spacing_mm**2).sum() / 12
    return float(len(points_mm) * spacing_mm.prod() / (2 * np.pi * inertia))
