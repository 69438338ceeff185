"""Loading weights, strictly and safely."""

import pickle
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from custom_components.common.errors import InputError
from custom_components.common.settings import as_path
from custom_components.networks.migration import fit_exchanges

# Checkpoints often hold metrics beside the weights. These build arrays of numbers, and can run no other code.
_ARRAYS: list[Any] = [
    np.ndarray,
    np.dtype,
    np.zeros(0).__reduce__()[0],
    np.float64(0).__reduce__()[0],
    *{type(np.dtype(code)) for code in "?bBhHiIlLqQefd"},
]
_WEIGHT_KEYS = ("model", "network", "net", "state_dict", "model_state_dict")
# DataParallel, DistributedDataParallel and torch.compile each put this before the names of what they wrap.
_WRAPPERS = re.compile(r"(?<![^.])((module|_orig_mod)\.)+")


def load_weights(network: nn.Module, path: object, *, within: str = "", leading_outputs: bool = False) -> None:
    """Load a state dict, bare or in a checkpoint, from whichever device saved it. A path of None loads nothing.

    Args:
        within: the file may also be that of a larger network, which holds this one under that name.
        leading_outputs: a layer may have more outputs than were saved, as for an added class, and the further ones
            stay as they are.
    """
    if path is None:
        return
    file = as_path(path, "weights")
    if not file.is_file():
        raise InputError(f"There are no weights at {path}. Check bundle_root and weights.")
    try:
        saved = _unwrapped(_read(file), network)
        part = {name.removeprefix(f"{within}."): saved[name] for name in saved if name.startswith(f"{within}.")}
        saved = fit_exchanges(network, part or saved)
        network.load_state_dict(_widened(saved, network) if leading_outputs else saved)
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"The weights in {path} are damaged or do not fit network_def: {cause}") from error


def _read(file: Any) -> Mapping[str, Tensor]:
    try:
        with torch.serialization.safe_globals(_ARRAYS):
            saved = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{file} is damaged, or holds objects that cannot be loaded safely. "
            "Save the weights alone, with torch.save(network.state_dict(), path)."
        ) from error
    return next((saved[key] for key in _WEIGHT_KEYS if isinstance(saved.get(key), Mapping)), saved)


def _unwrapped(saved: Mapping[str, Tensor], network: nn.Module) -> dict[str, Tensor]:
    """A network may have a part of its own that is called ``module``."""
    own = {_WRAPPERS.sub("", name): name for name in network.state_dict()}
    return {own.get(bare := _WRAPPERS.sub("", name), bare): tensor for name, tensor in saved.items()}


def _widened(saved: Mapping[str, Tensor], network: nn.Module) -> dict[str, Tensor]:
    """A network whose last layer has several runs of outputs by class gives their number as ``output_groups``."""
    widened = dict(saved)
    for name, own in network.state_dict().items():
        if name in saved and own.ndim and len(own) > len(saved[name]):
            groups = getattr(network, "output_groups", 1)
            fresh, known = own.cpu().unflatten(0, (groups, -1)), saved[name].unflatten(0, (groups, -1))
            widened[name] = torch.cat([known, fresh[:, known.shape[1] :]], dim=1).flatten(0, 1)
    return widened
