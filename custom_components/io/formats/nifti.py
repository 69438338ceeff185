"""NIfTI files, with the true voxel size recovered from headers that contradict themselves."""

import io
from collections.abc import Iterable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal, cast

import nibabel as nib
import numpy as np
from isal import igzip
from nibabel.affines import voxel_sizes
from nibabel.volumeutils import apply_read_scaling
from numpy.typing import DTypeLike

from custom_components.common.errors import InputError
from custom_components.io.files import atomic
from custom_components.io.formats.scan import NOT_GREY_LEVELS, Scan, check_affine, check_size, cine_timing

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
# Without a unit the step is in seconds, as in UK Biobank's files. Placeholders such as 1 then make no heartbeat.
_SECONDS_PER_UNIT = {0: 1.0, 8: 1.0, 16: 1e-3, 24: 1e-6}
_GZIP_MAGIC = b"\x1f\x8b"
_GEOMETRY_FIELDS = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def read_nifti(path: Path) -> Scan:
    """Read a 2D, 3D or 4D NIfTI-1 or NIfTI-2 file."""
    with _open(path) as file:
        header = _read_header(file)
        voxels = _read_voxels(file, header, stack_shape(header))
        file.read(1)  # gzip verifies its checksum only on reaching the end
    return nifti_scan(voxels, header)


def read_grid(path: Path) -> tuple[tuple[int, ...], np.ndarray]:
    """Read a file's (X, Y, Z, frames) shape and its affine, and no voxel."""
    with _open(path) as file:
        header = _read_header(file)
    return stack_shape(header), _true_affine(header)[0]


def data_offset(start: bytes) -> int:
    """Give the number of bytes before the first voxel, from a header in either byte order. Anything else gives 0."""
    for kind, order in product((nib.Nifti1Header, nib.Nifti2Header), "<>"):
        fields = np.frombuffer(start.ljust(kind.sizeof_hdr), _layout(kind, order), 1)[0]
        if fields["sizeof_hdr"] == kind.sizeof_hdr:
            return int(fields["vox_offset"])
    return 0


@cache
def _layout(kind: type[nib.Nifti1Header], order: Literal["<", ">"]) -> np.dtype:
    return kind.template_dtype.newbyteorder(order)


def nifti_scan(voxels: np.ndarray, header: nib.Nifti1Header) -> Scan:
    """Give (X, Y, Z, frames) voxels the geometry and the timing of their header."""
    world_from_voxel, flags = _true_affine(header)
    step_s = float(header["pixdim"][4]) * _SECONDS_PER_UNIT.get(int(header["xyzt_units"]) & 0x38, 0)
    # dcm2niix, known by its description, stores the repetition time there, which is not the time between phases.
    interval_s, cycle_s = cine_timing(None if header["descrip"].item().startswith(b"TE=") else step_s, voxels.shape[3])
    voxels = np.abs(voxels) if voxels.dtype.kind == "c" else voxels
    return Scan(voxels, world_from_voxel, header, flags=flags, frame_interval_s=interval_s, cycle_s=cycle_s)


def check_voxel_sizes(stored: nib.analyze.AnalyzeHeader) -> None:
    """Refuse a header that gives no size along an axis, where nibabel would put 1 mm."""
    has_sform = isinstance(stored, nib.Nifti1Header) and stored["sform_code"]
    if has_sform and not np.allclose(voxel_sizes(cast(nib.Nifti1Header, stored).get_sform()), 1):
        return
    sizes = np.nan_to_num(stored["pixdim"][1 : 4 if stored["dim"][0] > 2 and stored["dim"][3] > 1 else 3])
    if not sizes.all() and (sizes.any() or not has_sform):
        axis = int(np.flatnonzero(sizes == 0)[0]) + 1
        size = "slice spacing" if axis == 3 else "pixel size"
        raise InputError(f"The header gives a {size} of 0 in pixdim[{axis}], so volumes are unknown. Mend the header.")


def write_nifti(path: Path, voxels: np.ndarray, like: nib.Nifti1Header) -> None:
    """Write a gzipped file with the shape and geometry of ``like``, and none of its free text or extensions."""
    write_frames(path, (frame.T for frame in voxels.T), voxels.dtype, like)


