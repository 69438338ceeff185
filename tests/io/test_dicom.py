import shutil
import tempfile
from pathlib import Path

import gdcm
import numpy as np
import pytest
from hypothesis import given
from pydicom import uid

from custom_components import InputError, find_cases
from custom_components.anatomy.heart import Heart
from custom_components.io.formats.reading import read_scan
from tests.support.dicom import classic, dataset, enhanced, save_dicom
from tests.support.files import BEATING
from tests.support.strategies import affines, numbered, shapes

VOXELS = numbered((34, 32, 5, 4))
AFFINE = BEATING.world_from_voxel


def read(folder):
    (case,) = find_cases(folder).cases
    return read_scan(case.image)


def assert_is_the_cine(folder, voxels=VOXELS, affine=AFFINE):
    scan = read(folder)
    np.testing.assert_array_equal(scan.voxels, voxels)
    np.testing.assert_allclose(scan.world_from_voxel, affine, atol=1e-3)


@given(shapes, affines())
def test_shuffled_files_with_jittered_triggers_are_sorted_by_position_then_time(shape, affine):
    images, random = classic(numbered(shape), affine), np.random.default_rng(0)
    for image, number in zip(images, random.permutation(len(images)), strict=True):
        image.InstanceNumber, image.TriggerTime = int(number), round(image.TriggerTime + random.uniform(0, 40), 2)
    with tempfile.TemporaryDirectory() as folder:
        save_dicom(Path(folder), images)
        assert_is_the_cine(folder, numbered(shape), affine)


def test_a_series_for_each_slice_is_joined_and_chosen_among_other_series(tmp_path):
    for number, image in enumerate(classic(VOXELS, AFFINE, series=10, series_per_slice=True)):
        save_dicom(tmp_path / "study" / f"s{image.SeriesNumber}", [image], prefix=f"{number}_")
    axial, long_axis = np.diag([1.5, 1.7, 8, 1]), AFFINE[:, [0, 2, 1, 3]]
    others = {
        "localiser": classic(numbered((16, 16, 9, 1)), axial, series=1),
        "long_axis": classic(VOXELS[:, :, :1], long_axis, series=2),
        "axial_cine": classic(numbered((34, 32, 8, 4)), axial, series=3),
        "late_enhancement": classic(numbered((34, 32, 7, 1)), AFFINE, series=30),
        "report": classic(VOXELS[:, :, :1, :1], AFFINE, series=99, Modality="SR"),
    }
    for name, images in others.items():
        save_dicom(tmp_path / "study" / name, images)
    assert_is_the_cine(tmp_path)
    survey = find_cases(tmp_path)
    assert survey.cases[0].name == "study"
    reasons = {line.split("/")[-1] for line in survey.left_out}
    assert reasons == {
        "localiser: not a cine.",
        "long_axis: a long-axis view.",
        "axial_cine: axial cine.",
        "late_enhancement: not a cine.",
        "report: not an MR image.",
    }


@pytest.mark.parametrize("pack", [list, lambda images: [enhanced(images)]], ids=["classic", "enhanced"])
def test_each_frame_has_its_own_slope_and_phase_images_are_dropped(tmp_path, pack):
    images = classic(VOXELS, AFFINE)
    for index, image in enumerate(images):
        image.RescaleSlope = 0.5 + index % 4
    phase = classic(VOXELS + 1, AFFINE, ImageType=["ORIGINAL", "PRIMARY", "P", "ND"])
    save_dicom(tmp_path, pack((images + phase)[::-1]))
    assert_is_the_cine(tmp_path, VOXELS * (0.5 + np.arange(4)))


def test_one_enhanced_file_for_each_slice(tmp_path):
    images = classic(VOXELS, AFFINE)
    save_dicom(tmp_path, [enhanced(images[start : start + 4]) for start in range(0, 20, 4)])
    assert_is_the_cine(tmp_path)


@pytest.mark.parametrize("clock", ["TemporalPositionIdentifier", "InstanceNumber"])
def test_without_trigger_times_frames_follow_temporal_position_else_instance_number(tmp_path, clock):
    images = classic(VOXELS, AFFINE, TriggerTime=0)
    for index, image in enumerate(images):
        image.InstanceNumber = 100 - index
        setattr(image, clock, index % 4 + 1)
    save_dicom(tmp_path, images)
    assert_is_the_cine(tmp_path)


def test_frames_that_nothing_orders_are_refused(tmp_path):
    save_dicom(tmp_path, classic(VOXELS, AFFINE, TriggerTime=0, InstanceNumber=1))
    with pytest.raises(InputError, match="to order its frames"):
        read(tmp_path)


def test_volumes_use_the_distances_between_uneven_positions(tmp_path):
    images = classic(VOXELS, AFFINE)
    save_dicom(tmp_path, images[:4] + images[8:])
    scan = read(tmp_path)
    mask = np.zeros(scan.voxels.shape, np.uint8)
    mask[10:20, 10:20, 1:3] = 3
    assert Heart.of(scan.voxels, mask, scan.world_from_voxel, scan.slice_positions_mm).volumes_ml[
        "lv"
    ] == pytest.approx(100 * 1.5 * 1.7 * (15 + 10) / 1000, rel=1e-4)
    assert "20.0 mm apart" in scan.flags[0]


