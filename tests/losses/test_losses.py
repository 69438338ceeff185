import json
import math
from pathlib import Path

import pytest
import torch
from torch.nn import functional

from custom_components import BayeSegLoss, BceDiceLoss, MixedPrecisionInferer, Priors
from custom_components.losses.variational import precisions
from custom_components.networks.bayeseg import Posteriors, gaussian
from tests.networks.test_networks import small_bayeseg, small_paper_bayeseg

# Reference values from the arithmetic of the BayeSeg authors' MICCAI 2022 loss, in float64.
CASE = json.loads(Path(__file__).with_name("bayeseg_loss_case.json").read_text())


def assert_matches(actual, expected):
    expected = torch.tensor(expected, dtype=torch.float64)
    torch.testing.assert_close(actual.reshape(expected.shape), expected, rtol=1e-9, atol=1e-12)


def reference_case(batch):
    inputs = {k: torch.tensor(v[:batch], dtype=torch.float64, requires_grad=True) for k, v in CASE["inputs"].items()}
    parts = (
        gaussian(*(inputs[f"{name}_{part}"] for part in ("mean", "logvar_raw", "noise")))
        for name in ("contour", "basis", "label")
    )
    target = functional.one_hot(inputs["target"].long(), 3).movedim(-1, 1).double()
    return inputs, Posteriors(inputs["image"], *parts), target


@pytest.mark.parametrize(("batch", "section"), [(2, "expected"), (1, "expected_first_image_only")])
def test_every_term_matches_the_reference(batch, section):
    _, posteriors, target = reference_case(batch)
    loss = BayeSegLoss(contour_variance_weight=batch)
    total = loss(posteriors, target)
    terms = {"total": total, "cross_entropy": loss.terms.pop("segmentation"), "variational": sum(loss.terms.values())}
    for name, expected in CASE[section]["terms"].items():
        assert_matches((terms | loss.terms)[name], expected)
    assert_matches(precisions(posteriors, Priors()).noise.sum(), CASE[section]["normaliser"])


def test_every_update_and_gradient_matches_the_reference():
    inputs, posteriors, target = reference_case(2)
    updates, maps = precisions(posteriors, Priors()), CASE["expected"]["maps"]
    assert_matches(updates.noise, maps["rho"])
    assert_matches(updates.line, maps["upsilon"])
    assert_matches(updates.class_weight * updates.boundary, maps["c_times_omega"])
    assert_matches(updates.class_weight[:, -1], maps["c_last_class"])
    BayeSegLoss(contour_variance_weight=2)(posteriors, target).backward()
    for name, expected in CASE["expected"]["grad_total"].items():
        assert_matches(inputs[name].grad, expected)


@pytest.mark.parametrize("make", [small_bayeseg, small_paper_bayeseg])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("brightness", [0, 1])
def test_the_loss_is_finite_on_blank_slices_and_empty_labels_and_under_autocast(make, precision, brightness):
    network, target = make(), torch.zeros(2, 4, 24, 24)
    target[:, 0] = 1
    posteriors = MixedPrecisionInferer(precision)(brightness * torch.rand(2, 2, 24, 24), network)
    with torch.autocast("cpu", enabled=precision == "bfloat16"):
        total = BayeSegLoss(consistency_weight=1)(posteriors, target)
    total.backward()
    assert total.dtype == torch.float32 and total.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize(("sign", "expected"), [(1, 0), (-1, 2)])
def test_consistency_asks_for_the_source_contrast(sign, expected):
    _, posteriors, target = reference_case(2)
    loss = BayeSegLoss(variational_weight=0, consistency_weight=3)
    total = loss(posteriors._replace(source=sign * 5 * posteriors.contour.mean + 1), target)
    assert (total - loss.terms["segmentation"]).item() == pytest.approx(3 * expected, abs=1e-9)


@pytest.mark.parametrize("weight", [0, 0.5])
def test_bce_dice_on_values_worked_by_hand(weight):
    target = torch.eye(4).view(1, 4, 2, 2)
    bce, dice = -(math.log(1 / 4) + 3 * math.log(3 / 4)) / 4, (2 / 4 + 1) / (1 + 1 + 1)
    assert BceDiceLoss(weight)(torch.zeros(1, 4, 2, 2), target).item() == pytest.approx(weight * bce + 1 - dice)
