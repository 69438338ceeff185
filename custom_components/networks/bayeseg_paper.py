"""The three networks of Gao et al., MICCAI 2022. With their defaults they hold 26,946,484 parameters."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Residual(nn.Module):
    def __init__(self, width: int, batch_norm: bool) -> None:
        super().__init__()
        first, second = (
            [nn.Conv2d(width, width, 3, padding=1), *([nn.BatchNorm2d(width)] if batch_norm else [])] for _ in range(2)
        )
        self.change = nn.Sequential(*first, nn.ReLU(), *second)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.change(features)


class ResidualStack(nn.Module):
    """Map a slice to a mean and a log-variance: the contour net, or with 6 blocks and batch norm the basis net."""

    def __init__(self, blocks: int = 10, width: int = 64, batch_norm: bool = False) -> None:
        super().__init__()
        first, last = nn.Conv2d(1, width, 3, padding=1), nn.Conv2d(width, 2, 3, padding=1)
        for end in (first, last):
            nn.init.kaiming_normal_(end.weight).detach().mul_(0.1)
            nn.init.zeros_(end.get_parameter("bias"))
        middle = [_Residual(width, batch_norm) for _ in range(blocks)]
        self.layers = nn.Sequential(first, nn.LeakyReLU(0.1), *middle, nn.LeakyReLU(0.1), last)

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(image)


def _slow_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.01)


def _unpadded_pair(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(in_channels, out_channels, 3), nn.ReLU(), nn.BatchNorm2d(out_channels)),
        *(nn.Conv2d(out_channels, out_channels, 3), nn.ReLU(), _slow_norm(out_channels)),
    )


class _Up(nn.Module):
    def __init__(self, channels: int, carried: int) -> None:
        super().__init__()
        convolution = nn.Conv2d(2 * channels, carried, 3, padding=1)
        self.enlarge = nn.Sequential(nn.Upsample(scale_factor=2.0), convolution, nn.ReLU(), _slow_norm(carried))
        self.block = _unpadded_pair(carried + channels, channels)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        enlarged = self.enlarge(coarse)
        trim = (skip.shape[2] - enlarged.shape[2]) // 2
        return self.block(torch.cat([enlarged, skip[:, :, trim:-trim, trim:-trim]], dim=1))


class UnpaddedUNet(nn.Module):
    """The label net, or with 4 outputs the paper's plain U-Net. Maps (B, 1, H, W) of any size to (B, C, H, W)."""

    def __init__(self, out_channels: int = 8, width: int = 64) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(5)]
        self.encoder = nn.ModuleList(_unpadded_pair(*pair) for pair in zip([1, *widths], widths, strict=False))
        # The authors' two deepest enlargements carry only four channels.
        carried = (4, 4, widths[1], widths[0])
        self.decoder = nn.ModuleList(_Up(*level) for level in zip(widths[-2::-1], carried, strict=True))
        self.head = nn.Sequential(nn.Conv2d(width, out_channels, 1), _slow_norm(out_channels))

    def forward(self, image: Tensor) -> Tensor:
        height, width = image.shape[2], image.shape[3]
        # The convolutions eat 92 pixels of each side, and the poolings need sides of the form 16 n + 4.
        features = functional.pad(image, [92, 92 + (4 - width) % 16, 92, 92 + (4 - height) % 16])
        skips: list[Tensor] = []
        for block in self.encoder:
            skips.append(block(functional.max_pool2d(skips[-1], 2) if len(skips) > 0 else features))
        features = skips.pop()
        for up in self.decoder:
            features = up(features, skips.pop())
        return self.head(features)[:, :, :height, :width]
