"""An image in memory, whatever format it came from, and the limits on its size."""

import math
from dataclasses import dataclass, field

import nibabel as nib
import numpy as np

from custom_components.common.errors import InputError

MAX_VOXELS, MAX_FRAME_VOXELS = 2**28, 2**27
MAX_FRAMES = 500
MAX_SIDE = 4096
MAX_PIXEL_MM = 5.0
_FRAME_INTERVALS_S = (0.005, 0.3)
_CYCLES_S = (0.25, 2.5)
NOT_GREY_LEVELS = "The file holds several values a voxel. Give one grey-level stack or cine."
RAS_FROM_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass
class Scan:
    """A stack or a cine.

    Attributes:
        voxels: (X, Y, Z, frames), in the file's axis order.
        world_from_voxel: affine to RAS millimetres, with the true spacing.
        header: the geometry that files written on this grid carry.
        slice_positions_mm: measured positions along the third axis, where the format has them.
        flags: what the reader saw that the user should check.
        frame_interval_s, cycle_s: the time between frames and the length of a heartbeat, where the file gives them.
        heartbeat: False if the headers show that the frames are not one whole cardiac cycle.
        sex: ``female`` or ``male``.
        age_years: whole years, except for an infant. Over 89 is given as 90.
        manufacturer: the name of a known vendor, and never the header's own text.
    """

    voxels: np.ndarray
    world_from_voxel: np.ndarray
    header: nib.Nifti1Header
    slice_positions_mm: np.ndarray | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    flags: list[str] = field(default_factory=list)
    heartbeat: bool = True
    frame_interval_s: float | None = None
    cycle_s: float | None = None
    sex: str | None = None
    age_years: float | None = None
    manufacturer: str | None = None
    field_strength_t: float | None = None


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse an (X, Y, Z, frames) shape that is past the limits, before any voxel is read."""
    size = " x ".join(map(str, shape))
    if min(shape) < 1:
        raise InputError(f"The header gives an empty image ({size}).")
    too_many = math.prod(shape) > MAX_VOXELS or math.prod(shape[:3]) > MAX_FRAME_VOXELS
    if too_many or max(shape[:3]) > MAX_SIDE or shape[3] > MAX_FRAMES:
        raise InputError(
            f"The header gives a size of {size}. The limits are {MAX_VOXELS:,} voxels, "
            f"{MAX_FRAME_VOXELS:,} in a frame, {MAX_SIDE} along an axis and {MAX_FRAMES} frames."
        )


def check_affine(world_from_voxel: np.ndarray) -> None:
    """Refuse an affine whose axes do not span space."""
    axes = world_from_voxel[:3, :3]
    if not np.isfinite(world_from_voxel).all() or abs(np.linalg.det(axes)) <= 0.1 * np.linalg.norm(axes, axis=0).prod():
        raise InputError("The header's affine is singular, so the voxels have no size or position.")


def check_pixel_size(pixel_mm: np.ndarray) -> None:
    """Refuse pixels that cannot show a heart. On a network's grid, such an image would be many times its own size."""
    if pixel_mm.max() > MAX_PIXEL_MM:
        raise InputError(
            f"The pixels measure {pixel_mm.max():.3g} mm, and the limit is {MAX_PIXEL_MM:g} mm. "
            "Check the voxel size and its unit in the header."
        )


def cine_timing(interval_s: float | None, frames: int, *stated_cycles_s: float) -> tuple[float | None, float | None]:
    """Give the frame interval and the heartbeat's length, each only if it can be a human cine's.

    Headers hold placeholders such as 0 and 1, and repetition times. Without a stated length, the frames are one beat.

    >>> cine_timing(0.04, 20), cine_timing(1.0, 20), cine_timing(0.04, 20, 0.0, 0.9)
    ((0.04, 0.8), (None, None), (0.04, 0.9))
    """
    if not interval_s or frames < 2 or not _FRAME_INTERVALS_S[0] <= interval_s <= _FRAME_INTERVALS_S[1]:
        interval_s = None
    lengths_s = (*stated_cycles_s, (interval_s or 0) * frames)
    cycle_s = next((length for length in lengths_s if _CYCLES_S[0] <= length <= _CYCLES_S[1]), None)
    return (interval_s if cycle_s else None), cycle_s


def make_header(
    world_from_voxel: np.ndarray, shape: tuple[int, ...], frame_interval_s: float = 1.0
) -> nib.Nifti1Header:
    """Describe an (X, Y, Z, frames) grid as a NIfTI header, which is 3D if there is one frame."""
    header = nib.Nifti1Header()
    header.set_data_shape(shape if shape[3] > 1 else shape[:3])
    header.set_qform(world_from_voxel, code="scanner")
    header.set_sform(world_from_voxel, code="scanner")
    header.set_xyzt_units("mm", "sec")
    header["pixdim"][4] = frame_interval_s
    return header
