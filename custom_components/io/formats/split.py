"""An image that a converter split into a file for each frame, or each slice, or both."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from custom_components.common.errors import InputError
from custom_components.io.formats.scan import Scan, check_affine, check_size, cine_timing, make_header

_SAME_MM = 0.02


@dataclass(frozen=True)
class SplitImage:
    """Files by slice, in any order, then by frame. ``problem`` says why they cannot be one array."""

    name: str
    parts: tuple[tuple[Path, ...], ...]
    problem: str | None = None

    @property
    def files(self) -> list[Path]:
        """Every file."""
        return [file for files in self.parts for file in files]

    @property
    def path(self) -> Path:
        """What it would be called if it were one file."""
        return self.files[0].with_name(f"{self.name}.nii")

    def __str__(self) -> str:
        units = [unit for unit, count in (("slice", len(self.parts)), ("frame", len(self.parts[0]))) if count > 1]
        return f"{len(self.files)} files, one for each {' and '.join(units)}"


def read_split(image: SplitImage, read: Callable[[Path], Scan]) -> Scan:
    """Join the files, which must agree on their grid."""
    if image.problem:
        raise InputError(image.problem)
    first = _join_frames(image.parts[0], read)
    if len(image.parts) == 1:
        return first
    check_size((*first.voxels.shape[:2], len(image.parts), first.voxels.shape[3]))
    return _join_slices([first, *(_join_frames(files, read) for files in image.parts[1:])])


def _join_frames(files: tuple[Path, ...], read: Callable[[Path], Scan]) -> Scan:
    first = read(files[0])
    if len(files) == 1:
        return first
    shape = (*first.voxels.shape[:3], len(files))
    check_size(shape)
    frames: list[np.ndarray] = []
    for number, file in enumerate(files, 1):
        try:
            scan = read(file) if frames else first
        except InputError as error:
            raise InputError(f"Frame file {number} of {len(files)}: {error}") from error
        if scan.voxels.shape != (*shape[:3], 1) or not _near(scan.world_from_voxel, first.world_from_voxel):
            raise InputError(
                f"Frame file {number} of {len(files)} is not one frame on the grid of the first, so the files are no "
                "cine. If they are separate scans, give them names without a frame number."
            )
        frames.append(scan.voxels)
    header = first.header.copy()
    header.set_data_shape(shape)
    header["pixdim"][4] = 0  # a single frame's time step is a placeholder
    return replace(first, voxels=np.concatenate(frames, axis=3), header=header)


def _join_slices(scans: list[Scan]) -> Scan:
    """Order the slices by their own origins, which must lie on a line."""
    first = scans[0]
    affine = first.world_from_voxel.copy()
    shape = (*first.voxels.shape[:2], 1, first.voxels.shape[3])
    if any(scan.voxels.shape != shape or not _near(scan.world_from_voxel[:, :2], affine[:, :2]) for scan in scans):
        raise InputError("The slice files differ in matrix, orientation or number of frames, so they are no stack.")
    normal = np.cross(affine[:3, 0], affine[:3, 1])
    normal *= np.sign(normal @ affine[:3, 2]) / np.linalg.norm(normal)
    scans = sorted(scans, key=lambda scan: scan.world_from_voxel[:3, 3] @ normal)
    origins = np.array([scan.world_from_voxel[:3, 3] for scan in scans])
    affine[:3, 2], affine[:3, 3] = (origins[-1] - origins[0]) / (len(scans) - 1), origins[0]
    if np.diff(origins @ normal).min() < 0.5:
        raise InputError("Two slice files give the same position in their headers, so they cannot be stacked.")
    if np.abs(np.diff(origins, axis=0) - affine[:3, 2]).max() > 0.5:
        raise InputError("The slice files are not evenly spaced along a line. A slice is missing, or was moved.")
    check_affine(affine)
    voxels = np.concatenate([scan.voxels for scan in scans], axis=2)
    intervals_s = [scan.frame_interval_s or 0 for scan in scans]
    interval_s, cycle_s = cine_timing(float(np.mean(intervals_s)) if all(intervals_s) else None, shape[3])
    header = make_header(affine, voxels.shape, interval_s or 0.0)
    return Scan(voxels, affine, header, flags=first.flags, frame_interval_s=interval_s, cycle_s=cycle_s)


def _near(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, atol=_SAME_MM)
