"""Cleaning of label maps."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import cc3d
import numpy as np
from monai.config import KeysCollection
from monai.transforms import MapTransform
from numpy.typing import ArrayLike
from scipy import ndimage

from custom_components.anatomy.beat import FEWEST_SLICES, make_one_beat, make_one_oblique_beat, swapped_frames
from custom_components.anatomy.heart import Heart
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.phases import FEWEST_FRAMES, closes_its_cycle
from custom_components.anatomy.rhythm import beat_spans, find_rhythm, slices_beat_together
from custom_components.anatomy.views import AXIAL, View
from custom_components.common.cores import frames_side_by_side
from custom_components.geometry.grids import bounding_box
from custom_components.transforms.stack import Data, VoxelTransform, affine_of, from_voxels, to_voxels

# The key in an axial mask's metadata of its (1, 3) direction towards the base. An inferer can give a transform no more
# than that tensor.
LONG_AXIS = "long_axis"


class KeepLargestComponentd(VoxelTransform):
    """Keep the largest 26-connected 3D component in each frame.

    MONAI's transform takes frames for classes, and labels the whole field of view.

    Args:
        per_label: one component of each label, as published; otherwise one of all labels together. The bundles do
            the latter first, since a stomach can be a larger "RV" than the true one at end-systole.
        bridge_slices: parts this many empty slices apart count as connected. Without it, one slice that the
            network skips would silently cost everything beyond.
    """

    def __init__(self, keys: KeysCollection, *, per_label: bool = True, bridge_slices: int = 1) -> None:
        super().__init__(keys)
        self.bridge_slices = bridge_slices
        self.per_label = per_label

    def apply(self, voxels: np.ndarray) -> np.ndarray:
        cleaned = voxels.copy(order="F")
        if box := bounding_box(cleaned):
            frames = cleaned[box].T
            with frames_side_by_side(len(frames), frames[0].size) as mapper:
                list(mapper(self._clean, frames))
        return cleaned

    def _clean(self, frame: np.ndarray) -> None:
        masks = [frame == value for value in range(1, int(frame.max()) + 1)] if self.per_label else [frame > 0]
        for mask in masks:
            reach = mask.copy()
            for step in range(1, self.bridge_slices + 1):
                reach[step:] |= mask[:-step]
            components, count = cc3d.connected_components(reach, connectivity=26, return_N=True)
            if count > 1:
                frame[mask & (components != np.bincount(components[mask]).argmax())] = 0


class CloseSlicesd(VoxelTransform):
    """Close each label in each slice with a square.

    Args:
        size: side of the square in pixels.
        labels: where closed masks overlap, later labels win. As published, the wall beats the LV, and the LV the RV.
    """

    def __init__(self, keys: KeysCollection, *, size: int = 5, labels: Sequence[int] = (1, 3, 2)) -> None:
        super().__init__(keys)
        self.size = size
        self.labels = labels

    def apply(self, voxels: np.ndarray) -> np.ndarray:
        closed = voxels.copy(order="F")
        box = bounding_box(voxels)
        if box is not None:
            padded = np.pad(voxels[box], [(self.size, self.size)] * 2 + [(0, 0)] * 2)
            inner = (slice(self.size, -self.size),) * 2
            for value in self.labels:
                closed[box][ndimage.grey_closing(padded == value, (self.size, self.size, 1, 1))[inner]] = value
        return closed


class OneBeatd(MapTransform):
    """Make a cine's labels move as one heart can; see :mod:`custom_components.anatomy.beat`.

    Each of several beats is done by itself. Frames that are no whole beats, and slices that do not beat together, are
    left as they are. So is an axial cine whose long axis was not sought.
    """

    def __init__(self, keys: KeysCollection, labels: LabelSet | None = None, view: View | None = None) -> None:
        super().__init__(keys)
        self.labels, self.view = labels or LabelSet(), view or View()

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        result = dict(data)
        for key in self.key_iterator(result):
            voxels, axis = to_voxels(result[key]), result[key].meta.get(LONG_AXIS)
            if voxels.shape[3] < FEWEST_FRAMES or (self.view.name == AXIAL and axis is None):
                continue
            heart = Heart.of(voxels, voxels, affine_of(result[key]), labels=self.labels)
            if heart.mask.shape[2] >= FEWEST_SLICES and heart.mask.any() and closes_its_cycle(heart):
                voxels = voxels.copy(order="F")
                if swapped := swapped_frames(heart.mask, self.labels):
                    voxels[..., list(swapped)] = voxels[..., list(swapped.values())]
                    heart = Heart.of(voxels, voxels, affine_of(result[key]), labels=self.labels)
                if not find_rhythm(heart).regular or not slices_beat_together(heart, short_axis=axis is None):
                    continue
                for span in beat_spans(heart):
                    beat = replace(heart, mask=heart.mask[..., span])
                    heart.crop(voxels)[..., span] = make_one_beat(beat) if axis is None else _along(beat, axis)
                result[key] = from_voxels(voxels, result[key])
        return result


def _along(heart: Heart, baseward: ArrayLike) -> np.ndarray:
    mask, held = heart.mask.copy(order="F"), heart.mask.max(axis=3) > 0
    depth_mm = np.argwhere(held) @ heart.world_from_voxel[:3, :3].T @ -np.asarray(baseward).ravel()
    mask[held] = make_one_oblique_beat(mask[held], depth_mm, heart.labels)
    return mask
