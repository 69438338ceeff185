"""Cleaning of labels in which scar has classes of its own."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from monai.config import KeysCollection
from monai.transforms import MapTransform
from scipy import ndimage

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import join_scar, split_scar
from custom_components.transforms.stack import Data, from_voxels, to_voxels
from custom_components.transforms.stock import Step, on_labels


class CleanWithScard(MapTransform):
    """Clean the mask with its scar as part of the wall, and keep the scar that lies in what is left of the wall.

    Class by class, a second infarct would be lost as a stray component, and so would healthy wall that scar cuts off.
    Of several RVs, the one that lines most of the wall is kept, since the liver can be a larger one.

    Args:
        labels: the mask's classes, which infarct and no-reflow follow.
        cleaning: the transforms for the mask.
    """

    def __init__(self, keys: KeysCollection, labels: LabelSet, cleaning: Sequence[Step] = ()) -> None:
        super().__init__(keys)
        self.labels, self.cleaning = labels, on_labels(cleaning)

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            mask, scar = split_scar(to_voxels(result[key]).astype(np.uint8, copy=False), self.labels)
            for frame in range(mask.shape[3] if "rv" in self.labels.names else 0):
                _keep_lining(mask[..., frame], self.labels.rv, self.labels.myo)
            mask = to_voxels(self.cleaning({**result, key: from_voxels(mask, result[key])})[key]).astype(np.uint8)
            result[key] = from_voxels(join_scar(mask, scar * (mask == self.labels.myo), self.labels), result[key])
        return result


def _keep_lining(mask: np.ndarray, value: int, wall: int) -> None:
    """Clear, in (X, Y, Z), the parts of a class but for the one that touches the wall most. If none does, all stay."""
    own = mask == value
    bridged = ndimage.maximum_filter1d(own, 2, axis=2)  # one skipped slice must not cost all that lies beyond it
    parts = ndimage.label(bridged, np.ones((3, 3, 3)))[0] * own
    touching = parts[ndimage.binary_dilation(mask == wall, np.ones((3, 3, 1))) & (parts > 0)]
    if touching.size:
        mask[(parts > 0) & (parts != np.bincount(touching).argmax())] = 0
