"""Measures that need the time between frames."""

import numpy as np
from scipy import ndimage, signal

from custom_components.anatomy.rhythm import find_rhythm
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.case import Case

_NO_TIMING = "There is no heart rate, output or peak rate: the input does not give the heartbeat's timing."
_FEWEST_FRAMES = 12
_WINDOW_SHARE = 0.15
_WHOLE_SHARE = 0.95


class CardiacOutput(Measure):
    """The heart rate, and the LV's stroke volume times it."""

    needs_image = False
    columns = (
        Column("heart_rate_bpm", "Heart rate", "/min", digits=0),
        Column("lv_co_l_min", "Cardiac output", "l/min", digits=2, indexed=True),
    )

    def of_beat(self, ed: Values, es: Values) -> Values:
        return blank("timing", _NO_TIMING)

    def of_cine(self, case: Case) -> Values:
        if not (cycle_s := _cycle_s(case)):
            return {}
        lv_ml, rate_bpm = case.heart.volumes_ml["lv"], 60 / cycle_s
        stroke_ml = float(lv_ml[case.phases["ED"]] - lv_ml[case.phases["ES"]])
        return {"heart_rate_bpm": rate_bpm, "lv_co_l_min": stroke_ml * rate_bpm / 1000, **blank("timing", None)}


class PeakRates(Measure):
    """The steepest fall of the LV's volume from ED to ES, and its steepest rise after that. Both are positive."""

    needs_image = False
    columns = (
        Column("lv_per_ml_s", "Peak ejection rate", "ml/s", digits=0),
        Column("lv_pfr_ml_s", "Peak filling rate", "ml/s", digits=0),
    )

    def of_cine(self, case: Case) -> Values:
        interval_s, rhythm = case.scan.frame_interval_s, find_rhythm(case.heart)
        frames = round(rhythm.beat_frames)
        if not interval_s:
            reason = "There are no peak rates: the input does not give the time between frames."
            return blank("rates", reason) if case.scan.cycle_s else blank("timing", _NO_TIMING)
        if frames < _FEWEST_FRAMES:
            return blank("rates", f"There are no peak rates, which need at least {_FEWEST_FRAMES} frames.")
        # A prospectively gated cine stops short of the next beat, so its last frame does not lead into its first.
        whole = rhythm.beats == 1 and frames * interval_s >= _WHOLE_SHARE * (case.scan.cycle_s or 0)
        mode = "wrap" if whole else "nearest"
        # A median leaves a steady rise or fall as it is, and removes a slice that is wrong for one frame.
        lv_ml = case.heart.slab_mm @ ndimage.median_filter(case.heart.areas_mm2["lv"], (1, 3), mode=mode) / 1000
        window = max(2 * round((_WINDOW_SHARE * frames - 1) / 2) + 1, 3)
        rates_ml_s = signal.savgol_filter(lv_ml, window, 2, deriv=1, delta=interval_s, mode=mode)
        ed, es = case.phases["ED"], case.phases["ES"]
        ejecting = (np.arange(case.frames) - ed) % frames <= (es - ed) % frames
        filling = (np.arange(case.frames) - es) % frames <= (ed - es) % frames
        return {"lv_per_ml_s": float(-rates_ml_s[ejecting].min()), "lv_pfr_ml_s": float(rates_ml_s[filling].max())}


def _cycle_s(case: Case) -> float | None:
    """Give the heartbeat's length. Of several beats, it is the time from one to the next, whatever the header says."""
    rhythm, interval_s = find_rhythm(case.heart), case.scan.frame_interval_s
    return rhythm.beat_frames * interval_s if rhythm.beats > 1 and interval_s else case.scan.cycle_s
