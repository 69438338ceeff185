"""BayeSeg (Gao et al., MICCAI 2022): a slice is a contour plus a basis, and only the contour is segmented."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from custom_components.networks.stacks import as_slices, as_stacks, on_slices, reach_of


class Gaussian(NamedTuple):
    """A per-pixel posterior and one draw from it."""

    mean: Tensor
    log_variance: Tensor
    sample: Tensor


class Posteriors(NamedTuple):
    """What the variational loss needs: the paper's y, x, m and z.

    ``source`` is the same slices before their contrast was changed, if that was given.
    """

    image: Tensor
    contour: Gaussian
    basis: Gaussian
    label: Gaussian
    source: Tensor | None = None


def gaussian(mean: Tensor, raw_log_variance: Tensor, noise: Tensor) -> Gaussian:
    """Clamp the log-variance to [-20, 0] and draw ``mean + deviation * noise``."""
    log_variance = raw_log_variance.clamp(-20, 0)
    return Gaussian(mean, log_variance, mean + (log_variance / 2).exp() * noise)


class BayeSeg(nn.Module):
    """Map slices (B, 1, H, W) to logits (B, K, H, W) without sampling or, in training mode, to :class:`Posteriors`.

    The logits are the label posterior's mean, divided by sqrt(1 + pi v / 8) for its variance v averaged over
    classes. That leaves the labels alone and makes their softmax approximate the posterior predictive distribution.

    Args:
        contour_net, basis_net: map a slice to a mean and a log-variance.
        label_net: maps a contour to K means and K log-variances.
        z_score: standardise each slice, as published; otherwise [0, 1] is mapped to [-2, 2].
        contour_adds_image: predict the contour as a change to the image, as published.
        log_variance_offset: added to the raw log-variances of contour and basis, to start with little noise.
        moderate: False gives the plain mean as logits.
    """

    __jit_unused_properties__ = ("reach",)

    def __init__(
        self,
        contour_net: nn.Module,
        basis_net: nn.Module,
        label_net: nn.Module,
        z_score: bool = False,
        contour_adds_image: bool = False,
        log_variance_offset: float = -5.0,
        moderate: bool = True,
    ) -> None:
        super().__init__()
        self.contour_net, self.basis_net, self.label_net = contour_net, basis_net, label_net
        self.z_score = z_score
        self.contour_adds_image = contour_adds_image
        self.log_variance_offset = log_variance_offset
        self.moderate = moderate
        self.output_groups = 2  # the classes' means, then their log-variances

    @property
    def reach(self) -> int:
        """The slices that the label network sees on each side. If any, stacks (B, 1, H, W, Z) may be given too."""
        return reach_of(self.label_net)

    def forward(self, image: Tensor) -> Tensor:
        slices, depth = (as_slices(image), image.shape[4]) if image.dim() == 5 else (image, 1)
        if not torch.jit.is_scripting() and self.training:
            return self.posteriors(slices, depth)  # type: ignore[return-value]
        contour = self._contour(self._standardise(slices))[:, :1]
        mean, raw_log_variance = self.label_net(as_stacks(contour, depth) if image.dim() == 5 else contour).chunk(2, 1)
        if not self.moderate:
            return mean
        variance = raw_log_variance.clamp(-20, 0).exp().mean(1, keepdim=True)
        return mean * (1 + math.pi / 8 * variance).rsqrt()

    @torch.jit.unused
    def posteriors(self, views: Tensor, depth: int = 1) -> Posteriors:
        """Decompose the first channel of (B, 1 or 2, H, W); a second is passed on. Only training mode draws noise.

        Each ``depth`` slices follow one another in a stack.
        """
        image = self._standardise(views[:, :1])
        contour = self._posterior(self._contour(image).float(), self.log_variance_offset)
        basis = self._posterior(self.basis_net(image).float() + self._added(image), self.log_variance_offset)
        label = self._posterior(on_slices(self.label_net, contour.sample, depth).float(), 0.0)
        return Posteriors(image, contour, basis, label, views[:, 1:] if views.shape[1] > 1 else None)

    def _standardise(self, image: Tensor) -> Tensor:
        if self.z_score:
            return (image - image.mean((2, 3), keepdim=True)) / image.std((2, 3), keepdim=True).clamp(min=1e-6)
        return 4 * image - 2

    def _added(self, image: Tensor) -> Tensor:
        """The published networks add the image to the log-variance too."""
        return torch.cat([image, image if self.contour_adds_image else torch.zeros_like(image)], dim=1)

    def _contour(self, image: Tensor) -> Tensor:
        output = self.contour_net(image)
        return output + image if self.contour_adds_image else output

    @torch.jit.unused
    def _posterior(self, output: Tensor, offset: float) -> Gaussian:
        mean, raw_log_variance = output.contiguous().chunk(2, dim=1)
        noise = torch.randn_like(mean) if self.training else torch.zeros_like(mean)
        return gaussian(mean, raw_log_variance + offset, noise)
