"""Keeping, through a fine-tune, the structures that its labels lack."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import nn

from custom_components.anatomy.labels import LabelSet
from custom_components.networks.stacks import on_slices
from custom_components.networks.weights import load_weights
from custom_components.training.random_crops import with_background
from custom_components.transforms.stack import Data


class KeepUndrawn:
    """Let the starting weights draw, in each batch's background, the classes that no training case has.

    Nothing else holds such a class in place: without this, labels of the LV alone make the RV shrink.
    """

    def __init__(
        self, network: nn.Module, weights: object, cases: Sequence[Mapping[str, Any]], labels: LabelSet
    ) -> None:
        drawn = {value for case in cases for value in labels.drawn(case.get("labelled"))}
        self.undrawn = [one.value for one in labels if one.value not in drawn] if weights else []
        if self.undrawn:
            load_weights(start := deepcopy(network), weights, leading_outputs=True)
            self.start = start.eval()

    @torch.no_grad()
    def __call__(self, batch: Data) -> Data:
        if not self.undrawn:
            return batch
        image, label, known = batch["image"], batch["label"].clone(), batch["known"].clone()
        found = on_slices(self.start.to(image.device), image, batch["run_length"]).max(dim=1).indices
        for value in self.undrawn:
            label[:, value], known[:, value] = label[:, 0] * (found == value), True
        return {**batch, "label": with_background(label[:, 1:]), "known": known}
