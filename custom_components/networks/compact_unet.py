"""The default segmentation network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from custom_components.networks.stacks import as_slices, as_stacks


def conv_unit(in_channels: int, out_channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm and ReLU, in the order that lets inference fold the norm away."""
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


class _Up(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.narrow = conv_unit(in_channels, out_channels, kernel=1)
        self.merge = conv_unit(out_channels, out_channels)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.merge(functional.interpolate(self.narrow(coarse), scale_factor=2.0).add_(skip))


class _Exchange(nn.Module):
    """Add to each slice's features what its two neighbours hold, whichever way the stack runs.

    It starts as the identity. At the end of a stack, a slice is its own neighbour.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gather = conv_unit(3 * width, width, kernel=1)
        self.give = nn.Conv2d(width, width, 1, bias=False)
        nn.init.zeros_(self.give.weight)

    def forward(self, features: Tensor, before: Tensor, after: Tensor) -> Tensor:
        own = features.permute(0, 2, 3, 1)
        first, second = own.index_select(0, before), own.index_select(0, after)
        together = torch.cat([own, (first + second).mul_(0.5), (first - second).abs()], dim=3)
        return features + self.give(self.gather(together.permute(0, 3, 1, 2)))


class CompactUNet(nn.Module):
    """A U-Net that does no arithmetic at full resolution: 2 x 2 pixels travel as four channels.

    Maps stacks (B, in_channels, H, W, Z), or lone slices (B, in_channels, H, W), of any size to logits with
    ``out_channels``.

    Args:
        channels: width of each level, from half resolution down.
        depths: convolutions in each encoder level.
        neighbours: let a stack's slices exchange features at the two coarsest levels, which helps to tell where a
            ventricle ends.
        lone_prob: share of stacks whose slices are kept apart in training, so that lone slices work too.
    """

    def __init__(
        self,
        in_channels: int = 1,
        out_channels: int = 4,
        channels: Sequence[int] = (32, 48, 96, 128),
        depths: Sequence[int] = (2, 2, 3, 4),
        neighbours: bool = True,
        lone_prob: float = 0.1,
    ) -> None:
        super().__init__()
        self.multiple = 2 ** len(channels)
        inputs = [4 * in_channels, *channels[:-1]]
        self.encoder = nn.ModuleList(
            nn.Sequential(
                conv_unit(before, width, stride=2 if level else 1), *(conv_unit(width, width) for _ in range(depth - 1))
            )
            for level, (before, width, depth) in enumerate(zip(inputs, channels, depths, strict=True))
        )
        self.decoder = nn.ModuleList(_Up(*pair) for pair in zip(channels[:0:-1], channels[-2::-1], strict=True))
        self.head = nn.Conv2d(channels[0], 4 * out_channels, 3, padding=1)
        self.shuffle = nn.PixelShuffle(2)
        self.channels, self.lone_prob = tuple(channels), lone_prob
        self.set_neighbours(neighbours)

    @torch.jit.unused
    def set_neighbours(self, neighbours: bool) -> None:
        """Give the network new exchanges, or none."""
        widths = [self.channels[level] for level in (-2, -1, -1, -2)] if neighbours else []
        self.exchanges = nn.ModuleList(_Exchange(width) for width in widths)
        self.exchanges.to(self.head.weight).requires_grad_(self.head.weight.requires_grad).train(self.training)
        self.reach = len(widths)

    def forward(self, image: Tensor) -> Tensor:
        if image.dim() == 5:
            return as_stacks(self._segment(as_slices(image), image.shape[4]), image.shape[4])
        return self._segment(image, 1)

    def _segment(self, slices: Tensor, depth: int) -> Tensor:
        height, width = slices.shape[2], slices.shape[3]
        padded = functional.pad(slices, [0, -width % self.multiple, 0, -height % self.multiple])
        features = functional.pixel_unshuffle(padded, 2).contiguous(memory_format=torch.channels_last)
        before, after = self._neighbours(slices, depth)
        skips = []
        for level, down in enumerate(self.encoder):
            features = down(features)
            if level == len(self.encoder) - 2:
                features = self._exchange(features, before, after, [0])
            skips.append(features)
        features = self._exchange(skips.pop(), before, after, [1, 2])
        for level, up in enumerate(self.decoder):
            features = up(features, skips.pop())
            if level == 0:
                features = self._exchange(features, before, after, [3])
        return self.shuffle(self.head(features))[:, :, :height, :width]

    def _exchange(self, features: Tensor, before: Tensor, after: Tensor, which: list[int]) -> Tensor:
        for index, exchange in enumerate(self.exchanges):  # TorchScript cannot index modules with a variable
            if index in which:
                features = exchange(features, before, after)
        return features

    def _neighbours(self, slices: Tensor, depth: int) -> tuple[Tensor, Tensor]:
        own = torch.arange(slices.shape[0], device=slices.device).view(-1, depth)
        step = torch.ones_like(own[:, :1])
        if self.training and self.reach > 0:
            step = (torch.rand(step.shape, device=step.device) >= self.lone_prob).to(step)
        return torch.maximum(own - step, own[:, :1]).flatten(), torch.minimum(own + step, own[:, -1:]).flatten()
