"""The commands evaluate, measure and score."""

import json
import shutil

import numpy as np
import pytest
from scipy import ndimage

from custom_components import CompactUNet, InputError, analyse, find_labelled_cases
from custom_components.cli.main import run
from tests.review.sessions import do, session_of
from tests.support.command import segment
from tests.support.files import STILL, enhanced, save_acdc, save_nifti
from tests.support.running import Result
from tests.support.store import TINY, VOXEL_ML, correct, everything_in, lv_ml

AFFINE, MASK = TINY.world_from_voxel, TINY.mask()
OF_THE_MASK = ("mask", "bundle", "weights")


def command(name, *paths, **settings):
    run([name, *map(str, paths), *(f"--{key}={value}" for key, value in settings.items())])
    return Result(paths[-1])


def summary_of(result):
    return json.loads((result.folder / "summary.json").read_text())


def save_pairs(folder, change=lambda mask: mask, patients=3, suffix="_seg"):
    """Each patient's heart has a slice fewer than the last one's."""
    for number in range(patients):
        for phase, frame in (("ED", 0), ("ES", 4)):
            mask = MASK[..., frame] * (np.arange(10) < 9 - number)
            save_nifti(folder / f"p{number}_{phase}{suffix}.nii.gz", change(mask).astype(np.uint8), AFFINE)
    return folder


def with_thin_wall(mask):
    return np.where(ndimage.binary_dilation(mask == 3, np.ones((3, 3, 1))) & (mask == 2), 3, mask)


@pytest.fixture(scope="module")
def acdc(tmp_path_factory):
    return save_acdc(tmp_path_factory.mktemp("acdc"), 2)


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr(CompactUNet, "__init__", None)
    monkeypatch.setattr("torch.load", None)


def test_evaluate_scores_all_the_data_and_score_repeats_it_from_the_masks(tmp_path, acdc):
    evaluated = summary_of(command("evaluate", acdc, tmp_path / "evaluated"))["source"]
    scored = summary_of(command("score", tmp_path / "evaluated", acdc, tmp_path / "scored"))["source"]
    assert evaluated["cases"] == 4 and evaluated["agreement"]["lv_ef_pct"]["n"] == 2
    assert scored["agreement"] == evaluated["agreement"] and scored["lv"] == evaluated["lv"]


def test_experts_masks_give_the_numbers_that_they_give_as_corrections(tmp_path, acdc):
    source = shutil.copytree(acdc / "patient001", tmp_path / "in")
    save_nifti(source / "cine.nii", TINY.image(), AFFINE)
    save_nifti(source / "cine_gt.nii.gz", MASK, AFFINE)
    corrected = segment(source, tmp_path / "corrected")
    for case in corrected.rows:
        shutil.copy(source / f"{case}_gt.nii.gz", corrected.file(case))
    segment(source, corrected.folder)
    for folder, images in (("alone", {}), ("with_images", {"images": source})):
        rows = command("measure", source, tmp_path / folder, **images).rows
        assert {tuple(map(row.get, OF_THE_MASK)) for row in rows.values()} == {("imported", "imported", "")}
        of_the_image = [key for key in corrected.rows["cine"] if not images and ("papillary" in key or "_blood" in key)]
        assert not any(row.get(key) for row in rows.values() for key in of_the_image)
        blank = dict.fromkeys([*OF_THE_MASK, *of_the_image])
        assert {k: row | blank for k, row in rows.items()} == {k: row | blank for k, row in corrected.rows.items()}


def test_a_row_follows_its_mask_its_coding_and_its_image(tmp_path, no_network):
    save_nifti(tmp_path / "images" / "Anna.nii", TINY.image()[..., 0], AFFINE)
    file = save_nifti(tmp_path / "masks" / "Anna_seg.nii", MASK[..., 0], AFFINE)
    paths, images = (tmp_path / "masks", tmp_path / "out"), {"images": tmp_path / "images"}
    assert not command("measure", *paths).file("Anna", "overlay.png").exists()
    result = command("measure", *paths, **images)
    assert list(result.rows) == ["Anna"] and result.file("Anna", "overlay.png").exists()
    mask = correct(file)
    assert float(command("measure", *paths, **images).row["lv_ml"]) == pytest.approx(lv_ml(mask), abs=0.01)
    recoded = command("measure", *paths, **images, label_coding={"1": 0, "2": "myo", "3": "lv"})
    assert float(recoded.row["rv_ml"]) == 0


def test_measure_does_not_replace_a_networks_masks(tmp_path, acdc):
    result = segment(acdc / "patient001", tmp_path)
    with pytest.raises(InputError, match="made with the bundle sax_segmentation"):
        command("measure", acdc / "patient001", result.folder, images=acdc / "patient001")


