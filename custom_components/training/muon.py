"""An optimiser that converges in few steps, which is what training on a CPU needs."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from custom_components.common.grouping import group_by
from custom_components.inferers.precision import choose_dtype

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_THINNEST_KERNEL = 24


class ConvMuon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) for the hidden convolutions, and AdamW for everything else.

    A kernel moves along its orthogonalised momentum, scaled to the size of an AdamW step so that one learning
    rate serves both. ``torch.optim.Muon`` accepts matrices only.
    """

    def __init__(self, params: Iterable[nn.Parameter], lr: float, weight_decay: float = 0.05, momentum: float = 0.95):
        trainable = [parameter for parameter in params if parameter.requires_grad]
        kernels = [parameter for parameter in trainable if _is_hidden_kernel(parameter)]
        others = [parameter for parameter in trainable if not _is_hidden_kernel(parameter)]
        groups: list[dict[str, Any]] = [
            {"params": others, "weight_decay": 0.0},
            {"params": kernels, "weight_decay": weight_decay, "momentum": momentum},
        ]
        super().__init__(groups, lr=lr)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[1]
        for kernels in group_by((one for one in group["params"] if one.grad is not None), lambda one: one.shape):
            for kernel in kernels:
                if not self.state[kernel]:
                    self.state[kernel].update(step=torch.zeros(()), momentum=torch.zeros_like(kernel))
            gradients, momenta = [one.grad for one in kernels], [self.state[one]["momentum"] for one in kernels]
            torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
            torch._foreach_lerp_(gradients, momenta, group["momentum"])
            directions = _orthogonalise(torch.stack([gradient.flatten(1) for gradient in gradients]))
            size = group["lr"] * 0.2 * max(directions.shape[1:]) ** 0.5
            torch._foreach_mul_(kernels, 1 - group["lr"] * group["weight_decay"])
            for kernel, direction in zip(kernels, directions, strict=True):
                kernel.sub_(direction.reshape(kernel.shape), alpha=size)
                kernel.grad = None  # AdamW passes over parameters without a gradient
        return super().step(closure)


def _is_hidden_kernel(parameter: Tensor) -> bool:
    return parameter.ndim > 2 and min(len(parameter), parameter[0].numel()) >= _THINNEST_KERNEL


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Push all singular values of (B, M, N) towards 1 with five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(choose_dtype("auto", matrices.device))
    for _ in range(5):
        gram = x.bmm(x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)
