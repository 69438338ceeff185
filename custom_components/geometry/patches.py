"""A map of a cine that takes memory only around the heart."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from torch import Tensor

from custom_components.geometry.regrid import regrid
from custom_components.geometry.sampling import resize


class Patch(NamedTuple):
    """(Z, H, W) planes of any resolution, which cover ``size`` rows and columns of the grid ``world_from_voxel``."""

    planes: Tensor
    size: tuple[int, ...]
    world_from_voxel: np.ndarray


@dataclass(frozen=True)
class Patches:
    """An image on an (X, Y, Z) grid that is 0 outside one patch in each frame. ``np.asarray`` gives all of it."""

    patches: list[Patch]
    world_from_voxel: np.ndarray
    shape: tuple[int, ...]

    def on(self, world_from_voxel: np.ndarray, shape: tuple[int, ...]) -> Self:
        """Give the same image on another grid."""
        return replace(self, world_from_voxel=world_from_voxel, shape=shape[:3])

    def frame(self, index: int) -> np.ndarray:
        """Give one frame as float32 (X, Y, Z)."""
        planes, size, world_from_patch = self.patches[index]
        voxels = resize(planes[None].float(), size).numpy().T
        return regrid(voxels, world_from_patch, self.world_from_voxel, self.shape, labels=False)[..., 0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        whole = np.empty((*self.shape, len(self.patches)), dtype or np.float32, order="F")
        for index in range(len(self.patches)):
            whole[..., index] = self.frame(index)
        return whole