@pytest.mark.parametrize("same_series", [False, True])
def test_the_last_acquisition_of_a_repeated_slice_wins(tmp_path, same_series):
    images, expected = classic(VOXELS, AFFINE), VOXELS.copy()
    expected[:, :, 2] += 1
    repeat = classic(expected, AFFINE, series=5 if same_series else 6)[8:12]
    for image in repeat:
        image.InstanceNumber += 100
    save_dicom(tmp_path, images + repeat)
    assert_is_the_cine(tmp_path, expected)
    assert "acquired again" in find_cases(tmp_path).left_out[0]


@pytest.mark.parametrize("syntax", ["RLELossless", "JPEGLSLossless", "JPEGLosslessProcess14_1", "JPEG2000Lossless"])
def test_compressed_files(tmp_path, syntax):
    for path in save_dicom(tmp_path, classic(VOXELS, AFFINE)):
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(str(path))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(path))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
    assert_is_the_cine(tmp_path)


def test_untidy_headers_and_stray_files(tmp_path):
    images = classic(VOXELS, AFFINE, StudyDate="20120000", StudyInstanceUID="1.02.x")
    for image in images:
        image.FrameOfReferenceUID, image.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    paths = save_dicom(tmp_path, images)
    shutil.copy(paths[3], tmp_path / "copy.dcm")
    images[0].preamble, images[0].file_meta = None, type(images[0].file_meta)()
    images[0].save_as(paths[0], implicit_vr=True)
    directory = dataset(FileSetID="A")
    directory.file_meta = images[1].file_meta
    directory.file_meta.MediaStorageSOPClassUID = uid.MediaStorageDirectoryStorage
    directory.preamble = bytes(128)
    directory.save_as(tmp_path / "DICOMDIR")
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "._IM1").write_bytes(b"\0\5")
    assert_is_the_cine(tmp_path)
    assert read(tmp_path).flags == []


@pytest.mark.parametrize("series_per_slice", [False, True])
def test_a_missing_frame_names_the_slice(tmp_path, series_per_slice):
    save_dicom(tmp_path, classic(VOXELS, AFFINE, series_per_slice=series_per_slice))[9].unlink()
    with pytest.raises(InputError, match=r"Slice 3 of 5 .* has 3 frames where the others have 4"):
        read(tmp_path)


@pytest.mark.parametrize("kept", [2, 8])
def test_a_slice_with_half_or_twice_the_frames_is_not_taken_for_a_repeat(tmp_path, kept):
    images, odd = classic(VOXELS, AFFINE), classic(numbered((34, 32, 1, kept)), AFFINE)
    save_dicom(tmp_path, odd + images[4:])
    with pytest.raises(InputError, match=f"Slice 1 of 5 .* has {kept} frames"):
        read(tmp_path)


def test_a_series_for_each_phase_is_a_cine(tmp_path):
    images = classic(VOXELS, AFFINE)
    for index, image in enumerate(images):
        image.SeriesNumber, image.SeriesInstanceUID = 9 - index % 4, f"1.2.{index % 4}"
    save_dicom(tmp_path, images)
    assert_is_the_cine(tmp_path)


def test_a_derived_copy_does_not_replace_the_original(tmp_path):
    derived = classic(VOXELS + 1, AFFINE, series=6, ImageType=["DERIVED", "PRIMARY", "M"])
    save_dicom(tmp_path, classic(VOXELS, AFFINE) + derived)
    assert_is_the_cine(tmp_path)


def test_a_truncated_file_names_the_slice(tmp_path):
    path = save_dicom(tmp_path, classic(VOXELS, AFFINE))[9]
    path.write_bytes(path.read_bytes()[:-500])
    assert find_cases(tmp_path).cases[0].image.problem is None, "the search must read headers only"
    with pytest.raises(InputError, match="slice 3, frame 2"):
        read(tmp_path)


def test_two_patients_in_one_folder_are_two_cases(tmp_path):
    save_dicom(tmp_path / "mixed", classic(VOXELS, AFFINE) + classic(VOXELS + 1, AFFINE, PatientID="other"))
    cases = find_cases(tmp_path).cases
    assert [case.name for case in cases] == ["mixed_1", "mixed_2"]
    assert sorted(np.unique(read_scan(case.image).voxels - VOXELS).tolist() for case in cases) == [[0], [1]]


def test_folders_that_an_anonymiser_gave_the_same_identifiers_stay_apart(tmp_path):
    save_dicom(tmp_path / "a", classic(VOXELS, AFFINE))
    save_dicom(tmp_path / "b", classic(VOXELS + 1, AFFINE))
    assert [read_scan(case.image).voxels.min() for case in find_cases(tmp_path).cases] == [1, 2]


def test_a_stack_continued_with_another_sequence_is_a_flag(tmp_path):
    save_dicom(tmp_path, classic(VOXELS, AFFINE)[:16] + classic(VOXELS, AFFINE, 6, SequenceName="fl2d")[16:])
    assert "Series 6 continues the stack" in read(tmp_path).flags[0]


@pytest.mark.parametrize(("cycle_ms", "whole"), [(950, True), (1900, False)])
def test_trigger_times_tell_half_a_cycle(tmp_path, cycle_ms, whole):
    save_dicom(tmp_path, classic(VOXELS, AFFINE, NominalInterval=cycle_ms))
    assert read(tmp_path).heartbeat == whole


def test_a_header_past_the_limits_is_a_failed_case(tmp_path):
    save_dicom(tmp_path, classic(VOXELS[:, :, :1, :1], AFFINE, NumberOfFrames=10**9))
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path)
