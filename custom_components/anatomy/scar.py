"""Scar, which lies inside a mask's wall and is kept in an image of its own."""

import numpy as np
from scipy import ndimage

from custom_components.anatomy.labels import LabelSet
from custom_components.common.errors import InputError

SCAR = "scar"
SCAR_LABELS = LabelSet(["infarct", "no_reflow"])
INFARCT, NO_REFLOW = map(SCAR_LABELS.value, SCAR_LABELS.names)
_NEIGHBOURS = np.ones((3, 3, 3))


def with_scar_classes(labels: LabelSet) -> LabelSet:
    """Give the label set in which scar follows a mask's own classes."""
    return LabelSet([*labels.names, *SCAR_LABELS.names])


def without_scar_classes(labels: LabelSet) -> LabelSet:
    """Undo :func:`with_scar_classes`: give the mask's classes, of those of a network that finds scar."""
    if labels.names[-2:] != SCAR_LABELS.names or "myo" not in labels.names:
        raise InputError("For scar, class_names must hold myo and end with infarct and no_reflow.")
    return LabelSet(labels.names[:-2])


def without_specks(scarred: np.ndarray, voxel_ml: float, smallest_ml: float) -> np.ndarray:
    """Keep the 26-connected parts of an (X, Y, Z) mask that hold at least ``smallest_ml``."""
    parts = ndimage.label(scarred, _NEIGHBOURS)[0]
    return scarred & (np.bincount(parts.ravel()) * voxel_ml >= smallest_ml)[parts]


def grown_from(seeds: np.ndarray, scarred: np.ndarray) -> np.ndarray:
    """Keep the 26-connected parts of an (X, Y, Z) mask that hold a seed."""
    parts = ndimage.label(scarred, _NEIGHBOURS)[0]
    return scarred & np.isin(parts, np.unique(parts[seeds]))


def join_scar(mask: np.ndarray, scar: np.ndarray, labels: LabelSet) -> np.ndarray:
    """Give one image, coded as :func:`with_scar_classes` says."""
    return np.where(scar > 0, scar + np.uint8(labels.num_classes - 1), mask)


def split_scar(joined: np.ndarray, labels: LabelSet) -> tuple[np.ndarray, np.ndarray]:
    """Undo :func:`join_scar`.

    >>> [part.tolist() for part in split_scar(np.array([0, 3, 4, 5], np.uint8), LabelSet())]
    [[0, 3, 2, 2], [0, 0, 1, 2]]
    """
    last = np.uint8(labels.num_classes - 1)
    return np.where(joined > last, np.uint8(labels.myo), joined), np.maximum(joined, last) - last
