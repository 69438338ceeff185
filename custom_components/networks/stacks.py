"""Running a network on consecutive slices, whether or not it looks across them.

A network that can has the attribute ``reach``, the number of slices that it sees on each side, and takes stacks
(B, C, H, W, Z). Any other takes slices (N, C, H, W).
"""

import math
from collections.abc import Iterator
from typing import Any

from torch import Tensor

_BATCH_PIXELS = 12 * 128 * 128


def reach_of(network: Any) -> int:
    """Give the slices that a network, or the one that it wraps for distributed training, sees on each side."""
    return getattr(getattr(network, "module", network), "reach", 0)


def as_slices(stacks: Tensor) -> Tensor:
    """Turn (B, C, H, W, Z) into (B * Z, C, H, W)."""
    return stacks.permute(0, 4, 1, 2, 3).flatten(0, 1)


def as_stacks(slices: Tensor, depth: int) -> Tensor:
    """Undo :func:`as_slices`, as a view."""
    return slices.unflatten(0, [-1, depth]).permute(0, 2, 3, 4, 1)


def on_slices(network: Any, slices: Tensor, depth: int) -> Any:
    """Run any network on (N, C, H, W), in which each ``depth`` slices follow one another in a stack."""
    if not reach_of(network):
        return network(slices)
    output = network(as_stacks(slices, depth))
    return as_slices(output) if isinstance(output, Tensor) else output


def batches(depth: int, pixels: int, reach: int) -> Iterator[tuple[slice, slice]]:
    """Split a stack to bound the memory. Gives the slices to run, and which of the results to keep.

    The others are there as neighbours, so that the split changes no result.

    >>> [(run.start, run.stop, kept.start, kept.stop) for run, kept in batches(10, 512 * 512, reach=1)]
    [(0, 6, 0, 5), (4, 10, 1, 6)]
    """
    size = math.ceil(depth / math.ceil(depth / max(_BATCH_PIXELS / pixels, 6 * reach, 1)))
    for start in range(0, depth, size):
        first = max(start - reach, 0)
        yield slice(first, min(start + size + reach, depth)), slice(start - first, start - first + size)
