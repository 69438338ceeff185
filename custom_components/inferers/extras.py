"""What an inferer gives: labels, and whatever else the writer needs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from monai.data import MetaTensor
from torch import Tensor

from custom_components.errors import InputError
from custom_components.geometry.volume import Grid

FIELD_OF_VIEW_MM = (20, 1000)


@dataclass(frozen=True)
class Extras:
    """What travels with a prediction, under ``meta["extras"]``.

    Attributes:
        confidence: for each frame, the mean foreground Dice that the network's own probabilities predict.
        maps: (X, Y, Z, frames) images by name, on the grid ``world_from_voxel``.
        short_axis: the grid of the plane that was found in an axial stack.
        doubts: what the user should check.
    """

    confidence: list[float]
    maps: dict[str, np.ndarray]
    world_from_voxel: np.ndarray
    short_axis: Grid | None = None
    doubts: tuple[str, ...] = ()
    ndim = 0

    def item(self) -> Self:
        """Pass for a scalar, since MONAI decollates no other object in the metadata."""
        return self


def as_prediction(labels: Tensor, extras: Extras, inputs: MetaTensor) -> MetaTensor:
    """Give (frames, X, Y, Z) labels the batch axis and the metadata of the inputs."""
    prediction = MetaTensor(labels[None], meta=dict(inputs.meta))
    prediction.meta["extras"], prediction.is_batch = extras, inputs.is_batch
    return prediction


def check_field_of_view(extent_mm: np.ndarray) -> None:
    """Refuse an extent that no scanner gives, before a network's grid is laid over it."""
    low, high = FIELD_OF_VIEW_MM
    if extent_mm.min() < low or extent_mm.max() > high:
        size = " x ".join(f"{side:.4g}" for side in extent_mm)
        raise InputError(
            f"The image measures {size} mm, outside the limits of {low} to {high} mm. "
            "Check the voxel size and its unit in the header."
        )