def write_frames(path: Path, frames: Iterable[np.ndarray], dtype: DTypeLike, like: nib.Nifti1Header) -> None:
    """Do as :func:`write_nifti` does, holding one (X, Y, Z) frame at a time."""
    header = type(like)()
    header.set_data_shape(like.get_data_shape())
    stored = np.dtype(dtype).newbyteorder("=")
    header.set_data_dtype(stored)
    for name in _GEOMETRY_FIELDS:
        header[name] = like[name]
    head = io.BytesIO()
    header.write_to(head)
    with atomic(path) as partial, partial.open("wb") as raw, igzip.IGzipFile("", "wb", 1, raw, mtime=0) as file:
        file.write(head.getvalue().ljust(header.get_data_offset(), b"\0"))
        for frame in frames:
            file.write(np.ascontiguousarray(frame.T, stored).data)


def _open(path: Path) -> io.BufferedIOBase:
    """Viewers go by the extension, so a file that belies it is refused: its mask could not be shown with it."""
    with path.open("rb") as file:
        start = file.read(nib.Nifti2Header.sizeof_hdr)
    named_gzip = path.suffix.lower() == ".gz"
    if named_gzip and any(kind.may_contain_header(start) for kind in (nib.Nifti1Header, nib.Nifti2Header)):
        raise InputError("The file is named .nii.gz but is not compressed. Rename it so that it ends in .nii.")
    if path.suffix.lower() == ".nii" and start.startswith(_GZIP_MAGIC):
        raise InputError("The file is named .nii but is compressed. Rename it so that it ends in .nii.gz.")
    return cast(io.BufferedIOBase, igzip.open(path, "rb") if named_gzip else path.open("rb"))


def _read_header(file: io.BufferedIOBase) -> nib.Nifti1Header:
    block = file.read(nib.Nifti2Header.sizeof_hdr)
    for kind in (nib.Nifti2Header, nib.Nifti1Header):
        if kind.may_contain_header(block):
            stored = kind(block[: kind.sizeof_hdr], check=False)
            check_voxel_sizes(stored)
            if stored["sform_code"]:
                sizes = stored["pixdim"][1:4]
                stored["pixdim"][1:4] = np.where(sizes == 0, voxel_sizes(stored.get_sform()), sizes)
            return kind(stored.binaryblock)
    raise InputError("The file does not start with a NIfTI header.")


def _read_voxels(file: io.BufferedIOBase, header: nib.Nifti1Header, shape: tuple[int, ...]) -> np.ndarray:
    """Read slice by slice into the result. nibabel's reader holds a gzipped image twice, and takes twice as long.

    Scaled values are float32, which is ample for MR and half the memory of nibabel's float64.
    """
    stored, (slope, offset) = header.get_data_dtype(), header.get_slope_inter()
    scaled = (slope or 1, offset or 0) != (1, 0)
    voxels = np.empty(shape, np.float32 if scaled and stored.kind != "c" else stored, order="F")
    buffer = np.empty(shape[0] * shape[1], stored)
    file.seek(header.get_data_offset())
    for plane in voxels.T.reshape(-1, len(buffer)):
        if file.readinto((buffer if scaled else plane).view(np.uint8).data) < buffer.nbytes:
            raise InputError("The file is truncated: it holds fewer voxels than its header gives.")
        if scaled:
            plane[:] = apply_read_scaling(buffer, slope, offset)
    return voxels


def stack_shape(header: nib.Nifti1Header) -> tuple[int, ...]:
    """Give the shape as (X, Y, Z, frames), if it is within the limits."""
    stored = (*header.get_data_shape(), 1, 1, 1)
    if sum(size > 1 for size in stored[3:]) > 1 or header.get_data_dtype().kind == "V":
        raise InputError(NOT_GREY_LEVELS)
    shape = (*stored[:3], int(np.prod(stored[3:], dtype=object)))
    check_size(shape)
    return shape


def _true_affine(header: nib.Nifti1Header) -> tuple[np.ndarray, list[str]]:
    """Where sform and pixdim disagree, a size of 1 x 1 x 1 is the placeholder and the other is true."""
    affine = header.get_sform() if header["sform_code"] else header.get_qform()
    check_affine(affine)
    from_affine, pixdim = voxel_sizes(affine), np.abs(header["pixdim"][1:4]).astype(float)
    flags = []
    if not np.allclose(from_affine, pixdim, rtol=0.01) and np.isfinite(pixdim).all() and not np.allclose(pixdim, 1):
        if not np.allclose(from_affine, 1, rtol=0.01):
            flags.append(
                f"The header gives two voxel sizes: {pixdim.round(3).tolist()} in pixdim, which the volumes use, "
                f"and {from_affine.round(3).tolist()} in the sform. Check which is true."
            )
        affine[:3, :3] *= pixdim / from_affine
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    return affine, flags
