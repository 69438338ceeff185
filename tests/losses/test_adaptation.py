import pytest
import torch
from torch import nn

from custom_components import AdaptationLoss, FrozenTask, RandPosedPairs, plane_error_deg
from custom_components.geometry.rigid import euler_from_rotation
from custom_components.geometry.volume import Volume
from custom_components.losses.adaptation import focus_loss, masked_error
from custom_components.training.pairs import Pair
from tests.support.files import AXIAL_STILL, STILL


def volume_of(phantom):
    return Volume.of(
        torch.from_numpy(phantom.image() / 1000).float().movedim(-1, 0), torch.tensor(phantom.world_from_voxel)
    )


@pytest.fixture
def target():
    torch.manual_seed(0)
    axial = volume_of(AXIAL_STILL)
    pair = Pair(axial.coarsened(6), volume_of(STILL).coarsened(6), axial)
    return RandPosedPairs(turn_deg=30, shift_mm=8)([pair, pair])["label"]


def truth_of(target):
    return torch.cat([euler_from_rotation(target.motion[:, :3, :3]), *[target.motion[:, :3, 3]] * 2], dim=1)


def bright_is_heart():
    network = nn.Sequential(nn.Conv2d(1, 2, 1), nn.BatchNorm2d(2), nn.Dropout(0.9))
    network[0].load_state_dict({"weight": torch.tensor([0.0, 12]).view(2, 1, 1, 1), "bias": torch.tensor([0.0, -6])})
    return FrozenTask(network)


def test_the_terms_worked_by_hand():
    assert masked_error(torch.tensor([1.0, 0.2, 0.5]), torch.tensor([0.0, 0.5, 0.5]), 2).item() == pytest.approx(0.06)
    assert focus_loss(torch.tensor([[[0.0, 0.2, 1], [0.95, 0, 0], [0.05, 0.8, 0]]])).item() == pytest.approx(
        1 - 0.95 / 3
    )


@pytest.mark.parametrize("settings", [{"cycle": False}, {"in_plane": False}, {}])
def test_descending_the_image_terms_recovers_the_true_motion(target, settings):
    loss, truth = AdaptationLoss(bright_is_heart(), focus_weight=0, **settings), truth_of(target)
    nine = nn.Parameter(truth + torch.tensor([0.15, -0.12, 0.1, 0.6, -0.5, 0.4, 0, 0, 0]))
    assert plane_error_deg(nine, target) > 8
    optimiser = torch.optim.Adam([nine], 0.02)
    for _ in range(50):
        optimiser.zero_grad()
        loss(nine, target).backward()
        optimiser.step()
    assert plane_error_deg(nine, target) < 2 and (nine - truth)[:, 3:6].abs().max() < 0.3
    assert ("backward" in loss.terms) == settings.get("cycle", True)


def test_the_focus_loss_moves_its_own_shift_through_a_network_that_stays_frozen(target):
    loss = AdaptationLoss(bright_is_heart(), focus_shape=(48, 48, 5)).train()
    before = {name: tensor.clone() for name, tensor in loss.state_dict().items()}
    gradients = []
    for loss.focus_weight in (0, 0.1):
        nine = truth_of(target).requires_grad_()
        loss(nine, target).backward()
        gradients.append(nine.grad)
    assert not gradients[0][:, 6:].any() and gradients[1][:, 6:].all()
    torch.testing.assert_close(gradients[0][:, 3:6], gradients[1][:, 3:6])
    assert not torch.equal(gradients[0][:, :3], gradients[1][:, :3])
    assert all(parameter.grad is None for parameter in loss.parameters())
    assert not any(module.training for module in loss.task.modules())
    torch.testing.assert_close(loss.state_dict(), before, rtol=0, atol=0)
