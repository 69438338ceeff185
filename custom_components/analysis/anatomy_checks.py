"""Checks that a mask looks like a whole heart. Each gives plain words on what to look at, or None."""

import numpy as np
from scipy import ndimage

from custom_components.analysis.heart import Heart
from custom_components.labels import LV, MYO, NAMES, RV

_SMALLEST_HEART_ML = 3.0
_SMALLEST_AREA_MM2 = 60.0
_END_MM = 12.0
_OPEN_SHARE = 0.12
_OVAL_RATIO = 1.4
_TILT_DEG = 30.0
_OPEN_APEX_SHARE = 0.45
_SHORT_LV_RATIO = 0.8


def no_heart(heart: Heart, *, axial: bool = False) -> str | None:
    """There is no cavity with a wall."""
    if heart.mask.shape[2] == 1:
        found = min(heart.areas_mm2[LV].max(), heart.areas_mm2[MYO].max()) >= _SMALLEST_AREA_MM2
    else:
        found = min(heart.volumes_ml[LV].max(), heart.volumes_ml[MYO].max()) >= _SMALLEST_HEART_ML
    if found:
        return None
    if axial:
        return "No heart was found. Check that the blood is bright and that the header gives the true orientation."
    return (
        "No heart was found. Check that this is a short-axis stack. For an axial one use ax2sax_adaptation; "
        "if the blood is not bright, use bayeseg."
    )


def wrong_view(heart: Heart, frame: int) -> str | None:
    """In short axis the LV is round and stays in place. Headers cannot tell: those without orientation look axial."""
    shapes = []
    for z, position_mm in enumerate(np.cumsum(heart.slab_mm)):
        plane = heart.mask[:, :, z, frame]
        points_mm = np.argwhere((plane == LV) | (plane == MYO)) * heart.pixel_mm
        if len(points_mm) * heart.pixel_area_mm2 > 5 * _SMALLEST_AREA_MM2:
            minor, major = np.linalg.eigvalsh(np.cov(points_mm.T))
            shapes.append((len(points_mm), np.sqrt(major / max(minor, 1e-6)), position_mm, *points_mm.mean(axis=0)))
    if not shapes:
        return None
    sizes, ratios, positions_mm, *centres_mm = np.array(shapes).T
    drift = np.polyfit(positions_mm, np.transpose(centres_mm), 1, w=np.sqrt(sizes))[0] if len(shapes) > 2 else 0
    if np.average(ratios, weights=sizes) < _OVAL_RATIO and np.degrees(np.arctan(np.linalg.norm(drift))) < _TILT_DEG:
        return None
    return (
        "The LV is oval or runs obliquely through the slices, as in an axial or long-axis view. "
        "Check the view: this bundle needs short-axis slices, and ax2sax_adaptation takes axial ones."
    )


def broken_ring(heart: Heart, frame: int) -> str | None:
    """The wall surrounds the cavity, except where it opens into the outflow tract and where the apex blurs it."""
    held = np.flatnonzero(heart.areas_mm2[LV][:, frame] >= _SMALLEST_AREA_MM2)
    if not held.size:
        return None
    depth_mm = np.cumsum(heart.slab_mm)
    broken = []
    for z in held[np.minimum(depth_mm[held] - depth_mm[held[0]], depth_mm[held[-1]] - depth_mm[held]) > _END_MM]:
        plane = heart.mask[:, :, z, frame]
        rim = plane[ndimage.binary_dilation(plane == LV) & (plane != LV)]
        if rim.size and np.mean(rim != MYO) > _OPEN_SHARE:
            broken.append(z)
    return f"The myocardial ring is broken in {_slices(broken)}." if broken else None


def skipped_slice(heart: Heart, frame: int) -> str | None:
    """A structure is missing from a slice and present on both sides of it."""
    for value in (LV, MYO, RV):
        areas_mm2 = heart.areas_mm2[value][:, frame]
        flanks_mm2 = np.minimum(np.maximum.accumulate(areas_mm2), np.maximum.accumulate(areas_mm2[::-1])[::-1])
        skipped = np.flatnonzero((flanks_mm2 > 2 * _SMALLEST_AREA_MM2) & (areas_mm2 < 0.2 * flanks_mm2))
        if skipped.size:
            return f"The {NAMES[value].lower()} skips {_slices(skipped.tolist())}, so its volume is too low."
    return None


def missing_structure(heart: Heart, frame: int) -> str | None:
    """The LV was found but the RV was not."""
    if heart.areas_mm2[RV][:, frame].max() < _SMALLEST_AREA_MM2:
        return "No right ventricle was found."
    return None


def short_stack(heart: Heart, frame: int) -> str | None:
    """The cavity is still wide in the last slice, or fills the first and is too short to be whole.

    Many sound stacks start with a full ring, so that alone is no sign of a missing base.
    """
    areas_mm2 = heart.areas_mm2[LV][:, frame]
    if len(areas_mm2) == 1 or not areas_mm2.any():
        return None
    if areas_mm2[-1] > _OPEN_APEX_SHARE * areas_mm2.max():
        return "The LV is still wide in the last slice. Check whether the stack misses the apex."
    diameter_mm = 2 * np.sqrt(areas_mm2.max() / np.pi)
    if heart.slab_mm[areas_mm2 > 0].sum() < _SHORT_LV_RATIO * diameter_mm:
        return "The LV is short for its width. Check whether the stack or the mask misses the base."
    return None


def fills_end_slice(heart: Heart, frame: int) -> str | None:
    """An axial stack should start and end outside the ventricles."""
    if any(heart.areas_mm2[value][[0, -1], frame].max() > 4 * _SMALLEST_AREA_MM2 for value in (LV, RV)):
        return "A ventricle reaches the first or the last slice. Check whether the stack covers the heart."
    return None


def cut_off(heart: Heart) -> str | None:
    """The mask reaches the edge of the image."""
    return (
        "The heart touches the edge of the field of view. Check whether part of it is cut off."
        if heart.cut_off
        else None
    )


def _slices(indices: list[int]) -> str:
    """Slices are numbered as in the overlay: from 1, at the base."""
    return f"slice{'s' * (len(indices) > 1)} {', '.join(str(z + 1) for z in indices)}"
