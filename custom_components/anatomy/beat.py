"""Making a cine's masks, which were drawn frame by frame, move as one heart can.

The base descends once in systole and returns once, so a ventricle is in each slice for one stretch of the beat. Above
the LV's widest slice that stretch holds end-diastole, and lies within the stretch of the slice below.
"""

import numpy as np
from scipy import ndimage

from custom_components.anatomy.heart import Heart
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.phases import find_phases

FEWEST_SLICES = 4
# The share of its expected area that a cavity needs to count as present. A true RV is often only its outflow tract.
_PRESENT_SHARE = {"lv": 0.5, "rv": 0.25}
# A pool that is this much larger in systole than at end-diastole is an atrium.
_ATRIAL_SHARE = 1.2
# At end-diastole a basal cavity has this share of the area below it, and an LV has wall on this share of its rim.
_BASAL_SHARE, _RIM_SHARE = {"lv": 0.4, "rv": 0.1}, 0.5
_DROPOUT_SHARE = 0.6
_BASAL_SLICES = 2
# Leaving a slice must explain more frames than a dropout of two does.
_LEAVING_COST = 2.5
_FULL_SHARE = 0.6
_SLAB_MM = 6.0
# The septum's swing carries far less of the LV than this into the RV's usual place.
_SWAPPED_SHARE = 0.3


def swapped_frames(mask: np.ndarray, labels: LabelSet) -> dict[int, int]:
    """Map the few frames of (X, Y, Z, frames) whose LV lies where most have the RV, each to its nearest sound frame."""
    frames = mask[::2, ::2].T.reshape(mask.shape[3], -1)
    usually_rv, lv = (frames == labels.rv).mean(0) > 0.5, frames == labels.lv
    swapped = lv[:, usually_rv].sum(1) > _SWAPPED_SHARE * lv.sum(1)
    if swapped.mean() >= 0.5:
        return {}
    return {frame: _nearest(~swapped, frame) for frame in np.flatnonzero(swapped).tolist()}


def make_one_beat(heart: Heart) -> np.ndarray:
    """Give the heart's mask with each ventricle entering and leaving each slice at most once."""
    mask, labels, ed = heart.mask.copy(order="F"), heart.labels, find_phases(heart)[0]
    lv_mm2 = _smooth(heart.areas_mm2["lv"])
    widest = int((lv_mm2[:, ed] + heart.areas_mm2["myo"][:, ed]).argmax())
    # The widest slice may itself be one that the base passes through.
    middle = min(widest + _BASAL_SLICES, len(lv_mm2) - 1)
    size = np.maximum(lv_mm2[widest:].sum(0), 1) / max(lv_mm2[widest:, ed].sum(), 1)
    for key, values in (("lv", [labels.lv, labels.myo]), ("rv", [labels.rv])):
        areas_mm2 = heart.areas_mm2[key]
        lowest = max(range(middle + 1), key=lambda z: (_smooth(areas_mm2[z]).min() > 0, z))
        for z in range(lowest, len(areas_mm2)):
            _steady(mask[:, :, z], areas_mm2[z], values)
        allowed = np.ones(mask.shape[3], bool)
        for z in reversed(range(lowest)):
            sound = _sound_frames(heart, z, key, size, ed) & allowed
            inside = _best_stretch(np.where(allowed, 2.0 * sound - 1, -np.inf), ed)
            for frame in np.flatnonzero(~inside):
                _paint(mask[:, :, z, frame], np.zeros_like(mask[:, :, z, frame]), values)
            _fill(mask[:, :, z], inside, sound & inside, values)
            _soften_ends(mask[:, :, z], inside, allowed, values, areas_mm2[z] / size)
            allowed = inside
    return mask


