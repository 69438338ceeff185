"""The probabilistic U-Net (Kohl et al., NeurIPS 2018), with which BayeSeg's paper compares itself."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from custom_components.networks.compact_unet import conv_unit


class Draw(NamedTuple):
    """The logits for one draw from the posterior, and each slice's divergence of that posterior from the prior."""

    logits: Tensor
    divergence: Tensor


class ProbabilisticUNet(nn.Module):
    """Map slices (B, 1, H, W) to logits (B, K, H, W), through a U-Net's features and a code for the whole slice.

    In eval mode the code is the prior's mean. In training mode the K class shares follow the image as further
    channels, the code is drawn from the posterior that sees them, and the result is a :class:`Draw`.

    Args:
        unet: maps a slice to ``features`` channels.
        channels: the widths of the prior's and the posterior's encoder, each level of which halves the slice.
    """

    def __init__(
        self,
        unet: nn.Module,
        num_classes: int = 4,
        features: int = 8,
        code_size: int = 6,
        channels: Sequence[int] = (8, 16, 32, 64),
    ) -> None:
        super().__init__()
        self.unet = unet
        self.prior, self.posterior = (_encoder([inputs, *channels], code_size) for inputs in (1, 1 + num_classes))
        # A 1 x 1 convolution of the features and the tiled code is the sum of these two.
        self.from_features, self.from_code = nn.Conv2d(features, 16, 1), nn.Conv2d(code_size, 16, 1, bias=False)
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(16, num_classes, 1))

    def forward(self, views: Tensor) -> Tensor | Draw:
        image = views[:, :1]
        features, prior = self.from_features(self.unet(image)), _normal(self.prior(image))
        if not self.training:
            return self.head(features + self.from_code(prior.mean.to(features)))
        posterior = _normal(self.posterior(views))
        logits = self.head(features + self.from_code(posterior.rsample().to(features)))
        return Draw(logits.float().contiguous(), kl_divergence(posterior, prior).sum((1, 2, 3)))


def _encoder(widths: Sequence[int], code_size: int) -> nn.Sequential:
    levels = [conv_unit(before, width, stride=2) for before, width in pairwise(widths)]
    return nn.Sequential(*levels, nn.AdaptiveAvgPool2d(1), nn.Conv2d(widths[-1], 2 * code_size, 1))


def _normal(output: Tensor) -> Normal:
    mean, log_deviation = output.float().chunk(2, dim=1)
    return Normal(mean, torch.exp(log_deviation.clamp(-10, 10)))
