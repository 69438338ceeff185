"""DICOM Segmentation objects that refer to the images they were drawn on."""

import copy
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.uid import MRImageStorage, generate_uid

from custom_components.anatomy.labels import LabelSet, Structure
from custom_components.anatomy.scar import NO_REFLOW, SCAR_LABELS
from custom_components.common.grouping import group_by
from custom_components.io.files import atomic
from custom_components.io.formats.archives import File, Opener
from custom_components.io.formats.dicom.grid import StackGrid
from custom_components.io.formats.dicom.headers import DicomImage
from custom_components.io.formats.dicom.stack import DicomStack
from custom_components.io.formats.quiet import quietly

_INHERITED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("StudyID", "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName"),
)
# These may not be there empty. An archive tells patients apart by the issuer, and releases files by the others.
_INHERITED_IF_GIVEN = (
    *("IssuerOfPatientID", "IssuerOfPatientIDQualifiersSequence", "PatientIdentityRemoved"),
    *("DeidentificationMethod", "DeidentificationMethodCodeSequence", "LongitudinalTemporalInformationModified"),
)


def write_segmentation(
    path: Path,
    mask: np.ndarray,
    stack: DicomStack,
    time: int,
    labels: LabelSet,
    *,
    corrected: bool,
    scar: np.ndarray | None = None,
) -> None:
    """Write one frame's (X, Y, Z) mask. As the standard requires, the file names its patient and study.

    With ``scar``, two more segments lie within the myocardium's: all the scar, and the no-reflow in it.

    highdicom wants its sources to be one series with one image a position, which a cine is not. So it is given
    stand-ins, and the references are then pointed at the real images.
    """
    import highdicom  # noqa: PLC0415 - slow to import, and only this optional output needs it

    segments = {structure: mask == structure.value for structure in labels}
    if scar is not None:
        infarct, no_reflow = SCAR_LABELS
        segments[infarct._replace(value=labels.num_classes, title="Scar")] = scar > 0
        segments[no_reflow._replace(value=labels.num_classes + 1, title="No-reflow")] = scar == NO_REFLOW
    with quietly():
        segmentation = _segmentation(highdicom, segments, stack, time, corrected)
        with atomic(path) as partial:
            segmentation.save_as(partial)


def _segmentation(
    highdicom: Any, segments: dict[Structure, np.ndarray], stack: DicomStack, time: int, corrected: bool
) -> pydicom.Dataset:
    frames, grid = [frames[time] for frames in stack.slices], StackGrid.of(stack)
    headers = {}
    with Opener() as opener:
        for file in dict.fromkeys(frame.file for frame in frames):
            with opener.open(file) as content:
                headers[file] = pydicom.dcmread(content, stop_before_pixels=True, force=True)
    first = headers[frames[0].file]
    spacing_mm = float(np.median(np.diff(stack.positions_mm))) if len(frames) > 1 else 1.0
    template = _template(first, stack.reference, spacing_mm)
    stand_ins = [_stand_in(template, tuple(origin.tolist())) for origin in grid.origins]
    segmentation = highdicom.seg.Segmentation(
        source_images=stand_ins,
        pixel_array=np.stack([voxels.T for voxels in segments.values()], axis=-1).view(np.uint8),
        segmentation_type="BINARY",
        segment_descriptions=[_describe(highdicom, structure, corrected) for structure in segments],
        series_instance_uid=generate_uid(),
        series_number=9000 + time,
        series_description=f"Ventricles, frame {time}",
        sop_instance_uid=generate_uid(),
        instance_number=1,
        manufacturer="cardiac-mr-bundles",
        manufacturer_model_name="cardiac-mr-bundles",
        software_versions="1",
        device_serial_number="0",
        omit_empty_frames=False,
    )
    sources = {stand_in.SOPInstanceUID: frame for stand_in, frame in zip(stand_ins, frames, strict=True)}
    segmentation.SpecificCharacterSet = "ISO_IR 192"
    for keyword in (*_INHERITED, *filter(first.get, _INHERITED_IF_GIVEN)):
        if keyword in first:
            segmentation[keyword] = first[keyword]
    _point_at_sources(
        segmentation, sources, headers, [frame for frame, moved in zip(frames, grid.moved, strict=True) if moved]
    )
    return segmentation


