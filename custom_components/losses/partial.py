"""Learning from labels in which only some structures were drawn."""

import torch
from torch import Tensor

_IMPOSSIBLE = -1e4


def merge_unknown(logits: Tensor, known: Tensor) -> Tensor:
    """Move the probability of the classes that were not drawn into the background, where the label has them.

    Any loss on the softmax of the result is then blind to how that probability is shared out.

    >>> merge_unknown(torch.zeros(1, 4, 1, 1), torch.tensor([[True, False, False, True]])).softmax(1).flatten()
    tensor([0.7500, 0.0000, 0.0000, 0.2500])

    Args:
        logits: (B, classes, H, W), the background first.
        known: (B, classes) or (B, classes, H, W), true for the background and the classes that were drawn.
    """
    drawn = (known if known.ndim == 4 else known[..., None, None])[:, 1:].to(logits.device)
    others = torch.cat([logits[:, :1], logits[:, 1:].masked_fill(drawn, _IMPOSSIBLE)], dim=1)
    return torch.cat([others.logsumexp(1, keepdim=True), logits[:, 1:].masked_fill(~drawn, _IMPOSSIBLE)], dim=1)
