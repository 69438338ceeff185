"""Cutting series into the frames of each slice, and into substacks: slices that were acquired together."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter

import numpy as np

from custom_components.common.grouping import group_by
from custom_components.io.formats.dicom.headers import DicomImage

SliceFrames = list[DicomImage]
Substack = list[SliceFrames]
SAME_POSITION_MM = 0.5
STACK_SLICES = 3
SHORTEST_CINE_MS = 100
_FEWEST_PHASES = 4


def by_position(frames: list[DicomImage], normal: np.ndarray) -> list[list[DicomImage]]:
    """Group images by their place along a normal, in that order."""
    along = np.array([frame.position for frame in frames]) @ normal
    order = along.argsort(kind="stable")
    cuts = np.flatnonzero(np.diff(along[order]) > SAME_POSITION_MM) + 1
    return [[frames[index] for index in part] for part in np.split(order, cuts)]


def usual_count(slices: Iterable[SliceFrames]) -> int:
    """Give the commonest number of frames, and in a tie the larger."""
    counts = Counter(map(len, slices))
    return max(counts, key=lambda count: (counts[count], count))


def is_prepared(frame: DicomImage) -> bool:
    """Tell whether a pulse has inverted or saturated the magnetisation, as no cine's is."""
    return frame.traits.inverted or frame.traits.saturated or bool(frame.inversion_ms)


def split_series(frames: list[DicomImage]) -> list[list[DicomImage]]:
    """Group parallel images by series, except where each series is one phase of a cine."""
    series = group_by(frames, attrgetter("series"))
    if len(series) == len(frames):  # some anonymisers give each file its own UID, and then only the number tells
        series = group_by(frames, lambda frame: frame.series[0])
    stills = [same for same in series if len({frame.position for frame in same}) == len(same)]
    pooled = [frame for same in stills for frame in same]
    if not pooled or any(map(is_prepared, pooled)):
        return series
    positions = by_position(pooled, pooled[0].normal)
    if usual_count(positions) < _FEWEST_PHASES or any(_distinct(same, "trigger_ms") < len(same) for same in positions):
        return series
    if np.ptp([frame.trigger_ms or 0 for frame in positions[0]]) < SHORTEST_CINE_MS:
        return series
    return [pooled, *(same for same in series if same not in stills)]


def substacks_of(series: list[DicomImage]) -> list[Substack]:
    """Give the first acquisition of each slice of a series, then the second where there is one, and so on."""
    positions = [_cycles(frames) for frames in by_position(series, series[0].normal)]
    count = usual_count(max(slices, key=len) for slices in positions)
    if count < _FEWEST_PHASES and is_prepared(series[0]) and _distinct(positions[0][0], "inversion_ms") == 1:
        count = 1
    positions = [[part for frames in slices for part in _repeats(frames, count)] for slices in positions]
    return [[slices[turn] for slices in positions if turn < len(slices)] for turn in range(max(map(len, positions)))]


def in_time(frames: SliceFrames) -> SliceFrames | None:
    """Sort frames by the first clock that tells them apart, if any does."""
    for clock in map(attrgetter, ("trigger_ms", "temporal_position", "instance")):
        times = set(map(clock, frames))
        if len(times) == len(frames) and None not in times:
            return sorted(frames, key=clock)
    return None


def _distinct(frames: list[DicomImage], field: str) -> int:
    return len(set(map(attrgetter(field), frames)))


def _cycles(images: list[DicomImage]) -> list[SliceFrames]:
    """Split the images at one position where the trigger time runs through the heartbeat more than once."""
    ordered = sorted(images, key=attrgetter("acquisition", "instance"))
    if len(images) < 2 * _FEWEST_PHASES or any(frame.trigger_ms is None for frame in images):
        return [ordered]
    times = np.array([frame.trigger_ms for frame in ordered])
    runs = [
        [ordered[index] for index in run] for run in np.split(range(len(times)), np.flatnonzero(np.diff(times) < 0) + 1)
    ]
    # Two reconstructions of one heartbeat may alternate, frame by frame.
    twins = group_by(ordered, attrgetter("trigger_ms"))
    alternating = [list(frames) for frames in zip(*twins, strict=True)] if len(set(map(len, twins))) == 1 else []
    for slices in (
        group_by(ordered, attrgetter("acquisition")),
        group_by(ordered, attrgetter("temporal_position")),
        runs,
        alternating,
    ):
        starts = [min(frame.trigger_ms or 0 for frame in frames) for frames in slices]
        whole = all(_distinct(frames, "trigger_ms") == len(frames) >= _FEWEST_PHASES for frames in slices)
        if len(slices) > 1 and whole and np.ptp(starts) < 0.5 * np.ptp(times) / len(times):
            return slices
    return [ordered]


def _repeats(ordered: SliceFrames, count: int) -> list[SliceFrames]:
    """Split a multiple of the usual number of frames, unless they only carry on in time."""
    times = [frame.trigger_ms or 0 for frame in ordered]
    if len(ordered) % count or (count > 1 and all(before < after for before, after in pairwise(times))):
        return [ordered]
    return [ordered[start : start + count] for start in range(0, len(ordered), count)]
