"""The check for an ejection fraction that one basal slice decides."""

from collections.abc import Iterator

import numpy as np
from nibabel.affines import apply_affine

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.checks.base import Check
from custom_components.io.store.record import Values
from custom_components.measures.case import Case


class DoubtfulBase(Check):
    """The network hesitated over a ventricle's top slice, or the one above, and the other answer gives another EF.

    Args:
        unsure_share: the share of such a slice's cavity that the network itself expects to be wrong.
        points: for the LV and the RV, the least change of EF that is worth a look.
    """

    views = (SHORT_AXIS,)

    def __init__(self, unsure_share: float = 0.2, points: tuple[float, float] = (4.0, 8.0)) -> None:
        self.unsure_share, self.points = unsure_share, points

    def of_case(self, case: Case) -> Iterator[Flag]:
        if "ed_frame" in case.values:
            ed, es = (self._of_frame(case, frame) for frame in case.phases.values())
            yield from self.of_pair(ed, es)

    def facts(self, case: Case) -> Values:
        return self._of_frame(case, 0)

    def of_pair(self, ed: Values, es: Values) -> Iterator[Flag]:
        for key, points in zip(("lv", "rv"), self.points, strict=True):
            volumes_ml = np.array([one["_volumes_ml"][key] for one in (ed, es)])
            for phase, one, unit in (("ED", ed, (1, 0)), ("ES", es, (0, 1))):
                if not (found := one.get("_doubtful_base", {}).get(key)) or not volumes_ml[0]:
                    continue
                (edv, esv), frame = volumes_ml + np.multiply(unit, found["change_ml"]), found["frame"]
                given, other = 100 * (1 - volumes_ml[1] / volumes_ml[0]), 100 * (1 - esv / max(edv, 1e-6))
                if abs(other - given) >= points:
                    place = f"slice {found['slice']} " + (
                        f"at {phase}" if frame is None else f"of frame {frame} ({phase})"
                    )
                    text = f"The network is unsure whether {place} belongs to the {key.upper()}. Its EF is "
                    text += f"{given:.0f}%, and {'with' if found['change_ml'] > 0 else 'without'} that slice it is "
                    text += f"{other:.0f}%."
                    yield Flag(text, found["slice"], frame)

    def _of_frame(self, case: Case, frame: int) -> Values:
        heart, found = case.heart, {}
        voxel_from_world = np.linalg.inv(heart.world_from_voxel)
        for entry in sorted((one for one in case.unsure if one["frame"] == frame), key=lambda one: one["area_mm2"]):
            key, z = case.labels.names[entry["value"] - 1], round(apply_affine(voxel_from_world, entry["point_mm"])[2])
            areas_mm2 = heart.areas_mm2[key][:, frame]
            top = int((areas_mm2 > 0).argmax())
            if key not in ("lv", "rv") or z not in (top - 1, top) or not 0 <= z < len(areas_mm2) - 1:
                continue
            if entry["area_mm2"] >= self.unsure_share * areas_mm2[z : z + 2].max() > 0:
                change_mm2 = -areas_mm2[z] if z == top else areas_mm2[top]
                found[key] = {
                    "slice": heart.file_slices[z],
                    "frame": frame if case.frames > 1 else None,
                    "change_ml": float(change_mm2 * heart.slab_mm[z] / 1000),
                }
        volumes_ml = {key: float(ml[frame]) for key, ml in heart.volumes_ml.items()}
        return {"_doubtful_base": found, "_volumes_ml": volumes_ml}
