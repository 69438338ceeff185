"""From a case's file to labels on that file's grid, through the four parts that a config names."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from monai.inferers import Inferer
from monai.transforms import Compose

from custom_components.common.errors import InputError
from custom_components.geometry.grids import bounding_box, shifted, slice_axis
from custom_components.geometry.regrid import regrid
from custom_components.inferers.prediction import CaseInferer, Prediction
from custom_components.inferers.stock import FrameByFrame
from custom_components.inferers.streaming import StreamedCine, can_stream
from custom_components.io.formats.scan import Scan
from custom_components.transforms.simulated_contrast import SimulateContrastd
from custom_components.transforms.stack import Data, affine_of, original_grid, slices_last, to_voxels
from custom_components.transforms.stock import on_labels, without_random


class Segmenter:
    """Run ``preprocessing``, ``inferer`` and ``postprocessing``, each of which may be MONAI's own.

    Args:
        spacing_mm: the network's pixel size, for an inferer that does not know it.
    """

    def __init__(
        self,
        preprocessing: Any,
        network: Any,
        inferer: Inferer,
        postprocessing: Any,
        device: torch.device | str = "cpu",
        spacing_mm: float = 1.5,
    ) -> None:
        self.preprocessing = without_random([preprocessing, SimulateContrastd()])
        self.postprocessing = on_labels(postprocessing)
        self.inferer = inferer if isinstance(inferer, CaseInferer) else FrameByFrame(inferer, spacing_mm)
        self.network, self.device = network, torch.device(device)

    @cached_property
    def prepared(self) -> Any:
        """The network as the inferer takes it, with the weights that it had when this was first asked for."""
        return self.inferer.prepare(self.network, self.device)

    def __call__(self, item: Mapping[str, Any], scan: Scan) -> Prediction:
        """Segment the case ``item``, whose image has been read as ``scan``."""
        unlabelled = {key: value for key, value in item.items() if key != "label"}
        found, data = self._predict({**unlabelled, "scan": scan}, self.preprocessing)
        pred, grid = self.postprocessing(data)["pred"], original_grid(data["image"])
        mask = regrid(to_voxels(pred), affine_of(pred), *grid, labels=True).astype(np.uint8, copy=False)
        if mask.shape != scan.voxels.shape:
            raise InputError(f"The transforms turn an image of shape {scan.voxels.shape} into a mask of {mask.shape}.")
        maps = {name: one.on(*grid) for name, one in found.maps.items()}
        return self.inferer.finish(replace(found, labels=mask, maps=maps, world_from_voxel=scan.world_from_voxel))

    def _predict(self, item: dict[str, Any], preprocessing: Compose) -> tuple[Prediction, Data]:
        """Give what the inferer finds, and the data for post-processing."""
        streams = item["scan"].voxels.shape[3] > 1 and can_stream(preprocessing, self.postprocessing)
        cine = StreamedCine(preprocessing, item, item["scan"], self.device) if streams else None
        data = cine.sample if cine else preprocessing(item)
        given, image = data["image"], slices_last(data["image"])
        with torch.no_grad():
            frames = cine or image.as_tensor().to(self.device)
            found = self.inferer.for_case(item).predict(frames, affine_of(image), self.prepared)
        if image is not given:
            labels = regrid(found.labels, found.world_from_voxel, affine_of(given), given.shape[1:], labels=True)
            found = replace(found, labels=labels, world_from_voxel=affine_of(given))
        elif streams:
            found = _around_heart(found)
        return found, {**data, "pred": found.as_tensor(given)}


def _around_heart(found: Prediction) -> Prediction:
    """Crop the labels in their plane, unless the slices could then be mistaken for another axis."""
    box = bounding_box(found.labels, 1)
    if box is None or slice_axis(found.world_from_voxel, found.labels[box].shape) != 2:
        return found
    labels = found.labels[box].copy(order="F")
    return replace(found, labels=labels, world_from_voxel=shifted(found.world_from_voxel, box))
