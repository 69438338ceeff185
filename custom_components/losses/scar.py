"""A loss that scores what a report of late enhancement gives: the wall, the scar in it, and the scar's share."""

import torch
from monai.losses import DiceLoss
from torch import Tensor, nn
from torch.nn import functional

from custom_components.anatomy.labels import LabelSet

_SCAR = ("infarct", "no_reflow")
_WALL = ("myo", *_SCAR)
# Each region's classes. The scar is there twice, which doubles its weight.
_REGIONS = (_WALL, _SCAR, _SCAR, ("no_reflow",), ("lv",), ("rv",))


class ScarLoss(nn.Module):
    """Cross-entropy, the Dice of nested regions, and the error in each slice's area of scar as a share of the wall.

    A Dice by class would count healthy wall that is taken for scar as wall that was missed.

    Args:
        labels: the network's classes, with ``infarct`` and ``no_reflow``.
    """

    regions: Tensor

    def __init__(self, labels: LabelSet, share_weight: float = 1.0) -> None:
        super().__init__()
        members = [[False, *(name in region for name in labels.names)] for region in _REGIONS]
        self.register_buffer("regions", torch.tensor(members).float(), persistent=False)
        self.dice, self.share_weight = DiceLoss(batch=True, smooth_nr=1, smooth_dr=1), share_weight

    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        """Score (B, classes, H, W) logits against each class's share of a pixel."""
        self.regions = self.regions.to(logits.device)
        found, true = (self.regions @ shares.flatten(2) for shares in (logits.softmax(1), label))
        share_error = (found[:, 1] - true[:, 1]).sum(1).abs().sum() / true[:, 0].sum().clamp(min=1)
        return functional.cross_entropy(logits, label) + self.dice(found, true) + self.share_weight * share_error
