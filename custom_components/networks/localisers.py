"""3D networks that map an isotropic axial volume (B, 1, X, Y, Z) to nine numbers.

They are three angles, the shift to the short-axis stack's centre, and the shift that suits the task network. Shifts
are in voxels from the volume's centre.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from custom_components.geometry.rigid import USUAL_LONG_AXIS, euler_from_rotation, rotation_onto


class CompactLocaliser(nn.Module):
    """Let every place vote for the pose, and weigh the votes by attention.

    Unlike a global average, that follows the heart when it moves, which a dozen hearts are too few to teach.
    It starts at the usual long axis.
    """

    def __init__(self, channels: Sequence[int] = (16, 32, 32, 64, 64), strides: Sequence[int] = (2, 2, 1, 2, 1)):
        super().__init__()
        layers: list[nn.Module] = []
        self.stride = 1
        for (before, width), stride in zip(pairwise([1, *channels]), strides, strict=True):
            layers += [nn.Conv3d(before, width, 3, stride, 1, bias=False), nn.BatchNorm3d(width), nn.ReLU(inplace=True)]
            self.stride *= stride
        self.trunk = nn.Sequential(*layers)
        self.head = nn.Conv3d(channels[-1], 10, 1, bias=False)
        nn.init.zeros_(self.head.weight)
        self.usual_rad = nn.Buffer(euler_from_rotation(rotation_onto(torch.tensor([USUAL_LONG_AXIS]))))

    def forward(self, volume: Tensor) -> Tensor:
        votes = self.head(self.trunk(volume)).float()
        attention = votes[:, :1].flatten(2).softmax(2).reshape(votes[:, :1].shape)
        mean = (attention * votes[:, 1:]).sum([2, 3, 4])
        places: list[Tensor] = []
        for axis in range(2, 5):
            share = attention.transpose(axis, 4).sum([1, 2, 3])
            place = torch.arange(share.shape[1]).to(share) * self.stride - (volume.shape[axis] - 1) / 2
            places.append((share * place).sum(1))
        shift = torch.stack(places, dim=1) + self.stride * mean[:, 3:6]
        return torch.cat([self.usual_rad + 0.3 * mean[:, :3], shift, shift.detach() + mean[:, 6:]], dim=1)


class PaperLocaliser(nn.Module):
    """The localiser of Koehler et al., IEEE TMI 2021. The defaults give 3,603,545 parameters.

    It starts at the identity. Its shifts are scaled by half the shortest side, so that they learn as fast as angles.
    """

    def __init__(self, width: int = 16, dropouts: Sequence[float] = (0.3, 0.4, 0.4, 0.5, 0.5)) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(len(dropouts))]
        layers: list[nn.Module] = []
        for (before, after), dropout in zip(pairwise([1, *widths]), dropouts, strict=True):
            layers += [*_unit(before, after), nn.Dropout(dropout), *_unit(after, after), nn.MaxPool3d(2)]
        self.encoder = nn.Sequential(*layers[:-1])
        self.hidden, self.head = nn.Linear(widths[-1], widths[-1]), nn.Linear(widths[-1], 9)
        for module in self.modules():
            if isinstance(module, nn.Conv3d | nn.Linear) and module.bias is not None:
                nn.init.kaiming_normal_(module.weight)
                nn.init.zeros_(module.bias)
        nn.init.normal_(self.head.weight, std=1e-10)

    def forward(self, volume: Tensor) -> Tensor:
        output = self.head(nn.functional.elu(self.hidden(self.encoder(volume).mean([2, 3, 4])))).float()
        return torch.cat([output[:, :3], output[:, 3:] * (min(volume.shape[2:]) / 2)], dim=1)


def _unit(in_channels: int, out_channels: int) -> list[nn.Module]:
    convolution = nn.Conv3d(in_channels, out_channels, 3, padding=1)
    return [convolution, nn.ELU(), nn.BatchNorm3d(out_channels, eps=1e-3, momentum=0.01)]
