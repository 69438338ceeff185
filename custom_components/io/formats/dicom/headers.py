"""The few header facts that place each DICOM image in space and time. No pixel is read."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pydicom

from custom_components.common.errors import InputError
from custom_components.io.formats.archives import File, path_of
from custom_components.io.formats.dicom.tags import Tags, as_number
from custom_components.io.formats.dicom.traits import Traits, read_traits
from custom_components.io.formats.scan import MAX_VOXELS

MAX_IMAGES_PER_FILE = 50_000
_VISIT = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime")


class UnusableImageError(Exception):
    """A sound file that holds nothing to segment. The message says what it is."""


class Visit(NamedTuple):
    """Who was examined and when, apart from UIDs.

    Attributes:
        key: a hash of the patient's identifiers and the study's date and time.
        timed: that time is no round placeholder, so that no two examinations share the key.
    """

    key: str
    timed: bool


@dataclass(frozen=True, slots=True, eq=False)
class DicomImage:
    """One 2D image. Geometry is DICOM's: LPS millimetres, with ``pixel_mm`` and ``shape`` as (rows, columns).

    Attributes:
        study: a hash of the study's UID and the patient's identifiers.
        acquired_s: the time of day.
        phases: how many frames the scanner says that a slice has.
    """

    file: File
    index: int
    study: str
    visit: Visit
    series: tuple[float, str]
    instance_uid: str
    traits: Traits
    shape: tuple[int, int]
    pixel_mm: tuple[float, ...]
    orientation: tuple[float, ...]
    position: tuple[float, ...]
    thickness_mm: float | None
    acquisition: float
    acquired_s: float | None
    instance: tuple[float, int]
    echo: tuple[float, float]
    trigger_ms: float | None
    temporal_position: float | None
    phases: float | None
    cycle_ms: float | None
    heart_rate_bpm: float | None
    inversion_ms: float | None
    rescale: tuple[float, float]
    height_m: float | None
    weight_kg: float | None

    @property
    def normal(self) -> np.ndarray:
        """The unit vector across the slice."""
        return _normal(self.orientation)

    @property
    def folder(self) -> Path:
        """The folder of its file, which may lie in a zip."""
        return path_of(self.file).parent


def read_frames(file: File, content: IO[bytes]) -> list[DicomImage]:
    """Describe the images in a classic or enhanced multi-frame file. Call it ``quietly``."""
    _recognise(file, content.read(140))
    content.seek(0)
    header = pydicom.dcmread(content, stop_before_pixels=True, force=True)
    tags = Tags(header)
    rows, columns = tags.number("Rows"), tags.number("Columns")
    kind = None if rows else header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if tags.text("Modality") not in ("MR", "") or (kind and "MR Image" not in kind.name):
        raise UnusableImageError("not an MR image")
    if (tags.number("SamplesPerPixel") or 1) != 1:
        raise UnusableImageError("a colour picture")
    if not rows or not columns:
        raise InputError("its header is damaged")
    count = int(tags.number("NumberOfFrames") or 1)
    if count > MAX_IMAGES_PER_FILE or count * rows * columns > MAX_VOXELS:
        raise InputError(f"its header is past the limit of {MAX_IMAGES_PER_FILE:,} images or {MAX_VOXELS:,} voxels")
    shared = tags.within(header.get("SharedFunctionalGroupsSequence"), 0)
    own = header.get("PerFrameFunctionalGroupsSequence")
    study = _study_key(*map(tags.text, ("StudyInstanceUID", "PatientID", "PatientName")))
    keys, shape = (study or opaque(path_of(file).parent), _visit(tags.stored(*_VISIT))), (int(rows), int(columns))
    return [_image(file, index, *keys, shape, shared.within(own, index)) for index in range(count)]


def opaque(value: object) -> str:
    """Hash what may identify a patient, so that no later step can print it."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _recognise(file: File, head: bytes) -> None:
    """Know a DICOM file by its magic word, by the first tag of one without a preamble, or by its extension."""
    magic = head[128:132] == b"DICM"
    if not magic and not (head[:2] in (b"\x02\x00", b"\x08\x00") and head[3:4] == b"\x00"):
        if path_of(file).suffix.lower() in (".dcm", ".ima") and not any(head):
            raise InputError("its header is damaged")
        if path_of(file).suffix.lower() not in (".dcm", ".ima"):
            raise UnusableImageError("not an image")
    if magic and not any(head[132:]):  # pydicom would parse zeros as empty attributes, to the end of the file
        raise InputError("its header is damaged")


