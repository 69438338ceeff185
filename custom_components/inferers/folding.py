"""A copy of a network that is cheaper to run."""

import copy
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

from custom_components.inferers.eight_bit import to_eight_bits
from custom_components.networks.stacks import reach_of


class FoldedNetwork(nn.Module):
    """A network in eval mode: channels last, in ``dtype``, with batch norms folded into their convolutions.

    It takes and gives float32, whatever it computes in. ``source`` is the network that it was made from. Any other
    callable than a module is run as it is. ``torch.int8`` needs a ``CompactUNet``.
    """

    def __init__(self, network: Any, dtype: torch.dtype) -> None:
        super().__init__()
        if isinstance(network, nn.parallel.DistributedDataParallel):
            network = network.module
        self.source, self.reach = network, reach_of(network)
        self.dtype = dtype if isinstance(network, nn.Module) and dtype.is_floating_point else torch.float32
        self.folded: Any = _fold(network, self.dtype) if isinstance(network, nn.Module) else network
        if dtype == torch.int8:
            to_eight_bits(self.folded, network)

    def forward(self, image: Tensor) -> Tensor:
        return self.folded(image.to(self.dtype)).float()


def _fold(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    folded = copy.deepcopy(network).eval()
    for block in [module for module in folded.modules() if type(module) is nn.Sequential]:
        for index, (first, second) in enumerate(pairwise(list(block))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d) and second.track_running_stats:
                statistics: Any = second.running_mean, second.running_var, second.eps, second.weight, second.bias
                first.weight, first.bias = fuse_conv_bn_weights(first.weight, first.bias, *statistics)
                block[index + 1] = nn.Identity()
    return folded.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
