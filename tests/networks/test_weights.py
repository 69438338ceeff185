import pytest
import torch
from torch import nn

from custom_components import CompactUNet, load_weights


def small():
    return CompactUNet(channels=(4, 4), depths=(1, 1))


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.", "module._orig_mod."])
def test_weights_that_were_saved_from_a_wrapper_are_loaded(tmp_path, prefix):
    trained, network = small(), small()
    torch.save({"state_dict": trained.state_dict(prefix=prefix)}, tmp_path / "model.pt")
    load_weights(network, tmp_path / "model.pt")
    torch.testing.assert_close(network.state_dict(), trained.state_dict())


def test_a_part_that_is_called_module_keeps_its_name(tmp_path):
    trained, network = (nn.ModuleDict({"module": small()}) for _ in range(2))
    torch.save(nn.DataParallel(trained).state_dict(), tmp_path / "model.pt")
    load_weights(network, tmp_path / "model.pt")
    torch.testing.assert_close(network.state_dict(), trained.state_dict())
