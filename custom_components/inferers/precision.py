"""Mixed precision, chosen from the device."""

from typing import Any

import torch
from monai.inferers import Inferer
from torch import Tensor

from custom_components.errors import InputError


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Resolve ``auto``, ``float32`` or ``bfloat16``. Auto takes bfloat16 only where the hardware computes in it."""
    if precision not in ("auto", "float32", "bfloat16"):
        raise InputError(f"The setting precision is {precision!r}; use auto, float32 or bfloat16.")
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


class MixedPrecisionInferer(Inferer):
    """Run the network under autocast on any device, and leave the loss in float32.

    ``SupervisedTrainer``'s own ``amp`` covers CUDA only.
    """

    def __init__(self, precision: str = "auto") -> None:
        self.precision = precision

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Any:
        dtype = choose_dtype(self.precision, inputs.device)
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            output = network(inputs, *args, **kwargs)
        return output.float().contiguous() if isinstance(output, Tensor) else output
