"""Strain from the contours at ED and ES. No tissue is tracked."""

import numpy as np

from custom_components.anatomy.views import SHORT_AXIS
from custom_components.anatomy.wall import contour_length_mm
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.case import Case
from custom_components.measures.wall import FEWEST_RINGS, wall_of

_SAME_PLACE_MM = 1.0
_PARALLEL = 0.999


class ContourStrain(Measure):
    """The change in the contours' length and the wall's thickness, over the slices with a ring in both phases."""

    views = (SHORT_AXIS,)
    needs_image = False
    columns = (
        Column("lv_gcs_pct", "Circumferential strain from contours", "%"),
        Column("lv_gcs_endo_pct", "Endocardial circumferential strain from contours", "%"),
        Column("lv_grs_pct", "Radial strain from contours", "%", digits=0),
    )

    def of_frame(self, case: Case, frame: int) -> Values:
        heart, wall = case.heart, wall_of(case, frame)
        sizes_mm = np.zeros((len(self.columns), len(heart.slab_mm)))
        if wall:
            lengths_mm = contour_length_mm(np.stack([wall.middle_mm, wall.inner_mm]))
            sizes_mm[:, wall.slices] = [*lengths_mm, wall.thickness_mm.mean(axis=1)]
        return {"_contours": {"sizes_mm": sizes_mm.round(3).tolist(), "grid": heart.world_from_voxel[:3].tolist()}}

    def of_beat(self, ed: Values, es: Values) -> Values:
        first, second = (np.array(phase["_contours"]["sizes_mm"]) for phase in (ed, es))
        if first.shape != second.shape or not _same_slices(ed["_contours"]["grid"], es["_contours"]["grid"]):
            return blank("strain", "There is no strain: the ED and the ES stack do not hold the same slices.")
        both = (first[0] > 0) & (second[0] > 0)
        if np.count_nonzero(both) < FEWEST_RINGS:
            reason = f"There is no strain: fewer than {FEWEST_RINGS} slices have a ring of wall at both ED and ES."
            return blank("strain", reason)
        strains_pct = 100 * (second[:, both].sum(axis=1) / first[:, both].sum(axis=1) - 1)
        return {column.key: pct for column, pct in zip(self.columns, strains_pct.tolist(), strict=True)}


def _same_slices(first: list[list[float]], second: list[list[float]]) -> bool:
    """Stacks that are not parallel have headers of which one lost its orientation, so only the spacing compares."""
    grids = np.array([first, second])
    steps_mm = np.linalg.norm(grids[:, :, 2], axis=1)
    if not np.isclose(steps_mm[0], steps_mm[1], rtol=0.02):
        return False
    cosine = grids[0, :, 2] @ grids[1, :, 2] / steps_mm.prod()
    normal = np.cross(grids[0, :, 0], grids[0, :, 1])
    apart_mm = abs(normal @ (grids[0, :, 3] - grids[1, :, 3])) / np.linalg.norm(normal)
    return bool(abs(cosine) < _PARALLEL or (cosine > 0 and apart_mm < _SAME_PLACE_MM))