def make_one_oblique_beat(mask: np.ndarray, depth_mm: np.ndarray, labels: LabelSet) -> np.ndarray:
    """Do the same for (N, frames) voxels that lie at (N,) depths along the long axis, with slabs for slices.

    The base crosses such slabs gradually, so none is dropped or filled for being only partly ventricle.
    """
    slabs = ((depth_mm - depth_mm.min()) // _SLAB_MM).astype(int)
    planes = [mask[slabs == z][:, None] for z in range(slabs.max() + 1)]
    counts = {value: np.array([(one == value).sum((0, 1)) for one in planes]) for value in (labels.lv, labels.rv)}
    widest = int(counts[labels.lv].sum(1).argmax())
    size = _smooth(counts[labels.lv][widest:].sum(0))
    ed, systole = int(size.argmax()), size < (size.min() + size.max()) / 2
    for values in ([labels.lv, labels.myo], [labels.rv]):
        areas, allowed = counts[values[0]], np.ones(len(size), bool)
        for z in range(widest, len(planes)):
            _steady(planes[z], areas[z], values)
        for z in reversed(range(widest)):
            atrial = systole & (areas[z] > _ATRIAL_SHARE * np.roll(areas[z], 1 - ed)[:3].max())
            sound = np.where(systole, areas[z] > 0, _without_dropouts(areas[z])) & ~atrial & allowed
            allowed = _best_stretch(np.where(allowed, 2.0 * sound - 1, -np.inf), ed)
            for frame in np.flatnonzero((atrial | ~allowed) & (areas[z] > 0)):
                _paint(planes[z][..., frame], np.zeros_like(planes[z][..., frame]), values)
            _fill(planes[z], allowed & ~systole, sound & allowed, values)
    mended = np.empty_like(mask)
    for z, own in enumerate(planes):
        mended[slabs == z] = own[:, 0]
    return mended


def _without_dropouts(areas: np.ndarray) -> np.ndarray:
    return areas > _DROPOUT_SHARE * ndimage.grey_closing(areas, 3, mode="wrap")


def _smooth(curves: np.ndarray) -> np.ndarray:
    return ndimage.median_filter(curves, 3, mode="wrap", axes=(-1,))


def _sound_frames(heart: Heart, z: int, key: str, size: np.ndarray, ed: int) -> np.ndarray:
    """Mark the frames in which a basal slice holds the cavity at about the size that the LV's ``size`` predicts."""
    areas_mm2, around_ed = heart.areas_mm2[key][z], np.arange(ed - 1, ed + 2) % len(size)
    own_mm2, below_mm2 = np.median(heart.areas_mm2[key][z : z + 2, around_ed], axis=1)
    walled = key != "lv" or np.median([heart.open_share(z, frame) for frame in around_ed.tolist()]) <= _RIM_SHARE
    if own_mm2 <= _BASAL_SHARE[key] * below_mm2 or not walled:
        return np.zeros(len(size), bool)
    atrial = (size < (size.min() + size.max()) / 2) & (areas_mm2 > _ATRIAL_SHARE * areas_mm2[around_ed].max())
    return (areas_mm2 > _PRESENT_SHARE[key] * own_mm2 * size) & ~atrial


def _best_stretch(evidence: np.ndarray, held: int) -> np.ndarray:
    """Mark the run of frames, round the cycle, with the most evidence. It holds a frame, and is no one-frame visit."""
    count, turned = len(evidence), np.roll(evidence, -held)
    after, before = np.cumsum(turned), np.concatenate([[0], np.cumsum(turned[:0:-1])])
    lengths = np.arange(1, count + 1)[:, None] + np.arange(count)
    bonus = _LEAVING_COST * (lengths == count) + 1e-4 * lengths  # of equal runs, the longer
    totals = np.where(lengths <= count, after[:, None] + before + bonus, -np.inf)
    last, earlier = np.unravel_index(totals.argmax(), totals.shape)
    steps = (np.arange(count) - held) % count
    return ((steps <= last) | (steps >= count - earlier)) & (totals.max() > 1.5)


def _steady(planes: np.ndarray, areas_mm2: np.ndarray, values: list[int]) -> None:
    """Below the base, fill dropouts and remove visits. Where the apex's cavity closes, its wall stays."""
    sound = _without_dropouts(areas_mm2)
    if sound.all() or not sound.any():
        return
    inside = _best_stretch(2.0 * sound - 1, int(np.where(sound, _smooth(areas_mm2), -1).argmax()))
    for frame in np.flatnonzero(~inside):
        plane = planes[..., frame]
        plane[plane == values[0]] = values[-1] if len(values) > 1 and (plane == values[-1]).any() else 0
    _fill(planes, inside, sound & inside, values)


def _fill(planes: np.ndarray, inside: np.ndarray, sound: np.ndarray, values: list[int]) -> None:
    """Give each unsound frame of the stretch the contour of the nearest sound one."""
    for frame in np.flatnonzero(inside & ~sound).tolist():
        _paint(planes[..., frame], planes[..., _nearest(sound, frame)], values)


def _nearest(sound: np.ndarray, frame: int) -> int:
    donors, count = np.flatnonzero(sound), len(sound)
    return int(donors[np.abs((donors - frame + count // 2) % count - count // 2).argmin()])


def _soften_ends(
    planes: np.ndarray, inside: np.ndarray, allowed: np.ndarray, values: list[int], fullness: np.ndarray
) -> None:
    """The base takes time to cross a slice. So beside a stretch that ends full, one frame gets half of the cavity."""
    for frame in np.flatnonzero(~inside & allowed & (np.roll(inside, 1) | np.roll(inside, -1))):
        end = frame - 1 if inside[frame - 1] else (frame + 1) % len(inside)
        depth = ndimage.distance_transform_edt(planes[..., end] == values[0])
        if depth.any() and fullness[end] > _FULL_SHARE * np.median(fullness[inside]):
            _paint(planes[..., frame], (depth > np.median(depth[depth > 0])) * np.uint8(values[0]), values)


def _paint(plane: np.ndarray, source: np.ndarray, values: list[int]) -> None:
    """Replace some classes by their shapes in another plane, without taking pixels from any other class."""
    plane[np.isin(plane, values)] = 0
    wanted = np.isin(source, values) & (plane == 0)
    plane[wanted] = source[wanted]
