"""Bringing slices with different numbers of frames to one time base.

Retrospective gating divides each slice's heartbeat into its number of phases. Prospective gating takes a frame at a
fixed step after the R wave, for as long as that slice's heartbeat allows.
"""

from statistics import median

import numpy as np

from custom_components.io.studies.substacks import SliceFrames, usual_count

# One phase more or fewer in the same heartbeat changes the step by more than this.
_SAME_STEP_SHARE = 0.015
# A change of heart rate within one stack leaves a slice at least this share of the longest one's frames.
_SHORTEST_SHARE = 0.7
_LONGEST_RATIO = 1.15
_FEWEST_FRAMES = 8


def on_one_time_base(slices: list[SliceFrames]) -> list[SliceFrames]:
    """Give every slice the same number of frames, each its own nearest in time or, failing that, in phase."""
    counts, steps_ms = [len(frames) for frames in slices], [_step_ms(frames) for frames in slices]
    if len(set(counts)) == 1:
        return slices
    if all(steps_ms) and np.ptp(steps_ms) <= _SAME_STEP_SHARE * median(steps_ms):
        # The longest slice comes nearest to the next R wave, unless its heartbeat was unlike the others'.
        times_ms = _times_ms(max(slices, key=len))[: round(_LONGEST_RATIO * median(counts))]
        return [_at_times(frames, times_ms, times_ms[-1] + median(steps_ms)) for frames in slices]
    count = usual_count(slices)
    return [[frames[round(time * len(frames) / count) % len(frames)] for time in range(count)] for frames in slices]


def counts_vary_by_design(slices: list[SliceFrames]) -> bool:
    """Tell a gating that gives each slice its own number of frames from an export that has lost files.

    Lost files leave a gap in a slice's trigger times, unless they were its last. So one short slice is taken for a
    loss, unless the instance numbers run on past it.
    """
    counts, steps_ms = [len(frames) for frames in slices], [_step_ms(frames) for frames in slices]
    if min(counts) < max(_FEWEST_FRAMES, _SHORTEST_SHARE * max(counts)) or not all(steps_ms):
        return False
    starts_ms = [frames[0].trigger_ms or 0 for frames in slices]
    if np.ptp(starts_ms) > 0.6 * min(steps_ms) or any((frames[0].phases or 0) > len(frames) for frames in slices):
        return False
    short = [frames for frames in slices if len(frames) < max(counts)]
    if len(short) != 1:
        return True
    last = short[0][-1]
    following = (last.series, (last.instance[0] + 1, 0))
    return any((frames[0].series, frames[0].instance) == following for frames in slices)


def _at_times(frames: SliceFrames, times_ms: np.ndarray, next_beat_ms: float) -> SliceFrames:
    """Past its end a slice holds its last frame, until its first, with which the next beat starts, is nearer."""
    nearest = np.abs([*_times_ms(frames), next_beat_ms] - times_ms[:, None]).round(1).argmin(axis=1)
    return [frames[index % len(frames)] for index in nearest]


def _times_ms(frames: SliceFrames) -> np.ndarray:
    return np.array([frame.trigger_ms or 0 for frame in frames])


def _step_ms(frames: SliceFrames) -> float:
    """Give the time between frames if it is even, and otherwise 0."""
    steps_ms = np.diff(_times_ms(frames))
    return float(steps_ms.mean()) if steps_ms.size and 0 < steps_ms.max() <= 1.5 * steps_ms.min() else 0.0
