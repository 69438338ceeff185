"""A ``CompactUNet`` whose 3 x 3 convolutions compute in 8-bit integers, twice as fast as in float32 with AVX2."""

from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, the CPU adds two products in 16 bits, which weights of a full 8 bits would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_FEATURE = 255
# How far above its batch norm's mean a feature may lie, in standard deviations, before it is clipped.
_DEVIATIONS = 9


class _Convolution(nn.Module):
    """A convolution with its bias and ReLU. A step is the value of 1 in each channel of 8-bit features.

    Features that have no steps are floats, and an input of floats is scaled to its own range.
    """

    def __init__(self, conv: Any, in_steps: Tensor | None, out_steps: Tensor | None, activation: str = "relu") -> None:
        super().__init__()
        weight, bias = conv.weight.detach(), conv.bias.detach()
        if in_steps is not None:
            weight = weight * in_steps.view(-1, 1, 1)
        if out_steps is not None:
            weight, bias = weight / out_steps.view(-1, 1, 1, 1), bias / out_steps
        scales = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / _LARGEST_WEIGHT
        whole = (weight / scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        layout = conv.stride, conv.padding, conv.dilation, conv.groups
        packed = torch.ops.onednn.qconv_prepack(whole, scales, 1.0, 0, *layout, None)
        output: tuple = 1.0, 0, torch.float32 if out_steps is None else None, activation, [], ""
        self.arguments = packed, scales, torch.zeros(len(scales), dtype=torch.long), bias, *layout, *output

    def forward(self, features: Tensor) -> Tensor:
        step, zero = 1.0, 0
        if features.is_floating_point():
            low, high = map(float, features.permute(0, 2, 3, 1).aminmax())
            step = max(high - min(low, 0), 1e-9) / (_LARGEST_FEATURE - 1)
            zero = round(-min(low, 0) / step)
            features = torch.add(torch.tensor(zero + 0.5), features, alpha=1 / step).to(torch.uint8)
        return torch.ops.onednn.qconv_pointwise(features, step, zero, *self.arguments)


def to_eight_bits(folded: Any, source: Any) -> None:
    """Replace the convolutions of a copy of ``source`` into which the batch norms have been folded.

    The norms tell how large the features get, so no images are needed to calibrate. The first convolution is left
    alone, since it sees the image's own grey levels.
    """
    for depth, (level, units) in enumerate(zip(folded.encoder, source.encoder, strict=True)):
        steps: Tensor | None = None
        for index in range(0 if depth else 1, len(level)):
            after = _steps_after(units[index]) if index < len(level) - 1 else None
            level[index], steps = _Convolution(level[index][0], steps, after), after
    # After the first level of the decoder the slices exchange features, which must be floats.
    steps = _steps_after(source.decoder[-1].merge) if len(source.decoder) > 1 else None
    for up in folded.decoder:
        up.merge = _Convolution(up.merge[0], None, steps if up is folded.decoder[-1] else None)
    folded.head = _Convolution(folded.head, steps, None, "none")


def _steps_after(unit: Any) -> Tensor:
    norm = unit[1]
    return (norm.bias + _DEVIATIONS * norm.weight.abs()).detach().clamp(min=1e-3) / _LARGEST_FEATURE
