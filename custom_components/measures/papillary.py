"""The LV's measures for labs that count papillary muscles and trabeculae as muscle."""

import numpy as np

from custom_components.anatomy.papillary import muscle_in_cavity
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure
from custom_components.measures.case import Case, once
from custom_components.measures.volumes import MYOCARDIUM_G_PER_ML

_KEY = "_papillary_ml"


@once
def muscle_of(case: Case, frame: int) -> np.ndarray | None:
    """Mark a frame's muscle in the cavity, as (X, Y, Z). None if it cannot be told from blood."""
    return muscle_in_cavity(case.heart, frame) if case.scar is None else None


class PapillaryMuscles(Measure):
    """Their mass, and the LV's mass, volumes and EF with them moved from the cavity to the wall.

    Late enhancement has none of these, since scar is as bright as blood.
    """

    views = (SHORT_AXIS,)
    columns = (
        Column("lv_papillary_g", "Papillary muscles and trabeculae", "g", optional=True),
        Column("lv_mass_with_papillary_g", "LV mass with papillary muscles", "g", indexed=True, optional=True),
        Column("lv_edv_blood_ml", "LV EDV of blood alone", "ml", indexed=True, optional=True),
        Column("lv_esv_blood_ml", "LV ESV of blood alone", "ml", indexed=True, optional=True),
        Column("lv_ef_blood_pct", "LV EF of blood alone", "%", optional=True),
    )

    def of_frame(self, case: Case, frame: int) -> Values:
        heart, muscle = case.heart, muscle_of(case, frame)
        if muscle is None:
            return {}
        volume_ml = float(muscle.sum(axis=(0, 1)) @ heart.slab_mm) * heart.pixel_area_mm2 / 1000
        return {_KEY: volume_ml, "lv_papillary_g": volume_ml * MYOCARDIUM_G_PER_ML}

    def of_beat(self, ed: Values, es: Values) -> Values:
        if _KEY not in ed or _KEY not in es:
            return {}
        edv_ml, esv_ml = (one["_volumes_ml"]["lv"] - one[_KEY] for one in (ed, es))
        return {
            "lv_papillary_g": ed["lv_papillary_g"],
            "lv_mass_with_papillary_g": (ed["_volumes_ml"]["myo"] + ed[_KEY]) * MYOCARDIUM_G_PER_ML,
            "lv_edv_blood_ml": edv_ml,
            "lv_esv_blood_ml": esv_ml,
            "lv_ef_blood_pct": 100 * (1 - esv_ml / edv_ml),
        }
