"""Reference labels: brought to the project's coding and checked against their image."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from custom_components.errors import InputError
from custom_components.geometry.grids import as_stack, bounding_box, paste_on_grid
from custom_components.io.reading import read_scan
from custom_components.io.scan import Scan
from custom_components.labels import LV, MYO, RV

CODINGS = {"acdc": {1: RV, 2: MYO, 3: LV}, "mnms": {1: LV, 2: MYO, 3: RV}, "mscmrseg": {600: RV, 200: MYO, 500: LV}}
Coding = str | Mapping[str, int] | Mapping[int, int]
_TOLERANCE_VOXELS = 0.2


def read_reference(path: Path, image: Scan, label_coding: Coding = "acdc") -> np.ndarray:
    """Read a label file as uint8 (X, Y, Z, frames) on its image's grid.

    Args:
        label_coding: a name in ``CODINGS``, or a map from the file's values to the project's.
    """
    label = read_scan(path)
    mask = _on_grid(_recode(label.voxels, label_coding, path.name), label, image, path.name)
    if _rv_is_enclosed(as_stack(mask, image.world_from_voxel)[0]):
        raise InputError(
            f"In {path.name} the RV label lies inside the myocardium, so LV and RV are swapped. "
            f"Set label_coding to one of {', '.join(CODINGS)}, or to a map of values."
        )
    return mask


def read_mask(path: Path, image: Scan, num_classes: int) -> np.ndarray:
    """Read one of the project's own masks, as a viewer may have saved it, on its image's grid."""
    label = read_scan(path)
    values = label.voxels.round(2)
    if not np.isin(values, range(num_classes)).all():
        raise InputError(f"{path.name} holds values other than the labels 0 to {num_classes - 1}.")
    return _on_grid(values.astype(np.uint8), label, image, path.name)


def _recode(voxels: np.ndarray, label_coding: Coding, name: str) -> np.ndarray:
    coding = CODINGS.get(label_coding.lower()) if isinstance(label_coding, str) else label_coding
    if coding is None:
        raise InputError(f"label_coding is {label_coding!r}; use one of {', '.join(CODINGS)}, or a map of values.")
    values = voxels.round(2) if voxels.dtype.kind == "f" else voxels
    mask, known = np.zeros_like(values, dtype=np.uint8), values == 0
    for stored, value in coding.items():
        where = values == int(stored)
        mask[where] = value
        known |= where
    if not known.all():
        unknown = np.unique(values[~known])[:5].tolist()
        raise InputError(f"{name} holds the label values {unknown}, which the setting label_coding does not map.")
    return mask


def _on_grid(mask: np.ndarray, label: Scan, image: Scan, name: str) -> np.ndarray:
    """Accept the image's own grid in any axis order, to within rounding."""
    shape = image.voxels.shape
    # A tool that trusts ACDC's sform saves the mask with it, and with a pixdim to match.
    if mask.shape == shape and np.allclose(label.header.get_best_affine(), image.header.get_best_affine(), atol=1e-5):
        return mask
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(mask.shape[:3]) - 1)
    on_image = apply_affine(np.linalg.solve(image.world_from_voxel, label.world_from_voxel), corners)
    expected = {tuple(corner) for corner in np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(shape[:3]) - 1)}
    if (
        (sorted(mask.shape[:3]), mask.shape[3]) != (sorted(shape[:3]), shape[3])
        or np.abs(on_image - on_image.round()).max() > _TOLERANCE_VOXELS
        or {tuple(corner) for corner in on_image.round().astype(int)} != expected
    ):
        raise InputError(f"The label {name} is on another grid than its image: shape, spacing or position differ.")
    return paste_on_grid(mask, label.world_from_voxel, image.world_from_voxel, shape)


def _rv_is_enclosed(stack: np.ndarray) -> bool:
    box = bounding_box(stack)
    if box is None:
        return False
    crop = stack[box]
    enclosed = crop[ndimage.binary_fill_holes(crop == MYO, ndimage.generate_binary_structure(2, 1)[..., None, None])]
    return bool((enclosed == RV).sum() > max((enclosed == LV).sum(), (crop == RV).sum() / 2))
