"""Volumes, ejection fraction and mass."""

from custom_components.anatomy.labels import LabelSet
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.case import Case

MYOCARDIUM_G_PER_ML = 1.05


class Volumes(Measure):
    """Each class's volume, by summing discs."""

    needs_image = False

    def __init__(self, labels: LabelSet | None = None) -> None:
        names = {"lv": "LV", "myo": "Wall", "rv": "RV"}
        self.columns = [
            Column(f"{one.key}_ml", f"{names.get(one.key, one.title)} volume", "ml")
            for one in (labels or LabelSet()).in_table_order()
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
        Column("rv_ed_frame", "RV ED frame", digits=0, quantity=False, optional=True),
        Column("rv_es_frame", "RV ES frame", digits=0, quantity=False, optional=True),
        *(
            Column(f"{side}_{name}_{key}", f"{side} {name}".upper(), unit, indexed=unit == "ml")
            for side in ("lv", "rv")
            for name, key, unit in (("edv", "ml", "ml"), ("esv", "ml", "ml"), ("sv", "ml", "ml"), ("ef", "pct", "%"))
        ),
        Column("lv_mass_g", "LV mass", "g", indexed=True),
    )

    def of_beat(self, ed: Values, es: Values) -> Values:
        ed_ml, es_ml = ed["_volumes_ml"], es["_volumes_ml"]
        both = _function("lv", ed_ml["lv"], es_ml["lv"]) | _function("rv", ed_ml["rv"], es_ml["rv"])
        return {"lv_mass_g": ed_ml["myo"] * MYOCARDIUM_G_PER_ML, **both}

    def of_cine(self, case: Case) -> Values:
        ed, es = case.rv_phases.values()
        frames = {"ed_frame": case.phases["ED"], "es_frame": case.phases["ES"], "rv_ed_frame": ed, "rv_es_frame": es}
        note = f"The RV is measured at frames of its own: {ed} for ED, and {es} for ES. Look at its contours there."
        own = blank("rv", note) if case.rv_phases != case.phases else {}
        return frames | own | _function("rv", *case.heart.volumes_ml["rv"][[ed, es]].tolist())


def _function(side: str, edv_ml: float, esv_ml: float) -> Values:
    volumes = {f"{side}_edv_ml": edv_ml, f"{side}_esv_ml": esv_ml, f"{side}_sv_ml": edv_ml - esv_ml}
    return volumes | {f"{side}_ef_pct": 100 * (edv_ml - esv_ml) / edv_ml if edv_ml else None}


class MassToVolume(Measure):
    """The LV's mass over its volume at ED, which rises with concentric hypertrophy and falls with dilatation."""

    needs_image = False
    columns = (Column("lv_mass_volume_g_ml", "LV mass to volume", "g/ml", digits=2),)

    def of_beat(self, ed: Values, es: Values) -> Values:
        ml = ed["_volumes_ml"]
        return {"lv_mass_volume_g_ml": ml["myo"] * MYOCARDIUM_G_PER_ML / ml["lv"] if ml["lv"] else None}
