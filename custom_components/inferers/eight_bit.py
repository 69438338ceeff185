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

    def forward(self, features: Tensor, step: float = 1.0, zero: int = 0) -> Tensor:
        if features.is_floating_point():
            features, step, zero = _as_bytes(features)
        return torch.ops.onednn.qconv_pointwise(features, step, zero, *self.arguments)


class _Exchange(nn.Module):
    """Bytes cannot hold the neighbours' mean. It and their difference are sums of the lower and the higher one."""

    def __init__(self, exchange: Any, steps: Tensor) -> None:
        super().__init__()
        own, mean, difference = (gather := exchange.gather[0]).weight.detach().chunk(3, dim=1)
        gather.weight = nn.Parameter(torch.cat([own, mean / 2 - difference, mean / 2 + difference], dim=1))
        self.gather, self.give = _Convolution(gather, None, steps), _Convolution(exchange.give, steps, None, "none")

    def forward(self, features: Tensor, before: Tensor, after: Tensor) -> Tensor:
        whole, step, zero = _as_bytes(features)
        own = whole.permute(0, 2, 3, 1)
        first, second = own.index_select(0, before), own.index_select(0, after)
        together = torch.cat([own, first.minimum(second), first.maximum(second)], dim=3)
        return self.give(self.gather(together.permute(0, 3, 1, 2), step, zero)).add_(features)


class _PixelShuffle(nn.Module):
    """Two pixels side by side move as one complex number, which is seven times as fast as torch's own shuffle."""

    def forward(self, logits: Tensor) -> Tensor:
        pairs = torch.view_as_complex(logits.permute(0, 2, 3, 1).unflatten(3, (-1, 2, 2)))
        return torch.view_as_real(pairs.permute(0, 3, 1, 4, 2).contiguous()).flatten(4).flatten(2, 3)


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
    for index, units in enumerate(source.exchanges):
        folded.exchanges[index] = _Exchange(folded.exchanges[index], _steps_after(units.gather))
    coarsest = folded.decoder[0]
    coarsest.narrow, coarsest.merge = (_Convolution(unit[0], None, None) for unit in (coarsest.narrow, coarsest.merge))
    for index, sum_steps in enumerate(reversed(sums.values()), 1):
        after = _steps_after(source.decoder[index].merge)
        folded.decoder[index], steps = _Up(folded.decoder[index], steps, sum_steps, after), after
    folded.head, folded.shuffle = _Convolution(folded.head, steps, None, "none"), _PixelShuffle()


def _as_bytes(features: Tensor) -> tuple[Tensor, float, int]:
    """Scale floats to their own range. Also gives the value of a step, and the byte that stands for 0."""
    low, high = map(float, features.permute(0, 2, 3, 1).aminmax())
    step = max(high - min(low, 0), 1e-9) / (_LARGEST_FEATURE - 1)
    zero = round(-min(low, 0) / step)
    # Torch turns floats into bytes three times as fast by way of 16 bits.
    return torch.add(torch.tensor(zero + 0.5), features, alpha=1 / step).short().byte(), step, zero


def _steps_after(unit: Any) -> Tensor:
    norm = unit[1]
    return (norm.bias + _DEVIATIONS * norm.weight.abs()).detach().clamp(min=1e-3) / _LARGEST_FEATURE
