"""Generated cine DICOM."""

import copy

import numpy as np
from nibabel.affines import from_matvec
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid

PATIENT = {"PatientName": "Zzyzx^Quentin", "PatientID": "ID7741903", "PatientBirthDate": "19470311"}
STUDY = generate_uid()


def dataset(**attributes):
    item = Dataset()
    item.update(attributes)
    return item


def _decimals(values):
    return [round(float(value), 6) for value in values]


def classic(voxels, affine, series=5, series_per_slice=False, **attributes):
    """Give one data set an image, slice after slice."""
    lps = np.diag([-1, -1, 1]) @ affine[:3]
    spacing = np.linalg.norm(lps[:, :3], axis=0)
    frames, images = voxels.shape[3], []
    for z, time in np.ndindex(voxels.shape[2:]):
        number = series + z * series_per_slice
        image = dataset(
            **PATIENT,
            SOPClassUID=MRImageStorage,
            SOPInstanceUID=generate_uid(),
            StudyInstanceUID=STUDY,
            FrameOfReferenceUID=STUDY + "1"[: 64 - len(STUDY)],
            SeriesInstanceUID=generate_uid(entropy_srcs=[str(number), str(attributes)]),
            SeriesNumber=number,
            InstanceNumber=1 + time + (0 if series_per_slice else z * frames),
            Modality="MR",
            ImageType=["ORIGINAL", "PRIMARY", "M", "ND"],
            ImageOrientationPatient=_decimals([*lps[:, 0] / spacing[0], *lps[:, 1] / spacing[1]]),
            ImagePositionPatient=_decimals(lps[:, 3] + z * lps[:, 2]),
            PixelSpacing=_decimals(spacing[1::-1]),
            SliceThickness=6,
            TriggerTime=round(time * 900 / frames, 2),
            Rows=voxels.shape[1],
            Columns=voxels.shape[0],
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            BitsAllocated=16,
            BitsStored=16,
            HighBit=15,
            PixelRepresentation=0,
            PixelData=voxels[:, :, z, time].T.astype("<u2").tobytes(),
        )
        image.update(attributes)
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        images.append(image)
    return images


def moved(affine, x=0.0, y=0.0, z=0.0):
    """Shift a grid by voxels."""
    return affine @ from_matvec(np.eye(3), (x, y, z))


def one_series(*parts):
    """Put lists of images into the first one's series, numbered in turn."""
    images = [image for part in parts for image in part]
    for number, image in enumerate(images, 1):
        image.SeriesInstanceUID, image.SeriesNumber = images[0].SeriesInstanceUID, images[0].SeriesNumber
        image.InstanceNumber = number
    return images


def with_private(images, group, creator, *element):
    """Give each image a vendor's attribute, as its offset in the block, its type and its value."""
    for image in images:
        image.private_block(group, creator, create=True).add_new(*element)
    return images


def full_study(affine, size=16, slices=12, frames=25):
    """Give every kind of series that a cardiac examination holds, by name. The values of series N are all N."""
    long_axes = affine[:, [0, 2, 1, 3]], affine[:, [2, 1, 0, 3]]
    axial, still = np.diag([1.5, 1.5, 8, 1]), (slices + 2, 1)
    late = {"ScanningSequence": ["GR", "IR"], "InversionTime": 280, "TriggerTime": 600}

    def series(number, counts, grid=affine, **attributes):
        return classic(np.full((size, size, *counts), number), grid, number, **attributes)

    return {
        "localiser": series(1, (9, 1), axial, SeriesDescription="Survey"),
        "two_chamber": series(2, (1, frames), long_axes[0]),
        "four_chamber": series(3, (1, frames), long_axes[1]),
        "axial": series(4, (slices + 4, frames), axial),
        "rest": series(5, (slices, frames)),
        "tagging": series(6, (slices, frames), SeriesDescription="SA tagging"),
        "flow": series(7, (slices // 2, frames), SequenceName="*fl3d1_v150in"),
        "flow_phase": series(8, (slices // 2, frames), ImageType=["ORIGINAL", "PRIMARY", "P"]),
        "derived": series(9, (slices, frames), ImageType=["DERIVED", "PRIMARY", "M"]),
        "echoes": one_series(*(series(10, (3, 1), EchoTime=echo) for echo in range(1, 9))),
        "late": series(11, still, **late),
        "late_real": series(12, still, ImageType=["ORIGINAL", "PRIMARY", "R"], **late),
    }


def enhanced(images):
    """Pack classic images into one enhanced multi-frame data set."""
    packed = copy.deepcopy(images[0])
    packed.SOPClassUID, packed.NumberOfFrames = EnhancedMRImageStorage, len(images)
    packed.PixelData = b"".join(image.PixelData for image in images)
    packed.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[dataset(ImageOrientationPatient=packed.ImageOrientationPatient)],
            PixelMeasuresSequence=[dataset(PixelSpacing=packed.PixelSpacing, SliceThickness=6)],
        )
    ]
    packed.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=image.ImagePositionPatient)],
            CardiacSynchronizationSequence=[dataset(NominalCardiacTriggerDelayTime=float(image.TriggerTime))],
            MRImageFrameTypeSequence=[
                dataset(ComplexImageComponent="PHASE" if "P" in image.ImageType else "MAGNITUDE")
            ],
            PixelValueTransformationSequence=[dataset(RescaleSlope=image.get("RescaleSlope", 1), RescaleIntercept=0)],
        )
        for image in images
    ]
    for keyword in ("ImageOrientationPatient", "ImagePositionPatient", "PixelSpacing", "SliceThickness", "TriggerTime"):
        delattr(packed, keyword)
    return packed


def save_dicom(folder, images, prefix="IM"):
    """Save under shuffled names without an extension, and give the paths in the images' order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}{number}" for number in np.random.default_rng(0).permutation(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save_as(path, enforce_file_format=True)
    return paths
