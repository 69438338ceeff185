"""The probabilistic U-Net's loss."""

from torch import Tensor, nn

from custom_components.losses.targets import apply_loss
from custom_components.networks.probabilistic_unet import Draw


class EvidenceBoundLoss(nn.Module):
    """Segmentation loss + beta x the divergence. The last call's terms are in ``terms``, for logging.

    Labels may be class shares or indices. The paper sums its cross-entropy over a slice, so beside a mean the
    divergence is divided by the pixels.
    """

    def __init__(self, segmentation_loss: nn.Module, beta: float = 10.0) -> None:
        super().__init__()
        self.segmentation_loss, self.beta = segmentation_loss, beta
        self.terms: dict[str, Tensor] = {}

    def forward(self, prediction: Draw, target: Tensor) -> Tensor:
        segmentation = apply_loss(self.segmentation_loss, prediction.logits, target)
        divergence = prediction.divergence.mean()
        self.terms = {"segmentation": segmentation.detach(), "divergence": divergence.detach()}
        return segmentation + self.beta * divergence / prediction.logits[0, 0].numel()
