"""Studies whose UIDs an anonymiser has changed, split or removed."""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.uid import generate_uid

from custom_components import InputError
from custom_components.io.formats.reading import read_scan, source_part
from custom_components.io.studies import kinds
from tests.support.dicom import classic, full_study, moved, save_dicom
from tests.support.files import BEATING
from tests.support.searching import kinds_found, only_scan, sources
from tests.support.strategies import affines, numbered

AFFINE = BEATING.world_from_voxel
VOXELS = numbered((6, 5, 6, 4))
NOBODY = {"PatientName": "", "PatientID": "", "PatientBirthDate": ""}


def anonymised(images, files=1, keywords=("StudyInstanceUID", "SeriesInstanceUID")):
    """Give every run of so many files its own identifiers."""
    for start in range(0, len(images), files):
        new = {keyword: generate_uid() for keyword in keywords}
        for image in images[start : start + files]:
            image.update(new)
    return images


def smallest_values(folder):
    return sorted(int(read_scan(source).voxels.min()) for source in sources(folder))


@settings(max_examples=20)
@given(affines(), st.sampled_from([1, 4, 12]), st.booleans(), st.booleans(), st.sampled_from([{}, NOBODY]))
def test_a_stack_with_split_uids_is_one_cine(affine, files, per_slice, in_folders, patient):
    images = classic(VOXELS, affine, series_per_slice=per_slice and files < 12, **patient)
    with tempfile.TemporaryDirectory() as folder:
        for index, image in enumerate(anonymised(images, files)):
            save_dicom(Path(folder, str(index // 4) * in_folders), [image], f"{index}_")
        scan = only_scan(folder)
    np.testing.assert_array_equal(scan.voxels, VOXELS)
    assert scan.flags == []


@pytest.mark.parametrize("patient", [{}, NOBODY], ids=["named", "nameless"])
def test_a_stack_without_uids_is_one_cine(tmp_path, patient):
    images = classic(VOXELS, AFFINE, series_per_slice=True, StudyInstanceUID="", SeriesInstanceUID="", **patient)
    for z in range(6):
        save_dicom(tmp_path / str(z), images[4 * z : 4 * z + 4])
    np.testing.assert_array_equal(only_scan(tmp_path).voxels, VOXELS)


@pytest.mark.parametrize("in_folders", [False, True])
def test_a_whole_examination_with_a_uid_for_each_file_keeps_its_series_apart(tmp_path, in_folders):
    for name, images in full_study(AFFINE, size=4, slices=6, frames=4).items():
        for image in images:
            image.StudyTime = "101502"
        save_dicom(tmp_path / (name * in_folders), anonymised(images), name)
    assert kinds_found(tmp_path, view="all") == [kinds.SHORT_AXIS_CINE, kinds.AXIAL_CINE, kinds.LATE_ENHANCEMENT]


@pytest.mark.parametrize("other", [{"PatientID": "other"}, {"StudyDate": "20240102"}, {"PatientSex": "F"}], ids=str)
def test_two_patients_or_visits_are_never_joined(tmp_path, other):
    above = classic(VOXELS + 1, moved(AFFINE, z=6), 6, **other)
    save_dicom(tmp_path, anonymised(classic(VOXELS, AFFINE) + above))
    assert smallest_values(tmp_path) == [1, 2]


@pytest.mark.parametrize("series", [5, 6])
def test_nameless_patients_are_told_apart_by_their_folders(tmp_path, series):
    save_dicom(tmp_path / "a", anonymised(classic(VOXELS, AFFINE, **NOBODY)))
    save_dicom(tmp_path / "b", anonymised(classic(VOXELS + 1, moved(AFFINE, z=6), series, **NOBODY)))
    assert smallest_values(tmp_path) == [1, 2]


@pytest.mark.parametrize(
    "images",
    [
        lambda: anonymised(classic(VOXELS, AFFINE, **NOBODY) + classic(VOXELS, moved(AFFINE, z=6), **NOBODY)),
        lambda: anonymised(classic(VOXELS, AFFINE), keywords=("StudyInstanceUID", "PatientID")),
        lambda: anonymised(classic(VOXELS, AFFINE), 4, keywords=("StudyInstanceUID", "PatientID")),
        lambda: anonymised(classic(VOXELS, AFFINE, InstanceNumber=None)),
    ],
    ids=["two nameless patients", "a patient for each file", "a patient for each slice", "no numbers"],
)
def test_what_cannot_safely_be_joined_gets_one_message_on_the_uids(tmp_path, images):
    save_dicom(tmp_path, images())
    with pytest.raises(InputError, match="different study UIDs"):
        only_scan(tmp_path)


def test_sound_studies_of_one_pseudonym_stay_apart(tmp_path):
    stacks = [classic(VOXELS + n, moved(AFFINE, z=6 * n), 5 + n) for n in range(3)]
    slices = [classic(VOXELS[:, :, :1] + n, moved(AFFINE, x=9 * n, z=n), n) for n in range(3, 6)]
    save_dicom(tmp_path, [image for images in stacks + slices for image in anonymised(images, len(images))])
    assert smallest_values(tmp_path) == [1, 2, 3, 4, 5, 6]


def test_no_folder_of_a_zip_is_named_in_what_tells_its_cases_apart(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("Zzyzx1", "Zzyzx2"):
            for path in save_dicom(tmp_path / name, classic(VOXELS, AFFINE)):
                archive.write(path, f"{name}/{path.name}")
        archive.writestr("Zzyzx3/a.dcm", bytes(200))
    found = sources(tmp_path / "a.zip")
    assert len(set(map(source_part, found))) == 3
    assert "Zzyzx" not in str([(source_part(source), source.problem, source.flags) for source in found])
