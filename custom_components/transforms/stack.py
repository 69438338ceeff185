"""Lossless changes of a stack's grid, and the way back."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.transforms import MapTransform

from custom_components.geometry.grids import as_stack, paste_on_grid, shifted, unpadded_box

Data = dict[Hashable, Any]


def to_voxels(stack: MetaTensor) -> np.ndarray:
    """View a (frames, X, Y, Z) tensor as an (X, Y, Z, frames) array."""
    return np.moveaxis(stack.as_tensor().cpu().numpy(), 0, -1)


def from_voxels(voxels: np.ndarray, like: MetaTensor, world_from_voxel: np.ndarray | None = None) -> MetaTensor:
    """Undo :func:`to_voxels`. Each slice is contiguous in memory, as it is in a NIfTI file."""
    # Unlike asfortranarray, this also mends the negative stride of a flipped axis of length 1.
    ordered = voxels.ravel(order="F").reshape(voxels.shape, order="F")
    stack = MetaTensor(torch.from_numpy(np.moveaxis(ordered, -1, 0)), meta=dict(like.meta))
    if world_from_voxel is not None:
        stack.affine = torch.from_numpy(world_from_voxel)
    return stack


class VoxelTransform(MapTransform):
    """A transform that replaces the voxels under each key and leaves the grid alone."""

    def apply(self, voxels: np.ndarray) -> np.ndarray:
        """Map an (X, Y, Z, frames) array to a new one, without changing it."""
        raise NotImplementedError

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            result[key] = from_voxels(self.apply(to_voxels(result[key])), result[key])
        return result


class OrientStackd(MapTransform):
    """Put the slices on the last axis, in an order that does not depend on how the file stored them.

    ``Orientationd`` is no substitute: it moves the slice axis of an oblique stack.
    """

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            voxels, world_from_voxel = as_stack(to_voxels(result[key]), result[key].affine.numpy())
            result[key] = from_voxels(voxels, result[key], world_from_voxel)
        return result


class CropPaddingd(MapTransform):
    """Cut away the constant rows and columns around the first key's image, from every key."""

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        box = unpadded_box(to_voxels(result[self.first_key(result)]))
        for key in self.key_iterator(result):
            stack = result[key]
            result[key] = from_voxels(to_voxels(stack)[box], stack, shifted(stack.affine.numpy(), box))
        return result


class RestoreGridd(MapTransform):
    """Undo ``OrientStackd`` and ``CropPaddingd``, from the grid that the loader noted in the metadata."""

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            stack = result[key]
            world_from_voxel = np.asarray(stack.meta["original_affine"], dtype=float).reshape(4, 4)
            shape = tuple(np.asarray(stack.meta["spatial_shape"]).ravel().tolist())
            voxels = paste_on_grid(to_voxels(stack), stack.affine.numpy(), world_from_voxel, shape)
            result[key] = from_voxels(voxels, stack, world_from_voxel)
        return result
