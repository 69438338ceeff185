"""Intensity preparation that does not depend on a scanner's scale, offset or padding."""

import math
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform
from scipy import ndimage

from custom_components.transforms.stack import Data, VoxelTransform, from_voxels, settled, settling_frames, to_voxels

_GOLDEN_STEPS = np.arange(50_000) * 0.6180339887498949 % 1


class FillMissingd(VoxelTransform):
    """Give a NaN or infinite voxel the mean of its in-plane neighbours, or the minimum if it has none."""

    def apply(self, voxels: np.ndarray) -> np.ndarray:
        if voxels.dtype.kind != "f" or (known := np.isfinite(voxels)).all():
            return voxels
        filled = np.where(known, voxels, 0)
        lowest = voxels[known].min() if known.any() else 0
        for z, frame in np.argwhere(~known.all(axis=(0, 1))):
            plane, missing = filled[:, :, z, frame], ~known[:, :, z, frame]
            total, share = (ndimage.uniform_filter(part.astype(float), 3)[missing] for part in (plane, ~missing))
            plane[missing] = np.where(share > 0.01, total / np.maximum(share, 0.01), lowest)
        return filled


class ScaleStackIntensityd(MapTransform):
    """Map two percentiles of a whole stack, or of a few frames of a cine, to 0 and 1, and clip.

    Voxels at the minimum do not count, since they are usually padding or masked background.

    Args:
        half_cines: give a cine as float16, which halves its memory where it is prepared whole.
    """

    def __init__(
        self, keys: KeysCollection, *, percentiles: tuple[float, float] = (0.5, 99.5), half_cines: bool = False
    ) -> None:
        super().__init__(keys)
        self.percentiles = percentiles
        self.half_cines = half_cines

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            voxels = to_voxels(result[key])
            window = settled(data, (self, key), partial(self._window, settling_frames(voxels)))
            result[key] = from_voxels(self._scaled(voxels, *window), result[key])
        return result

    def _window(self, voxels: np.ndarray) -> tuple[float, float]:
        flat = voxels.ravel(order="F")
        # Golden-ratio steps cover the image evenly, whatever its row length.
        sample = flat[(_GOLDEN_STEPS * flat.size).astype(int)]
        tissue = sample[sample > sample.min()]
        if not tissue.size:
            return float(sample.min()), math.inf
        low, high = np.percentile(tissue, self.percentiles).tolist()
        return float(sample.min()) if low == high else low, high

    def _scaled(self, voxels: np.ndarray, low: float, high: float) -> np.ndarray:
        halve = self.half_cines and voxels.shape[3] > 1
        scaled = np.empty(voxels.shape, np.float16 if halve else np.float32, order="F")
        for source, target in zip(voxels.T, torch.from_numpy(scaled.T), strict=True):
            shifted = torch.from_numpy(np.subtract(source, low, dtype=np.float32))
            target.copy_(shifted.div_(high - low).clamp_(0, 1))  # numpy is slow to round to float16
        return scaled
