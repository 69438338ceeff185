"""From labelled stacks to the 2D slices that training draws from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from monai.data import Dataset
from nibabel.affines import voxel_sizes
from tqdm import tqdm

from custom_components.geometry.grids import bounding_box
from custom_components.geometry.sampling import resize
from custom_components.transforms.stack import Data, to_voxels

_FINEST_SHARE = 0.75


class SliceDataset(Dataset):
    """Every slice of every labelled frame, prepared once and held in memory.

    Slices stay on their own grid, so that augmentation interpolates them only once. An item holds ``image`` and
    ``label`` (H, W), ``spacing_mm`` and ``centre``, the index of the middle of that frame's heart. It is slice ``z``
    of ``stack``, that frame's (images, labels), which lie ``slice_mm`` apart.

    Args:
        data: the labelled cases.
        transform: loads and prepares one case.
        spacing_mm: the network's pixel size. Much finer slices are shrunk, to save memory and avoid aliasing.
        run_length: a data loader's batch is made of runs of this many consecutive slices, rounded up to whole runs.
    """

    def __init__(
        self, data: Sequence[dict[str, Any]], transform: Callable[[Any], Data], spacing_mm: float, run_length: int = 1
    ) -> None:
        cases = tqdm(data, desc="Caching slices", unit="case", disable=None)
        super().__init__([item for case in cases for item in _slices(transform(case), spacing_mm)])
        self.run_length = run_length

    def __getitems__(self, indices: Sequence[int]) -> list[Data]:
        """Give a run through every ``run_length``-th index.

        Past the end of its stack a run repeats the end slice, which favours the place where most volume error arises.
        """
        items = []
        for index in indices[:: self.run_length]:
            z, depth = self.data[index]["z"], len(self.data[index]["stack"][0])
            run = (z - torch.randint(self.run_length, ()) + torch.arange(self.run_length)).clamp(0, depth - 1).tolist()
            items += [{**self.data[index - z + other], "run_length": self.run_length} for other in run]
        return items


def _slices(case: Data, network_spacing_mm: float) -> list[Data]:
    spacing_mm, (slice_mm,) = np.split(voxel_sizes(case["image"].affine.numpy()), [2])
    images, labels = to_voxels(case["image"]), to_voxels(case["label"])
    items: list[Data] = []
    for frame in range(labels.shape[3]):
        box = bounding_box(labels[..., frame])
        if box is None:
            continue
        image, label = (torch.from_numpy(part[..., frame].T.copy()) for part in (images, labels))
        scale = np.ones(2)
        if spacing_mm.min() < _FINEST_SHARE * network_spacing_mm:
            size = np.round(labels.shape[:2] * np.minimum(spacing_mm / network_spacing_mm, 1)).astype(int)
            scale = size / labels.shape[:2]
            image = resize(image[:, None], tuple(size[::-1].tolist()))[:, 0]
            classes = torch.stack([label == value for value in range(int(label.max()) + 1)], dim=1)
            label = resize(classes.float(), image.shape[1:]).max(dim=1).indices
        stack = image.half(), label.byte()
        shared: Data = {
            "stack": stack,
            "slice_mm": float(slice_mm),
            "spacing_mm": torch.tensor((spacing_mm / scale).tolist()[::-1]),
            "centre": torch.tensor(([(side.start + side.stop) / 2 for side in box] * scale - 0.5).tolist()[::-1]),
        }
        items += [{"image": stack[0][z], "label": stack[1][z], "z": z, **shared} for z in range(len(image))]
    return items
