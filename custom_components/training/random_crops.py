"""Spatial augmentation of a whole batch, in one interpolation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from custom_components.geometry.sampling import centred_points
from custom_components.training.slice_bank import Slices
from custom_components.transforms.stack import Data

_VACANCY_MM = (60.0, 140.0)


def uniform(count: int, low: float, high: float) -> Tensor:
    """Draw (count, 1, 1, 1) values from torch's generator, which checkpoints save."""
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def uniform_by_run(count: int, run_length: int, low: float, high: float) -> Tensor:
    """Draw (count, 1, 1, 1) values, of which the slices of a run share one."""
    return uniform(count // run_length, low, high).repeat_interleave(run_length, 0)


def log_uniform(count: int, low: float, high: float) -> Tensor:
    """Draw (count, 1, 1, 1) factors, for which halving is as likely as doubling."""
    return uniform(count, math.log(low), math.log(high)).exp()


def coin(count: int, prob: float) -> Tensor:
    """Draw (count, 1, 1, 1) booleans."""
    return uniform(count, 0, 1) < prob


def smooth_field(count: int, channels: int, knots: int, size: Sequence[int]) -> Tensor:
    """Draw (count, channels, *size) fields that pass through standard normal values on a coarse grid."""
    return functional.interpolate(torch.randn(count, channels, knots, knots), size, mode="bicubic", align_corners=True)


def rotate(points: Tensor, angle_rad: Tensor) -> Tensor:
    """Turn (B, H, W, 2) points about the origin by (B, 1, 1, 1) angles."""
    cos, sin = angle_rad.cos(), angle_rad.sin()
    return (points.flatten(1, 2) @ torch.cat([cos, -sin, sin, cos], dim=-1).view(-1, 2, 2)).view(points.shape)


def crop_batch(slices: Slices, points: Tensor, num_classes: int) -> Data:
    """Sample each slice at (B, H, W, 2) indices.

    Returns:
        ``image`` (B, 1, H, W); ``label`` (B, classes, H, W), each class's share of a pixel; ``known`` (B, classes),
        the classes that were drawn; and ``partial``, which is false if all were.
    """
    image, label = slices.sample(points, slices.z, num_classes)
    return as_batch(slices, image, label, slices.drawn(slices.z)[..., 0, 0])


def as_batch(slices: Slices, image: Tensor, label: Tensor, known: Tensor) -> Data:
    """Name the parts of a batch."""
    return {"image": image, "label": label, "known": known, "partial": slices.partial, "run_length": slices.run_length}


def with_background(shares: Tensor) -> Tensor:
    """Lead (B, foreground classes, H, W) with the share that they leave."""
    return torch.cat([1 - shares.sum(1, keepdim=True), shares], dim=1)


@dataclass(kw_only=True)
class RandHeartCrops:
    """Collate slices into square crops, with any rotation and flip, zoom, stretch and elastic distortion.

    The slices of a run (see ``SliceDataset``) share one draw.

    Attributes:
        zoom: range of magnification.
        stretch: largest ratio between the magnifications of the two axes.
        elastic_mm: standard deviation of the smooth displacement that half of the crops get.
        jitter_mm: standard deviation of a crop's distance from the heart's centre.
        far_prob: share of crops placed anywhere in the slice, which teach the network what is not a heart.
        drift_mm: standard deviation of each slice's own shift, within its run, as between breath-holds.
        blend_prob: share of runs whose slices are each mixed with the next, labels too. That is how a slice looks
            while the base passes through it, which frames drawn at ED and ES seldom show.
        vacant_prob: share of runs in which a slice or two at one end are cropped beside the heart. A network that has
            never met a slice without one next to a slice with one paints it there from the neighbours.
    """

    size: int = 128
    spacing_mm: float = 1.5
    num_classes: int = 4
    zoom: tuple[float, float] = (0.72, 1.35)
    stretch: float = 1.15
    elastic_mm: float = 3.0
    jitter_mm: float = 14.0
    far_prob: float = 0.15
    drift_mm: float = 1.5
    blend_prob: float = 0.0
    vacant_prob: float = 0.0

    def __call__(self, slices: Slices) -> Data:
        run_length = slices.run_length
        count = len(slices) // run_length
        anywhere = torch.rand(count, 1, 1, 2) * slices.shape[::run_length]
        centres = torch.where(coin(count, self.far_prob), anywhere, slices.centre[::run_length])
        drifts_mm = torch.randn(count, run_length, 1, 1, 2) * self.drift_mm
        if self.vacant_prob and run_length > 1:
            drifts_mm = drifts_mm + _draw_vacancies_mm(count, run_length, self.vacant_prob)
        offsets_mm = (self._draw_offsets_mm(count)[:, None] + drifts_mm).flatten(0, 1)
        batch = self.crop(slices, centres.repeat_interleave(run_length, 0) + offsets_mm / slices.spacing_mm, offsets_mm)
        return _blend_neighbours(batch, run_length, self.blend_prob)

    def crop(self, slices: Slices, points: Tensor, offsets_mm: Tensor) -> Data:
        """Sample the slices at the indices drawn, which lie ``offsets_mm`` from each crop's centre."""
        return crop_batch(slices, points, self.num_classes)

    def _draw_offsets_mm(self, count: int) -> Tensor:
        # Averaging two draws keeps most hearts near their true size.
        zoom = (log_uniform(count, *self.zoom) * log_uniform(count, *self.zoom)).sqrt()
        stretch = log_uniform(count, 1 / self.stretch, self.stretch).sqrt()
        mirror = 1 - 2 * coin(count, 0.5).float()
        points = rotate(centred_points(self.size).expand(count, -1, -1, -1), uniform(count, 0, 2 * math.pi))
        scale = torch.cat([stretch * mirror, 1 / stretch], dim=-1) * self.spacing_mm / zoom
        elastic = smooth_field(count, 2, 6, (self.size, self.size)) * self.elastic_mm * coin(count, 0.5)
        jitter = torch.randn(count, 1, 1, 2) * self.jitter_mm
        return points * scale + elastic.permute(0, 2, 3, 1) + jitter


def _draw_vacancies_mm(count: int, run_length: int, prob: float) -> Tensor:
    places = torch.arange(run_length).view(1, -1, 1, 1)
    from_end = torch.where(coin(count, 0.5), places, run_length - 1 - places)
    vacant = (from_end < 1 + coin(count, 0.3)) & coin(count, prob)
    away_mm = functional.normalize(torch.randn(count, 1, 1, 2), dim=-1) * uniform(count, *_VACANCY_MM)
    return (vacant * away_mm).view(count, run_length, 1, 1, 2)


def _blend_neighbours(batch: Data, run_length: int, prob: float) -> Data:
    if not prob or run_length == 1:
        return batch
    count = len(batch["image"]) // run_length
    share = (uniform(count, 0, 1) * coin(count, prob))[..., None]
    following = torch.arange(1, run_length + 1).clamp(max=run_length - 1)
    image, label, known = (batch[key].unflatten(0, (count, run_length)) for key in ("image", "label", "known"))
    # A mixture knows only the classes that were drawn in both of its slices.
    known = (known & (known[:, following] | (share.view(-1, 1, 1) == 0))).flatten(0, 1)
    image, label = (run.lerp(run[:, following], share).flatten(0, 1) for run in (image, label))
    if batch["partial"]:
        label = with_background((label * known[..., None, None])[:, 1:])
    return {**batch, "image": image, "label": label, "known": known}
