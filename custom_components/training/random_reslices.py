"""Augmentation that makes short-axis slices look as if they had been resliced from a thick axial stack."""

import math
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from custom_components.anatomy.labels import LabelSet
from custom_components.geometry.sampling import centred_points, sample_at
from custom_components.training.random_crops import (
    RandHeartCrops,
    as_batch,
    rotate,
    smooth_field,
    uniform,
    uniform_by_run,
    with_background,
)
from custom_components.training.random_intensity import blur, share_of
from custom_components.training.slice_bank import Slices
from custom_components.transforms.stack import Data

_KERNEL_SIZE = 9
_HEART_MM = 85.0
# Axial planes meet the short-axis plane at about 60 degrees, and this is the square of its sine.
_OBLIQUITY = 0.75


@dataclass(kw_only=True)
class RandObliqueCrops(RandHeartCrops):
    """Cut the crops of :class:`RandHeartCrops` through their stacks at a slant, and between their slices.

    Past the end of a stack the image is blank. The batch's ``known`` has a value for each pixel.

    Attributes:
        tilt_deg: the largest angle to the acquired plane.
        oblique_prob: share of runs that are so cut.
        step_mm: range of the distance between their crops.
    """

    tilt_deg: float = 25.0
    oblique_prob: float = 0.6
    step_mm: tuple[float, float] = (5.0, 10.0)

    def crop(self, slices: Slices, points: Tensor, offsets_mm: Tensor) -> Data:
        """A class is known as far as the nearest slice has it drawn."""
        z = self._draw_depths(slices, offsets_mm)
        below, share = z.floor().long(), (z - z.floor())[:, None]
        sides = [(*slices.sample(points, at, self.num_classes), slices.drawn(at).float()) for at in (below, below + 1)]
        image, label, drawn = (first.lerp(second, share) for first, second in zip(*sides, strict=True))
        # Left unknown where no heart can be, an undrawn wall would be painted over any blank slice.
        far = ((points - slices.centre) * slices.spacing_mm).norm(dim=-1) > _HEART_MM
        drawn = drawn.masked_fill((far | (z < -0.5) | (z > slices.depth - 0.5))[:, None], 1)
        shares = (label / drawn.clamp(min=0.5) * (drawn > 0.5))[:, 1:]
        return as_batch(slices, image, with_background(shares / shares.sum(1, keepdim=True).clamp(min=1)), drawn > 0.5)

    def _draw_depths(self, slices: Slices, offsets_mm: Tensor) -> Tensor:
        """Give each pixel's place between the slices of its stack, (B, H, W)."""
        run_length = slices.run_length
        draw = partial(uniform_by_run, len(slices), run_length)
        across_mm = rotate(offsets_mm, draw(0, 2 * math.pi))[..., :1]
        places = (torch.arange(len(slices)) % run_length - run_length // 2).view(-1, 1, 1, 1)
        depths_mm = across_mm * draw(0, math.radians(self.tilt_deg)).tan() + draw(-4, 4) + places * draw(*self.step_mm)
        middle = slices.z[run_length // 2 :: run_length].repeat_interleave(run_length, 0)
        return torch.where(
            draw(0, 1)[..., 0] < self.oblique_prob, middle + depths_mm[..., 0] / slices.slice_mm, slices.z
        )


@dataclass(kw_only=True)
class RandEpicardialFat:
    """Lay a thin dark wall round the RV, and bright fat outside it. Thick slices smear that wall almost away.

    Attributes:
        lung_share: share of those runs in which all is dark beyond the fat, so that it looks like the rim of the blood.
    """

    prob: float = 0.5
    lung_share: float = 0.6
    labels: LabelSet = field(default_factory=LabelSet)

    def __call__(self, batch: Data) -> Data:
        image, label = batch["image"], batch["label"]
        count, rv = len(image), share_of(label, self.labels.rv)
        draw = partial(uniform_by_run, count, batch.get("run_length", 1))
        chosen = (draw(0, 1) < self.prob) & (rv.amax((2, 3), keepdim=True) > 0.99)
        # A blurred edge falls off as a normal distribution does, which gives the distance from it.
        sigma_px = torch.full((2, count), 2.5)
        outside_px = -3 * torch.special.ndtri(blur(blur(rv, sigma_px), sigma_px).clamp(1e-4, 0.5))
        wall_px, fat_px = draw(1.4, 2.8), draw(1.5, 4.5) * (0.3 * smooth_field(count, 1, 6, image.shape[2:])).exp()
        blood = (image * rv).sum((2, 3), keepdim=True) / rv.sum((2, 3), keepdim=True).clamp(min=1)
        layers = blood * draw(0.15, 0.45).lerp(draw(0.7, 1.4), (outside_px - wall_px + 0.5).clamp(0, 1))
        covered = ((wall_px + fat_px).clamp(max=8) - outside_px).clamp(0, 1) * label[:, :1] * chosen
        lung = (draw(0, 1) < self.lung_share) & chosen & batch["known"].flatten(1).all(1).view(-1, 1, 1, 1)
        image = image * (1 - label[:, :1] * lung * draw(0.5, 1))
        return {**batch, "image": image.lerp(layers, covered).clamp(0, 1)}


@dataclass(kw_only=True)
class RandResliceEffects:
    """Smear each run of slices along one direction as thick slabs do, leave their steps, and blank it past an edge.

    Attributes:
        smear_px: largest standard deviation along that direction.
        blur_px: the same across it.
        step_px: largest distance between the slabs.
        edge_prob: share of runs in which the stack ends.
        dim_prob: share of runs in which what surrounds the heart is darker, as with fat suppression. As many
            get a floor of noise, so that an empty slice is not always black.
    """

    smear_px: float = 1.6
    blur_px: float = 1.1
    step_px: float = 6.5
    edge_prob: float = 0.25
    dim_prob: float = 0.25

    def __call__(self, batch: Data) -> Data:
        image, label = batch["image"], batch["label"]
        count, size = len(image), image.shape[2]
        draw = partial(uniform_by_run, count, batch.get("run_length", 1))
        around = blur(label[:, :1], torch.full((2, count), 2.0)) ** 4
        image = image * (1 - around * draw(0, 0.9) * (draw(0, 1) < self.dim_prob))
        angle_rad, sigma_px = draw(0, 2 * math.pi), torch.cat([draw(0.3, self.smear_px), draw(0.3, self.blur_px)], -1)
        kernels = (-0.5 * (_turned_points(_KERNEL_SIZE, angle_rad) / sigma_px).square().sum(-1)).flatten(1).softmax(1)
        planes = functional.pad(image.transpose(0, 1), [_KERNEL_SIZE // 2] * 4, mode="replicate")
        image = functional.conv2d(planes, kernels.view(count, 1, _KERNEL_SIZE, -1), groups=count).transpose(0, 1)
        image = _in_steps(image, angle_rad, draw(1, self.step_px**2).sqrt())
        beyond = _turned_points(size, draw(0, 2 * math.pi))[:, None, ..., 0] > draw(0.15 * size, 0.5 * size)
        inside = ~(beyond & (draw(0, 1) < self.edge_prob))
        floor = (draw(0, 0.06) + torch.randn_like(image) * draw(0, 0.02)) * (draw(0, 1) < self.dim_prob)
        image = (image + floor).clamp(0, 1)
        return {**batch, "image": image * inside, "label": with_background(label[:, 1:] * inside)}


def _in_steps(image: Tensor, angle_rad: Tensor, step_px: Tensor) -> Tensor:
    """Keep only parallel lines of (B, 1, H, H) images, and interpolate between them."""
    size, normal = image.shape[2], torch.cat([angle_rad.cos(), angle_rad.sin()], dim=-1)
    points = centred_points(size) + (size - 1) / 2
    past = ((points * normal).sum(-1, keepdim=True) / step_px + uniform(len(image), 0, 1)) % 1
    before, after = (sample_at(image, points + (side - past) * _OBLIQUITY * step_px * normal) for side in (0, 1))
    return before.lerp(after, past.movedim(-1, 1))


def _turned_points(size: int, angle_rad: Tensor) -> Tensor:
    return rotate(centred_points(size).expand(len(angle_rad), -1, -1, -1), angle_rad)
