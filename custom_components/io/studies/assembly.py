"""Assembling one acquisition into a stack: one slice at each position, all on one time base."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from custom_components.io.formats.dicom.grid import same_matrix
from custom_components.io.formats.dicom.headers import DicomImage
from custom_components.io.formats.dicom.stack import DicomStack, series_label
from custom_components.io.studies.acquisitions import SAME_RATE_RATIO, order, step_mm
from custom_components.io.studies.substacks import (
    STACK_SLICES,
    SliceFrames,
    Substack,
    by_position,
    in_time,
    usual_count,
)
from custom_components.io.studies.time_base import counts_vary_by_design, on_one_time_base

LeftOut = list[tuple[list[DicomImage], str]]
STRAY = "a lone slice that lies off the stack's spacing"
_FAR_STEPS = 2.5


@dataclass(frozen=True)
class _Slice:
    """A slice's frames, and the substack that they came in."""

    frames: SliceFrames
    substack: Substack


def assemble(substacks: list[Substack], left_out: LeftOut) -> DicomStack:
    """Keep the last complete acquisition of each slice, and leave out slices that lie off the stack's own spacing."""
    by_first = {frames[0]: _Slice(frames, substack) for substack in substacks for frames in substack}
    model = _model([item.frames for item in by_first.values()])
    positions = [[by_first[first] for first in same] for same in by_position(list(by_first), model.normal)]
    count = usual_count(max((item.frames for item in same), key=len) for same in positions)
    kept = []
    for same in positions:
        *others, best = sorted(same, key=partial(_preference, model=model, count=count))
        left_out += [(other.frames, "the slice was acquired again") for other in others]
        kept.append(best)
    main = max(substacks, key=len)
    while (stray := _stray(kept, main, model.normal)) is not None:
        left_out.append((kept.pop(stray).frames, STRAY))
    ordered = [in_time(item.frames) for item in kept]
    slices = on_one_time_base([frames or item.frames for frames, item in zip(ordered, kept, strict=True)])
    problem, model = _problem(kept, ordered, model.normal), _model(slices)
    return DicomStack(sorted(slices, key=lambda frames: model.normal @ frames[0].position), problem, model=model)


def _problem(kept: list[_Slice], ordered: list[SliceFrames | None], normal: np.ndarray) -> str | None:
    """Name a slice whose frames are not all there, or cannot be put in order."""
    count = usual_count(item.frames for item in kept)
    usual = next(item.frames for item in kept if len(item.frames) == count)
    by_design = counts_vary_by_design([frames or [] for frames in ordered])
    for number, item in enumerate(kept, 1):
        frames = item.frames
        name = f"Slice {number} of {len(kept)} ({series_label(frames)}, at {normal @ frames[0].position:.1f} mm)"
        expected = usual_count(item.substack) if len(item.substack) >= STACK_SLICES else count
        if len(frames) != expected and not by_design and not _has_own_phases(item, usual):
            return f"{name} has {len(frames)} frames where the others have {expected}. A frame is missing or extra."
        if ordered[number - 1] is None:
            return f"{name} has no trigger times, temporal positions or instance numbers to order its frames."
    return None


def _model(slices: list[SliceFrames]) -> DicomImage:
    """Give the first image with the commonest matrix."""
    kinds: list[list[DicomImage]] = []
    for first, *_ in slices:
        same = next((same for same in kinds if same_matrix(same[0], first)), None)
        kinds.append([first]) if same is None else same.append(first)
    return max(kinds, key=len)[0]


def _preference(item: _Slice, model: DicomImage, count: int) -> tuple[object, ...]:
    first = item.frames[0]
    return (
        len(item.frames) == count,
        same_matrix(first, model),
        first.thickness_mm == model.thickness_mm,
        order(item.frames),
    )


def _stray(slices: list[_Slice], main: Substack, normal: np.ndarray) -> int | None:
    """Find a slice from outside the main series that crowds its neighbours, or lies far past an end."""
    if len(slices) <= STACK_SLICES:
        return None
    heights = np.array([item.frames[0].position for item in slices]) @ normal
    whole = len(main) >= STACK_SLICES
    step = step_mm(np.sort(np.array([frames[0].position for frames in main]) @ normal) if whole else heights)
    gaps = np.diff(heights)
    misfits = {}
    for index, item in enumerate(slices):
        if whole and item.substack is main:
            continue
        if 0 < index < len(gaps):
            closed = gaps[index - 1] + gaps[index]
            # Two series may interleave evenly; a lone slice never halves a gap of the stack by design.
            interleaved = whole and len(item.substack) >= max(len(main) - 1, STACK_SLICES) and np.ptp(gaps) < 0.2 * step
            if closed < 1.25 * step and not interleaved:
                misfits[index] = abs(closed - step)
        else:
            own, following = (gaps[0], gaps[1]) if index == 0 else (gaps[-1], gaps[-2])
            crowds = own < 0.6 * min(step, following)
            if crowds or (own > _FAR_STEPS * step and len(item.substack) == 1):
                misfits[index] = abs(following - step)
    return min(misfits, key=misfits.__getitem__, default=None)


def _has_own_phases(item: _Slice, usual: SliceFrames) -> bool:
    """Tell a slice that was acquired with another number of phases from one that has lost files."""
    frames = item.frames
    if frames[0].phases == len(frames):
        return True
    if len(item.substack) > 1:
        return len(item.substack) < STACK_SLICES and len(set(map(len, item.substack))) == 1 and not frames[0].phases
    own, others = (np.sort([frame.trigger_ms or 0 for frame in one]) for one in (frames, usual))
    if min(len(own), len(others)) < 2 or len(others) - len(own) == 1 or frames[0].phases:
        return False
    steps, usual_step = np.diff(own), np.diff(others).mean()
    if steps.min() <= 0 or usual_step <= 0 or steps.max() > 1.5 * steps.min() or own[0] > others[0] + steps.mean() / 2:
        return False
    # Lost files leave the step as it was. Another number of phases leaves the heartbeat as it was.
    stretch = steps.mean() / usual_step
    beat_change = abs(np.log(stretch * len(own) / len(others)))
    return len(own) > len(others) or bool(beat_change < min(abs(np.log(stretch)), np.log(SAME_RATE_RATIO)))
