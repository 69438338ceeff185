"""Checks that a stack covers the ventricles, at a spacing that can be true."""

from collections.abc import Iterator

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import AXIAL, SHORT_AXIS
from custom_components.checks.base import SMALLEST_AREA_MM2, Check, flag_at
from custom_components.io.store.record import Values
from custom_components.measures.case import Case

_OPEN_APEX_SHARE = 0.5
# The LV's length over its widest outer diameter, which contraction and a thick wall hardly change.
_SHORTEST, _LONGEST = 0.72, 1.62
# Both ventricles narrow towards their valves, so a true top slice is seldom this near to the widest.
_FULL_LV_SHARE, _FULL_RV_SHARE = 0.87, 0.97
_NO_BASE = "Both ventricles fill {}, where the stack begins. If it misses the base, the volumes are too low."


class MissingApex(Check):
    """The cavity is still wide in the last slice."""

    views = (SHORT_AXIS,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        areas_mm2 = case.heart.areas_mm2["lv"][:, case.ed_frame]
        if areas_mm2[-1] > _OPEN_APEX_SHARE * areas_mm2.max():
            text = "The LV is still wide in {place}, where the stack ends. Check whether it misses the apex."
            yield flag_at(case, text, [len(areas_mm2) - 1], case.ed_frame)


class MissingBase(Check):
    """The top slice is full of both ventricles even at ES, when the base is at its lowest."""

    views = (SHORT_AXIS,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        if "es_frame" in case.values and _top_is_full(case, case.phases["ES"]):
            yield flag_at(case, _NO_BASE.format("{place}"), [0], case.phases["ES"])

    def facts(self, case: Case) -> Values:
        return {"_full_top_slice": case.heart.file_slices[0] if _top_is_full(case, 0) else None}

    def of_pair(self, ed: Values, es: Values) -> Iterator[Flag]:
        if (top := es.get("_full_top_slice")) is not None:
            yield Flag(_NO_BASE.format(f"slice {top} at ES"), top)


def _top_is_full(case: Case, frame: int) -> bool:
    lv_mm2, myo_mm2, rv_mm2 = (case.heart.areas_mm2[key][:, frame] for key in ("lv", "myo", "rv"))
    return bool(
        (lv_mm2 + myo_mm2)[0] > _FULL_LV_SHARE * (lv_mm2 + myo_mm2).max() and rv_mm2[0] > _FULL_RV_SHARE * rv_mm2.max()
    )


class ImpossibleLength(Check):
    """The LV is too long or too short for its width."""

    views = (SHORT_AXIS,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        heart = case.heart
        outer_mm2 = heart.areas_mm2["lv"][:, case.ed_frame] + heart.areas_mm2["myo"][:, case.ed_frame]
        length_mm, width_mm = heart.slab_mm[outer_mm2 > 0].sum(), 2 * np.sqrt(outer_mm2.max() / np.pi)
        size = f"The LV is {length_mm:.0f} mm long and {width_mm:.0f} mm wide"
        if length_mm > _LONGEST * width_mm:
            yield Flag(f"{size}, so its volume is too high. Check the slice spacing, and that no slice is there twice.")
        elif length_mm < _SHORTEST * width_mm:
            yield Flag(f"{size}, so its volume is too low. Check the slice spacing, and whether it misses the base.")


class FilledEndSlice(Check):
    """An axial stack should start and end outside the ventricles."""

    views = (AXIAL,)

    def of_case(self, case: Case) -> Iterator[Flag]:
        areas_mm2 = np.maximum(*(case.heart.areas_mm2[key][:, case.ed_frame] for key in ("lv", "rv")))
        if ends := [z for z in {0, len(areas_mm2) - 1} if areas_mm2[z] > 4 * SMALLEST_AREA_MM2]:
            text = (
                "A ventricle reaches the first or the last slice, in {place}. Check whether the stack covers the heart."
            )
            yield flag_at(case, text, ends, case.ed_frame)