def _image(file: File, index: int, study: str, visit: Visit, shape: tuple[int, int], tags: Tags) -> DicomImage:
    number = tags.number
    pixel_mm, orientation, position = (
        _numbers(keyword, count, tags.values(keyword))
        for keyword, count in (("PixelSpacing", 2), ("ImageOrientationPatient", 6), ("ImagePositionPatient", 3))
    )
    if not (pixel_mm and orientation and position):
        raise UnusableImageError("no position, orientation or pixel spacing")
    if min(pixel_mm) <= 0 or not _is_orthonormal(orientation):
        raise InputError("its position, orientation or pixel spacing is not valid")
    clocks = ("NominalCardiacTriggerDelayTime", "TriggerTime")
    return DicomImage(
        file=file,
        index=index,
        study=study,
        visit=visit,
        series=_shared((number("SeriesNumber") or 0, tags.text("SeriesInstanceUID"))),
        instance_uid=tags.text("SOPInstanceUID"),
        traits=read_traits(tags),
        shape=_shared(shape),
        pixel_mm=pixel_mm,
        orientation=orientation,
        position=position,
        thickness_mm=number("SliceThickness"),
        acquisition=number("FrameAcquisitionNumber", "AcquisitionNumber") or 0,
        acquired_s=_seconds(
            tags.text("AcquisitionTime") or tags.text("FrameAcquisitionDateTime", "AcquisitionDateTime")[8:]
        )
        or _seconds(tags.text("SeriesTime")),
        instance=(number("InstanceNumber") or 0, index),
        echo=_shared((number("EffectiveEchoTime", "EchoTime") or 0, number("EchoNumbers") or 0)),
        trigger_ms=number(*clocks) if number("NumberOfFrames") else number("TriggerTime"),
        temporal_position=number("TemporalPositionIndex", "TemporalPositionIdentifier"),
        phases=number("CardiacNumberOfImages"),
        cycle_ms=number("RRIntervalTimeNominal", "NominalInterval"),
        heart_rate_bpm=number("HeartRate"),
        inversion_ms=number("InversionTime", "InversionTimes"),
        rescale=(number("RescaleSlope") or 1.0, number("RescaleIntercept") or 0.0),
        height_m=number("PatientSize"),
        weight_kg=number("PatientWeight"),
    )


@lru_cache(maxsize=4096)
def _numbers(keyword: str, count: int, values: tuple[Any, ...]) -> tuple[float, ...]:
    numbers = tuple(number for value in values if (number := as_number(value)) is not None)
    if values and not len(values) == len(numbers) == count:
        raise InputError(f"its {keyword} is not valid: it must hold {count} numbers")
    return numbers


@lru_cache(maxsize=256)
def _study_key(*identifiers: str) -> str | None:
    parts = [identifier.strip("^ ") for identifier in identifiers]
    return opaque(parts) if any(parts) else None


@lru_cache(maxsize=256)
def _visit(stored: tuple[bytes, ...]) -> Visit:
    seconds = _seconds(stored[_VISIT.index("StudyTime")].decode("latin-1")) or 0
    return Visit(opaque(stored), seconds % 3600 != 0)


def _seconds(time: str) -> float | None:
    match = re.match(r"(\d\d):?(\d\d):?(\d\d)?", time)
    return 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3] or 0) if match else None


@lru_cache(maxsize=1024)
def _is_orthonormal(orientation: tuple[float, ...]) -> bool:
    return bool(0.8 < np.linalg.norm(np.cross(orientation[:3], orientation[3:])) < 1.2)


@lru_cache(maxsize=1024)
def _normal(orientation: tuple[float, ...]) -> np.ndarray:
    normal = np.cross(orientation[:3], orientation[3:])
    normal /= np.linalg.norm(normal)
    normal.flags.writeable = False
    return normal


@lru_cache(maxsize=4096)
def _shared(value: Any) -> Any:
    """Let the frames of a stack hold one copy of what they have in common."""
    return value
