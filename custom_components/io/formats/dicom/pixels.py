"""Reading an assembled stack's pixels and timing."""

from collections import defaultdict
from typing import IO

import numpy as np
import pydicom
from pydicom import uid

from custom_components.common.errors import InputError
from custom_components.io.formats.archives import File, Opener
from custom_components.io.formats.dicom.examination import Examination, read_examination
from custom_components.io.formats.dicom.grid import StackGrid
from custom_components.io.formats.dicom.stack import DicomStack, series_label
from custom_components.io.formats.dicom.tags import Tags
from custom_components.io.formats.quiet import quietly
from custom_components.io.formats.scan import Scan, check_affine, check_size, cine_timing, make_header

_WHOLE_CYCLE_SHARE = 0.65
_LARGE_GAP_RATIO = 1.6


def read_dicom(stack: DicomStack) -> Scan:
    """Read a stack as (columns, rows, slices, frames), with each image's rescale applied."""
    if stack.problem:
        raise InputError(stack.problem)
    first = stack.reference
    shape = (*first.shape[::-1], len(stack.slices), len(stack.slices[0]))
    check_size(shape)
    grid = StackGrid.of(stack)
    check_affine(grid.world_from_voxel)
    interval_s = _interval_s(stack)
    nominal_s = _median([frames[0].cycle_ms for frames in stack.slices]) / 1000
    heartbeat = stack.beats and not (interval_s and interval_s * shape[3] < _WHOLE_CYCLE_SHARE * nominal_s)
    rate_bpm = _median([frames[0].heart_rate_bpm for frames in stack.slices])
    frame_interval_s, cycle_s = cine_timing(
        interval_s if stack.beats else None, shape[3], nominal_s, rate_bpm and 60 / rate_bpm
    )
    return Scan(
        _voxels(stack, grid, shape),
        grid.world_from_voxel,
        make_header(grid.world_from_voxel, shape, interval_s or 0.0),
        slice_positions_mm=stack.positions_mm,
        # Some sites type centimetres into PatientSize, which is in metres.
        height_cm=first.height_m and (first.height_m * 100 if first.height_m < 3 else first.height_m),
        weight_kg=first.weight_kg,
        flags=[*stack.flags, *_gap_flags(stack.positions_mm)],
        heartbeat=heartbeat,
        frame_interval_s=frame_interval_s,
        cycle_s=cycle_s,
        **_examination(first.file),
    )


def _examination(file: File) -> Examination:
    with quietly(), Opener() as opener, opener.open(file) as content:
        return read_examination(Tags(pydicom.dcmread(content, stop_before_pixels=True, force=True)))


def _voxels(stack: DicomStack, grid: StackGrid, shape: tuple[int, ...]) -> np.ndarray:
    places: dict[File, list[tuple[int, int]]] = defaultdict(list)
    for z, frames in enumerate(stack.slices):
        for time, frame in enumerate(frames):
            places[frame.file].append((z, time))
    voxels = np.empty(shape, np.int16, order="F")
    with quietly(), Opener() as opener:
        for file, planes in places.items():
            z, time = planes[0]
            frame = stack.slices[z][time]
            try:
                with opener.open(file) as content:
                    images = _decode(content).reshape(-1, *frame.shape)
            except Exception as error:  # the decoders raise many kinds, with header values in their messages
                damage = f"the file is truncated or damaged ({type(error).__name__})"
                raise InputError(
                    f"The pixels of slice {z + 1}, frame {time + 1} ({series_label([frame])}) cannot be decoded: "
                    f"{error if isinstance(error, InputError) else damage}."
                ) from None
            for z, time in planes:
                frame = stack.slices[z][time]
                image = images[frame.index].T * np.float32(frame.rescale[0]) + np.float32(frame.rescale[1])
                image = grid.place(image, frame, z)
                if voxels.dtype == np.int16 and not np.array_equal(image.clip(-(2**15), 2**15 - 1).round(), image):
                    voxels = voxels.astype(np.float32, order="F")
                voxels[:, :, z, time] = image
    return voxels


def _decode(content: IO[bytes]) -> np.ndarray:
    dataset = pydicom.dcmread(content, force=True)
    dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = pydicom.pixels.get_decoder(syntax)
    except NotImplementedError:
        name = syntax.name if syntax in uid.AllTransferSyntaxes else "a private transfer syntax"
        raise InputError(f"no codec reads {name}. Export the study uncompressed") from None
    try:
        pixels = dataset.pixel_array
    except RuntimeError:
        if syntax == uid.JPEGExtended12Bit and "pylibjpeg" not in decoder.available_plugins:
            raise InputError("12-bit JPEG needs a codec (pip install pylibjpeg-libjpeg)") from None
        raise InputError(f"its {syntax.name} data are damaged") from None
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return 2**dataset.BitsStored - 1 - pixels.astype(np.float32)
    return pixels


def _interval_s(stack: DicomStack) -> float | None:
    """Average over the slices whose trigger times advance, which those brought from fewer phases need not."""
    steps_ms = np.diff(np.array([[frame.trigger_ms for frame in frames] for frames in stack.slices], dtype=float))
    advancing = steps_ms[(steps_ms > 0).all(axis=1)]
    return float(advancing.mean()) / 1000 if advancing.size else None


def _median(values: list[float | None]) -> float:
    """Give 0, as scanners do, for what is not known."""
    return float(np.median([value for value in values if value] or [0]))


def _gap_flags(positions_mm: np.ndarray) -> list[str]:
    gaps_mm = np.diff(positions_mm)
    if not gaps_mm.size or gaps_mm.max() < _LARGE_GAP_RATIO * np.median(gaps_mm):
        return []
    return [
        f"Slices {gaps_mm.argmax() + 1} and {gaps_mm.argmax() + 2} lie {gaps_mm.max():.1f} mm apart, where most lie "
        f"{np.median(gaps_mm):.1f} mm apart. Check whether a slice is missing from the export."
    ]
