"""What a network's own probabilities say about its mask."""

import torch
from torch import Tensor

from custom_components.geometry.sampling import class_shares


def most_probable(logits: Tensor) -> Tensor:
    """Give ``logits.argmax(1)`` as uint8. Plane by plane is many times faster on a CPU."""
    best, labels = logits[:, 0], torch.zeros_like(logits[:, 0], dtype=torch.uint8)
    for value in range(1, logits.shape[1]):
        labels = torch.maximum(labels, (logits[:, value] > best).view(torch.uint8) * value)
        best = torch.maximum(best, logits[:, value])
    return labels


def likeliest_class(foreground: Tensor) -> Tensor:
    """Give the labels of (classes - 1, ...) probabilities, which leave the rest to the background."""
    return most_probable(torch.cat([1 - foreground.sum(0, keepdim=True), foreground])[None])[0]


def expected_overlap(probability: Tensor, chosen: Tensor) -> Tensor:
    """Give each class's expected intersection of mask and truth, and their expected summed sizes, as (2, classes).

    Both arguments are (classes, ...); ``chosen`` marks the mask. Overlaps of parts add up to that of the whole.
    """
    voxels = tuple(range(1, probability.ndim))
    return torch.stack([(probability * chosen).sum(voxels), (probability + chosen).sum(voxels)])


def overlap_of_logits(logits: Tensor) -> Tensor:
    """Give the foreground's expected overlap in each of (B, classes, H, W), as (2, classes - 1, B), in pixels.

    Every other row and column is enough for it.
    """
    probability = logits[..., ::2, ::2].contiguous().softmax(1).transpose(0, 1)
    chosen = (probability[1:] == probability.amax(0)).float()
    return 4 * expected_overlap(probability[1:].flatten(0, 1), chosen.flatten(0, 1)).unflatten(1, (-1, len(logits)))


def expected_dice(overlap: Tensor) -> float:
    """Give the mean Dice of an :func:`expected_overlap`.

    >>> round(expected_dice(expected_overlap(torch.tensor([[0.9, 0.6, 0.3]]), torch.tensor([[1, 1, 0]]))), 3)
    0.789
    """
    shared, total = overlap
    return float((2 * shared / total.clamp(min=1e-6)).mean())


def confidence_in(foreground: Tensor, labels: Tensor) -> float:
    """Give the expected Dice of labels, by (classes - 1, ...) probabilities."""
    return expected_dice(expected_overlap(foreground, class_shares(labels, range(1, len(foreground) + 1))))
