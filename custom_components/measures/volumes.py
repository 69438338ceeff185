"""Volumes, ejection fraction and mass."""

from custom_components.anatomy.labels import LabelSet
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure
from custom_components.measures.case import Case

MYOCARDIUM_G_PER_ML = 1.05


class Volumes(Measure):
    """Each class's volume, by summing discs."""

    needs_image = False

    def __init__(self, labels: LabelSet | None = None) -> None:
        self.columns = [
            Column(f"{one.key}_ml", one.key.upper(), "ml") for one in (labels or LabelSet()).in_table_order()
        ]

    def of_frame(self, case: Case, frame: int) -> Values:
        return {f"{key}_ml": float(case.heart.volumes_ml[key][frame]) for key in case.labels.names}


class VentricularFunction(Measure):
    """Both ventricles' volumes at ED and ES, their stroke volumes and ejection fractions, and the LV's mass.

    >>> ed, es = {"lv": 150, "myo": 100, "rv": 160}, {"lv": 60, "rv": 80}
    >>> VentricularFunction().of_beat({"_volumes_ml": ed}, {"_volumes_ml": es})["lv_ef_pct"]
    60.0
    """

    needs_image = False
    columns = (
        Column("ed_frame", "ED frame", digits=0, quantity=False),
        Column("es_frame", "ES frame", digits=0, quantity=False),
        *(
            Column(f"{side}_{name}_{key}", f"{side} {name}".upper(), unit, indexed=unit == "ml")
            for side in ("lv", "rv")
            for name, key, unit in (("edv", "ml", "ml"), ("esv", "ml", "ml"), ("sv", "ml", "ml"), ("ef", "pct", "%"))
        ),
        Column("lv_mass_g", "LV mass", "g", indexed=True),
    )

    def of_beat(self, ed: Values, es: Values) -> Values:
        values: Values = {"lv_mass_g": ed["_volumes_ml"]["myo"] * MYOCARDIUM_G_PER_ML}
        for side in ("lv", "rv"):
            edv, esv = ed["_volumes_ml"][side], es["_volumes_ml"][side]
            values |= {f"{side}_edv_ml": edv, f"{side}_esv_ml": esv, f"{side}_sv_ml": edv - esv}
            values[f"{side}_ef_pct"] = 100 * (edv - esv) / edv if edv else None
        return values

    def of_cine(self, case: Case) -> Values:
        return {"ed_frame": case.phases["ED"], "es_frame": case.phases["ES"]}


class MassToVolume(Measure):
    """The LV's mass over its volume at ED, which rises with concentric hypertrophy and falls with dilatation."""

    needs_image = False
    columns = (Column("lv_mass_volume_g_ml", "LV mass to volume", "g/ml", digits=2),)

    def of_beat(self, ed: Values, es: Values) -> Values:
        ml = ed["_volumes_ml"]
        return {"lv_mass_volume_g_ml": ml["myo"] * MYOCARDIUM_G_PER_ML / ml["lv"] if ml["lv"] else None}
