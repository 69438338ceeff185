"""Telling what completes or repairs a stack from a second acquisition of the heart, such as one under stress."""

from statistics import median, median_high

import numpy as np

from custom_components.io.formats.dicom.headers import DicomImage
from custom_components.io.studies.substacks import SAME_POSITION_MM, STACK_SLICES, SliceFrames, Substack, by_position

_LONGEST_PAUSE_S = 900
SAME_RATE_RATIO = 1.3
_DAY_S = 86_400


def acquisitions(substacks: list[Substack], *, trusted: bool = False) -> list[list[Substack]]:
    """Group the parallel substacks of one sequence into acquisitions, in the order in which they were made.

    A stack joins the one before it only if it adds new positions. One or two slices are repeats or additions of the
    stack before them.

    Args:
        trusted: the user has named these series, so neither a pause nor a change of heart rate parts them.
    """
    normal = substacks[0][0][0].normal
    groups: list[list[Substack]] = []
    loose: list[Substack] = []
    for run in _runs(sorted(substacks, key=lambda substack: order(substack[0])), normal):
        if len(_heights(run, normal)) >= STACK_SLICES:
            if groups and _adds_to(groups[-1], run, normal) and (trusted or _same_state(groups[-1], run, rate=True)):
                groups[-1] += run
            else:
                groups.append(run)
        else:
            loose += [substack for substack in run if not _attach(substack, groups[::-1], normal, trusted)]
    lone: list[list[Substack]] = []
    for substack in loose:
        following = [group for group in groups if order(group[0][0]) > order(substack[0])]
        if not _attach(substack, following + lone, normal, trusted):
            lone.append([substack])
    return groups + lone


def order(frames: SliceFrames) -> tuple[float, float, float, tuple[float, int]]:
    """Sort slices from the first acquired to the last."""
    first = frames[0]
    return first.series[0], first.acquired_s or 0, first.acquisition, first.instance


def step_mm(heights: np.ndarray) -> float:
    """Give the usual distance between sorted positions. A stray slice makes two short gaps, so ties go up."""
    return float(median_high(np.diff(heights)))


def _attach(substack: Substack, groups: list[list[Substack]], normal: np.ndarray, trusted: bool) -> bool:
    """Add one or two slices to the first group that they can be part of."""
    for group in groups:
        # An irregular pulse must not cost a stack one of its positions, but may well rule out a replacement.
        replaces = _distances(_heights([substack], normal), _heights(group, normal)).min() <= SAME_POSITION_MM
        if trusted or _same_state(group, [substack], rate=replaces):
            group.append(substack)
            return True
    return False


def _runs(substacks: list[Substack], normal: np.ndarray) -> list[list[Substack]]:
    """Chain series of one or two slices, as Siemens writes a stack, until they start to cover the heart again."""
    runs: list[list[Substack]] = []
    chain: list[Substack] = []
    again: list[Substack] = []
    for substack in substacks:
        if len(substack) >= STACK_SLICES:
            runs += [chain + again, [substack]]
            chain, again = [], []
        elif chain and not _same_state(chain + again, [substack], rate=False):
            runs.append(chain + again)
            chain, again = [substack], []
        elif chain and _revisits(chain, substack, normal):
            again.append(substack)
            if len(_heights(again, normal)) >= STACK_SLICES:
                runs.append(chain)
                chain, again = again, []
        else:
            chain, again = [*chain, *again, substack], []
    runs.append(chain + again)
    return [part for run in runs if run for part in _without_late_repeats(run, normal)]


def _without_late_repeats(run: list[Substack], normal: np.ndarray) -> list[list[Substack]]:
    """Hand the repeats that end a chain on as lone slices, so that they too must match its heart rate."""
    end = len(run)
    while end > STACK_SLICES and len(run) - end < STACK_SLICES - 1 and _revisits(run[: end - 1], run[end - 1], normal):
        end -= 1
    return [run[:end], *([substack] for substack in run[end:])]


def _revisits(chain: list[Substack], substack: Substack, normal: np.ndarray) -> bool:
    held = _heights(chain, normal)
    reach_mm = SAME_POSITION_MM
    if len(held) >= STACK_SLICES:
        reach_mm = max(reach_mm, min(0.75 * step_mm(held), 0.9 * (substack[0][0].thickness_mm or np.inf)))
    return bool((_distances(_heights([substack], normal), held) <= reach_mm).all())


def _adds_to(group: list[Substack], run: list[Substack], normal: np.ndarray) -> bool:
    """Tell whether a stack extends another with little overlap, or fills the gaps in it."""
    held, new = _heights(group, normal), _heights(run, normal)
    step = min(step_mm(held), step_mm(new))
    gaps = np.diff(np.sort([*held, *new]))
    if _distances(new, held).min() > 3.5 * step:
        return False
    inside = int(((new > held[0] - step / 2) & (new < held[-1] + step / 2)).sum())
    extends = inside < STACK_SLICES and 2 * inside <= len(new)
    interleaves = gaps.min() >= 0.9 * (run[0][0][0].thickness_mm or np.inf) and gaps.max() < 1.25 * gaps.min()
    return bool(extends or gaps.min() > 0.75 * step or interleaves)


def _same_state(group: list[Substack], run: list[Substack], *, rate: bool) -> bool:
    """Tell whether nothing in the headers says that the heart was in another state."""
    ours, theirs = ([frames for substack in substacks for frames in substack] for substacks in (group, run))
    if _state(ours[-1][0]) != _state(theirs[0][0]):
        return False
    clocks = [np.array([frames[0].acquired_s for frames in side if frames[0].acquired_s]) for side in (ours, theirs)]
    if all(map(len, clocks)):
        pauses_s = np.abs(clocks[0][:, None] - clocks[1])
        if np.minimum(pauses_s, _DAY_S - pauses_s).min() > _LONGEST_PAUSE_S:
            return False
    cycles = [[cycle for frames in side if (cycle := _cycle_ms(frames))] for side in (ours, theirs)] if rate else [[]]
    return not all(cycles) or 1 / SAME_RATE_RATIO < median(cycles[0]) / median(cycles[1]) < SAME_RATE_RATIO


def _state(frame: DicomImage) -> tuple[bool, bool]:
    return frame.traits.stressed, frame.traits.contrast


def _cycle_ms(frames: SliceFrames) -> float | None:
    first, times = frames[0], [frame.trigger_ms or 0 for frame in frames]
    if first.cycle_ms or first.heart_rate_bpm:
        return first.cycle_ms or 60_000 / (first.heart_rate_bpm or 1)
    return (max(times) - min(times)) * len(frames) / (len(frames) - 1) if len(frames) > 1 else None


def _heights(substacks: list[Substack], normal: np.ndarray) -> np.ndarray:
    firsts = [frames[0] for substack in substacks for frames in substack]
    return np.array([same[0].position for same in by_position(firsts, normal)]) @ normal


def _distances(heights: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.abs(heights[:, None] - others).min(axis=1)
