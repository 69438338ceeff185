"""Painted infarcts and ghosts, since a few dozen patients show few of the shapes of scar and its mimics."""

import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from custom_components.anatomy.labels import LabelSet
from custom_components.geometry.sampling import centred_points
from custom_components.training.random_crops import coin, smooth_field, uniform, uniform_by_run
from custom_components.training.random_intensity import blur, share_of
from custom_components.transforms.stack import Data

_WALL_PX = 13


@dataclass(kw_only=True)
class RandPaintedInfarct:
    """Brighten a sector of healthy wall from the inside outwards, and label it infarct.

    Only slices whose labels hold the infarct are painted, and those of a run share a sector.

    Attributes:
        brightness: how far the scar rises from the wall's grey level towards the blood's, which is 1.
        half_width_deg: how far it reaches round the wall to each side.
        transmurality: how far it reaches through the wall in its middle; 1 is the epicardium.
    """

    labels: LabelSet
    prob: float = 0.25
    brightness: tuple[float, float] = (0.65, 1.4)
    half_width_deg: tuple[float, float] = (20.0, 80.0)
    transmurality: tuple[float, float] = (0.4, 1.6)

    def __call__(self, batch: Data) -> Data:
        image, label, infarct = batch["image"], batch["label"].clone(), self.labels.value("infarct")
        wall, blood = share_of(label, self.labels.myo), share_of(label, self.labels.lv)
        draw = partial(uniform_by_run, len(image), batch.get("run_length", 1))
        chosen = (draw(0, 1) < self.prob) & batch["known"][:, infarct, None, None, None] & coin(len(image), 0.85)
        x, y = (side - _mean(side, blood) for side in centred_points(image.shape[2]).unbind(-1))
        off_deg = ((torch.atan2(x, y) - draw(0, 2 * math.pi)).rad2deg() % 360 - 180).abs()
        reach = draw(*self.transmurality) * (1 - (off_deg / draw(*self.half_width_deg)) ** 4)
        reach = reach * (0.25 * smooth_field(len(image), 1, 16, image.shape[2:])).exp()
        inner, outer = _nearness(blood), _nearness(label[:, :1] + share_of(label, self.labels.rv))
        scar = wall * (outer / (inner + outer + 1e-3) < reach) * (inner > 0) * chosen
        label[:, self.labels.myo] -= scar[:, 0]
        label[:, infarct] += scar[:, 0]
        rise = (_mean(image, blood) - _mean(image, wall)).clamp(min=0.1) * draw(*self.brightness)
        rise = rise * (0.12 * smooth_field(len(image), 1, 24, image.shape[2:])).exp()
        painted = image + rise * blur(scar, torch.full((2, len(image)), 0.9))
        return {**batch, "image": painted.clamp(0, 1), "label": label}


@dataclass(kw_only=True)
class RandGhosting:
    """Lay a faint, shifted copy over a slice, as breathing does. It brightens healthy wall, and is no scar.

    Attributes:
        strength: the largest share of the copy.
        shift_px: how far it is shifted, along either axis.
    """

    prob: float = 0.25
    strength: float = 0.25
    shift_px: tuple[int, int] = (6, 40)

    def __call__(self, batch: Data) -> Data:
        image = batch["image"]
        ghost = image.roll(*(int(torch.randint(*ends, (), device="cpu")) for ends in (self.shift_px, (2, 4))))
        share = uniform(len(image), 0, self.strength) * coin(len(image), self.prob)
        return {**batch, "image": image.lerp(ghost, share)}


def _mean(values: Tensor, share: Tensor) -> Tensor:
    return (values * share).sum((2, 3), keepdim=True) / share.sum((2, 3), keepdim=True).clamp(min=1)


def _nearness(share: Tensor) -> Tensor:
    """Give a value that falls to 0 a wall's thickness away from a class."""
    for _ in range(2):
        share = functional.avg_pool2d(share, (_WALL_PX, 1), 1, (_WALL_PX // 2, 0))
        share = functional.avg_pool2d(share, (1, _WALL_PX), 1, (0, _WALL_PX // 2))
    return share
