"""Inference with a network that tells scar from healthy wall."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from custom_components.anatomy.heart import Heart
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import INFARCT, NO_REFLOW, SCAR, grown_from, join_scar, split_scar, without_specks
from custom_components.anatomy.thresholds import Regions, as_deviations
from custom_components.common.errors import InputError
from custom_components.inferers.folding import FoldedNetwork
from custom_components.inferers.prediction import Frames, Prediction
from custom_components.inferers.segmenter import Segmenter
from custom_components.inferers.uncertainty import UncertaintyInferer
from custom_components.io.formats.scan import Scan

_METHODS = ("network", "fwhm", "sd")


class ScarInferer(UncertaintyInferer):
    """Decide first what is wall, then what of it is scar, and then what of that is no-reflow.

    The likeliest of all classes would leave holes in the wall where its three classes share the probability.

    Args:
        labels: the mask's classes. In the network's output and in the result, infarct and no-reflow follow them.
        smallest_ml: a scar needs a connected core of this size that is likelier scar than not. Less is taken for noise.
        temperature: divides the log odds of scar, since a network that is trained on Dice is too sure of itself.
        scar_favour: added to the scar's logit when the wall is drawn, since scar that is as bright as the blood
            beside it is easily left to the cavity.
        kwargs: see :class:`HeartCropInferer`.
    """

    def __init__(
        self,
        labels: LabelSet,
        smallest_ml: float = 0.5,
        temperature: float = 2.5,
        scar_favour: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.labels, self.smallest_ml = labels, smallest_ml
        self.temperature, self.scar_favour = temperature, scar_favour

    def mask_logits(self, logits: Tensor) -> Tensor:
        merged, wall = logits[:, :-2].clone(), self.labels.myo
        merged[:, wall] = torch.logaddexp(merged[:, wall], logits[:, -2:].logsumexp(1) + self.scar_favour)
        return merged

    def maps(self, slices: Tensor, logits: Tensor, network: FoldedNetwork) -> dict[str, Tensor]:
        """The two further maps are log odds, so that they interpolate as logits do."""
        return super().maps(slices, self.mask_logits(logits), network) | {
            SCAR: logits[:, -2:].logsumexp(1, keepdim=True) - logits[:, :-2].logsumexp(1, keepdim=True),
            "no_reflow": logits[:, -1:] - logits[:, -2:-1],
        }

    def predict(self, image: Frames, world_from_voxel: np.ndarray, network: FoldedNetwork) -> Prediction:
        found = super().predict(image, world_from_voxel, network)
        maps, scar = dict(found.maps), np.zeros_like(found.labels)
        odds, no_reflow_odds = maps.pop(SCAR), maps.pop("no_reflow")
        voxel_ml = abs(np.linalg.det(found.world_from_voxel[:3, :3])) / 1000
        for frame in range(scar.shape[3]):
            scarred = self._scarred(odds.frame(frame), found.labels[..., frame] == self.labels.myo, voxel_ml)
            scar[..., frame] = np.where(no_reflow_odds.frame(frame) > 0, NO_REFLOW, INFARCT) * scarred
        return replace(found, labels=join_scar(found.labels, scar, self.labels), maps=maps)

    def _scarred(self, odds: np.ndarray, wall: np.ndarray, voxel_ml: float) -> np.ndarray:
        """Take as many of the likeliest voxels as the probabilities add up to.

        A cut at even odds would shrink a faint scar and swell a large one.
        """
        core = without_specks(wall & (odds > 0), voxel_ml, self.smallest_ml)
        if not core.any():
            return core
        ranked = np.sort(odds[wall].astype(float))
        count = max(round(expit(ranked / self.temperature).sum()), 1)
        return grown_from(core, wall & (odds >= ranked[-count]))


class ScarSegmenter(Segmenter):
    """Part the labels into a mask whose wall includes its scar, and ``scar``: 1 infarct, 2 no-reflow.

    Args:
        labels: the mask's classes.
        method: what makes the scar: ``network``, ``fwhm`` or ``sd``. For a threshold, the network's scar places the
            regions, and is kept as ``network_scar``.
        deviations: the n of n-SD.
        kwargs: see :class:`Segmenter`.
    """

    def __init__(self, labels: LabelSet, method: str = "network", deviations: int = 5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels, self.method, self.deviations = labels, str(method).lower(), as_deviations(deviations)
        if self.method not in _METHODS:
            raise InputError(f"The setting scar_method is {method!r}; use one of {', '.join(_METHODS)}.")

    def __call__(self, item: Mapping[str, Any], scan: Scan) -> Prediction:
        found = super().__call__(item, scan)
        mask, scar = split_scar(found.labels, self.labels)
        if self.method == "network":
            return replace(found, labels=mask, scar=scar)
        heart = Heart.of(scan.voxels, mask, scan.world_from_voxel, scan.slice_positions_mm, self.labels)
        thresholded = np.zeros_like(scar)
        for frame in np.flatnonzero(scar.any(axis=(0, 1, 2))).tolist():
            if (regions := Regions.of(heart, scar, frame)) is None:
                raise InputError("Too little healthy wall shows its grey level. Set scar_method to network.")
            own = regions.by_fwhm() if self.method == "fwhm" else regions.by_deviations(self.deviations)
            heart.crop(thresholded)[..., frame] = own
        return replace(found, labels=mask, scar=thresholded, network_scar=scar)
