"""Checks on a cine's course in time, and on the numbers that come from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from custom_components.analysis.heart import Heart
from custom_components.labels import LV, RV

_BRIGHTNESS_CHANGE = 0.35
_SMALLEST_EF = 0.04
_OPEN_CYCLE_SHARE = 0.5
_JUMP_SHARE = 0.2
_JUMP_OF_EDV = 0.08
_FEWEST_FRAMES = 5
_POSSIBLE = {
    "lv_ml": ("LV volume", 2, 700, "ml"),
    "rv_ml": ("RV volume", 2, 700, "ml"),
    "myo_ml": ("myocardial volume", 5, 500, "ml"),
    "lv_ef_pct": ("LV ejection fraction", 4, 92, "%"),
    "rv_ef_pct": ("RV ejection fraction", 2, 90, "%"),
}


def not_a_heartbeat(heart: Heart) -> str | None:
    """Say why the frames are not one whole cardiac cycle, in which case no EF is given."""
    lv_ml = heart.volumes_ml[LV]
    stroke_ml = np.ptp(lv_ml)
    if _brightness_change(heart) > _BRIGHTNESS_CHANGE:
        return "The contrast changes between frames, as in perfusion or inversion-time series, so no EF is given."
    if stroke_ml < _SMALLEST_EF * lv_ml.max():
        return "The LV does not beat from frame to frame, so no EF is given."
    gap_ml = abs(lv_ml[-1] - lv_ml[0])
    if gap_ml > _OPEN_CYCLE_SHARE * stroke_ml and gap_ml > 1.2 * np.abs(np.diff(lv_ml)).max():
        return "The LV does not return to its first volume: the frames cover only part of a cycle, so no EF is given."
    return None


def jumping_curve(heart: Heart) -> str | None:
    """A frame's volume lies far from the mean of its neighbours'."""
    frames = heart.mask.shape[3]
    if frames < _FEWEST_FRAMES:
        return f"There are only {frames} frames. Check that they include end-diastole and end-systole."
    # A smooth curve bends more between frames the fewer there are.
    allowed = _JUMP_SHARE + 1 - np.cos(2 * np.pi / frames)
    for name, value in (("LV", LV), ("RV", RV)):
        curve_ml = heart.volumes_ml[value]
        bend_ml = np.abs(curve_ml - (np.roll(curve_ml, 1) + np.roll(curve_ml, -1)) / 2)
        if bend_ml.max() > max(allowed * np.ptp(curve_ml), _JUMP_OF_EDV * curve_ml.max()):
            return f"The {name} volume jumps at frame {bend_ml.argmax()}. Look at that frame's basal slices."
    return None


def impossible_values(row: Mapping[str, Any]) -> list[str]:
    """Name the values that no living patient has."""
    return [
        f"The {name} of {row[key]:.0f} {unit} is not plausible. Check the mask and the header's voxel size."
        for key, (name, low, high, unit) in _POSSIBLE.items()
        if row.get(key) is not None and not low <= row[key] <= high
    ]


def _brightness_change(heart: Heart) -> float:
    """Compare the frames' brightness, around the heart and in its blood, with the image's range."""
    image = np.nan_to_num(heart.image[::2, ::2].astype(np.float32))
    mask = heart.mask[::2, ::2]
    low, high = np.percentile(image[::2, ::2], (1, 99))
    if low == high:
        return 0.0
    core = (mask == LV).mean(axis=3) > 0.7
    blood = np.percentile(image[core], 75, axis=0) - low if core.any() else np.ones(1)
    overall = image.mean(axis=(0, 1, 2)) - low
    return max(float(np.ptp(level) / max(level.max(), 0.2 * (high - low))) for level in (blood, overall))
