"""Checks that an ED and an ES file show one heart."""

from collections.abc import Iterator

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from scipy import ndimage

from custom_components.anatomy.flags import Flag
from custom_components.checks.base import Check
from custom_components.io.store.record import Values
from custom_components.measures.case import Case

# Muscle keeps its volume, but contours at ES take in the trabeculae that have been pressed together.
_WALL_RATIOS = (0.75, 1.5)
_FURTHEST_MM = 15.0
_ADVICE = "Check that both are of one patient and one acquisition."


class UnlikePair(Check):
    """The two files differ in their grid, in where the LV lies, or in the volume of its wall."""

    def facts(self, case: Case) -> Values:
        heart, mask = case.heart, case.heart.mask[..., 0]
        left = (mask == case.labels.lv) | (mask == case.labels.myo)
        in_plane = heart.orientation[:, 0] < 2
        return {
            "_grid": sorted(np.compress(in_plane, case.mask.shape[:3]).tolist()),
            "_voxel_mm": np.sort(voxel_sizes(heart.world_from_voxel)).round(3).tolist(),
            "_normal": (heart.world_from_voxel[:3, 2] / voxel_sizes(heart.world_from_voxel)[2]).round(3).tolist(),
            "_centre_mm": apply_affine(heart.world_from_voxel, ndimage.center_of_mass(left)).round(1).tolist()
            if left.any()
            else None,
        }

    def of_pair(self, ed: Values, es: Values) -> Iterator[Flag]:
        ed_ml, es_ml = (one["_volumes_ml"]["myo"] for one in (ed, es))
        if ed.get("_centre_mm") and es.get("_centre_mm"):
            shift_mm = np.linalg.norm(np.cross(np.subtract(ed["_centre_mm"], es["_centre_mm"]), ed["_normal"]))
            if ed["_grid"] != es["_grid"] or not np.allclose(ed["_voxel_mm"], es["_voxel_mm"], rtol=0.01):
                yield Flag(f"The ED and the ES file have different grids. {_ADVICE}")
                return
            if shift_mm > _FURTHEST_MM:
                yield Flag(f"The LV lies {shift_mm:.0f} mm apart in the ED and the ES file. {_ADVICE}")
                return
        if not _WALL_RATIOS[0] * ed_ml <= es_ml <= _WALL_RATIOS[1] * ed_ml:
            yield Flag(
                f"The wall measures {ed_ml:.0f} ml at ED and {es_ml:.0f} ml at ES. Look at both masks. {_ADVICE}"
            )
