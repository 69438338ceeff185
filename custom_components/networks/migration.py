"""Weights of format 1, in which a ``CompactUNet`` may hold exchanges that it never used, or lack them."""

from collections.abc import Iterator, Mapping

from torch import Tensor, nn

from custom_components.networks.compact_unet import CompactUNet


def fit_exchanges(network: nn.Module, saved: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Give weights that load into the network and segment as they did.

    Exchanges that the file lacks start as the identity. Those that the network lacks are dropped if they are still
    the identity, and added to it if they were trained.
    """
    fitted = dict(saved)
    for unet, prefix, held in _unets(network, saved):
        if bool(held) == bool(unet.reach):
            continue
        if not held:
            own = unet.exchanges.state_dict(prefix=prefix)
            fitted |= {name: tensor * 0 if name.endswith("give.weight") else tensor for name, tensor in own.items()}
        elif _trained(held):
            unet.set_neighbours(True)
        else:
            fitted = {name: tensor for name, tensor in fitted.items() if name not in held}
    return fitted


def drop_untrained_exchanges(network: nn.Module, saved: Mapping[str, Tensor]) -> None:
    """Take from the network the exchanges that did not train along with ``saved``."""
    for unet, _, held in _unets(network, saved):
        if unet.reach and not _trained(held):
            unet.set_neighbours(False)


def _unets(network: nn.Module, saved: Mapping[str, Tensor]) -> Iterator[tuple[CompactUNet, str, dict[str, Tensor]]]:
    """Give each U-Net, how the names of its exchanges' weights begin, and those weights."""
    for path, unet in [(path, one) for path, one in network.named_modules() if isinstance(one, CompactUNet)]:
        prefix = f"{path}.exchanges.".lstrip(".")
        yield unet, prefix, {name: tensor for name, tensor in saved.items() if name.startswith(prefix)}


def _trained(exchanges: Mapping[str, Tensor]) -> bool:
    return any(tensor.any() for name, tensor in exchanges.items() if name.endswith("give.weight"))
