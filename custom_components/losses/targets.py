"""Labels in either of their usual forms: class shares (B, classes, H, W), or indices (B, 1, H, W) or (B, H, W)."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

from custom_components.common.errors import InputError


def as_shares(target: Tensor, logits: Tensor) -> Tensor:
    """Give labels the shape of their logits. Any other shape would be broadcast, and train to nonsense in silence."""
    if target.shape == logits.shape:
        return target if target.is_floating_point() else target.to(logits.dtype)
    batch, classes, *plane = logits.shape
    if list(target.shape) not in ([batch, 1, *plane], [batch, *plane]):
        raise InputError(
            f"Labels of shape {tuple(target.shape)} do not fit logits of shape {tuple(logits.shape)}. "
            "Give a channel for each class, or one channel of class indices."
        )
    indices = target.reshape(batch, *plane).long()
    if ((indices != target.reshape_as(indices)) | (indices < 0) | (indices >= classes)).any():
        raise InputError(f"Labels with one channel must be whole class indices, from 0 to {classes - 1}.")
    return functional.one_hot(indices, classes).movedim(-1, 1).to(logits.dtype)


def apply_loss(loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, target: Tensor) -> Tensor:
    """Call a loss with the form that it takes: indices if it has MONAI's ``to_onehot_y`` set, and else shares."""
    shares, parts = as_shares(target, logits), loss.modules() if isinstance(loss, nn.Module) else ()
    takes_indices = any(getattr(part, "to_onehot_y", False) for part in parts)
    return loss(logits, shares.argmax(1, keepdim=True) if takes_indices else shares)
