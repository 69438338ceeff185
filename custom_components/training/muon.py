"""An optimiser that converges in few steps, which is what training on a CPU needs."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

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
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            state = self.state[kernel]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(kernel))
            state["momentum"].lerp_(kernel.grad, 1 - group["momentum"])
            direction = _orthogonalise(kernel.grad.lerp(state["momentum"], group["momentum"]).flatten(1))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.add_(direction.reshape(kernel.shape), alpha=-group["lr"] * 0.2 * max(direction.shape) ** 0.5)
            kernel.grad = None  # AdamW passes over parameters without a gradient
        return super().step(closure)


def _is_hidden_kernel(parameter: Tensor) -> bool:
    return parameter.ndim > 2 and min(len(parameter), parameter[0].numel()) >= _THINNEST_KERNEL


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push all singular values towards 1 with five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = (matrix / (matrix.norm() + 1e-12)).to(choose_dtype("auto", matrix.device))
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrix.dtype)