def _template(source: pydicom.Dataset, frame: DicomImage, spacing_mm: float) -> pydicom.Dataset:
    template = pydicom.Dataset()
    template.file_meta = pydicom.dataset.FileMetaDataset()
    template.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    for keyword in _INHERITED:
        setattr(template, keyword, None)
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        setattr(template, keyword, source.get(keyword) or generate_uid())
    template.SOPClassUID, template.Modality = MRImageStorage, "MR"
    template.Rows, template.Columns = frame.shape
    template.PixelSpacing = _decimals(frame.pixel_mm)
    template.ImageOrientationPatient = _decimals(frame.orientation)
    template.SliceThickness = round(frame.thickness_mm or spacing_mm, 4)
    return template


def _stand_in(template: pydicom.Dataset, position: tuple[float, ...]) -> pydicom.Dataset:
    stand_in = copy.deepcopy(template)
    stand_in.SOPInstanceUID = generate_uid()
    stand_in.ImagePositionPatient = _decimals(position)
    return stand_in


def _decimals(values: tuple[float, ...]) -> list[str]:
    return [pydicom.valuerep.format_number_as_ds(value) for value in values]


def _describe(highdicom: Any, structure: Structure, corrected: bool) -> Any:
    from pydicom.sr.codedict import codes  # noqa: PLC0415 - as slow to import as highdicom

    kinds = {"rv": codes.SCT.RightVentricle, "myo": codes.SCT.LeftVentricleMyocardium, "lv": codes.SCT.LeftVentricle}
    kinds |= dict.fromkeys(SCAR_LABELS.names, codes.SCT.ScarTissue)
    scarred = structure.key in SCAR_LABELS.names
    category = codes.SCT.MorphologicallyAbnormalStructure if scarred else codes.SCT.AnatomicalStructure
    return highdicom.seg.SegmentDescription(
        segment_number=structure.value,
        segment_label=structure.title,
        segmented_property_category=category,
        segmented_property_type=kinds.get(structure.key, codes.SCT.Tissue),
        algorithm_type="SEMIAUTOMATIC" if corrected else "AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            name="cardiac-mr-bundles", family=codes.DCM.ArtificialIntelligence, version="1"
        ),
        display_color=highdicom.color.CIELabColor.from_rgb(*structure.colour),
    )


def _point_at_sources(
    segmentation: pydicom.Dataset,
    sources: dict[str, DicomImage],
    headers: dict[File, pydicom.FileDataset],
    resampled: list[DicomImage],
) -> None:
    def refer(frame: DicomImage, item: pydicom.Dataset) -> pydicom.Dataset:
        item.ReferencedSOPClassUID = headers[frame.file].get("SOPClassUID", MRImageStorage)
        item.ReferencedSOPInstanceUID = frame.instance_uid
        return item

    def instances(frames: list[DicomImage]) -> list[pydicom.Dataset]:
        return [refer(same[0], pydicom.Dataset()) for same in group_by(frames, attrgetter("file"))]

    items = [g.DerivationImageSequence[0].SourceImageSequence[0] for g in segmentation.PerFrameFunctionalGroupsSequence]
    # Segments share their items, so every stand-in is looked up before any is replaced.
    for item, frame in [(item, sources[item.ReferencedSOPInstanceUID]) for item in items]:
        refer(frame, item)
        if frame in resampled:
            item.SpatialLocationsPreserved = "NO"
        if int(headers[frame.file].get("NumberOfFrames") or 1) > 1:
            item.ReferencedFrameNumber = frame.index + 1
    segmentation.SourceImageSequence = instances(list(sources.values()))
    segmentation.ReferencedSeriesSequence = []
    for frames in group_by(sources.values(), attrgetter("series")):
        series = pydicom.Dataset()
        series.SeriesInstanceUID, series.ReferencedInstanceSequence = frames[0].series[1], instances(frames)
        segmentation.ReferencedSeriesSequence.append(series)
