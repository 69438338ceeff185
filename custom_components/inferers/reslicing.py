"""Segmenting an axial stack along other planes than its own."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn

from custom_components.anatomy.labels import LabelSet
from custom_components.geometry.rigid import euler_from_rotation, rotation_onto
from custom_components.geometry.volume import Grid, Volume
from custom_components.inferers.folding import FoldedNetwork
from custom_components.networks.ax2sax import Ax2Sax, Grids
from custom_components.networks.stacks import batches

_SIZE_MULTIPLE = 16


class Reslice(NamedTuple):
    """A pose for ``Euler2Affine``, the slices around the origin, and where that pose puts them in the patient."""

    pose: Tensor
    centred: Grid
    grid: Grid


class _InParts(FoldedNetwork):
    """Takes a stack (1, 1, X, Y, Z) a few slices at a time, to bound the memory."""

    def forward(self, stack: Tensor) -> Tensor:
        parts = batches(stack.shape[4], math.prod(stack.shape[2:4]), self.reach)
        return torch.cat([FoldedNetwork.forward(self, stack[..., run])[..., kept] for run, kept in parts], dim=4)


class Reslicer:
    """Lays reslices, and has a copy of an :class:`Ax2Sax`, whose task network is folded, segment them."""

    def __init__(self, network: Ax2Sax, dtype: torch.dtype, labels: LabelSet) -> None:
        folded: dict[int, nn.Module] = {id(network.task): _InParts(network.task, dtype)}
        self.network: Ax2Sax = copy.deepcopy(network, folded).eval()
        self.spacing_mm, self.labels = network.spacing_mm, labels

    def lay(
        self, centre_mm: Tensor, long_axis: Tensor, extent_mm: Tensor, slice_mm: float, scale: float = 1.0
    ) -> Reslice:
        """Lay slices across ``long_axis``, over at least a (3,) extent. ``scale`` shrinks their pixels and distance."""
        pixel_mm, slice_mm = self.spacing_mm * scale, slice_mm * scale
        sides = [_SIZE_MULTIPLE * math.ceil(side / pixel_mm / _SIZE_MULTIPLE) for side in extent_mm[:2].tolist()]
        shape = (*sides, math.ceil(extent_mm[2] / slice_mm) + 1)
        centred = Grid.centred(shape, (pixel_mm, pixel_mm, slice_mm), torch.eye(4))
        pose = torch.cat([euler_from_rotation(rotation_onto(long_axis[None])), centre_mm[None]], dim=1)
        return Reslice(pose, centred, Grid(shape, self.network.euler2affine(pose)[0][0] @ centred.world_from_voxel))

    def lay_around(
        self, points_mm: Tensor, long_axis: Tensor, margin_mm: Tensor, slice_mm: float, scale: float = 1.0
    ) -> Reslice:
        """Lay slices across ``long_axis``, over (N, 3) points and a margin."""
        axes = rotation_onto(long_axis[None])[0]
        low, high = (points_mm @ axes).aminmax(dim=0)
        return self.lay(axes @ (low + high) / 2, long_axis, high - low + 2 * margin_mm, slice_mm, scale)

    def segment(self, stack: Volume, reslice: Reslice, onto: Grid | None = None) -> Volume:
        """Give the probabilities of the foreground classes on a grid, by default the reslice's own."""
        device, centre_from_slices = stack.voxels.device, reslice.centred.world_from_voxel
        grids = Grids(
            stack.grid.world_from_voxel.inverse().to(device),
            centre_from_slices.to(device),
            centre_from_slices.inverse().to(device),
            list(reslice.centred.shape),
            None if onto is None else onto.world_from_voxel.to(device),
            list((onto or reslice.grid).shape),
        )
        return Volume(self.network(stack.voxels[None], reslice.pose.to(device), grids)[0, 1:], onto or reslice.grid)

    def heart_likeness(self, labels: Tensor) -> Tensor:
        """Score each voxel. The wall counts most, since an atrium or the stomach can pass for a large ventricle."""
        return (labels == self.labels.myo) + 0.1 * (labels > 0)

    def main_part(self, labels: Tensor) -> Tensor:
        """Keep the connected part of (X, Y, Z) labels that is most like a heart."""
        parts, count = ndimage.label(labels.numpy())
        if count < 2:
            return labels
        held = labels > 0
        best = np.bincount(parts[held.numpy()], self.heart_likeness(labels[held]).numpy()).argmax()
        return labels * torch.from_numpy(parts == best)
