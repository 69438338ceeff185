"""Inference with a network that tells scar from healthy wall."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import INFARCT, NO_REFLOW, SCAR, SCAR_LABELS
from custom_components.common.errors import InputError
from custom_components.inferers.folding import FoldedNetwork
from custom_components.inferers.prediction import Prediction
from custom_components.inferers.uncertainty import UncertaintyInferer


class ScarInferer(UncertaintyInferer):
    """Give a mask whose wall includes its scar, and ``scar``: 1 infarct, 2 no-reflow.

    Args:
        labels: the network's classes, which end with ``infarct`` and ``no_reflow``.
        smallest_ml: a connected scar below this is taken for noise.
        kwargs: see :class:`HeartCropInferer`.
    """

    def __init__(self, labels: LabelSet, smallest_ml: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if labels.names[-2:] != SCAR_LABELS.names or "myo" not in labels.names:
            raise InputError("For scar, class_names must hold myo and end with infarct and no_reflow.")
        self.wall, self.smallest_ml = labels.myo, smallest_ml

    def mask_logits(self, logits: Tensor) -> Tensor:
        merged = logits[:, :-2].clone()
        merged[:, self.wall] = torch.logaddexp(merged[:, self.wall], logits[:, -2:].logsumexp(1))
        return merged

    def maps(self, slices: Tensor, logits: Tensor, network: FoldedNetwork) -> dict[str, Tensor]:
        """The two further maps are log odds, so that they interpolate as logits do."""
        return super().maps(slices, self.mask_logits(logits), network) | {
            SCAR: logits[:, -2:].logsumexp(1, keepdim=True) - logits[:, [self.wall]],
            "no_reflow": logits[:, -1:] - logits[:, -2:-1],
        }

    def finish(self, found: Prediction) -> Prediction:
        maps, scar = dict(found.maps), np.zeros_like(found.labels)
        odds, no_reflow_odds = maps.pop(SCAR), maps.pop("no_reflow")
        voxel_ml = abs(np.linalg.det(found.world_from_voxel[:3, :3])) / 1000
        for frame in range(scar.shape[3]):
            scarred = (odds.frame(frame) > 0) & (found.labels[..., frame] == self.wall)
            parts = ndimage.label(scarred, np.ones((3, 3, 3)))[0]
            scarred &= (np.bincount(parts.ravel()) * voxel_ml >= self.smallest_ml)[parts]
            scar[..., frame] = np.where(no_reflow_odds.frame(frame) > 0, NO_REFLOW, INFARCT) * scarred
        return replace(found, maps=maps, scar=scar)
