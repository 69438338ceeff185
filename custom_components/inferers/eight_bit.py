"""A ``CompactUNet`` whose convolutions compute in 8-bit integers, twice as fast as in float32 with AVX2."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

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
        weight = conv.weight.detach()
        bias = torch.zeros(len(weight)) if conv.bias is None else conv.bias.detach()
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
            # Torch turns floats into bytes three times as fast by way of 16 bits.
            features = torch.add(torch.tensor(zero + 0.5), features, alpha=1 / step).short().byte()
        return torch.ops.onednn.qconv_pointwise(features, step, zero, *self.arguments)


class _Up(nn.Module):
    """A level of the decoder. Both terms of its sum come in the same steps, and the sum stops at the largest byte."""

    def __init__(self, up: Any, in_steps: Tensor | None, sum_steps: Tensor, out_steps: Tensor) -> None:
        super().__init__()
        self.narrow = _Convolution(up.narrow[0], in_steps, sum_steps)
        self.merge = _Convolution(up.merge[0], sum_steps, out_steps)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.merge(functional.interpolate(self.narrow(coarse), scale_factor=2.0).minimum(~skip).add_(skip))


def to_eight_bits(folded: Any, source: Any) -> None:
    """Replace the convolutions of a copy of ``source`` into which the batch norms have been folded.

    The norms tell how large the features get, so no images are needed to calibrate. Features stay bytes, except
    between the two coarsest levels' parts, where the slices' exchanges add to them.
    """
    fine = zip(source.encoder, source.decoder[:0:-1], strict=False)
    sums = {depth: _steps_after(units[-1]) + _steps_after(up.narrow) for depth, (units, up) in enumerate(fine)}
    steps: Tensor | None = None
    for depth, (level, units) in enumerate(zip(folded.encoder, source.encoder, strict=True)):
        for index, after in enumerate([*map(_steps_after, units[:-1]), sums.get(depth)]):
            level[index], steps = _Convolution(level[index][0], steps, after), after
    for exchange, units in zip(folded.exchanges, source.exchanges, strict=True):
        exchange.gather = _Convolution(exchange.gather[0], None, between := _steps_after(units.gather))
        exchange.give = _Convolution(exchange.give, between, None, "none")
    folded.decoder[0].merge = _Convolution(folded.decoder[0].merge[0], None, None)
    for index, sum_steps in enumerate(reversed(sums.values()), 1):
        after = _steps_after(source.decoder[index].merge)
        folded.decoder[index], steps = _Up(folded.decoder[index], steps, sum_steps, after), after
    folded.head = _Convolution(folded.head, steps, None, "none")


def _steps_after(unit: Any) -> Tensor:
    norm = unit[1]
    return (norm.bias + _DEVIATIONS * norm.weight.abs()).detach().clamp(min=1e-3) / _LARGEST_FEATURE
