"""Mixed precision, chosen from the device."""

from typing import Any

import torch
from monai.inferers import Inferer
from torch import Tensor

from custom_components.common.errors import InputError
from custom_components.losses.partial import merge_unknown
from custom_components.networks.bayeseg import Posteriors
from custom_components.networks.compact_unet import CompactUNet
from custom_components.networks.probabilistic_unet import Draw
from custom_components.networks.stacks import on_slices


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Resolve ``auto``, ``float32`` or ``bfloat16``. Auto takes bfloat16 only where the hardware computes in it."""
    if precision not in ("auto", "float32", "bfloat16"):
        raise InputError(f"The setting precision is {precision!r}; use auto, float32 or bfloat16.")
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        with torch.cuda.device(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def fastest_dtype(precision: str, device: torch.device, network: Any) -> torch.dtype:
    """The same for segmenting, where ``auto`` takes 8-bit integers before float32 if the CPU and the network allow."""
    dtype = choose_dtype(precision, device)
    fits = type(network) is CompactUNet and device.type == "cpu" and torch.backends.mkldnn.is_available()
    if (precision, dtype) == ("auto", torch.float32) and fits and torch.cpu.get_capabilities().get("avx2"):
        return torch.int8
    return dtype


class MixedPrecisionInferer(Inferer):
    """Run the network under autocast on any device, and leave the loss in float32.

    ``SupervisedTrainer``'s own ``amp`` covers CUDA only.

    Args:
        run_length: the batch is made of runs of this many consecutive slices.
    """

    def __init__(self, precision: str = "auto", run_length: int = 1) -> None:
        self.precision = precision
        self.run_length = run_length

    def __call__(self, inputs: Tensor, network: Any, known: Tensor | None = None, *args: Any, **kwargs: Any) -> Any:
        """Run a batch. ``known`` marks the classes that each label holds; see :func:`merge_unknown`."""
        dtype = choose_dtype(self.precision, inputs.device)
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            output = on_slices(network, inputs, self.run_length) if self.run_length > 1 else network(inputs)
        if isinstance(output, Posteriors) and known is not None:
            return output._replace(label=output.label._replace(sample=merge_unknown(output.label.sample, known)))
        if isinstance(output, Draw) and known is not None:
            return output._replace(logits=merge_unknown(output.logits, known))
        if not isinstance(output, Tensor):
            return output
        return output.float().contiguous() if known is None else merge_unknown(output.float().contiguous(), known)
