"""The short-axis loss of Koehler et al., IEEE TMI 2021."""

from monai.losses import DiceLoss
from torch import Tensor, nn
from torch.nn import functional

from custom_components.losses.targets import as_shares


class BceDiceLoss(nn.Module):
    """``bce_weight`` x binary cross-entropy + soft Dice loss, on the foreground classes' softmax probabilities.

    Takes logits (B, classes, H, W), and class shares or indices. Sums run over the whole batch.
    """

    def __init__(self, bce_weight: float = 0.5) -> None:
        super().__init__()
        self.bce_weight = bce_weight
        self.dice = DiceLoss(batch=True, smooth_nr=1, smooth_dr=1)

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        probability, truth = (
            prediction.float().softmax(1)[:, 1:],
            as_shares(target, prediction)[:, 1:].float().clamp(0, 1),
        )
        bce = functional.binary_cross_entropy(probability.clamp(1e-7, 1 - 1e-7), truth)
        return self.bce_weight * bce + self.dice(probability, truth)
