"""Changes to a mask. Each works in place, on a view of it whose slices are in the file's order."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from scipy import ndimage

from custom_components.anatomy.labels import LabelSet
from custom_components.common.errors import InputError
from custom_components.geometry.grids import bounding_box
from custom_components.review.contours import Contours, carried

# A frame further away than this share of the beat has another size, and the neighbouring slice is the better guess.
_NEAR_SHARE = 0.1
# A ventricle that is much smaller than in the neighbouring slice is a fragment, and no model for another frame.
_WHOLE_SHARE = 0.6
_CARRY_MARGIN_PIXELS = 12


def ventricle_values(ventricle: str, labels: LabelSet) -> list[int]:
    """Give the cavity's value and, for the LV, its wall's."""
    if ventricle not in ("lv", "rv") or ventricle not in labels.names:
        raise InputError("The mask has no such ventricle.")
    return [labels.lv, labels.myo] if ventricle == "lv" else [labels.rv]


def take_out(mask: np.ndarray, z: int, frames: Sequence[int], values: Sequence[int]) -> None:
    """Remove a ventricle from a slice."""
    for frame in frames:
        plane = mask[:, :, z, frame]
        plane[np.isin(plane, values)] = 0


def put_in(mask: np.ndarray, z: int, frames: Sequence[int], values: Sequence[int]) -> list[str]:
    """Give a slice a whole ventricle in each frame that lacks one, and say where the contours came from.

    They come from a close frame of that slice or else from the nearest slice towards the middle of the ventricle.
    The LV displaces the RV, and the RV fills only what is free.
    """
    areas = np.count_nonzero(mask == values[0], axis=(0, 1))
    if not areas.any():
        raise InputError("No slice holds that ventricle, so there is no contour to copy. Trace it, or use the brush.")
    depth, count = areas.shape
    step = 1 if z < np.average(range(depth), weights=areas.sum(axis=1)) else -1
    inwards = [*range(z + step, depth if step > 0 else -1, step), *range(z - step, -1 if step > 0 else depth, -step)]
    neighbours = [next((other for other in inwards if areas[other, frame]), z) for frame in range(count)]
    whole = (areas[z] > 0) & (areas[z] >= _WHOLE_SHARE * areas[neighbours, range(count)])
    offsets = sorted(range(-math.ceil(_NEAR_SHARE * count), math.ceil(_NEAR_SHARE * count) + 1), key=abs)
    origins = []
    for frame in (frame for frame in frames if not whole[frame]):
        near = next((other for offset in offsets if whole[other := (frame + offset) % count]), None)
        source = mask[:, :, neighbours[frame], frame] if near is None else mask[:, :, z, near]
        origins.append(f"slice {neighbours[frame]}" if near is None else f"frame {near}")
        plane, drawn = mask[:, :, z, frame], np.isin(source, values)
        plane[np.isin(plane, values)] = 0
        np.copyto(plane, source, where=drawn if len(values) > 1 else drawn & (plane == 0))
    return list(dict.fromkeys(origins))


def paint(contours: Contours, stroke: np.ndarray, value: int) -> None:
    """Give a stroke's pixels a class, and fill what it closes a ring around."""
    plane, labels = contours.plane, contours.labels
    if not value:
        plane[stroke] = 0
        return
    old = contours.region(value)
    closed = ndimage.binary_fill_holes(old | stroke) & ~(ndimage.binary_fill_holes(old) | stroke)
    if value == labels.lv:
        contours.move(value, old | stroke | closed)
        return
    # The first ring of wall in a slice surrounds its cavity.
    plane[closed & (plane == 0)] = labels.lv if value == labels.myo and not (plane == labels.lv).any() else value
    plane[stroke] = value


def outline(contours: Contours, value: int, after: np.ndarray, before: np.ndarray | None) -> None:
    """Make the region ``after`` a class's contour, in place of the one ``before`` or, without that, of all."""
    if before is not None:
        after = ndimage.binary_fill_holes(np.where(before != after, after, contours.region(value)))
    contours.move(value, after)


def outline_scar(plane: np.ndarray, value: int, after: np.ndarray, before: np.ndarray | None) -> None:
    """Add scar, or move one of its outlines. No-reflow lies within an infarct, and becomes that again."""
    if before is not None:
        left = before & ~after & (plane >= value)
        plane[left], after = value - 1, after & ~before
    plane[after & (plane < value)] = value


def carry(
    planes: np.ndarray, model: np.ndarray, frame: int, frames: Sequence[int], labels: LabelSet, pixel_mm: np.ndarray
) -> None:
    """Move the contours of a slice's other ``frames``, (X, Y, frames), as the reader moved the model's in one."""
    box = bounding_box(planes | model, _CARRY_MARGIN_PIXELS) or np.s_[:, :]
    planes, model = planes[box], model[box]

    def region(of: np.ndarray, own: int, value: int) -> np.ndarray:
        return Contours(of[..., own], labels, pixel_mm).region(value)

    # Each contour bounds those after it.
    values = sorted((one.value for one in labels), key=lambda value: (value != labels.myo, value != labels.lv))
    moved = [value for value in values if (region(planes, frame, value) != region(model, frame, value)).any()]
    if not moved:
        raise InputError("This slice of this frame is as the model drew it. Correct it first, and then carry that.")
    for other, value in product(frames, moved):
        regions = region(model, frame, value), region(planes, frame, value), region(model, other, value)
        Contours(planes[..., other], labels, pixel_mm).move(value, carried(*regions, pixel_mm))


def under_stroke(shape: tuple[int, ...], points_px: np.ndarray, radius_mm: float, pixel_mm: np.ndarray) -> np.ndarray:
    """Mark the pixels of (X, Y) that a brush passes over. Pixel ``i`` reaches from ``i`` to ``i + 1``.

    >>> np.argwhere(under_stroke((5, 3), np.array([[1.5, 1.5], [3.5, 1.5]]), 0.5, np.ones(2))).tolist()
    [[1, 1], [2, 1], [3, 1]]
    """
    plane = np.zeros(shape, bool)
    points_mm = points_px * pixel_mm
    for start, end in pairwise([points_mm[0], *points_mm]):
        low = ((np.minimum(start, end) - radius_mm) // pixel_mm).clip(0, plane.shape).astype(int)
        high = ((np.maximum(start, end) + radius_mm) // pixel_mm + 1).clip(0, plane.shape).astype(int)
        part = plane[low[0] : high[0], low[1] : high[1]]
        from_start = (np.moveaxis(np.indices(part.shape), 0, -1) + low + 0.5) * pixel_mm - start
        along = end - start
        share = (from_start @ along / (along @ along or 1)).clip(0, 1)
        part[np.linalg.norm(from_start - share[..., None] * along, axis=-1) <= radius_mm] = True
    return plane
