"""Which of the network's hesitations a correction has answered."""

from collections.abc import Sequence

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes

from custom_components.geometry.grids import as_stack, bounding_box
from custom_components.io.store.record import Values

# The share of the area that the network expected to be wrong which a correction must change.
_ANSWERED_SHARE = 0.25


def still_unsure(
    unsure: Sequence[Values], mask: np.ndarray, model: np.ndarray, world_from_voxel: np.ndarray
) -> list[Values]:
    """Keep the entries whose class a reader has hardly changed, in their slice and frame and where the heart is."""
    (now, world_from_stack), before = as_stack(mask, world_from_voxel), as_stack(model, world_from_voxel)[0]
    box, pixel_mm2 = bounding_box(before) or np.s_[:, :], voxel_sizes(world_from_stack)[:2].prod()
    stack_from_world = np.linalg.inv(world_from_stack)

    def changed_mm2(entry: Values) -> float:
        z = int(np.clip(round(apply_affine(stack_from_world, entry["point_mm"])[2]), 0, now.shape[2] - 1))
        first, second = (one[*box, z, entry["frame"]] == entry["value"] for one in (now, before))
        # Removing a ventricle from a slice answers the question, however little of it was there.
        return np.inf if second.any() and not first.any() else np.count_nonzero(first != second) * pixel_mm2

    return [entry for entry in unsure if changed_mm2(entry) < _ANSWERED_SHARE * entry["area_mm2"]]
