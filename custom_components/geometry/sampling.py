"""Interpolation. This is the only module that knows ``grid_sample``'s conventions."""

import torch
from torch import Tensor
from torch.nn import functional


def sample_at(image: Tensor, indices: Tensor) -> Tensor:
    """Interpolate (B, C, *shape) linearly at (B, *out, D) voxel indices, in array order. Outside is 0."""
    shape = indices.new_tensor(image.shape[2:])
    return functional.grid_sample(image, ((2 * indices + 1) / shape - 1).flip(-1), align_corners=False)


def resize(slices: Tensor, size: tuple[int, ...]) -> Tensor:
    """Resize (B, C, H, W) bilinearly over the same extent, smoothing first if it shrinks by much."""
    shrinks = max(old / new for old, new in zip(slices.shape[2:], size, strict=True)) > 1.3
    return functional.interpolate(slices, size, mode="bilinear", antialias=shrinks)


def centred_points(size: int) -> Tensor:
    """Give the (size, size, 2) offsets of a square grid's pixels from its centre."""
    steps = torch.arange(size) - (size - 1) / 2
    return torch.stack(torch.meshgrid(steps, steps, indexing="ij"), dim=-1)
