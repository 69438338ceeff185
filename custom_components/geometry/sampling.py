"""Interpolation. This is the only module that knows ``grid_sample``'s conventions."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from custom_components.geometry.rigid import affine_from


def sample_at(image: Tensor, indices: Tensor) -> Tensor:
    """Interpolate (B, C, *shape) linearly at (B, *out, D) voxel indices, in array order. Outside is 0."""
    sides = [(2 * indices[..., axis] + 1) / image.shape[2 + axis] - 1 for axis in range(indices.shape[-1])]
    return functional.grid_sample(image, torch.stack(sides[::-1], dim=-1), align_corners=False)


def resize(slices: Tensor, size: tuple[int, ...]) -> Tensor:
    """Resize (B, C, H, W) bilinearly over the same extent, smoothing first if it shrinks by much."""
    shrinks = max(old / new for old, new in zip(slices.shape[2:], size, strict=True)) > 1.3
    return functional.interpolate(slices, size, mode="bilinear", antialias=shrinks)


def class_shares(labels: Tensor, values: Iterable[int]) -> Tensor:
    """Give (classes, ...) indicators. Interpolated, they are each class's share of a voxel."""
    return torch.stack([labels == value for value in values]).float()


def centred_points(size: int) -> Tensor:
    """Give the (size, size, 2) offsets of a square grid's pixels from its centre."""
    steps = torch.arange(size) - (size - 1) / 2
    return torch.stack(torch.meshgrid(steps, steps, indexing="ij"), dim=-1)


def resample(volume: Tensor, voxel_from_target: Tensor, shape: list[int]) -> Tensor:
    """Interpolate (B, C, X, Y, Z) trilinearly on another grid, given (B, 4, 4) between the indices. Outside is 0."""
    sides = [(2 * voxel_from_target[:, axis]) / volume.shape[2 + axis] for axis in (2, 1, 0)]
    corner = torch.stack([sides[place][:, 3] + 1 / volume.shape[4 - place] - 1 for place in range(3)], dim=1)
    steps = torch.stack(sides, dim=1)
    # On a CPU, grid_sample shares only a batch out among its threads. So a lone volume is sampled in parts.
    parts = 4 if volume.shape[0] == 1 else 1
    sizes = [-(-shape[0] // parts) * parts, shape[1], shape[2]]
    x, y, z = [torch.arange(sizes[axis]).to(steps)[None, :, None] * steps[:, None, :, axis] for axis in range(3)]
    points = (corner[:, None, None] + x[:, :, None] + y[:, None])[:, :, :, None] + z[:, None, None]
    if parts == 1:
        return functional.grid_sample(volume, points, align_corners=False)
    copies, points = volume.expand(parts, -1, -1, -1, -1), points.reshape(parts, -1, shape[1], shape[2], 3)
    sampled = functional.grid_sample(copies, points, align_corners=False)
    return sampled.transpose(0, 1).flatten(1, 2)[None, :, : shape[0]]


def warp(volume: Tensor, motion: Tensor) -> Tensor:
    """Give V(R p + t) for an isotropic (B, C, X, Y, Z), with p and t in voxels from the grid's centre."""
    rotation = motion[:, :3, :3]
    halves = [(volume.shape[2 + axis] - 1) / 2 for axis in range(3)]
    turned_centre = rotation[:, :, 0] * halves[0] + rotation[:, :, 1] * halves[1] + rotation[:, :, 2] * halves[2]
    shift = torch.stack([motion[:, axis, 3] + halves[axis] for axis in range(3)], dim=1) - turned_centre
    return resample(volume, affine_from(rotation, shift), list(volume.shape[2:]))
