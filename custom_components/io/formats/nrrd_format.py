"""NRRD files: pynrrd parses them, and this finds which axes are space and where they point."""

import bz2
import io
import math
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple

import nrrd
import numpy as np
from isal import igzip

from custom_components.common.errors import InputError
from custom_components.io.formats.scan import NOT_GREY_LEVELS, Scan, check_affine, check_size, cine_timing, make_header

# A space without anatomical names is read as ITK, which writes most such files, means it: LPS.
_RAS_SIGNS = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": (-1, -1, 1)}
_MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "um": 0.001, "micron": 0.001, "microns": 0.001}
_SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 0.001, "msec": 0.001, "milliseconds": 0.001}
_SPATIAL_KINDS = ("domain", "space", "none", "???")
_WIDEST_TYPE_BYTES = 8
_UNPACKERS: dict[str, Any] = {"gzip": igzip.open, "gz": igzip.open, "bzip2": bz2.open, "bz2": bz2.open}


class Nrrd(NamedTuple):
    """A file's (X, Y, Z, other axes) array, and the numbers that those other axes have in its header."""

    voxels: np.ndarray
    world_from_voxel: np.ndarray
    header: dict[str, Any]
    other_axes: list[int]


def read_nrrd(path: Path) -> Scan:
    """Read a stack or a cine. Frames may be any axis: of time, or a list as 3D Slicer saves them."""
    return as_scan(load_nrrd(path))


def as_scan(file: Nrrd) -> Scan:
    """Take the one axis that is not spatial for frames."""
    long_axes = [axis for axis in file.other_axes if file.header["sizes"][axis] > 1]
    if len(long_axes) > 1:
        raise InputError(NOT_GREY_LEVELS)
    voxels = file.voxels.reshape(*file.voxels.shape[:3], -1)
    step, seconds_per_unit = _time_step(file.header, long_axes[0]) if long_axes else (1.0, None)
    interval_s, cycle_s = cine_timing(seconds_per_unit and step * seconds_per_unit, voxels.shape[3])
    header = make_header(file.world_from_voxel, voxels.shape, step * (seconds_per_unit or 1.0))
    if long_axes and not seconds_per_unit:
        header.set_xyzt_units("mm", "unknown")
    return Scan(voxels, file.world_from_voxel, header, frame_interval_s=interval_s, cycle_s=cycle_s)


def load_nrrd(path: Path) -> Nrrd:
    """Read a file whose size is within the limits."""
    with path.open("rb") as file:
        # Given bytes, pynrrd drops the accents from the names of data files and segments.
        header = nrrd.read_header(line.decode(errors="replace") for line in iter(file.readline, b""))
        sizes = [int(size) for size in header["sizes"]]
        if any(word in kind.lower() for kind in header.get("kinds", []) for word in ("color", "complex", "matrix")):
            raise InputError(NOT_GREY_LEVELS)
        spatial = _spatial_axes(header)
        others = [axis for axis in range(len(sizes)) if axis not in spatial]
        shape = [*(sizes[axis] for axis in spatial), 1, 1][:3]
        check_size((*shape, math.prod(sizes[axis] for axis in others)))
        world_from_voxel = _affine(header, spatial)
        detached = header.pop("data file", None) or header.pop("datafile", None)
        with (path.parent / detached).open("rb") if detached else nullcontext(file) as data:
            array = _read_data(header, data, math.prod(sizes))
    voxels = array.transpose(*spatial, *others).reshape(*shape, *(sizes[axis] for axis in others))
    return Nrrd(voxels, world_from_voxel, header, others)


def _read_data(header: dict[str, Any], data: IO[bytes], count: int) -> np.ndarray:
    """pynrrd would unpack a whole stream, however little the header asks for, so it is given a bounded one."""
    unpack = _UNPACKERS.get(header["encoding"])
    if unpack is None:
        return nrrd.read_data(header, data)
    with unpack(data) as stream:
        content = stream.read(count * _WIDEST_TYPE_BYTES + 1)
    return nrrd.read_data({**header, "encoding": "raw"}, io.BytesIO(content)).copy(order="F")


def _spatial_axes(header: dict[str, Any]) -> list[int]:
    axes = range(header["dimension"])
    if "space directions" in header:
        return [axis for axis in axes if np.nan_to_num(header["space directions"][axis][:3]).any()][:3]
    kinds = header.get("kinds", ["none"] * len(axes))
    return [axis for axis in axes if kinds[axis].lower() in _SPATIAL_KINDS][:3]


def _affine(header: dict[str, Any], spatial: list[int]) -> np.ndarray:
    affine = np.eye(4)
    if "space directions" in header:
        directions, units = header["space directions"], header.get("space units", [])[:3]
        for column, axis in enumerate(spatial):
            affine[:3, column] = [*directions[axis], 0][:3]
        affine[:3, 3] = [*header.get("space origin", (0, 0, 0)), 0][:3]
        sized = len(spatial) == 3 or all(np.isnan(row).all() or row.any() for row in directions)
    else:
        spacings = header.get("spacings", [math.nan] * header["dimension"])
        units = [header["units"][axis] for axis in spatial] if "units" in header else []
        for column, axis in enumerate(spatial):
            affine[column, column] = spacings[axis]
        sized = bool(np.isfinite(affine).all())
    if len(spatial) < 2 or not sized:
        raise InputError("The header gives no voxel size along an axis: it needs space directions or spacings.")
    if len(spatial) == 2:
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / (np.linalg.norm(normal) or 1)
    check_affine(affine)
    space = header.get("space", "").lower()
    initials = "".join(word[:1] for word in space.split("-")) if "-" in space else space
    scale = [*(_MM_PER_UNIT.get(unit.lower(), 1.0) for unit in units), 1.0, 1.0, 1.0][:3]
    affine[:3] *= np.multiply(_RAS_SIGNS.get(initials[:3], _RAS_SIGNS["lps"]), scale)[:, None]
    return affine


def _time_step(header: dict[str, Any], axis: int) -> tuple[float, float | None]:
    """Give the step along an axis, or 1, and the seconds in its unit, if the header names one."""
    direction = header["space directions"][axis] if "space directions" in header else []
    if len(direction) == 4 and np.isfinite(direction[3]):
        step, unit = direction[3], [*header.get("space units", []), *[""] * 4][3]
    else:
        step = header["spacings"][axis] if "spacings" in header else math.nan
        unit = header["units"][axis] if "units" in header else ""
    return (abs(float(step)), _SECONDS_PER_UNIT.get(unit.lower())) if np.isfinite(step) else (1.0, None)
