"""Agreement with reference labels, on the native grid."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from monai.metrics.utils import get_edge_surface_distance
from scipy import ndimage

from custom_components.anatomy.heart import Heart
from custom_components.geometry.grids import dice
from custom_components.io.store.record import Values
from custom_components.measures.case import Case

_NEAR_HEART_MM = 10.0


def hausdorff_mm(first: np.ndarray, second: np.ndarray, spacing_mm: Sequence[float]) -> tuple[float, float]:
    """Give the symmetric maximum and 95th percentile of the distances between two masks' surface voxels.

    ``compute_hausdorff_distance`` would find those distances once for each.
    """
    masks = torch.from_numpy(first), torch.from_numpy(second)
    directed = get_edge_surface_distance(*masks, spacing=spacing_mm, symmetric=True)[1]
    return max(float(d.max()) for d in directed), max(float(np.percentile(d, 95)) for d in directed)


def auroc(scores: np.ndarray, positive: np.ndarray) -> float | None:
    """Give the chance that a positive scores above a negative, with ties counting half.

    ``compute_roc_auc`` loops over the voxels in Python, and takes ten times as long.
    """
    negatives = np.sort(scores[~positive])
    if not negatives.size or not positive.any():
        return None
    below = sum(np.searchsorted(negatives, scores[positive], side).mean() for side in ("left", "right"))
    return float(below / 2 / negatives.size)


def score_case(
    case: Case, reference: np.ndarray, labelled: str | None = None, uncertainty: np.ndarray | None = None
) -> list[Values]:
    """Give a row for each drawn structure that a labelled frame's reference or mask holds.

    Args:
        labelled: the structures that were drawn; see :meth:`LabelSet.drawn`. The others are not scored.
    """
    scan, drawn = case.scan, case.labels.drawn(labelled)
    either = np.where(reference > 0, reference, case.mask)
    both = Heart.of(scan.voxels, either, scan.world_from_voxel, scan.slice_positions_mm, case.labels)
    predicted, true = both.with_mask(case.mask), both.with_mask(reference)
    spacing_mm = [*true.pixel_mm.tolist(), float(true.slab_mm.mean())]
    rows = []
    for frame in np.flatnonzero(true.mask.any(axis=(0, 1, 2))).tolist():
        ours, theirs = predicted.mask[..., frame], true.mask[..., frame]
        ours = ours * np.isin(ours, drawn)
        shared: Values = {"frame": frame}
        if uncertainty is not None:
            near = ndimage.distance_transform_edt(theirs == 0, sampling=spacing_mm) <= _NEAR_HEART_MM
            shared["uncertainty_auroc"] = auroc(true.crop(uncertainty)[..., frame][near], (ours != theirs)[near])
        held = np.flatnonzero((ours | theirs).any(axis=(0, 1)))
        for structure in case.labels.in_table_order():
            a, b = ours == structure.value, theirs == structure.value
            if a.any() or b.any():
                maximum, percentile = hausdorff_mm(a, b, spacing_mm) if a.any() and b.any() else (None, None)
                volume_ml, reference_ml = (float(heart.volumes_ml[structure.key][frame]) for heart in (predicted, true))
                rows.append(
                    {
                        **shared,
                        "structure": structure.key,
                        "dice": dice(a, b),
                        "hd_mm": maximum,
                        "hd95_mm": percentile,
                        "volume_ml": volume_ml,
                        "reference_ml": reference_ml,
                        "volume_error_ml": volume_ml - reference_ml,
                        "dice_by_slice": [dice(a[..., z], b[..., z]) for z in held],
                    }
                )
    return rows


def score_scar(case: Case, scar: np.ndarray, reference: np.ndarray, true_scar: np.ndarray) -> Values:
    """Compare the scar with the reference's. ``errors_points`` has each column that gives its share of the wall."""
    true_pct = 100 * true_scar.sum() / max(np.count_nonzero(reference == case.labels.myo), 1)
    shares = {key: pct for key, pct in case.values.items() if re.fullmatch(r"scar_(\w+_)?pct", key) and pct is not None}
    return {
        "dice": dice(scar, true_scar) if true_scar.any() else None,
        "inside_wall": float(np.mean(case.mask[true_scar] == case.labels.myo)) if true_scar.any() else None,
        "rightly_called": bool(scar.any() == true_scar.any()),
        "errors_points": {key: float(pct - true_pct) for key, pct in shares.items()},
    }
