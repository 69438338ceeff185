"""A study's long-axis cines as the pages take them: cropped to the heart, and with their place in its stack."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes

from custom_components.anatomy.heart import Heart
from custom_components.common.errors import InputError
from custom_components.io.formats.dicom.pixels import read_dicom
from custom_components.io.formats.dicom.stack import DicomStack
from custom_components.io.formats.scan import Scan
from custom_components.measures.case import Case
from custom_components.writers.sheets import Layer, image_window, upright

_MOST_PLANES = 6
_MARGIN_MM, _TOWARDS_THE_BASE_MM = 50.0, 10.0
# A page turns the picture, whose corners must then still be filled.
_CROP_SHARE = 0.65
# A plane that is nearer than this to the short axis crosses its slices nowhere in particular.
_LEAST_SINE = 0.5
_CUT_MM = 4.0
# Its normal and its distance from the origin along that, its crop, and its place.
Plane = tuple[np.ndarray, Layer, dict[str, Any]]


def long_axes(case: Case, stacks: Sequence[DicomStack], quality: int) -> dict[str, Any] | None:
    """Give the cines that pass through the heart, if any. Those most like a four- and a two-chamber view lead."""
    scan, heart = case.scan, case.heart
    if not (stacks and heart.mask.any()):
        return None
    world_from_stack = upright(scan.voxels, scan.world_from_voxel)[1]
    centre_mm, extent_mm = _place_of(heart)
    planes = [plane for one in _scans(stacks) if (plane := _plane(one, world_from_stack, centre_mm, extent_mm))]
    described = [{**layer.embedded(quality), **place} for _, layer, place in _in_order(planes, case)[:_MOST_PLANES]]
    return {"planes": described, "depths": _depths(scan, heart).round(4).tolist()} if described else None


def _in_order(planes: Sequence[Plane], case: Case) -> list[Plane]:
    """First comes the one that cuts most of both ventricles, and then those that cut most of the LV and least RV."""
    heart = case.heart
    ventricles = (heart.mask[..., case.ed_frame] == heart.labels.value(key) for key in ("lv", "rv"))
    points_mm = [apply_affine(heart.world_from_voxel, np.argwhere(one)) for one in ventricles]
    cuts = [[np.sum(np.abs(mm @ plane[0][:3] - plane[0][3]) < _CUT_MM) for mm in points_mm] for plane in planes]
    four_chamber = max(range(len(planes)), key=lambda index: np.prod(cuts[index]), default=None)
    order = sorted(range(len(planes)), key=lambda index: (index != four_chamber, cuts[index][1] - cuts[index][0]))
    return [planes[index] for index in order]


def _scans(stacks: Sequence[DicomStack]) -> Iterator[Scan]:
    """A damaged long axis costs the reader that view, and must not cost the case its numbers."""
    for stack in (stack for stack in stacks if stack.slices):
        with suppress(InputError):
            yield read_dicom(replace(stack, slices=[stack.slices[len(stack.slices) // 2]], model=None))


def _place_of(heart: Heart) -> tuple[np.ndarray, float]:
    """Give the ventricles' middle, and a size that shows them whole with a part of the atria."""
    footprint = heart.mask.max(axis=3)
    spans = np.array([np.flatnonzero(footprint.any(axis=others))[[0, -1]] for others in ((1, 2), (0, 2), (0, 1))])
    sizes_mm = (np.ptp(spans, axis=1) + 1) * voxel_sizes(heart.world_from_voxel)
    extent_mm = max(sizes_mm[2] + _MARGIN_MM, sizes_mm[:2].max() + _MARGIN_MM / 2)
    middle = spans.mean(axis=1) - [0, 0, _TOWARDS_THE_BASE_MM / heart.slab_mm.mean()]
    return apply_affine(heart.world_from_voxel, middle), float(extent_mm)


def _plane(scan: Scan, world_from_stack: np.ndarray, centre_mm: np.ndarray, extent_mm: float) -> Plane | None:
    """Place a cine, unless it misses the heart. On a page, pixel ``i`` reaches from ``i`` to ``i + 1``."""
    pixel_mm = voxel_sizes(scan.world_from_voxel)[:2]
    normal, across = (np.cross(*world[:3, :2].T) for world in (scan.world_from_voxel, world_from_stack))
    normal, across = normal / np.linalg.norm(normal), across / np.linalg.norm(across)
    centre = apply_affine(np.linalg.inv(scan.world_from_voxel), centre_mm)[:2]
    reach = _CROP_SHARE * extent_mm / pixel_mm
    low, high = (np.clip(centre + side * reach, 0, scan.voxels.shape[:2]).astype(int) for side in (-1, 1))
    misses = abs((centre_mm - scan.world_from_voxel[:3, 3]) @ normal) > extent_mm / 3 or (high <= low).any()
    if misses or np.linalg.norm(np.cross(normal, across)) < _LEAST_SINE:
        return None
    crop = scan.voxels[low[0] : high[0], low[1] : high[1]]
    layer = Layer(crop, (int(low[0]), int(low[1])), pixel_mm.tolist(), image_window(crop))
    stack_from_pixel = np.linalg.solve(world_from_stack, scan.world_from_voxel)[:3, [0, 1, 3]]
    stack_from_pixel[:, 2] += [0.5, 0.5, 0] - stack_from_pixel[:, :2].sum(axis=1) / 2
    place = {"stack_from_pixel": stack_from_pixel.tolist(), "centre": (centre + 0.5).tolist(), "extent_mm": extent_mm}
    return np.append(normal, normal @ scan.world_from_voxel[:3, 3]), layer, place


def _depths(scan: Scan, heart: Heart) -> np.ndarray:
    """Give each slice's place along the affine's third axis, whose step is the mean of gaps that may be uneven."""
    indices, positions_mm = np.arange(heart.mask.shape[2], dtype=float), scan.slice_positions_mm
    if positions_mm is None or len(positions_mm) != len(indices) or len(indices) < 2:
        return indices
    return (positions_mm - positions_mm[0]) / (positions_mm[-1] - positions_mm[0]) * indices[-1]
