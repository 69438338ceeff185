import pytest
import torch

from custom_components import CompactUNet, bundle_path, load_weights
from custom_components.inferers.folding import FoldedNetwork
from custom_components.inferers.precision import fastest_dtype
from tests.support.files import STILL, overlap
from tests.support.running import SAX

pytestmark = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="The CPU lacks AVX2.")


def test_the_shipped_network_gives_nearly_the_same_labels_in_eight_bits():
    load_weights(network := CompactUNet(), bundle_path(SAX) / "models" / "model.pt")
    image = torch.from_numpy(STILL.image()[..., 0]).float()[None, None]
    with torch.no_grad():
        exact, coarse = (FoldedNetwork(network, one)(image / image.max()) for one in (torch.float32, torch.int8))
    assert 0 < (exact - coarse).abs().mean() < 0.03 * exact.abs().mean()
    assert overlap(coarse.argmax(1).numpy(), exact.argmax(1).numpy()) > 0.99


def test_only_auto_and_only_the_default_network_take_them(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    cpu, network = torch.device("cpu"), CompactUNet()
    assert fastest_dtype("auto", cpu, network) == torch.int8
    assert fastest_dtype("float32", cpu, network) == torch.float32
    assert fastest_dtype("auto", cpu, torch.nn.Sequential(network)) == torch.float32
