"""A copy of a network that is cheaper to run."""

import copy
import threading
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from custom_components.networks.compact_unet import CompactUNet
from custom_components.networks.stacks import reach_of


@dataclass(frozen=True)
class FoldedNetwork:
    """Takes and gives float32, whatever it computes in. ``source`` is the network that it was made from."""

    source: Any
    folded: Any
    dtype: torch.dtype

    @property
    def reach(self) -> int:
        """See :mod:`stacks`."""
        return reach_of(self.folded)

    def __call__(self, image: Tensor) -> Tensor:
        return self.folded(image.to(self.dtype)).float()


def fold(network: nn.Module, dtype: torch.dtype) -> FoldedNetwork:
    """Copy a network for inference: channels last, in ``dtype``, with batch norms folded into their convolutions."""
    folded = copy.deepcopy(network).eval()
    for unet in [module for module in folded.modules() if isinstance(module, CompactUNet)]:
        unet.drop_idle_exchanges()
    for block in [module for module in folded.modules() if type(module) is nn.Sequential]:
        for index, (first, second) in enumerate(pairwise(list(block))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d) and second.track_running_stats:
                block[index], block[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()
    return FoldedNetwork(network, folded.to(dtype=dtype, memory_format=torch.channels_last), dtype)  # type: ignore[call-overload]


class FoldCache:
    """Keeps the folded copy of the last network seen, until its weights change."""

    _lock = threading.Lock()

    def __init__(self) -> None:
        self._cached: tuple[object, FoldedNetwork] | None = None

    def get(self, network: Any, dtype: torch.dtype) -> FoldedNetwork:
        """Give :func:`fold` of the network as it is now. Any other callable is run as it is."""
        if not isinstance(network, nn.Module):
            return FoldedNetwork(network, network, torch.float32)
        if isinstance(network, nn.parallel.DistributedDataParallel):
            network = network.module
        tensors = chain(network.parameters(), network.buffers())
        key = network, dtype, [(tensor.data_ptr(), tensor._version) for tensor in tensors]
        with self._lock:
            if self._cached is None or self._cached[0] != key:
                self._cached = key, fold(network, dtype)
            return self._cached[1]
