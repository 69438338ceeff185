"""The default 2D segmentation network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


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
        return self.merge(functional.interpolate(self.narrow(coarse), scale_factor=2.0) + skip)


class CompactUNet(nn.Module):
    """A U-Net that does no arithmetic at full resolution: 2 x 2 pixels travel as four channels.

    Maps (B, in_channels, H, W) of any size to logits (B, out_channels, H, W).

    Args:
        channels: width of each level, from half resolution down.
        depths: convolutions in each encoder level.
    """

    def __init__(
        self,
        in_channels: int = 1,
        out_channels: int = 4,
        channels: Sequence[int] = (32, 48, 96, 128),
        depths: Sequence[int] = (2, 2, 3, 4),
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

    def forward(self, image: Tensor) -> Tensor:
        height, width = image.shape[2], image.shape[3]
        padded = functional.pad(image, [0, -width % self.multiple, 0, -height % self.multiple])
        features = functional.pixel_unshuffle(padded, 2).contiguous(memory_format=torch.channels_last)
        skips = []
        for level in self.encoder:
            features = level(features)
            skips.append(features)
        skips.pop()
        for up in self.decoder:
            features = up(features, skips.pop())
        return functional.pixel_shuffle(self.head(features), 2)[:, :, :height, :width]
