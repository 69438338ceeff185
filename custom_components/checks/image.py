"""Checks on the image, whatever the mask."""

from collections.abc import Iterator

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.checks.base import Check, flag_at
from custom_components.geometry.grids import reorient, unpadded_box
from custom_components.measures.case import Case

_BRIGHTNESS_CHANGE, _BLOOD_CHANGE, _BLOOD_PERCENTILE = 0.35, 0.5, 99.5
# Neighbouring slices of real hearts differ by over ten times this share of the image's own variation.
_COPY_SHARE = 0.01


class SingleSlice(Check):
    """One slice has no volume."""

    first = True

    def of_case(self, case: Case) -> Iterator[Flag]:
        if case.heart.mask.shape[2] == 1:
            yield Flag("A single slice gives a mask, but no volume or EF.", withholds="all")


class ChangingContrast(Check):
    """The frames' brightness, around the heart or in its blood, changes by much of the image's range."""

    first = needs_image = True

    def of_case(self, case: Case) -> Iterator[Flag]:
        if case.frames == 1:
            return
        image = np.nan_to_num(case.heart.image[::2, ::2].astype(np.float32))
        low, high = np.percentile(image[::2, ::2], (1, 99))
        pool = (case.heart.mask[::2, ::2] == case.labels.lv).any(axis=3)
        # A thick heart's cavity all but closes in systole, so only its brightest pixels are blood in every frame.
        blood = np.percentile(image[pool], _BLOOD_PERCENTILE, axis=0) - low if pool.any() else np.ones(1)
        changes = (blood, _BLOOD_CHANGE), (image.mean(axis=(0, 1, 2)) - low, _BRIGHTNESS_CHANGE)
        if low < high and any(np.ptp(one) > most * max(one.max(), 0.2 * (high - low)) for one, most in changes):
            text = "The contrast changes between frames, as in perfusion or inversion-time series, so no EF is given."
            yield Flag(text, withholds="beat")


class RepeatedSlice(Check):
    """A slice that holds the heart is a copy of another."""

    needs_image = True

    def of_case(self, case: Case) -> Iterator[Flag]:
        heart = case.heart
        held = np.flatnonzero(heart.mask[..., case.ed_frame].any(axis=(0, 1)))
        planes = np.nan_to_num(heart.image[::3, ::3, held, case.ed_frame].astype(float)).reshape(-1, len(held) or 1)
        if len(held) < 2 or not planes.std():
            return
        planes = (planes - planes.mean()) / planes.std()
        products = planes.T @ planes / len(planes)
        squared = products.diagonal() + products.diagonal()[:, None] - 2 * products
        copies = held[np.triu(squared < _COPY_SHARE**2, 1).any(axis=0)].tolist()
        if copies:
            yield flag_at(case, "The image repeats itself in {place}, so the volumes are too high.", copies)


class CutOff(Check):
    """The mask reaches the edge of the imaged field."""

    needs_image = True

    def of_case(self, case: Case) -> Iterator[Flag]:
        heart = case.heart
        image = reorient(case.scan.voxels[..., :1], np.eye(4), heart.orientation)[0]
        held = heart.mask.max(axis=3) > 0
        touching = np.zeros(held.shape[2], bool)
        for axis, (side, edge) in enumerate(zip(heart.box, unpadded_box(np.nan_to_num(image)), strict=True)):
            lines = np.arange(side.start, side.stop)
            touching |= held.any(axis=1 - axis)[(lines <= edge.start) | (lines >= edge.stop - 1)].any(axis=0)
        if touching.any():
            text = "The heart touches the edge of the field of view in {place}. Check whether part of it is cut off."
            yield flag_at(case, text, np.flatnonzero(touching).tolist())
