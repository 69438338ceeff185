"""The other formats that nibabel reads: Philips PAR/REC, Analyze and NIfTI pairs, MGH, MINC and AFNI."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from custom_components.common.errors import InputError
from custom_components.io.formats.nifti import check_voxel_sizes, nifti_scan, stack_shape
from custom_components.io.formats.scan import NOT_GREY_LEVELS, Scan, check_affine, check_size, cine_timing, make_header

_MAGNITUDE, _PHASE_MAP = 0, 3


def read_with_nibabel(path: Path) -> Scan:
    """Read a stack or a cine. Only geometry and timing are taken from its header, which may name the patient."""
    image: Any = nib.load(path, mmap=False)
    if isinstance(image.header, nib.analyze.AnalyzeHeader):
        with image.file_map.get("header", image.file_map["image"]).get_prepare_fileobj("rb") as file:
            check_voxel_sizes(type(image.header).from_fileobj(file, check=False))
    if isinstance(image.header, nib.Nifti1Header):
        shape = stack_shape(image.header)
        header = (nib.Nifti2Header if image.header.sizeof_hdr > 348 else nib.Nifti1Header).from_header(image.header)
        return nifti_scan(np.asarray(image.dataobj).reshape(shape, order="F"), header)
    # MINC puts time first, and its affine describes the axes after it.
    time_first = isinstance(image, nib.Minc1Image) and image.ndim == 4
    if image.ndim > 4:
        raise InputError(NOT_GREY_LEVELS)
    shape = tuple(map(int, (*image.shape[1:], image.shape[0]) if time_first else (*image.shape, 1, 1)[:4]))
    check_size(shape)
    check_affine(image.affine)
    voxels = np.asarray(image.dataobj)
    voxels = (np.moveaxis(voxels, 0, -1) if time_first else voxels).reshape(shape)
    return Scan(voxels, image.affine, make_header(image.affine, shape))


def read_parrec(path: Path) -> Scan:
    """Read a PAR/REC pair's magnitude images or, lacking those, its real ones, in order of cardiac phase."""
    image = nib.parrec.load(path, strict_sort=True, mmap=False)
    check_size(tuple(map(int, (*image.shape, 1)[:4])))
    slices = image.shape[2]
    rows = image.header.image_defs[image.header.get_sorted_slice_indices()].reshape(-1, slices)
    if np.ptp(rows["image angulation"].reshape(-1, 3), axis=0).max() > 1:
        raise InputError("The PAR file holds slices of several orientations. Export the stack alone, or as DICOM.")
    keys = ("image_type_mr", "echo number", "dynamic scan number", "cardiac phase number")
    if any(np.ptp(rows[key], axis=1).any() for key in keys):
        raise InputError("The PAR file lists other frames for one slice than for another. A frame is missing.")
    volumes = rows[:, 0]
    kind = min(volumes["image_type_mr"], key=lambda kind: (kind == _PHASE_MAP, kind != _MAGNITUDE, kind))
    kept = np.flatnonzero((volumes["image_type_mr"] == kind) & (volumes["echo number"] == volumes["echo number"].min()))
    phases = volumes["cardiac phase number"][kept]
    if 1 < len(set(phases)) < len(phases):
        raise InputError("The PAR file holds several cines, such as rest and stress. Export one.")
    if len(set(phases)) < image.header.general_info["max_cardiac_phases"]:
        raise InputError("The PAR file lists fewer cardiac phases than were acquired. A frame is missing.")
    voxels = np.asarray(image.dataobj, np.float32).reshape(*image.shape[:3], -1)[..., kept]
    check_affine(image.affine)
    beats = len(set(phases)) == len(phases)
    steps_ms = np.diff(rows["trigger_time"][kept], axis=0)
    rate_bpm = float(np.median(rows["cardiac frequency"]))
    interval_s, cycle_s = cine_timing(
        float(steps_ms.mean()) / 1000 if beats and steps_ms.size else None, len(kept), rate_bpm and 60 / rate_bpm
    )
    header = make_header(image.affine, voxels.shape, interval_s or 0.0)
    return Scan(voxels, image.affine, header, heartbeat=beats, frame_interval_s=interval_s, cycle_s=cycle_s)
