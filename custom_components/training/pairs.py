"""From pairs of axial and short-axis stacks to the batches that a localiser learns from."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from monai.data import Dataset
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from custom_components.common.errors import InputError
from custom_components.geometry.rigid import affine_from, invert_rigid, rotation_from_vector, rotation_onto
from custom_components.geometry.volume import Grid, Volume
from custom_components.losses.adaptation import PairTarget
from custom_components.training.alignment import align, extreme_phases
from custom_components.training.random_crops import coin, log_uniform, uniform
from custom_components.transforms.stack import Data
from custom_components.transforms.stock import is_random, steps_of

logger = logging.getLogger(__name__)
_SLAB_MARGIN_MM = 10.0


@dataclass(frozen=True)
class Pair:
    """One heart at one phase. ``fine`` is the axial stack for the task network; the others are for the localiser."""

    axial: Volume
    sax: Volume
    fine: Volume


class PairDataset(Dataset):
    """Aligned pairs, held in memory. Two cines give a pair at ED and one at ES; one cine stands for its ED.

    Args:
        data: see :func:`find_pairs`.
        transform: loads and prepares one stack.
        grid_mm, spacing_mm: the voxel sizes of the localiser and of the task network.
        repeats: how often an epoch shows each pair.
    """

    def __init__(
        self,
        data: Sequence[dict[str, Any]],
        transform: Callable[[Any], Data],
        grid_mm: float,
        spacing_mm: float,
        repeats: int = 1,
    ) -> None:
        if drawn := [step for step in steps_of(transform) if is_random(step)]:
            raise InputError(f"{type(drawn[0]).__name__} would be drawn only once for a pair. Vary the pairs in poses.")
        pairs = []
        for case in tqdm(data, desc="Caching pairs", unit="pair", disable=None):
            stacks = (transform({"image": case[key]})["image"] for key in ("image", "sax"))
            try:
                phases = _matched(*(Volume.of(stack.as_tensor(), stack.affine) for stack in stacks))
            except InputError as error:
                logger.warning("Left out %s: %s.", case["case"], error)
                continue
            pairs += [
                Pair(ax.coarsened(grid_mm), sax.coarsened(grid_mm), ax.coarsened(spacing_mm)) for ax, sax in phases
            ]
        if not pairs:
            raise InputError(f"None of the {len(data)} pairs could be aligned.")
        super().__init__(pairs * repeats)


def _matched(axial: Volume, sax: Volume) -> list[tuple[Volume, Volume]]:
    frames = (extreme_phases(stack, sax.grid.centre_mm) if len(stack.voxels) > 1 else (0,) for stack in (axial, sax))
    phases = [
        (Volume(axial.voxels[[first]], axial.grid), Volume(sax.voxels[[second]], sax.grid))
        for first, second in zip(*frames, strict=False)
    ]
    world_from_sax = align(phases[0][1], phases[0][0]) @ sax.grid.world_from_voxel
    return [(ax, Volume.of(short.voxels, world_from_sax)) for ax, short in phases]


@dataclass(kw_only=True)
class RandPosedPairs:
    """Collate pairs on the localiser's grid, each heart turned, moved and scaled at random.

    Attributes:
        turn_deg: the largest turn, about any axis.
        shift_mm: standard deviation of the grid's distance from its place. Half the hearts get a third of it.
        around_heart: that place is the short-axis stack's centre; otherwise the axial stack's, as published.
        disguise: vary the intensities and hide the stack's edges, which would turn with it and give the turn away.
    """

    shape: tuple[int, int, int] = (32, 32, 32)
    grid_mm: float = 6.0
    turn_deg: float = 55.0
    shift_mm: float = 30.0
    zoom: tuple[float, float] = (0.7, 1.25)
    around_heart: bool = True
    disguise: bool = True

    def __call__(self, pairs: Sequence[Pair]) -> Data:
        world_from_grid, motions_mm = self._draw_poses(pairs)
        volumes, fine = [], []
        for pair, placed, motion_mm in zip(pairs, world_from_grid, motions_mm, strict=True):
            own, other = (Grid.centred(self.shape, self.grid_mm, pose) for pose in (placed, placed @ motion_mm))
            depth_mm = (torch.arange(self.shape[2]) - (self.shape[2] - 1) / 2).abs() * other.spacing_mm[2]
            slab = depth_mm <= pair.sax.grid.shape[2] * pair.sax.grid.spacing_mm[2] / 2 + _SLAB_MARGIN_MM
            volumes.append([pair.axial.on(own), pair.sax.on(other), pair.axial.on(other) * slab, pair.sax.on(own)])
            fine.append(Volume.of(pair.fine.voxels, placed.inverse() @ pair.fine.grid.world_from_voxel))
        axial, sax, axial_in_sax, sax_in_axial = map(torch.stack, zip(*volumes, strict=True))
        motion = affine_from(motions_mm[:, :3, :3], motions_mm[:, :3, 3] / self.grid_mm)
        image = _disguised(axial, motion[:, :3, 3], self.grid_mm) if self.disguise else axial
        return {"image": image, "label": PairTarget(axial, sax, axial_in_sax, sax_in_axial, motion, self.grid_mm, fine)}

    def _draw_poses(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        """Give where each grid lies in the world, and the motion that takes it to the short-axis plane."""
        count = len(pairs)
        angle_rad = math.radians(self.turn_deg) * torch.rand(count, 1).sqrt()
        turn = rotation_from_vector(functional.normalize(torch.randn(count, 3)) * angle_rad)
        zoom = log_uniform(count, *self.zoom).view(-1, 1)
        hearts_mm = torch.stack([pair.sax.grid.centre_mm for pair in pairs])
        places_mm = hearts_mm if self.around_heart else torch.stack([pair.axial.grid.centre_mm for pair in pairs])
        places_mm = places_mm + torch.randn(count, 3) * self.shift_mm / (1 + 2 * coin(count, 0.5).view(-1, 1))
        back = invert_rigid(affine_from(turn, places_mm))[:, :3]
        normals = (back[..., :3] @ torch.stack([pair.sax.grid.normal for pair in pairs])[..., None])[..., 0]
        shifts_mm = ((back[..., :3] @ hearts_mm[..., None])[..., 0] + back[..., 3]) * zoom
        return affine_from(turn / zoom[..., None], places_mm), affine_from(rotation_onto(normals), shifts_mm)


def prepare_pairs(batch: Data, device: torch.device, non_blocking: bool = False) -> tuple[Tensor, PairTarget]:
    """The engines' ``prepare_batch``. MONAI's own drops a label that is not a tensor."""
    return batch["image"].to(device, non_blocking=non_blocking), batch["label"].to(device, non_blocking=non_blocking)


def _disguised(volume: Tensor, hearts: Tensor, grid_mm: float) -> Tensor:
    """Cut (B, 1, X, Y, Z) by false oblique edges, fill past all edges with texture, and give it an upright field."""
    count, shape = len(volume), volume.shape[2:]

    def draw(low: float, high: float) -> Tensor:
        return uniform(count, low, high)[..., None]

    def field(knots: int) -> Tensor:
        return functional.interpolate(torch.randn(count, 1, knots, knots, knots), shape, mode="trilinear")

    axes_mm = [
        ((torch.arange(size) - (size - 1) / 2 - hearts[:, axis, None]) * grid_mm).view(count, 1, *view)
        for axis, (size, view) in enumerate(zip(shape, ((-1, 1, 1), (1, -1, 1), (1, 1, -1)), strict=True))
    ]
    kept = (volume / 0.01).clamp(max=1)
    for direction in functional.normalize(torch.randn(3, 3, count, 1, 1, 1, 1), dim=1):
        along_mm = direction[0] * axes_mm[0] + direction[1] * axes_mm[1] + direction[2] * axes_mm[2]
        kept = kept * ((draw(50, 130) - along_mm) / grid_mm).clamp(0, 1)
    texture = (field(10) + draw(-0.5, 1)).clamp(min=0) * draw(-0.2, 0.5).clamp(min=0)
    image = texture.lerp(volume, kept) ** draw(-0.5, 0.5).exp() * (0.3 * field(3) + draw(-0.3, 0.3)).exp()
    image = image + 0.06 * draw(0, 1) * torch.randn_like(image)
    for along_mm in axes_mm:
        image = image * ((along_mm > -draw(50, 250)) & (along_mm < draw(50, 250)))
    return image.clamp(0, 1)