def test_a_mask_is_never_taken_for_its_own_image(tmp_path, no_network):
    result = command("measure", save_pairs(tmp_path / "in", patients=1), tmp_path / "out")
    with session_of(result.folder) as session:
        do(session, "p0_ED", "judge", verdict="accepted")
    with pytest.raises(InputError, match="image of the reviewed case p0_ED was not found"):
        find_labelled_cases(result.folder)


@pytest.mark.parametrize("with_images", [False, True])
def test_a_manifest_renames_masks_that_are_named_by_their_folders(tmp_path, with_images, no_network):
    for name, slices in (("Smith", 10), ("Jones", 6)):
        save_nifti(tmp_path / "masks" / name / "label.nii", MASK[..., 0] * np.uint8(np.arange(10) < slices), AFFINE)
        save_nifti(tmp_path / "images" / name / "sa.nii", TINY.image()[..., 0] + slices, AFFINE)
    (tmp_path / "key.csv").write_text("case,name\nSmith,S1\nJones,S2")
    settings = {"manifest": tmp_path / "key.csv"} | ({"images": tmp_path / "images"} if with_images else {})
    result = command("measure", tmp_path / "masks", tmp_path / "out", **settings)
    assert float(result.rows["S2"]["lv_ml"]) == pytest.approx(lv_ml(MASK[:, :, :6, 0]), abs=0.01)
    assert len(result.rows) == 2 and b"Smith" not in everything_in(result.folder)


def test_scar_is_measured_where_the_coding_names_it(tmp_path, no_network):
    labels = enhanced()[1]
    save_nifti(tmp_path / "in" / "a.nii", np.uint8([0, 0, 2, 1, 3])[labels], STILL.world_from_voxel)
    row = command("measure", tmp_path / "in", tmp_path / "out", label_coding="emidec").row
    assert float(row["scar_pct"]) == pytest.approx(100 * np.mean(labels[np.isin(labels, (2, 4))] == 4), abs=0.01)
    assert command("measure", tmp_path / "out", tmp_path / "again").row["scar_pct"] == row["scar_pct"]


def test_masks_of_the_lv_alone_can_be_measured_without_an_rv(tmp_path, no_network):
    source = save_pairs(tmp_path / "in", lambda mask: mask * (mask > 1), patients=1)
    row = command("measure", source, tmp_path / "out", class_names=["myo", "lv"], num_classes=3).rows["p0_ED"]
    assert float(row["lv_edv_ml"]) == pytest.approx(lv_ml(MASK[:, :, :9, 0]), abs=0.01)
    assert row["status"] == "ok" and not row.get("rv_ml")


def test_two_sets_of_masks_are_compared_patient_by_patient(tmp_path, no_network):
    references = save_pairs(tmp_path / "true", lambda mask: np.uint8([0, 3, 2, 1])[mask], 4, "_gt")
    exact, thin = save_pairs(tmp_path / "exact", patients=4), save_pairs(tmp_path / "thin", with_thin_wall)
    result = command("score", exact, references, tmp_path / "out", against=thin, reference_coding="mnms")
    source, against = summary_of(result).values()
    gained = [(with_thin_wall(MASK[:, :, :n, 0]) != MASK[:, :, :n, 0]).sum() * VOXEL_ML for n in (9, 8, 7)]
    assert source["mean_dice"] == source["agreement"]["lv_edv_ml"]["icc"] == 1
    assert against["agreement"]["lv_mass_g"]["bias"] == pytest.approx(-1.05 * np.mean(gained), rel=1e-4)
    paired = against["comparison"]["lv_edv_ml_absolute_error"]
    assert (paired["n"], paired["difference"], paired["p_wilcoxon"]) == pytest.approx((3, np.mean(gained), 0.25), 1e-4)
    assert against["comparison"]["lv_dice"]["n"] == 3 and against["comparison"]["rv_dice"]["difference"] == 0
    assert {row["test_set"] for row in result.table("agreement.csv")} == {"source", "against"}
    assert "Left out 2 references" in (result.folder / "report.html").read_text()


def test_masks_of_other_patients_are_not_scored(tmp_path):
    for folder, patient in (("masks", "anna"), ("true", "ben")):
        save_nifti(tmp_path / folder / patient / "ED_seg.nii", MASK[..., 0], AFFINE)
    with pytest.raises(InputError, match="there is anna_ED, and the reference ben_ED"):
        command("score", tmp_path / "masks", tmp_path / "true", tmp_path / "out")


def test_analyse_measures_a_mask_in_memory():
    mask = STILL.mask()[..., 0]
    result = analyse(STILL.image()[..., 0], mask=mask, affine=STILL.world_from_voxel)
    assert result.values["lv_ml"] == pytest.approx((mask == 3).sum() * np.prod(STILL.spacing_mm) / 1000, abs=0.1)
