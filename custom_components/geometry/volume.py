"""Voxels that know where they lie in the patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from custom_components.geometry.rigid import USUAL_LONG_AXIS, affine_from
from custom_components.geometry.sampling import resample


@dataclass(frozen=True)
class Grid:
    """A shape, and its (4, 4) affine to RAS millimetres."""

    shape: tuple[int, ...]
    world_from_voxel: Tensor

    @classmethod
    def centred(cls, shape: Sequence[int], spacing_mm: float | Sequence[float], world_from_centre: Tensor) -> Self:
        """Lay a grid along the axes of a (4, 4) pose, with its middle at the pose's origin."""
        axes = torch.eye(3) * torch.tensor(spacing_mm)
        centre_from_voxel = affine_from(axes[None], -((torch.tensor(shape) - 1) / 2 @ axes)[None])[0]
        return cls(tuple(shape), world_from_centre @ centre_from_voxel.to(world_from_centre))

    @property
    def spacing_mm(self) -> Tensor:
        """The length of a step along each axis."""
        return self.world_from_voxel[:3, :3].norm(dim=0)

    @property
    def centre_mm(self) -> Tensor:
        """Where the middle lies."""
        return self.to_world((self.world_from_voxel.new_tensor(self.shape) - 1) / 2)

    @property
    def normal(self) -> Tensor:
        """The slices' unit normal, on the side where a heart usually has its base."""
        normal = functional.normalize(torch.linalg.cross(*self.world_from_voxel[:3, :2].T), dim=0)
        return -normal if normal @ normal.new_tensor(USUAL_LONG_AXIS) < 0 else normal

    def to_world(self, indices: Tensor) -> Tensor:
        """Map (..., 3) indices to millimetres."""
        return indices.to(self.world_from_voxel) @ self.world_from_voxel[:3, :3].T + self.world_from_voxel[:3, 3]

    def to_indices(self, points_mm: Tensor) -> Tensor:
        """Undo :meth:`to_world`."""
        return (points_mm - self.world_from_voxel[:3, 3]) @ self.world_from_voxel[:3, :3].inverse().T

    def span(self, points_mm: Tensor, margin_mm: float) -> tuple[Tensor, Tensor]:
        """Give the first index and the end, at least one further, of the part that holds (N, 3) points and a margin."""
        low, high = self.to_indices(points_mm).aminmax(dim=0)
        room, shape = margin_mm / self.spacing_mm, torch.tensor(self.shape)
        start = (low - room).floor().long().clamp(min=0).minimum(shape - 1)
        return start, ((high + room).ceil().long() + 1).minimum(shape).maximum(start + 1)

    def holds(self, points_mm: Tensor, margin_mm: float) -> bool:
        """Whether (N, 3) points lie at least a margin inside the outermost voxels' centres."""
        indices, room = self.to_indices(points_mm), margin_mm / self.spacing_mm
        return bool(((indices >= room) & (indices <= torch.tensor(self.shape) - 1 - room)).all())

    def no_finer_than(self, spacing_mm: float, slack: float = 1.0) -> Grid:
        """Give a grid over the same field whose steps are at least ``spacing_mm``; itself, if they have that share."""
        if self.spacing_mm.min() >= slack * spacing_mm:
            return self
        step = (spacing_mm / self.spacing_mm).clamp(min=1)
        shape = ((torch.tensor(self.shape) - 1) / step).ceil().long() + 1
        return Grid(tuple(shape.tolist()), self.world_from_voxel @ affine_from(step.diag()[None], torch.zeros(1, 3))[0])

    def part(self, start: Tensor, stop: Tensor) -> Grid:
        """Give the grid of the indices from ``start`` up to ``stop``."""
        world_from_part = affine_from(self.world_from_voxel[None, :3, :3], self.to_world(start)[None])[0]
        return Grid(tuple((stop - start).tolist()), world_from_part)


@dataclass(frozen=True)
class Volume:
    """(C, X, Y, Z) voxels on a grid."""

    voxels: Tensor
    grid: Grid

    @classmethod
    def of(cls, voxels: Tensor, world_from_voxel: Tensor) -> Self:
        """Pair voxels with their affine. The geometry is float32 on the CPU, wherever the voxels are."""
        return cls(voxels, Grid(tuple(voxels.shape[1:]), world_from_voxel.reshape(4, 4).float().cpu()))

    def on(self, grid: Grid) -> Tensor:
        """Interpolate on another grid, differentiably in that grid's affine. Outside is 0."""
        voxel_from_target = self.grid.world_from_voxel.inverse().to(grid.world_from_voxel) @ grid.world_from_voxel
        return resample(self.voxels[None], voxel_from_target[None].to(self.voxels), list(grid.shape))[0]

    def coarsened(self, spacing_mm: float) -> Volume:
        """Average blocks of voxels no larger than ``spacing_mm``, so that sampling at it does not alias."""
        block = (spacing_mm / self.grid.spacing_mm + 0.01).floor().clamp(min=1).minimum(torch.tensor(self.grid.shape))
        if (block == 1).all():
            return self
        voxel_from_block = affine_from(block.diag()[None], ((block - 1) / 2)[None])[0]
        voxels = functional.avg_pool3d(self.voxels, block.int().tolist())
        return Volume.of(voxels, self.grid.world_from_voxel @ voxel_from_block)
