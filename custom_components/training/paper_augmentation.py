"""The two papers' own cropping and augmentation. Each collates slices into a batch, as ``RandHeartCrops`` does."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from custom_components.geometry.sampling import centred_points
from custom_components.training.random_crops import coin, crop_batch, rotate, uniform
from custom_components.training.slice_bank import Slices
from custom_components.transforms.stack import Data

_CELLS = 5


@dataclass(kw_only=True)
class RandSaxPaperCrops:
    """Koehler et al.: quarter turns, shift and zoom, grid distortion, brightness and contrast.

    They also scale each crop to [0, 1], which inference on whole stacks cannot match; here the stack's scaling stays.
    With ``prob`` and ``intensity`` at 0 it gives plain centre crops, for validation.
    """

    prob: float = 0.8
    intensity: float = 0.05
    size: int = 224
    spacing_mm: float = 1.5
    num_classes: int = 4

    def __call__(self, slices: Slices) -> Data:
        count = len(slices)
        chain = coin(count, self.prob)
        points = centred_points(self.size).expand(count, -1, -1, -1)
        points = torch.where(chain & coin(count, 0.8), self._distorted(count), points)
        shift = (torch.rand(count, 1, 1, 2) - 0.5) * 0.05 * self.size
        points = torch.where(chain & coin(count, 0.8), (points - shift) / uniform(count, 0.9, 1.1), points)
        points = rotate(points, uniform(count, 0, 4).floor() * math.pi / 2 * (chain & coin(count, 0.3)))
        batch = _centre_crops(slices, points * self.spacing_mm, self.num_classes)
        gain, offset = (uniform(count, -self.intensity, self.intensity) for _ in range(2))
        return {**batch, "image": (batch["image"] * (1 + gain) + offset).clamp(0, 1)}

    def _distorted(self, count: int) -> Tensor:
        cells = torch.empty(count, 2, _CELLS).uniform_(0.7, 1.3) * (self.size - 1) / _CELLS
        edges = functional.pad(cells.cumsum(-1), [1, 0]) - (self.size - 1) / 2
        rows, columns = functional.interpolate(edges, self.size, mode="linear", align_corners=True).unbind(1)
        return torch.stack(torch.broadcast_tensors(rows[:, :, None], columns[:, None, :]), dim=-1)


@dataclass(kw_only=True)
class RandBayeSegPaperCrops:
    """Gao et al.: flips in half of the slices, and any rotation, which takes in their quarter turns."""

    size: int = 212
    spacing_mm: float = 1.36719
    num_classes: int = 4

    def __call__(self, slices: Slices) -> Data:
        count = len(slices)
        flipped = coin(count, 0.5) & (torch.rand(count, 1, 1, 2) < 0.5)
        points = rotate(centred_points(self.size) * (1 - 2 * flipped.float()), uniform(count, 0, 2 * math.pi))
        return _centre_crops(slices, points * self.spacing_mm, self.num_classes)


def _centre_crops(slices: Slices, offsets_mm: Tensor, num_classes: int) -> Data:
    """Crop around the middle of each slice, with one class a pixel."""
    batch = crop_batch(slices, (slices.shape - 1) / 2 + offsets_mm / slices.spacing_mm, num_classes)
    label = torch.zeros_like(batch["label"]).scatter_(1, batch["label"].max(1, keepdim=True).indices, 1)
    return {**batch, "label": label}
