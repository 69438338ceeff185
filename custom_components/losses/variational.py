"""BayeSeg's closed-form updates and its seven-term variational loss."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from custom_components.losses.targets import apply_loss
from custom_components.networks.bayeseg import Posteriors


@dataclass(kw_only=True, frozen=True)
class Priors:
    """Gamma shapes and rates of the three precisions, the Beta prior on class shares, and the basis's precision.

    In the paper, the noise precision is rho, the line precision upsilon, the boundary precision omega.
    """

    noise_shape: float = 2.0
    noise_rate: float = 1e-6
    line_shape: float = 2.0
    line_rate: float = 1e-8
    boundary_shape: float = 2.0
    boundary_rate: float = 1e-4
    share_alpha: float = 2.0
    share_beta: float = 2.0
    basis_precision: float = 1.0


class Precisions(NamedTuple):
    """The closed-form updates, without gradient: rho, upsilon, omega and c."""

    noise: Tensor
    line: Tensor
    boundary: Tensor
    class_weight: Tensor


class _Squares(NamedTuple):
    probability: Tensor
    residual: Tensor
    contour: Tensor
    label: Tensor
    contour_variance: Tensor
    label_variance: Tensor


def roughness(planes: Tensor) -> Tensor:
    """Apply D: each pixel minus the mean of its four neighbours, with zeros outside the image."""
    padded = functional.pad(planes, [1, 1, 1, 1])
    neighbours = padded[..., 2:, 1:-1] + padded[..., :-2, 1:-1] + padded[..., 1:-1, 2:] + padded[..., 1:-1, :-2]
    return planes.sub(neighbours, alpha=0.25)


def precisions(posteriors: Posteriors, priors: Priors) -> Precisions:
    """Compute the closed-form updates for these posteriors."""
    return _update(_squares(posteriors), priors)


def variational_terms(posteriors: Posteriors, priors: Priors, contour_variance_weight: float) -> dict[str, Tensor]:
    """Compute the seven terms, each divided by the batch's total noise precision."""
    squares = _squares(posteriors)
    noise, line, boundary, class_weight = _update(squares, priors)
    contour, basis, label = posteriors.contour, posteriors.basis, posteriors.label
    # The paper weights the contour terms by class probabilities, which sum to 1.
    terms = {
        "likelihood": noise * squares.residual,
        "contour_mean": line * squares.contour,
        "contour_var": contour_variance_weight * (2 * line * squares.contour_variance - contour.log_variance).sum(),
        "label_mean": class_weight * _over_pixels(boundary * squares.label),
        "label_var": class_weight * _over_pixels(2 * boundary * squares.label_variance - label.log_variance),
        "basis_mean": priors.basis_precision * basis.mean.square().sum(),
        "basis_var": priors.basis_precision * basis.log_variance.exp() - basis.log_variance,
    }
    normaliser = noise.sum()
    return {name: term.sum() / normaliser for name, term in terms.items()}


class BayeSegLoss(nn.Module):
    """Segmentation loss of the sampled labels + lambda x variational loss + contour consistency.

    Labels may be class shares or indices. The last call's terms are in ``terms``, for logging.

    Args:
        segmentation_loss: takes the sampled logits and class shares (B, K, H, W). The paper's is cross-entropy.
        variational_weight: lambda.
        contour_variance_weight: 8 as the authors trained, through their batch size; the derivation gives 1.
        consistency_weight: weight of 1 - correlation between the contour and the slice in its source contrast,
            which asks every contrast for the same contour. Comparing two contours with each other does not do:
            the network then draws one fixed chequerboard on all slices.
    """

    def __init__(
        self,
        segmentation_loss: nn.Module | None = None,
        priors: Priors | None = None,
        variational_weight: float = 100.0,
        contour_variance_weight: float = 8.0,
        consistency_weight: float = 0.0,
    ) -> None:
        super().__init__()
        self.segmentation_loss = segmentation_loss or _cross_entropy
        self.priors = priors or Priors()
        self.variational_weight = variational_weight
        self.contour_variance_weight = contour_variance_weight
        self.consistency_weight = consistency_weight
        self.terms: dict[str, Tensor] = {}

    def forward(self, prediction: Posteriors, target: Tensor) -> Tensor:
        # The line precision reaches 4e8, far past what half precision holds.
        with torch.autocast(target.device.type, enabled=False):
            terms = {"segmentation": apply_loss(self.segmentation_loss, prediction.label.sample, target)}
            total = terms["segmentation"]
            if self.variational_weight:
                variational = variational_terms(prediction, self.priors, self.contour_variance_weight)
                total = total + self.variational_weight * sum(variational.values())
                terms |= variational
            if prediction.source is not None:
                terms["inconsistency"] = 1 - correlation(prediction.contour.mean, prediction.source).mean()
                total = total + self.consistency_weight * terms["inconsistency"]
        self.terms = {name: term.detach() for name, term in terms.items()}
        return total


def correlation(first: Tensor, second: Tensor) -> Tensor:
    """Give Pearson's correlation for each pair of (B, 1, H, W) slices."""
    first, second = (part.flatten(1) - part.flatten(1).mean(1, keepdim=True) for part in (first, second))
    return functional.cosine_similarity(first, second, eps=1e-3)


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return -(target * (logits.softmax(1) + 1e-12).log()).sum(1).mean()


def _over_pixels(planes: Tensor) -> Tensor:
    return planes.sum((2, 3), keepdim=True)


def _squares(posteriors: Posteriors) -> _Squares:
    image, contour, basis, label, _ = posteriors
    probability = label.mean.softmax(1)
    return _Squares(
        probability,
        residual=(image - contour.sample - basis.sample).square(),
        contour=roughness(contour.mean).square(),
        label=roughness(probability).square(),
        contour_variance=contour.log_variance.exp(),
        label_variance=label.log_variance.exp(),
    )


@torch.no_grad()
def _update(squares: _Squares, priors: Priors) -> Precisions:
    _, classes, height, width = squares.probability.shape
    contour_square = squares.contour + 2 * squares.contour_variance
    label_square = squares.label.add(squares.label_variance, alpha=2)
    share = squares.probability.mean((2, 3), keepdim=True)
    boundary = (2 * priors.boundary_shape + 1) / (share * label_square + 2 * priors.boundary_rate)
    alpha = priors.share_alpha + height * width / 2
    beta = priors.share_beta + _over_pixels(boundary * label_square) / 2
    return Precisions(
        noise=(2 * priors.noise_shape + 1) / (squares.residual + 2 * priors.noise_rate),
        line=(2 * priors.line_shape + classes) / (contour_square + 2 * priors.line_rate),
        boundary=boundary,
        class_weight=(alpha + beta).digamma() - beta.digamma(),
    )
