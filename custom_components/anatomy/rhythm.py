"""How many heartbeats a cine holds, and whether its slices beat together. A real-time cine promises neither."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import ndimage

from custom_components.anatomy.heart import Heart

_FEWEST_FRAMES, _FEWEST_SLICES = 8, 3
_STEADY_SHARE = 0.1
# Slices that change by less than this share of their area show noise, and no beat.
_SMALLEST_SWING = 0.05
# A beat takes the LV from above the one share of its range to below the other.
_FULL, _EMPTY = 0.7, 0.3
_REGULAR_SHARE = 0.12
_REPEATED_SWING, _REPEAT_ERROR = 0.2, 0.2
# Correlations between slices' curves: of all, of neighbours on average, and of the worst two neighbours.
_TOGETHER, _NEIGHBOURS, _WORST_NEIGHBOURS = 0.7, 0.8, 0.3
_WEAK_SHARE = 0.5
# Disagreement that costs the ejection fraction less than this is harmless.
_HARMLESS_SHARE = 0.025


@dataclass(frozen=True)
class Rhythm:
    """What the LV's areas say of a cine's course in time.

    Attributes:
        beats: how often the LV empties, if the last frame is taken to lead into the first.
        regular: no beat is begun that is not ended, and the beats are alike in length and in depth.
        beat_frames: the length of one beat.
    """

    beats: int
    regular: bool
    beat_frames: float


def find_rhythm(heart: Heart) -> Rhythm:
    """Count the beats by the slices that hold the LV throughout."""
    count, curve = heart.mask.shape[3], _steady_curves(heart).sum(axis=0)
    if count < _FEWEST_FRAMES or np.ptp(curve) <= _SMALLEST_SWING * curve.max():
        return Rhythm(1, True, count)
    fullness = (curve - curve.min()) / np.ptp(curve)
    falls = _ejections(fullness)
    if len(falls) < 2:
        return Rhythm(1, not _runs_into_next_beat(_steady_curves(heart, ends="nearest").sum(axis=0)), count)
    lengths = np.diff([*falls, falls[0] + count])
    beats = np.split(np.roll(fullness, -int(falls[0])), (falls[1:] - int(falls[0])).astype(int))
    alike = all(np.ptp(beat) > 1 - 2 * _REGULAR_SHARE for beat in beats)
    even = np.abs(lengths / lengths.mean() - 1).max() <= _REGULAR_SHARE
    # The last length spans the cine's two ends, so it is no measurement.
    return Rhythm(len(falls), bool(alike and even and lengths.min() >= _FEWEST_FRAMES - 1), float(lengths[:-1].mean()))


def beat_spans(heart: Heart) -> list[slice]:
    """Give the frames of each beat. Unless there are several regular ones, that is all the frames."""
    rhythm = find_rhythm(heart)
    edges = np.linspace(0, heart.mask.shape[3], rhythm.beats + 1 if rhythm.regular else 2).round().astype(int)
    return list(map(slice, edges[:-1].tolist(), edges[1:].tolist(), strict=True))


def first_beat(heart: Heart) -> Heart:
    """Give the heart in the frames of its first beat."""
    first, *others = beat_spans(heart)
    return replace(heart, image=heart.image[..., first], mask=heart.mask[..., first]) if others else heart


def slices_beat_together(heart: Heart, *, short_axis: bool = True) -> bool:
    """Tell whether the slices are at the same phase in each frame.

    A sick heart's apex can lag far behind its base, but the lag grows slice by slice, whereas slices that each start
    at their own phase differ from their very neighbours. The end slices are passed over, since they can move against
    the rest: an atrium enters the one, and the other may be an aneurysm. The heart moves through other planes
    than the short axis, so there only the sum is judged.
    """
    curves = _steady_curves(heart)
    curves = curves[1:-1] if len(curves) >= _FEWEST_SLICES + 2 else curves
    if len(curves) < _FEWEST_SLICES or curves.shape[1] < _FEWEST_FRAMES:
        return True
    aligned, measured = (np.ptp(one, axis=1).sum() / curves.max(axis=1).sum() for one in (curves, curves.sum(0)[None]))
    if aligned <= _SMALLEST_SWING or aligned - measured <= _HARMLESS_SHARE:
        return True
    swings = curves - curves.mean(axis=1, keepdims=True)
    sizes = swings.std(axis=1)
    shared, possible = (swings[:-1] * swings[1:]).mean(axis=1), sizes[:-1] * sizes[1:]
    strong = np.minimum(sizes[:-1], sizes[1:]) > _WEAK_SHARE * sizes.mean()
    smooth = shared.sum() >= _NEIGHBOURS * possible.sum() and (shared >= _WORST_NEIGHBOURS * possible)[strong].all()
    return bool(swings.sum(axis=0).std() >= _TOGETHER * sizes.sum() and (smooth or not short_axis))


def _steady_curves(heart: Heart, ends: Literal["wrap", "nearest"] = "wrap") -> np.ndarray:
    """Give the LV's (slices, frames) areas without one-frame errors, in the slices that it never leaves."""
    areas_mm2 = ndimage.median_filter(heart.areas_mm2["lv"], (1, 3), mode=ends)
    return areas_mm2[areas_mm2.min(axis=1) > _STEADY_SHARE * areas_mm2.max(axis=1)]


def _runs_into_next_beat(curve: np.ndarray) -> bool:
    """Tell whether the last frames repeat a rise or a fall of the first."""
    for length in range(max(3, round(_REGULAR_SHARE * len(curve))), len(curve) // 2):
        head, tail = curve[:length], curve[-length:]
        change = min(np.ptp(head), np.ptp(tail))
        if change > _REPEATED_SWING * np.ptp(curve) and np.abs(head - tail).mean() < _REPEAT_ERROR * change:
            return True
    return False


def _ejections(fullness: np.ndarray) -> np.ndarray:
    """Give the times, in frames and in order, at which each emptying passes the middle of the range."""
    count = len(fullness)
    extremes = np.flatnonzero((fullness > _FULL) | (fullness < _EMPTY))
    full = fullness[extremes] > _FULL
    times = []
    for start in extremes[full & ~np.roll(full, -1)]:
        falling = np.roll(fullness, -start)
        past = int((falling < 0.5).argmax())
        times.append((start + past - (0.5 - falling[past]) / (falling[past - 1] - falling[past])) % count)
    return np.sort(times)
