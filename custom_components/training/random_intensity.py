"""Intensity augmentation of a whole batch. Most steps draw anew for each slice; images lie in [0, 1]."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from custom_components.anatomy.labels import LabelSet
from custom_components.training.batches import Augment
from custom_components.training.random_crops import coin, log_uniform, smooth_field, uniform, uniform_by_run
from custom_components.transforms.stack import Data

_BLUR_RADIUS = 4


@dataclass(kw_only=True)
class RandScannerEffects:
    """Imitate other scanners: coil shading, gamma, gain, blur or edge enhancement, and noise.

    Attributes:
        shading: standard deviation of the log of the smooth gain field.
        blur_px: largest standard deviation of the blur, drawn for each axis.
        noise: largest standard deviation of the noise.
    """

    shading: float = 0.25
    gamma: tuple[float, float] = (0.6, 1.6)
    gain: tuple[float, float] = (0.65, 1.45)
    blur_px: float = 1.6
    noise: float = 0.06

    def __call__(self, batch: Data) -> Data:
        image = batch["image"].clamp(min=0)
        count = len(image)
        image = image * (smooth_field(count, 1, 3, image.shape[2:]) * self.shading * coin(count, 0.5)).exp()
        image = image ** torch.where(coin(count, 0.6), log_uniform(count, *self.gamma), 1)
        image = image * log_uniform(count, *self.gain) + uniform(count, -0.05, 0.08) * coin(count, 0.3)
        towards_blurred = torch.where(coin(count, 0.7), 1, uniform(count, -1, 0)) * coin(count, 0.35)
        image = image.lerp(blur(image, torch.rand(2, count) * self.blur_px), towards_blurred)
        image = image + torch.randn_like(image) * uniform(count, 0, self.noise) * coin(count, 0.3)
        return {**batch, "image": image.clamp(0, 1)}


@dataclass(kw_only=True)
class RandBorrowedLook:
    """Give a slice the histogram of another in its batch.

    Only whole stacks show what lies above the base. With this they show it in every cohort's contrast, and a network
    cannot learn that whatever looks like a cohort of cut stacks is ventricle.
    """

    prob: float = 0.5
    knots: int = 17

    def __call__(self, batch: Data) -> Data:
        image = batch["image"]
        count, flat = len(image), image.flatten(1)
        ranks, values = torch.linspace(0, 1, self.knots), image[:, 0, ::4, ::4].flatten(1).sort().values
        # The ramp keeps the knots apart where much of a slice has one value.
        own = values[:, (ranks * (values.shape[1] - 1)).long()] + 1e-4 * ranks
        above = torch.searchsorted(own, flat).clamp_(1, self.knots - 1)
        low, high, lent = own.gather(1, above - 1), own.gather(1, above), own[torch.rand(count).argsort()]
        changed = lent.gather(1, above - 1).lerp(lent.gather(1, above), ((flat - low) / (high - low)).clamp_(0, 1))
        return {**batch, "image": torch.where(coin(count, self.prob), changed.view_as(image), image)}


@dataclass(kw_only=True)
class RandTissueContrast:
    """Give the labelled blood pool and wall their own gain and offset."""

    prob: float = 0.2
    gain: tuple[float, float] = (0.75, 1.3)
    offset: float = 0.05
    labels: LabelSet = field(default_factory=LabelSet)

    def __call__(self, batch: Data) -> Data:
        image, label = batch["image"], batch["label"]
        count = len(image)
        chosen = coin(count, self.prob)
        for tissue in (
            share_of(label, self.labels.rv) + share_of(label, self.labels.lv),
            share_of(label, self.labels.myo),
        ):
            changed = image * log_uniform(count, *self.gain) + uniform(count, -self.offset, self.offset)
            # A soft edge, so that the change does not draw the answer into the image.
            image = image.lerp(changed, blur(tissue, torch.full((2, count), 1.5)) * chosen)
        return {**batch, "image": image.clamp(0, 1)}


@dataclass(kw_only=True)
class RandContrastCurve:
    """Imitate other sequences: invert a run of slices, or send it through a random piecewise linear curve.

    Attributes:
        prob: share of runs changed.
        invert_share: share of those that are inverted; the others get a curve.
    """

    prob: float = 0.6
    invert_share: float = 0.35
    knots: int = 5

    def __call__(self, batch: Data) -> Data:
        image = batch["image"]
        count = len(image)
        draw = partial(uniform_by_run, count, batch.get("run_length", 1), 0, 1)
        heights = torch.cat([draw().flatten(1) for _ in range(self.knots)], dim=1)
        low, high = heights.aminmax(dim=1, keepdim=True)
        heights = (heights - low) / (high - low)
        position = image.flatten(1).clamp(0, 1) * (self.knots - 1)
        below = position.long().clamp(max=self.knots - 2)
        curved = heights.gather(1, below).lerp(heights.gather(1, below + 1), position - below).view_as(image)
        changed = torch.where(draw() < self.invert_share, 1 - image, curved)
        return {**batch, "image": torch.where(draw() < self.prob, changed, image)}


@dataclass(kw_only=True)
class RandWallEnhancement:
    """Imitate late gadolinium enhancement: darken the wall, and make patches of it bright."""

    prob: float = 0.15
    labels: LabelSet = field(default_factory=LabelSet)

    def __call__(self, batch: Data) -> Data:
        image = batch["image"]
        count = len(image)
        wall = blur(share_of(batch["label"], self.labels.myo), torch.full((2, count), 0.8)) * coin(count, self.prob)
        scar = (4 * (smooth_field(count, 1, 12, image.shape[2:]) - uniform(count, 0, 1.5))).sigmoid()
        enhanced = image * uniform(count, 0.2, 1) + scar * uniform(count, 0.2, 0.8)
        return {**batch, "image": image.lerp(enhanced, wall).clamp(0, 1)}


@dataclass(kw_only=True)
class RandNulledWall:
    """Imitate an inversion recovery's magnitude image: the healthy wall is about black, and nothing is darker.

    Attributes:
        mistiming: how far the level that becomes black may lie from the wall's.
    """

    prob: float = 0.25
    mistiming: tuple[float, float] = (-0.12, 0.02)
    labels: LabelSet = field(default_factory=LabelSet)

    def __call__(self, batch: Data) -> Data:
        image, wall = batch["image"], share_of(batch["label"], self.labels.myo)
        count = len(image)
        level = (image * wall).sum((2, 3), keepdim=True) / wall.sum((2, 3), keepdim=True).clamp(min=1)
        null = (level + uniform(count, *self.mistiming)).clamp(0, 0.6) * coin(count, self.prob)
        return {**batch, "image": (image - null).abs().div(1 - null).clamp(0, 1)}


@dataclass(kw_only=True)
class WithSourceContrast:
    """Run contrast transforms, and keep the image from before them as a second channel, for the loss."""

    transforms: Sequence[Callable[[Data], Data]]
    keep_source: bool = True

    def __call__(self, batch: Data) -> Data:
        changed = Augment(self.transforms)(batch)
        return (
            {**changed, "image": torch.cat([changed["image"], batch["image"]], dim=1)} if self.keep_source else changed
        )


def share_of(label: Tensor, value: int) -> Tensor:
    """Give a class's (B, 1, H, W) share, which is 0 if there is no such class."""
    return label[:, value : value + 1].sum(1, keepdim=True)


def blur(image: Tensor, sigma_px: Tensor) -> Tensor:
    """Blur (B, 1, H, W) with a Gaussian of (2, B) standard deviations."""
    steps = torch.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1)
    kernels = (-0.5 * (steps / sigma_px.clamp(min=0.2)[..., None]) ** 2).softmax(-1)
    planes = functional.pad(image.transpose(0, 1), [_BLUR_RADIUS] * 4, mode="replicate")
    planes = functional.conv2d(planes, kernels[0][:, None, :, None], groups=len(image))
    return functional.conv2d(planes, kernels[1][:, None, None, :], groups=len(image)).transpose(0, 1)
