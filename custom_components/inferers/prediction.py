"""What an inferer finds in one case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
import torch
from monai.data import MetaTensor
from monai.inferers import Inferer

from custom_components.common.cores import on_free_cores
from custom_components.common.errors import InputError
from custom_components.geometry.patches import Patches
from custom_components.geometry.volume import Grid
from custom_components.transforms.postprocess import LONG_AXIS
from custom_components.transforms.stack import affine_of

FIELD_OF_VIEW_MM = (20, 1000)
_UNSURE_MM2 = 150.0


class Frames(Protocol):
    """A (frames, X, Y, Z) image: a tensor, or something that makes each frame on demand."""

    @property
    def shape(self) -> torch.Size: ...

    def __len__(self) -> int: ...

    def __getitem__(self, frame: int, /) -> torch.Tensor: ...


@dataclass(frozen=True)
class Prediction:
    """Labels, and what else the network knew.

    Attributes:
        labels: uint8 (X, Y, Z, frames) on the grid ``world_from_voxel``.
        confidence: for each frame, the mean foreground Dice that the network's own probabilities predict.
        maps: images by name, on the same grid.
        scar: coded by ``SCAR_LABELS``, on that grid too, if any was sought.
        network_scar: the network's own, if a threshold made ``scar``.
        short_axis: the grid of the plane that was found in an axial stack.
        flags: what the user should check.
        unsure: where the network hesitated over much of a structure; see :func:`unsure_slices`.
    """

    labels: np.ndarray
    world_from_voxel: np.ndarray
    confidence: list[float]
    maps: dict[str, Patches] = field(default_factory=dict)
    scar: np.ndarray | None = None
    network_scar: np.ndarray | None = None
    short_axis: Grid | None = None
    flags: tuple[str, ...] = ()
    unsure: list[dict[str, Any]] = field(default_factory=list)

    def as_tensor(self, image: MetaTensor) -> MetaTensor:
        """Give the labels as (frames, X, Y, Z), with the metadata and any batch axis of their image."""
        labels = torch.from_numpy(np.moveaxis(self.labels, -1, 0))
        meta = {**image.meta, "affine": torch.from_numpy(self.world_from_voxel).view(image.affine.shape)}
        meta |= {LONG_AXIS: self.short_axis.normal[None]} if self.short_axis else {}
        pred = MetaTensor(labels[None] if image.ndim == 5 else labels, meta=meta)
        pred.is_batch = image.is_batch
        return pred


class CaseInferer(Inferer):
    """An inferer for one whole stack or cine. A cine's logits would not fit in memory, so it gives labels."""

    def prepare(self, network: Any, device: torch.device) -> Any:
        """Give the network as :meth:`predict` takes it. Later changes to the weights may not reach it."""
        raise NotImplementedError

    def for_case(self, item: Mapping[str, Any]) -> Self:
        """Give the inferer for one case, if it takes anything from the case's entry."""
        return self

    def predict(self, image: Frames, world_from_voxel: np.ndarray, network: Any) -> Prediction:
        """Segment a (frames, X, Y, Z) image."""
        raise NotImplementedError

    def finish(self, found: Prediction) -> Prediction:
        """Do what needs the final mask, on the input's grid."""
        return found

    def __call__(self, inputs: Any, network: Any, *args: Any, **kwargs: Any) -> MetaTensor:
        """Map a (1, frames, X, Y, Z) ``MetaTensor`` to uint8 labels of that shape."""
        with torch.no_grad(), on_free_cores():
            prediction = self.predict(inputs.as_tensor()[0], affine_of(inputs), self.prepare(network, inputs.device))
        return prediction.as_tensor(inputs)


def unsure_slices(wrong_mm2: np.ndarray, world_from_voxel: np.ndarray) -> list[dict[str, Any]]:
    """List the large entries of (frames, foreground classes, Z) areas that the probabilities expect to be mislabelled.

    Each has its ``frame``, the class's ``value``, the ``area_mm2`` and a ``point_mm`` on its slice, which stays true
    on any grid.
    """
    return [
        {
            "frame": frame,
            "value": index + 1,
            "area_mm2": round(float(wrong_mm2[frame, index, z])),
            "point_mm": (world_from_voxel @ [0, 0, z, 1])[:3].round(1).tolist(),
        }
        for frame, index, z in np.argwhere(wrong_mm2 > _UNSURE_MM2).tolist()
    ]


def check_field_of_view(extent_mm: np.ndarray) -> None:
    """Refuse an extent that no scanner gives, before a network's grid is laid over it."""
    low, high = FIELD_OF_VIEW_MM
    if extent_mm.min() < low or extent_mm.max() > high:
        size = " x ".join(f"{side:.4g}" for side in extent_mm)
        raise InputError(
            f"The image measures {size} mm, outside the limits of {low} to {high} mm. "
            "Check the voxel size and its unit in the header."
        )
