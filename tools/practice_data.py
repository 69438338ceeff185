"""Write generated scans for the tutorials: ``python tools/practice_data.py export FOLDER`` or ``... labelled FOLDER``.

Every heart is the phantom. No image or detail is a real patient's.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy import ndimage
from scipy.spatial.transform import Rotation

from custom_components import LifelikePhantom

HEART = LifelikePhantom(shape=(128, 128, 11), spacing_mm=(1.6, 1.6, 10.0), frames=15)
BEAT_MS = 900
# Each study's heart, how many of its basal slices the scan missed, and its row of the manifest.
STUDIES = {
    "exam_0412": (replace(HEART, contraction=1.1), 0, "P01,male,54,180,78,control"),
    "exam_0419": (replace(HEART, scale=0.94, contraction=1.15, seed=1), 0, "P02,female,47,166,61,control"),
    "exam_0503": (replace(HEART, scale=1.08, contraction=0.5, seed=2), 0, "P03,male,66,176,84,heart failure"),
    "exam_0517": (replace(HEART, scale=1.02, contraction=0.65, seed=3), 3, "P04,female,71,163,70,heart failure"),
}


def write_export(folder: Path) -> None:
    """Write four DICOM studies to ``scanner_export``, and their manifest ``patients.csv``."""
    for name, (heart, missed, _) in STUDIES.items():
        write_study(folder / "scanner_export" / name, heart, missed)
    rows = [f"{name},{row}\n" for name, (_, _, row) in STUDIES.items()]
    (folder / "patients.csv").write_text("".join(["case,name,sex,age,height_cm,weight_kg,diagnosis\n", *rows]))


def write_study(folder: Path, heart: LifelikePhantom, missed: int = 0) -> None:
    """Write a four-chamber, a two-chamber and a short-axis cine."""
    folder.mkdir(parents=True, exist_ok=True)
    study = {"StudyInstanceUID": generate_uid(), "FrameOfReferenceUID": generate_uid(), "PatientID": folder.name}
    views = {"cine 4ch": _long_axis(heart, 0), "cine 2ch": _long_axis(heart, 90), "cine sax": heart}
    for number, (description, view) in enumerate(views.items(), 1):
        series = {"SeriesInstanceUID": generate_uid(), "SeriesNumber": number, "SeriesDescription": description}
        voxels = view.image()
        for instance, (z, frame) in enumerate(np.ndindex(voxels.shape[2:]), 1):
            if view is not heart or z >= missed:
                image = _dicom_image(voxels[:, :, z, frame], view, z, frame)
                image.update(study | series | {"InstanceNumber": instance})
                image.save_as(folder / f"{number}_{instance:03}.dcm", enforce_file_format=True)


def write_labelled(folder: Path) -> None:
    """Write five stacks to ``labelled``, from a lab that draws thicker walls and codes 1 LV, 2 wall, 3 RV."""
    (folder / "labelled").mkdir(parents=True, exist_ok=True)
    for number in range(5):
        heart = replace(HEART, frames=1, scale=0.94 + 0.03 * number, seed=number)
        label = np.uint8([0, 3, 2, 1])[heart.mask()[..., 0]]
        label[(label == 1) & ndimage.binary_dilation(label == 2, np.ones((3, 3, 1)))] = 2
        for suffix, voxels in (("", heart.image()[..., 0]), ("_label", label)):
            file = folder / "labelled" / f"case{number}{suffix}.nii.gz"
            nib.save(nib.Nifti1Image(voxels, heart.world_from_voxel), file)


def _long_axis(heart: LifelikePhantom, turn_deg: float) -> LifelikePhantom:
    short_axis, across = Rotation.from_euler("xyz", [heart.euler_deg, (90, 0, turn_deg)], degrees=True)
    plane_deg = tuple((short_axis * across).as_euler("xyz", degrees=True))
    return replace(heart, shape=(*heart.shape[:2], 1), heart_euler_deg=heart.euler_deg, euler_deg=plane_deg)


def _dicom_image(pixels: np.ndarray, view: LifelikePhantom, z: int, frame: int) -> Dataset:
    lps_from_voxel = np.diag([-1, -1, 1]) @ view.world_from_voxel[:3]
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.SOPClassUID, image.Modality, image.ImageType = MRImageStorage, "MR", ["ORIGINAL", "PRIMARY", "M"]
    image.ImageOrientationPatient = (lps_from_voxel[:, :2] / view.spacing_mm[:2]).T.ravel().round(6).tolist()
    image.ImagePositionPatient = (lps_from_voxel @ [0, 0, z, 1]).round(4).tolist()
    image.PixelSpacing, image.SliceThickness = list(view.spacing_mm[1::-1]), 8
    image.TriggerTime, image.NominalInterval = round(frame * BEAT_MS / view.frames, 2), BEAT_MS
    image.set_pixel_data(np.ascontiguousarray(pixels.T, np.uint16), "MONOCHROME2", 16)
    return image


def main(words: list[str] | None = None) -> None:
    writers = {"export": write_export, "labelled": write_labelled}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=writers)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args(words)
    writers[arguments.what](arguments.folder)


if __name__ == "__main__":
    main()
