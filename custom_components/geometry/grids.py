"""Voxel grids that differ only by axis order, flips and whole-voxel shifts."""

import numpy as np
from nibabel.affines import voxel_sizes
from nibabel.orientations import apply_orientation, inv_ornt_aff

Box = tuple[slice, ...]

# Directions that no scanner axis is perpendicular to, so that ranking and flipping never meet a tie.
_ROW_DIRECTION = np.array([0.9371, 0.3119, 0.1567])
_FORWARD = np.array([-0.7103, -0.5779, -0.4019])
_THICK_SLICE_RATIO = 1.5


def slice_axis(world_from_voxel: np.ndarray, shape: tuple[int, ...]) -> int:
    """Find the axis along which slices are stacked: the clearly coarsest one, else the one with fewest voxels."""
    spacing_mm = voxel_sizes(world_from_voxel)
    if min(shape[:3]) > 1 and spacing_mm.max() > _THICK_SLICE_RATIO * np.median(spacing_mm):
        return int(spacing_mm.argmax())
    along_row = np.abs(_ROW_DIRECTION @ world_from_voxel[:3, :3]) / spacing_mm
    return min(range(3), key=lambda axis: (shape[axis], along_row[axis]))


def stack_orientation(world_from_voxel: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Choose the nibabel orientation that puts slices on the third axis.

    The choice depends only on the world directions of the axes, so every way of storing a stack ends as one array.
    """
    directions = world_from_voxel[:3, :3] / voxel_sizes(world_from_voxel)
    through = slice_axis(world_from_voxel, shape)
    in_plane = sorted({0, 1, 2} - {through}, key=lambda axis: -abs(_ROW_DIRECTION @ directions[:, axis]))
    return np.column_stack([np.argsort([*in_plane, through]), np.where(_FORWARD @ directions < 0, -1, 1)])


def reorient(
    voxels: np.ndarray, world_from_voxel: np.ndarray, orientation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Permute and flip the first three axes, giving a view and its affine."""
    return apply_orientation(voxels, orientation), world_from_voxel @ inv_ornt_aff(orientation, voxels.shape[:3])


def as_stack(voxels: np.ndarray, world_from_voxel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """View (X, Y, Z, ...) voxels in the orientation of :func:`stack_orientation`."""
    return reorient(voxels, world_from_voxel, stack_orientation(world_from_voxel, voxels.shape))


def shifted(world_from_voxel: np.ndarray, box: Box) -> np.ndarray:
    """Give the affine of ``voxels[box]``."""
    voxel_from_crop = np.eye(4)
    voxel_from_crop[: len(box), 3] = [side.start for side in box]
    return world_from_voxel @ voxel_from_crop


def paste_on_grid(
    crop: np.ndarray, world_from_crop: np.ndarray, world_from_voxel: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Put a reoriented crop (x, y, z, ...) back on the grid that it was cut from. It may have been padded too."""
    voxel_from_crop = np.linalg.solve(world_from_voxel, world_from_crop)[:3, :3].round()
    axes = np.abs(voxel_from_crop).argmax(axis=0)
    crop, world_from_crop = reorient(crop, world_from_crop, np.column_stack([axes, voxel_from_crop[axes, range(3)]]))
    corner = np.linalg.solve(world_from_voxel, world_from_crop)[:3, 3].round().astype(int)
    whole = np.zeros((*shape[:3], *crop.shape[3:]), crop.dtype, order="F")
    start, stop = corner.clip(0, shape[:3]), (corner + crop.shape[:3]).clip(0, shape[:3])
    if (start < stop).all():
        whole[*map(slice, start, stop, strict=True)] = crop[*map(slice, start - corner, stop - corner, strict=True)]
    return whole


def bounding_box(mask: np.ndarray, margin: int = 0) -> Box | None:
    """Find the in-plane box around the positive voxels of (X, Y, ...), or None if there are none.

    >>> bounding_box(np.pad(np.ones((2, 1, 1)), 2), margin=1)
    (slice(1, 5, None), slice(1, 4, None))
    """
    footprint = np.asarray(mask.max(axis=tuple(range(2, mask.ndim))))  # several times faster than any()
    if not footprint.any():
        return None
    spans = np.flatnonzero(footprint.any(axis=1)), np.flatnonzero(footprint.any(axis=0))
    return tuple(
        slice(max(int(span[0]) - margin, 0), min(int(span[-1]) + 1 + margin, size))
        for span, size in zip(spans, mask.shape, strict=False)
    )


def unpadded_box(voxels: np.ndarray) -> Box:
    """Peel constant lines off the in-plane edges of (X, Y, ...) until none is left. A blank image stays whole."""
    box = whole = (slice(0, voxels.shape[0]), slice(0, voxels.shape[1]))
    if all(edge.min() < edge.max() for edge in (voxels[0], voxels[-1], voxels[:, 0], voxels[:, -1])):
        return whole
    low, high = voxels.min(axis=(2, 3)), voxels.max(axis=(2, 3))
    while True:
        varying = [np.flatnonzero(low[box].min(axis=across) < high[box].max(axis=across)) for across in (1, 0)]
        if not all(len(lines) for lines in varying):
            return whole
        rows, columns = (
            slice(side.start + int(lines[0]), side.start + int(lines[-1]) + 1)
            for side, lines in zip(box, varying, strict=True)
        )
        if (rows, columns) == box:
            return box
        box = rows, columns


def dice(first: np.ndarray, second: np.ndarray) -> float | None:
    """Give the Dice coefficient of two boolean masks, or None if both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else None
