"""Segmenting an axial stack along other planes than its own."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from custom_components.geometry.rigid import affine_from, rotation_onto
from custom_components.geometry.volume import Grid, Volume
from custom_components.inferers.folding import FoldedNetwork
from custom_components.labels import MYO
from custom_components.networks.stacks import batches

_SIZE_MULTIPLE = 16


@dataclass(frozen=True)
class Reslicer:
    """A network that gives class probabilities for a stack (1, 1, X, Y, Z), and the pixel size that it needs."""

    task: FoldedNetwork
    spacing_mm: float

    def grid(self, centre_mm: Tensor, long_axis: Tensor, extent_mm: Tensor, slice_mm: float) -> Grid:
        """Lay slices across ``long_axis``, over at least a (3,) extent."""
        steps = (self.spacing_mm, self.spacing_mm, slice_mm)
        sides = [_SIZE_MULTIPLE * math.ceil(side / self.spacing_mm / _SIZE_MULTIPLE) for side in extent_mm[:2].tolist()]
        shape = (*sides, math.ceil(extent_mm[2] / slice_mm) + 1)
        return Grid.centred(shape, steps, affine_from(rotation_onto(long_axis[None]), centre_mm[None])[0])

    def grid_around(self, points_mm: Tensor, long_axis: Tensor, margin_mm: Tensor | float, slice_mm: float) -> Grid:
        """Lay slices across ``long_axis``, over (N, 3) points and a margin."""
        axes = rotation_onto(long_axis[None])[0]
        low, high = (points_mm @ axes).aminmax(dim=0)
        return self.grid(axes @ (low + high) / 2, long_axis, high - low + 2 * margin_mm, slice_mm)

    def segment(self, stack: Volume, grid: Grid) -> Volume:
        """Give the probabilities of the foreground classes on a grid."""
        slices = stack.on(grid)[None]
        parts = batches(grid.shape[2], math.prod(grid.shape[:2]), self.task.reach)
        return Volume(torch.cat([self.task(slices[..., run])[0, 1:, :, :, kept] for run, kept in parts], dim=3), grid)


def heart_likeness(labels: Tensor) -> Tensor:
    """Score each voxel. The wall counts most, since an atrium or the stomach can pass for a large ventricle."""
    return (labels == MYO) + 0.1 * (labels > 0)


def main_part(labels: Tensor) -> Tensor:
    """Keep the connected part of (X, Y, Z) labels that is most like a heart."""
    parts, count = ndimage.label(labels.numpy())
    if count < 2:
        return labels
    held = labels > 0
    best = np.bincount(parts[held.numpy()], heart_likeness(labels[held]).numpy()).argmax()
    return labels * torch.from_numpy(parts == best)
