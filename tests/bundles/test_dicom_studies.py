import gzip

import highdicom
import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine

from tests.support import files
from tests.support.command import segment
from tests.support.dicom import PATIENT, classic, enhanced, save_dicom
from tests.support.files import BEATING, save_nifti
from tests.support.running import Result, infer, shell

AFFINE = BEATING.world_from_voxel


def test_a_study_gives_what_its_nifti_gives_and_no_patient_detail(tmp_path):
    images = classic(BEATING.image(), AFFINE, PatientSize=1.8, PatientWeight=80, SeriesDescription="Zzyzx")
    save_dicom(tmp_path / "in" / "study", images + classic(BEATING.image()[:, :, :1, :1], np.eye(4), series=1), "Zzyzx")
    save_dicom(
        tmp_path / "in" / "broken", classic(BEATING.image()[:9, :9], AFFINE, PatientID="ID7741903b")[1:], "Zzyzx"
    )
    save_nifti(tmp_path / "in" / "nifti.nii", BEATING.image(), AFFINE)
    process, result = (
        shell("--dataset_dir", tmp_path / "in", "--output_dir", tmp_path / "out"),
        Result(tmp_path / "out"),
    )
    study, nifti = result.rows["study"], result.rows["nifti"]
    assert (study["status"], result.rows["broken"]["status"]) == ("ok", "failed")
    assert float(study["lv_ef_pct"]) == pytest.approx(float(nifti["lv_ef_pct"]), abs=0.01)
    assert float(study["lv_mass_g_m2"]) == pytest.approx(float(nifti["lv_mass_g"]) / 2, abs=0.01)
    image = nib.load(result.file("study", "image.nii.gz"))
    np.testing.assert_array_equal(image.dataobj, BEATING.image())
    np.testing.assert_allclose(image.affine, AFFINE, atol=1e-3)
    np.testing.assert_array_equal(nib.load(result.file("study")).affine, image.affine)
    assert image.header.get_zooms()[3] == pytest.approx(0.09)
    paths = [path for path in result.folder.rglob("*") if path.is_file()]
    written = [gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in paths]
    everything = b"".join([*written, str(paths).encode(), process.stdout.encode(), process.stderr.encode()])
    for detail in ("Zzyzx", "Quentin", PATIENT["PatientID"], PATIENT["PatientBirthDate"]):
        assert detail.encode() not in everything
    assert '3 255 70 70 1 1 1 "Left ventricle"' in (result.folder / "labels_itksnap.txt").read_text()
    assert "1 Right_ventricle 60 150 255 255" in (result.folder / "labels_slicer.ctbl").read_text()


@pytest.mark.parametrize("form", ["one series", "a series a slice", "enhanced"])
def test_a_dicom_seg_gives_the_same_mask_in_patient_space(tmp_path, form):
    images = classic(
        BEATING.image()[..., [0, 4]], AFFINE, series_per_slice=form == "a series a slice", StudyDate="20120000"
    )
    sources = [enhanced(images)] if form == "enhanced" else images
    save_dicom(tmp_path / "study", sources)
    result = infer(tmp_path / "study", tmp_path / "out", dicom_seg="true")
    mask = nib.load(result.file())
    seg = highdicom.seg.segread(result.file(suffix="seg_frame01.dcm"))
    volume = seg.get_volume(combine_segments=True)
    points = np.argwhere(volume.array)
    indices = apply_affine(np.linalg.inv(mask.affine) @ np.diag([-1, -1, 1, 1]) @ volume.affine, points)
    np.testing.assert_allclose(indices, indices.round(), atol=0.01)
    rebuilt = np.zeros(mask.shape[:3], np.uint8)
    rebuilt[*indices.round().astype(int).T] = volume.array[*points.T]
    assert rebuilt.any()
    np.testing.assert_array_equal(rebuilt, result.mask()[..., 1])
    referenced = {(series, instance) for _, series, instance in seg.get_source_image_uids()}
    assert referenced == {(image.SeriesInstanceUID, image.SOPInstanceUID) for image in sources[1::2] or sources}
    assert (seg.PatientID, seg.StudyInstanceUID) == (PATIENT["PatientID"], images[0].StudyInstanceUID)
    if form == "enhanced":
        groups = seg.PerFrameFunctionalGroupsSequence
        numbers = {group.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber for group in groups}
        assert numbers == set(range(2, 21, 2))


def test_a_dicom_seg_holds_the_scar_and_keeps_what_an_archive_asks_of_the_patient(tmp_path):
    kept = {"IssuerOfPatientID": "Trial", "PatientIdentityRemoved": "YES", "DeidentificationMethod": "Basic profile"}
    image = files.enhanced()[0].clip(0)[..., None]
    save_dicom(tmp_path / "study", classic(image, files.STILL.world_from_voxel, SeriesDescription="LGE", **kept))
    result = segment(tmp_path / "study", tmp_path / "out", "--dicom_seg", "true")
    seg = highdicom.seg.segread(result.file(suffix="seg_frame00.dcm"))
    assert {keyword: seg.get(keyword) for keyword in kept} == kept
    counts = seg.get_volume().array.sum(axis=(0, 1, 2))
    counts = dict(zip((item.SegmentLabel for item in seg.SegmentSequence), counts, strict=True))
    assert counts["Scar"] == np.count_nonzero(result.image("scar.nii.gz")) > 0
    assert counts["Myocardium"] == np.count_nonzero(result.mask() == 2)


def test_two_beats_of_a_real_time_cine_give_the_numbers_of_one(tmp_path):
    for beats in (1, 2):
        images = classic(np.tile(BEATING.image(), beats), AFFINE, PatientID=str(beats))
        for image in images:
            image.TriggerTime *= beats
        save_dicom(tmp_path / "in" / f"beats{beats}", images)
    one, two = infer(tmp_path / "in", tmp_path / "out").rows.values()
    assert two["status"] == "ok"
    for key in ("heart_rate_bpm", "lv_co_l_min", "lv_ef_pct", "rv_ef_pct"):
        assert float(two[key]) == pytest.approx(float(one[key]), rel=0.01)
