"""A mask as anatomy: cropped to the heart, with its slices running from base to apex."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from nibabel.affines import voxel_sizes

from custom_components.anatomy.labels import LabelSet
from custom_components.geometry.grids import (
    Box,
    as_stack,
    bounding_box,
    reorient,
    shifted,
    stack_orientation,
    unpadded_box,
)

_MARGIN_MM = 18.0


@dataclass(frozen=True)
class Heart:
    """A view of an image and its mask around the heart. It is the same however the file orders its axes.

    Attributes:
        image, mask: (X, Y, Z, frames), with a margin around the heart. Whole slices if the mask is empty.
        world_from_voxel: where the view lies in the patient, in RAS millimetres.
        slab_mm: how much of the long axis each slice stands for, from the distances between slices.
        orientation: the nibabel orientation that turns the file's array into the view's axes.
        box: where the view lies in the slices of that array.
    """

    image: np.ndarray
    mask: np.ndarray
    labels: LabelSet
    world_from_voxel: np.ndarray
    slab_mm: np.ndarray
    orientation: np.ndarray
    box: Box

    @classmethod
    def of(
        cls,
        voxels: np.ndarray,
        mask: np.ndarray,
        world_from_voxel: np.ndarray,
        slice_positions_mm: np.ndarray | None = None,
        labels: LabelSet | None = None,
    ) -> Self:
        """Take the view from an (X, Y, Z, frames) image and a mask on its grid.

        Args:
            slice_positions_mm: measured positions along the third axis, which need not be even.
        """
        labels, orientation = labels or LabelSet(), stack_orientation(world_from_voxel, mask.shape)
        stack, world_from_stack = reorient(mask, world_from_voxel, orientation)
        box = bounding_box(stack, round(_MARGIN_MM / voxel_sizes(world_from_stack)[:2].min()))
        box = box or unpadded_box(np.nan_to_num(as_stack(voxels[..., :1], world_from_voxel)[0]))
        if apex_first(stack[box], labels):
            orientation[orientation[:, 0] == 2, 1] *= -1
        stack, world_from_stack = reorient(mask, world_from_voxel, orientation)
        slab_mm = np.full(stack.shape[2], abs(np.linalg.det(world_from_stack[:3, :3])) / _area_mm2(world_from_stack))
        if slice_positions_mm is not None and orientation[2, 0] == 2 and stack.shape[2] > 1:
            slab_mm = np.abs(np.gradient(slice_positions_mm))[:: orientation[2, 1]]
        image, crop = reorient(voxels, world_from_voxel, orientation)[0][box], np.asfortranarray(stack[box])
        return cls(image, crop, labels, shifted(world_from_stack, box), slab_mm, orientation, box)

    @cached_property
    def pixel_mm(self) -> np.ndarray:
        """The in-plane spacing."""
        return voxel_sizes(self.world_from_voxel)[:2]

    @cached_property
    def pixel_area_mm2(self) -> float:
        """The area of a pixel, which may be sheared."""
        return _area_mm2(self.world_from_voxel)

    @property
    def file_slices(self) -> list[int]:
        """Each slice's index in the file's array, which is how messages and pictures number it."""
        return list(range(self.mask.shape[2]))[:: self.orientation[self.orientation[:, 0] == 2, 1].item()]

    @cached_property
    def areas_mm2(self) -> dict[str, np.ndarray]:
        """Each class's area as (Z, frames), by its key. ``lv``, ``myo`` and ``rv`` are always there."""
        keys = dict.fromkeys(["lv", "myo", "rv", *self.labels.names])
        planes = self.mask.T.reshape(-1, self.mask.shape[0] * self.mask.shape[1])
        # Counting plane by plane is several times faster than a sum over two axes.
        counts = {key: list(map(np.count_nonzero, planes == self.labels.value(key))) for key in keys}
        return {key: np.reshape(own, self.mask.shape[:1:-1]).T * self.pixel_area_mm2 for key, own in counts.items()}

    @cached_property
    def volumes_ml(self) -> dict[str, np.ndarray]:
        """Each class's volume in each frame, by summing discs."""
        return {key: self.slab_mm @ areas / 1000 for key, areas in self.areas_mm2.items()}

    def open_share(self, z: int, frame: int) -> float:
        """Give the share of the LV's rim in a slice that no wall lines. It is 1 if there is no LV."""
        plane = self.mask[:, :, z, frame]
        cavity = plane == self.labels.lv
        near = cavity.copy(order="K")
        for here, there in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
            near[here] |= cavity[there]
            near[:, here] |= cavity[:, there]
        rim = plane[near & ~cavity]
        return np.count_nonzero(rim != self.labels.myo) / rim.size if rim.size else 1.0

    def crop(self, voxels: np.ndarray) -> np.ndarray:
        """Take the same view of another array on the file's grid. Writing to it changes that array."""
        return reorient(voxels, np.eye(4), self.orientation)[0][self.box]

    def with_mask(self, mask: np.ndarray) -> Self:
        """Give the same view of another mask on the file's grid."""
        return replace(self, mask=self.crop(mask))


def apex_first(mask: np.ndarray, labels: LabelSet) -> bool:
    """The heart tapers towards the apex, so its widest slices lie in the basal half of those that hold it."""
    left = (mask == labels.lv) | (mask == labels.myo)
    areas = np.array([np.count_nonzero(mask[:, :, z]) + np.count_nonzero(left[:, :, z]) for z in range(mask.shape[2])])
    held = np.flatnonzero(areas)
    return bool(held.size and np.average(held, weights=(areas[held] / areas.max()) ** 8) > (held[0] + held[-1]) / 2)


def _area_mm2(world_from_voxel: np.ndarray) -> float:
    return float(np.linalg.norm(np.cross(world_from_voxel[:3, 0], world_from_voxel[:3, 1])))
