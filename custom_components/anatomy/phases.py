"""Which frames of a cine are end-diastole and end-systole."""

import math
from collections.abc import Collection

import numpy as np
from scipy import ndimage

from custom_components.anatomy.heart import Heart

_NEAR_SHARE = 0.15
FEWEST_FRAMES = 8
_OPEN_CYCLE_SHARE = 0.5
_STEADY_SHARE = 0.1
_SPIKE_SHARE = 0.03
_NOISE_SHARE = 0.05
_SMOOTHING_SHARE = 0.025


def find_phases(heart: Heart) -> tuple[int, int]:
    """Give the frames in which the LV is largest and smallest, in a way that one bad slice cannot decide.

    Each slice's spikes and dropouts are ignored. The slices that hold the LV all through the beat say which frames
    come into question, and the others only choose among those. A gated cine starts at the R wave, so its first frame
    is ED if it is as large as any, to within the masks' noise.
    """
    slices_ml, count = heart.areas_mm2["lv"] * heart.slab_mm[:, None] / 1000, heart.mask.shape[3]
    usual_ml = ndimage.median_filter(slices_ml, (1, 3), mode="wrap")
    steady = usual_ml.min(axis=1) > _STEADY_SHARE * usual_ml.max(axis=1)
    if not steady.any() or count < FEWEST_FRAMES:
        return int(slices_ml.sum(0).argmax()), int(slices_ml.sum(0).argmin())
    room_ml = _SPIKE_SHARE * usual_ml.max(axis=1, keepdims=True)
    slices_ml = slices_ml.clip(usual_ml - room_ml, usual_ml + room_ml)
    slices_ml = ndimage.gaussian_filter1d(slices_ml, _SMOOTHING_SHARE * count, mode="wrap")
    sure_ml, whole_ml = slices_ml[steady].sum(0), slices_ml.sum(0)
    noise_ml = _NOISE_SHARE * np.ptp(sure_ml)
    full = np.where(sure_ml >= sure_ml.max() - 2 * noise_ml, whole_ml, -np.inf)
    empty = np.where(sure_ml <= sure_ml.min() + noise_ml, whole_ml, np.inf)
    return 0 if full[0] >= full.max() - noise_ml else int(full.argmax()), int(empty.argmin())


def closes_its_cycle(heart: Heart) -> bool:
    """Tell whether the LV's last volume is near its first, as after a whole beat."""
    lv_ml = heart.volumes_ml["lv"]
    return abs(lv_ml[-1] - lv_ml[0]) <= max(_OPEN_CYCLE_SHARE * np.ptp(lv_ml), 1.2 * np.abs(np.diff(lv_ml)).max())


def corrected_phases(heart: Heart, before: tuple[int, int], corrected: Collection[int]) -> tuple[int, int]:
    """Give the ED and ES at which releases up to 0.3.0 measured a corrected cine, and at which it is therefore kept.

    They took a corrected frame at or near one of the model's phases for the reader's choice of that phase.
    """
    lv_ml, count = heart.volumes_ml["lv"], heart.mask.shape[3]
    if len(corrected) in (0, count):
        return find_phases(heart)
    apart = np.abs((np.arange(count)[:, None] - before + count / 2) % count - count / 2)
    near = (apart <= math.ceil(_NEAR_SHARE * count)) & (apart < apart[:, ::-1])
    ed, es = ([frame for frame in corrected if near[frame, phase]] or [before[phase]] for phase in range(2))
    return max(ed, key=lv_ml.__getitem__), min(es, key=lv_ml.__getitem__)
