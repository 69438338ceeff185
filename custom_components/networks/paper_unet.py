"""The short-axis U-Net of Koehler et al., IEEE TMI 2021."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def _convolution(in_channels: int, out_channels: int) -> list[nn.Module]:
    convolution = nn.Conv2d(in_channels, out_channels, 3, padding=1)
    nn.init.kaiming_normal_(convolution.weight)
    return [convolution, nn.ELU()]


def _block(in_channels: int, out_channels: int, dropout: float) -> nn.Sequential:
    first, second = (
        [*_convolution(channels, out_channels), nn.BatchNorm2d(out_channels, eps=1e-3, momentum=0.01)]
        for channels in (in_channels, out_channels)
    )
    return nn.Sequential(*first, nn.Dropout(dropout), *second)


class _Up(nn.Module):
    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.enlarge = nn.Sequential(nn.Upsample(scale_factor=2.0), *_convolution(2 * channels, channels))
        self.block = _block(2 * channels, channels, dropout)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.block(torch.cat([self.enlarge(coarse), skip], dim=1))


class PaperUNet(nn.Module):
    """Map (B, 1, H, W), with sides that are multiples of 16, to logits. The defaults give 19,423,492 parameters."""

    def __init__(self, out_channels: int = 4, width: int = 48, dropouts: Sequence[float] = (0.3, 0.4, 0.4, 0.5, 0.5)):
        super().__init__()
        widths = [width * 2**level for level in range(len(dropouts))]
        self.encoder = nn.ModuleList(_block(*level) for level in zip([1, *widths], widths, dropouts, strict=False))
        self.decoder = nn.ModuleList(_Up(*level) for level in zip(widths[-2::-1], dropouts[-2::-1], strict=True))
        self.head = nn.Conv2d(width, out_channels, 1)
        nn.init.xavier_uniform_(self.head.weight)
        for module in self.modules():
            if isinstance(module, nn.Conv2d) and module.bias is not None:
                nn.init.zeros_(module.bias)

    def forward(self, image: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.encoder:
            skips.append(block(functional.max_pool2d(skips[-1], 2) if len(skips) > 0 else image))
        features = skips.pop()
        for up in self.decoder:
            features = up(features, skips.pop())
        return self.head(features)
