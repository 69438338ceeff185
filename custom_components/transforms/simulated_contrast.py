"""Fixed changes of contrast, for measuring a network on sequences that it has no data for."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from monai.transforms import Transform
from scipy import ndimage

from custom_components.common.errors import InputError
from custom_components.transforms.stack import Data, from_voxels, to_voxels


def _local_contrast(voxels: np.ndarray) -> np.ndarray:
    """Flatten the background, as a strong shading filter does. It is no function of a voxel's own value."""
    detail = voxels - ndimage.gaussian_filter(voxels, (6, 6, 0, 0))
    return np.clip(0.5 + detail / (4 * np.sqrt(ndimage.gaussian_filter(detail**2, (6, 6, 0, 0))) + 0.05), 0, 1)


CONTRASTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "inverted": lambda voxels: 1 - voxels,
    "local": _local_contrast,
}


class SimulateContrastd(Transform):
    """Apply the case's ``contrast``, if it names one, to an image in [0, 1]."""

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        name = data.get("contrast")
        if name is None:
            return dict(data)
        if name not in CONTRASTS:
            raise InputError(f"The contrast {name!r} is not one of {', '.join(CONTRASTS)}.")
        changed = CONTRASTS[name](to_voxels(data["image"]).astype(np.float32))
        return {**data, "image": from_voxels(changed, data["image"])}
