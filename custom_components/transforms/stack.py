"""Lossless changes of a stack's grid, and the way back from any change."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.transforms import InvertibleTransform, MapTransform
from monai.utils import TraceKeys
from nibabel.affines import voxel_sizes

from custom_components.geometry.grids import as_stack, shifted, unpadded_box
from custom_components.geometry.regrid import regrid

_THICK_SLICE_RATIO = 1.5
_SETTLING_FRAMES, _SETTLING_VOXELS = 4, 2**24
Data = dict[Hashable, Any]
# Under this key, the parts of a cine that is prepared in parts share what a transform decided on the first of them.
SETTLED = "settled"


def to_voxels(stack: MetaTensor) -> np.ndarray:
    """View a (frames, X, Y, Z) tensor as an (X, Y, Z, frames) array."""
    return np.moveaxis(stack.as_tensor().cpu().numpy(), 0, -1)


def from_voxels(voxels: np.ndarray, like: MetaTensor, world_from_voxel: np.ndarray | None = None) -> MetaTensor:
    """Undo :func:`to_voxels`. Each slice is contiguous in memory, as it is in a NIfTI file."""
    # Unlike asfortranarray, this also mends the negative stride of a flipped axis of length 1.
    ordered = voxels.ravel(order="F").reshape(voxels.shape, order="F")
    stack = MetaTensor(torch.from_numpy(np.moveaxis(ordered, -1, 0)), meta=dict(like.meta))
    stack.applied_operations = list(like.applied_operations)
    if world_from_voxel is not None:
        stack.affine = torch.from_numpy(world_from_voxel)
    return stack


def affine_of(stack: MetaTensor) -> np.ndarray:
    """Give the (4, 4) affine of a stack, or of a batch of one."""
    return stack.affine.reshape(4, 4).numpy()


def thick_axis(stack: MetaTensor) -> int:
    """Give the axis of clearly thick slices, which ``Orientationd`` moves in an oblique stack; else the last."""
    spacing_mm = voxel_sizes(affine_of(stack))
    return int(spacing_mm.argmax()) if spacing_mm.max() > _THICK_SLICE_RATIO * np.median(spacing_mm) else 2


def settling_frames(voxels: np.ndarray) -> np.ndarray:
    """View the few frames, spread over the beat, that decide a cine's crop and grey levels."""
    count = np.clip(_SETTLING_VOXELS // voxels[..., 0].size, 1, _SETTLING_FRAMES)
    return voxels[..., :: math.ceil(voxels.shape[3] / count)]


def settled(data: Mapping[Hashable, Any], question: Hashable, decide: Callable[[], Any]) -> Any:
    """Give the answer that an earlier part of the cine got, or else decide it."""
    answers = data.get(SETTLED, {})
    if question not in answers:
        answers[question] = decide()
    return answers[question]


class VoxelTransform(MapTransform):
    """A transform that replaces the voxels under each key and leaves the grid alone."""

    def apply(self, voxels: np.ndarray) -> np.ndarray:
        """Map an (X, Y, Z, frames) array to a new one, without changing it."""
        raise NotImplementedError

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            through = thick_axis(result[key])
            voxels = self.apply(to_voxels(result[key]).swapaxes(through, 2)).swapaxes(through, 2)
            result[key] = from_voxels(voxels, result[key])
        return result


class _GridTransform(MapTransform, InvertibleTransform):
    """Notes the grid that it leaves, so that ``Invertd`` can go back to it."""

    def _moved(self, stack: MetaTensor, voxels: np.ndarray, world_from_voxel: np.ndarray) -> MetaTensor:
        moved = from_voxels(voxels, stack, world_from_voxel)
        before = {TraceKeys.ORIG_SIZE: tuple(stack.shape[1:]), TraceKeys.EXTRA_INFO: {"affine": affine_of(stack)}}
        moved.push_applied_operation({**self.get_transform_info(), **before})
        return moved

    def inverse(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            before = self.pop_transform(result[key])
            result[key] = _on_grid(result[key], before[TraceKeys.EXTRA_INFO]["affine"], before[TraceKeys.ORIG_SIZE])
        return result


class OrientStackd(_GridTransform):
    """Put the slices on the last axis, in an order that does not depend on how the file stored them.

    ``Orientationd`` is no substitute: it moves the slice axis of an oblique stack.
    """

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            result[key] = self._moved(result[key], *as_stack(to_voxels(result[key]), affine_of(result[key])))
        return result


def slices_last(stack: MetaTensor) -> MetaTensor:
    """Give a network the slices, wherever a transform has put their axis."""
    return stack if thick_axis(stack) == 2 else OrientStackd("image")({"image": stack})["image"]


class CropPaddingd(_GridTransform):
    """Cut away the constant rows and columns around the first key's image, from every key."""

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        box = settled(data, self, lambda: unpadded_box(settling_frames(to_voxels(result[self.first_key(result)]))))
        for key in self.key_iterator(result):
            stack = result[key]
            result[key] = self._moved(stack, to_voxels(stack)[box], shifted(affine_of(stack), box))
        return result


class RestoreGridd(MapTransform):
    """Put labels back on the grid that the loader noted in the metadata, after any transforms that kept the affine.

    Where the voxels no longer line up, as after ``Spacingd``, each takes the class with the largest share of it.
    """

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            result[key] = _on_grid(result[key], *original_grid(result[key]))
        return result


def original_grid(stack: MetaTensor) -> tuple[np.ndarray, tuple[int, ...]]:
    """Give the affine and the shape of the file that a stack was loaded from."""
    world_from_voxel = np.asarray(stack.meta["original_affine"], dtype=float).reshape(4, 4)
    return world_from_voxel, tuple(np.asarray(stack.meta["spatial_shape"]).ravel().tolist())


def _on_grid(stack: MetaTensor, world_from_voxel: Any, shape: Any) -> MetaTensor:
    world_from_voxel = np.asarray(world_from_voxel).reshape(4, 4)
    voxels = regrid(to_voxels(stack), affine_of(stack), world_from_voxel, tuple(map(int, shape)), labels=True)
    return from_voxels(voxels, stack, world_from_voxel)
