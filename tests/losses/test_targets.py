"""Every public loss takes class indices as well as class shares."""

import pytest
import torch
from monai.losses import DiceCELoss
from torch.nn import functional

from custom_components import BayeSegLoss, BceDiceLoss, EvidenceBoundLoss, InputError
from custom_components.networks.probabilistic_unet import Draw
from tests.losses.test_losses import reference_case

_, POSTERIORS, SHARES = reference_case(2)
LOGITS, INDICES = POSTERIORS.label.sample, SHARES.argmax(1, keepdim=True)
DRAW = Draw(LOGITS, torch.ones(2))
LOSSES = [
    (BayeSegLoss(), POSTERIORS),
    (BayeSegLoss(DiceCELoss(softmax=True)), POSTERIORS),
    (BayeSegLoss(DiceCELoss(softmax=True, to_onehot_y=True)), POSTERIORS),
    (EvidenceBoundLoss(DiceCELoss(softmax=True)), DRAW),
    (BceDiceLoss(), LOGITS),
]


@pytest.mark.parametrize(("loss", "prediction"), LOSSES)
@pytest.mark.parametrize("target", [INDICES, INDICES.float(), INDICES[:, 0].byte(), SHARES.long()])
def test_each_form_of_a_label_gives_the_same_loss(loss, prediction, target):
    torch.testing.assert_close(loss(prediction, target), loss(prediction, SHARES))


@pytest.mark.parametrize(("loss", "prediction"), LOSSES)
@pytest.mark.parametrize("target", [INDICES + 1, INDICES / 2, SHARES[:, 1:], functional.pad(INDICES, [0, 1])])
def test_any_other_label_is_refused(loss, prediction, target):
    with pytest.raises(InputError, match="class indices"):
        loss(prediction, target)
