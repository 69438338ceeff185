"""Checks on a cine's course in time."""

from collections.abc import Iterator

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.phases import closes_its_cycle
from custom_components.anatomy.rhythm import find_rhythm, slices_beat_together
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.checks.base import Check, flag_at
from custom_components.measures.case import Case

_SMALLEST_EF = 0.04
_JUMP_SHARE = 0.2
_JUMP_OF_EDV = 0.08
_FEWEST_FRAMES = 5


class NoHeartbeat(Check):
    """By the headers or by the LV's volume, the frames hold no whole cardiac cycle that can be measured."""

    first = True

    def of_case(self, case: Case) -> Iterator[Flag]:
        if case.frames == 1:
            return
        lv_ml, rhythm = case.heart.volumes_ml["lv"], find_rhythm(case.heart)
        if not case.scan.heartbeat:
            yield Flag("By the headers, the frames are no whole heartbeat, so no EF is given.", withholds="beat")
        elif not slices_beat_together(case.heart, short_axis=case.view.name == SHORT_AXIS):
            yield Flag(
                "The slices do not beat together: in one frame they are at different phases, as in a real-time cine "
                "that was not gated. No EF is given. Align the slices in time, and run the case again.",
                withholds="beat",
            )
        elif np.ptp(lv_ml) < _SMALLEST_EF * lv_ml.max():
            yield Flag("The LV does not beat from frame to frame, so no EF is given.", withholds="beat")
        elif None in case.chosen_phases and not rhythm.regular:
            yield Flag(
                "The frames hold more than one heartbeat, and the beats are cut short or unlike each other, so no EF "
                "is given unless you name the ED and ES frames.",
                withholds="beat",
            )
        elif None in case.chosen_phases and not closes_its_cycle(case.heart):
            yield Flag(
                "The LV does not return to its first volume: the frames cover only part of a cycle, so no EF is given "
                "unless you name the ED and ES frames.",
                withholds="beat",
            )


class JumpingCurve(Check):
    """A frame's volume lies far from the mean of its neighbours'.

    A reader who corrects only ED and ES makes such a jump on purpose, so corrected frames and their neighbours pass.
    """

    def of_case(self, case: Case) -> Iterator[Flag]:
        if "ed_frame" not in case.values:
            return
        if case.frames < _FEWEST_FRAMES:
            yield Flag(f"There are only {case.frames} frames. Check that they include end-diastole and end-systole.")
            return
        # A smooth curve bends more between frames the fewer there are.
        allowed = _JUMP_SHARE + 1 - np.cos(2 * np.pi * find_rhythm(case.heart).beats / case.frames)
        measured = [frame for frame in case.phases.values() if frame in case.corrected_frames]
        for key in ("lv", "rv"):
            slices_ml = case.heart.areas_mm2[key] * case.heart.slab_mm[:, None] / 1000
            bends_ml = slices_ml - (np.roll(slices_ml, 1, axis=1) + np.roll(slices_ml, -1, axis=1)) / 2
            bends_ml[:, [(frame + step) % case.frames for frame in measured for step in (-1, 0, 1)]] = 0
            frame, curve_ml = int(np.abs(bends_ml.sum(0)).argmax()), slices_ml.sum(0)
            if abs(bends_ml[:, frame].sum()) > max(allowed * np.ptp(curve_ml), _JUMP_OF_EDV * curve_ml.max()):
                worst = int(np.abs(bends_ml[:, frame]).argmax())
                yield flag_at(case, f"The {key.upper()} volume jumps in {{place}}.", [worst], frame)
                return


class UnmeasuredCorrection(Check):
    """A reader corrected a cine, but none of the frames that its numbers come from."""

    def of_case(self, case: Case) -> Iterator[Flag]:
        frames = case.corrected_frames
        if frames and None in case.chosen_phases and not set(frames) & set(case.phases.values()):
            text = "Your correction of {place} changes no EF, since it is far from ED and ES. If it is one, name it."
            yield flag_at(case, text, frame=frames[0])
