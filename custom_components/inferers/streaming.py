"""Preparing a cine a frame at a time, so that only its stored voxels are in memory whole."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from monai.transforms import Compose, EnsureChannelFirstd
from torch import Tensor

from custom_components.io.formats.scan import Scan
from custom_components.transforms.intensity import FillMissingd, ScaleStackIntensityd
from custom_components.transforms.load import LoadImageStackd
from custom_components.transforms.postprocess import CloseSlicesd, KeepLargestComponentd, OneBeatd
from custom_components.transforms.simulated_contrast import SimulateContrastd
from custom_components.transforms.stack import (
    SETTLED,
    CropPaddingd,
    Data,
    OrientStackd,
    RestoreGridd,
    settling_frames,
    slices_last,
)

# These give a frame what they would give it within its cine, and need no more of a mask than the heart's box.
_STREAMING = (
    *(LoadImageStackd, EnsureChannelFirstd, OrientStackd, FillMissingd, CropPaddingd, ScaleStackIntensityd),
    *(SimulateContrastd, KeepLargestComponentd, CloseSlicesd, OneBeatd, RestoreGridd),
)


def can_stream(*chains: Compose) -> bool:
    """Tell whether every step is known to work without the whole prepared cine."""
    return all(type(step) in _STREAMING for chain in chains for step in chain.transforms)


class StreamedCine:
    """Stands for a prepared (frames, X, Y, Z) image, and prepares each frame when it is asked for.

    Attributes:
        sample: the prepared data of the frames that settle the crop and the grey levels for all.
    """

    def __init__(self, preprocessing: Compose, item: Mapping[str, Any], scan: Scan, device: torch.device) -> None:
        self.preprocessing, self.item, self.scan, self.device = preprocessing, {**item, SETTLED: {}}, scan, device
        self.sample = self._prepared(settling_frames(scan.voxels))
        self.shape = torch.Size([scan.voxels.shape[3], *slices_last(self.sample["image"]).shape[1:]])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, frame: int) -> Tensor:
        image = self._prepared(self.scan.voxels[..., frame : frame + 1])["image"]
        return slices_last(image).as_tensor()[0].to(self.device)

    def _prepared(self, voxels: np.ndarray) -> Data:
        return self.preprocessing({**self.item, "scan": replace(self.scan, voxels=voxels)})
