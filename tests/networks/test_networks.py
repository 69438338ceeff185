import pytest
import torch

from custom_components import BayeSeg, CompactUNet, ResidualStack, UnpaddedUNet
from custom_components.inferers.folding import FoldCache


def small_bayeseg(**options):
    return BayeSeg(*(CompactUNet(1, outputs, (8, 8), (1, 1)) for outputs in (2, 2, 8)), **options)


def small_paper_bayeseg():
    nets = ResidualStack(1, 4), ResidualStack(1, 4, batch_norm=True), UnpaddedUNet(8, width=2)
    return BayeSeg(*nets, z_score=True, contour_adds_image=True, log_variance_offset=0.0)


@pytest.mark.parametrize("make", [CompactUNet, small_bayeseg, small_paper_bayeseg])
@pytest.mark.parametrize("size", [(1, 2), (37, 50), (64, 20)])
def test_any_image_size_works_and_eval_is_repeatable(make, size):
    network, image = make().eval(), torch.rand(2, 1, *size)
    assert network(image).shape == (2, 4, *size)
    assert torch.equal(network(image), network(image))


@pytest.mark.parametrize("make", [CompactUNet, small_bayeseg])
def test_torchscript_matches(make):
    network, image = make().eval(), torch.rand(1, 1, 40, 33)
    torch.testing.assert_close(torch.jit.script(network)(image), network(image))


def test_moderation_keeps_the_labels_and_lowers_the_logits():
    network, image = small_bayeseg().eval(), torch.rand(2, 1, 32, 32)
    mean = network.posteriors(image).label.mean
    assert torch.equal(network(image).argmax(1), mean.argmax(1))
    assert (network(image).abs() < mean.abs()).all()


def test_folding_keeps_the_output_and_follows_the_weights():
    network, cache, image = CompactUNet(), FoldCache(), torch.rand(2, 1, 32, 32)
    for _ in range(2):
        network.train()(image)
        folded = cache.get(network, torch.float32)
        assert folded is cache.get(network, torch.float32)
        assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.folded.modules())
        torch.testing.assert_close(folded(image), network.eval()(image), atol=1e-4, rtol=1e-4)
