"""Inference that also says where it is unsure."""

import math
from typing import Any

from torch import Tensor

from custom_components.common.settings import as_bool
from custom_components.inferers.folding import FoldedNetwork
from custom_components.inferers.heart_crop import HeartCropInferer
from custom_components.losses.variational import Priors, precisions


class UncertaintyInferer(HeartCropInferer):
    """Add the map ``uncertainty``: the entropy of the class probabilities, scaled to [0, 1].

    Args:
        write_maps: also give a BayeSeg network's contour and basis, and the base-10 logarithms of its noise, line
            and boundary precisions. The boundary map is the least precise class's.
        priors: those that the network was trained with.
        kwargs: see :class:`HeartCropInferer`.
    """

    def __init__(self, write_maps: object = False, priors: Priors | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.write_maps = as_bool(write_maps, "write_maps")
        self.priors = priors or Priors()

    def maps(self, slices: Tensor, logits: Tensor, network: FoldedNetwork) -> dict[str, Tensor]:
        log_probability = logits.log_softmax(1)
        entropy = -(log_probability.exp() * log_probability).sum(1, keepdim=True)
        maps = {"uncertainty": (entropy / math.log(logits.shape[1])).clamp(0, 1)}
        if self.write_maps:
            posteriors = network.source.posteriors(slices, len(slices))
            updates = precisions(posteriors, self.priors)
            maps |= {
                "map_contour": posteriors.contour.mean,
                "map_basis": posteriors.basis.mean,
                "map_precision": updates.noise.log10(),
                "map_line": updates.line.log10(),
                "map_boundary": updates.boundary.amin(1, keepdim=True).log10(),
            }
        return maps
