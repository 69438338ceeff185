"""Checks on the numbers."""

from collections.abc import Iterator

from custom_components.anatomy.flags import Flag
from custom_components.checks.base import Check
from custom_components.io.store.record import Values
from custom_components.measures.case import Case

# From a newborn at end-systole to the most dilated adult.
_POSSIBLE = {
    "lv_ml": ("LV volume", 0.5, 700, "ml"),
    "rv_ml": ("RV volume", 0.5, 700, "ml"),
    "myo_ml": ("myocardial volume", 2, 500, "ml"),
    "lv_ef_pct": ("LV ejection fraction", 4, 92, "%"),
    "rv_ef_pct": ("RV ejection fraction", 2, 90, "%"),
}


class ImpossibleValues(Check):
    """A value is one that no living patient has."""

    def of_case(self, case: Case) -> Iterator[Flag]:
        return _impossible(case.values)

    def of_pair(self, ed: Values, es: Values) -> Iterator[Flag]:
        return _impossible({key: value for key, value in ed.items() if key.endswith("_pct")})


def _impossible(values: Values) -> Iterator[Flag]:
    for key, (name, low, high, unit) in _POSSIBLE.items():
        if values.get(key) is not None and not low <= values[key] <= high:
            advice = "the mask, and the header's voxel size" if unit == "ml" else "the masks at ED and ES"
            side = "low" if values[key] < low else "high"
            yield Flag(f"The {name} of {values[key]:.0f} {unit} is too {side} to be plausible. Check {advice}.")
