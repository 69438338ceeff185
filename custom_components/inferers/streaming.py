"""Preparing a large cine a frame at a time, so that only its stored voxels are in memory whole."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from monai.transforms import Compose, EnsureChannelFirstd
from torch import Tensor

from custom_components.io.formats.scan import Scan
from custom_components.transforms.intensity import FillMissingd, ScaleStackIntensityd
from custom_components.transforms.load import LoadImageStackd
from custom_components.transforms.postprocess import CloseSlicesd, KeepLargestComponentd, OneBeatd
from custom_components.transforms.simulated_contrast import SimulateContrastd
from custom_components.transforms.stack import SETTLED, CropPaddingd, Data, OrientStackd, RestoreGridd

HELD_VOXELS = 2**25
_SAMPLED_VOXELS = 2**24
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
        sample: the prepared data of frames spread over the beat. They settle the crop and the grey levels for all.
    """

    def __init__(self, preprocessing: Compose, item: Mapping[str, Any], scan: Scan, device: torch.device) -> None:
        self.preprocessing, self.item, self.scan, self.device = preprocessing, {**item, SETTLED: {}}, scan, device
        self.sample = self._prepared(slice(None, None, math.ceil(scan.voxels.size / _SAMPLED_VOXELS)))
        self.shape = torch.Size([scan.voxels.shape[3], *self.sample["image"].shape[1:]])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, frame: int) -> Tensor:
        return self._prepared(slice(frame, frame + 1))["image"].as_tensor()[0].to(self.device)

    def _prepared(self, frames: slice) -> Data:
        return self.preprocessing({**self.item, "scan": replace(self.scan, voxels=self.scan.voxels[..., frames])})
