"""Late enhancement through lge_scar, on a phantom with a bright patch in its wall."""

import json

import nibabel as nib
import numpy as np
import pytest
from monai.bundle import ConfigParser
from PIL import Image
from scipy import ndimage

from custom_components import LabelSet, analyse, find_labelled_cases
from custom_components.geometry.grids import dice
from custom_components.io.formats.reading import read_scan
from custom_components.transforms.load import read_label
from tests.support.command import segment
from tests.support.files import STILL, enhanced, save_acdc, save_nifti
from tests.support.running import SCAR, configs, infer, run

AFFINE = STILL.world_from_voxel


def scar_run(source, out, *overlays, **settings):
    return infer(source, out, *overlays, bundle=SCAR, **settings)


def test_an_infarct_is_found_inside_the_wall_and_a_healthy_heart_gets_none(tmp_path):
    image, labels = enhanced()
    save_nifti(tmp_path / "in" / "ill_lge.nii", image, AFFINE)
    save_nifti(tmp_path / "in" / "offset_lge.nii", 3 * image + 1700, AFFINE)
    save_nifti(tmp_path / "in" / "well_lge.nii", enhanced(infarct=False)[0], AFFINE)
    result = segment(tmp_path / "in", tmp_path / "out")
    rows, mask, scar = result.rows, result.mask("ill_lge"), result.image("scar.nii.gz", "ill_lge")
    assert set(np.unique(mask)) == {0, 1, 2, 3} and (mask[scar > 0] == 2).all() and dice(scar > 0, labels == 4) > 0.6
    assert float(rows["ill_lge"]["scar_pct"]) == pytest.approx(100 * np.mean(scar[mask == 2] > 0), abs=1e-3)
    for key in ("scar_pct", "scar_fwhm_pct", "scar_5sd_pct"):
        assert float(rows["offset_lge"][key]) == pytest.approx(float(rows["ill_lge"][key]), abs=0.5)
    assert float(rows["well_lge"]["scar_g"]) == float(rows["well_lge"]["scar_fwhm_pct"]) == 0
    shares = {row["name"]: float(row["scar_pct"]) for row in result.table(result.file("ill_lge", "segments.csv"))}
    assert max(shares, key=shares.get).endswith("lateral")
    assert not any(share for name, share in shares.items() if "sept" in name)
    np.testing.assert_array_equal(analyse(tmp_path / "in" / "ill_lge.nii").scar, scar)


def test_a_corrected_scar_counts_and_outlives_overwrite(tmp_path):
    image, labels = enhanced()
    source = save_nifti(tmp_path / "a.nii", image, AFFINE)
    first = scar_run(source, tmp_path / "out")
    file, wall, before = first.file(suffix="scar.nii.gz"), first.mask() == 2, first.row["scar_pct"]
    drawn = np.uint8(2) * (labels > 0) * (np.arange(labels.shape[2]) == 3)
    nib.save(nib.Nifti1Image(drawn, AFFINE), file)
    row = scar_run(source, tmp_path / "out", refresh=True, mirrors=1).row
    assert float(row["scar_pct"]) == pytest.approx(100 * np.mean(drawn[wall] > 0), abs=1e-3)
    assert row["no_reflow_g"] == row["scar_g"]
    assert scar_run(source, tmp_path / "out", overwrite=True).row["scar_pct"] == before
    np.testing.assert_array_equal(nib.load(file.parent / "kept" / "1" / "scar.nii.gz").dataobj, drawn)


def test_other_bundles_give_no_scar_columns(clean):
    assert not [key for key in (*clean.row, *clean.table("subjects.csv")[0]) if "scar" in key]


def test_scar_is_fine_tuned_and_is_scored_in_emidecs_coding(tmp_path):
    image, labels = enhanced()
    for name in "ab":
        save_nifti(tmp_path / f"{name}.nii", image + ord(name), AFFINE)
        save_nifti(tmp_path / f"{name}_gt.nii", np.array([0, 0, 2, 1, 3], np.uint8)[labels], AFFINE)
    brief = {"epochs": 1, "crop_size": 32, "output_dir": tmp_path / "run"}
    assert run(SCAR, "train", "finetune", dataset_dir=tmp_path, **brief) is None
    assert scar_run(tmp_path / "a.nii", tmp_path / "own", weights=tmp_path / "run" / "model.pt").error is None
    result = scar_run(tmp_path, tmp_path / "out", "evaluate")
    summary, scar = json.loads((result.folder / "summary.json").read_text())["source"], result.image("scar.nii.gz")
    assert summary["scar"]["dice"] == pytest.approx(dice(scar > 0, labels == 4), abs=1e-3)
    assert "rv" not in summary, "EMIDEC's experts drew no RV"
    assert summary["myo"]["dice"] == pytest.approx(dice(result.mask() == 2, np.isin(labels, (2, 4))), abs=1e-3)
    true_pct = 100 * np.sum(labels == 4) / np.isin(labels, (2, 4)).sum()
    error_points = abs(float(result.row["scar_pct"]) - true_pct)
    assert summary["scar"]["scar_pct_error_points"] == pytest.approx(error_points, abs=1e-2)


@pytest.mark.parametrize(("method", "column"), [("fwhm", "scar_fwhm_pct"), ("sd", "scar_3sd_pct")])
def test_a_threshold_can_make_the_scar_and_keeps_its_numbers_when_measured_again(tmp_path, method, column):
    source = save_nifti(tmp_path / "a_lge.nii", enhanced()[0], AFFINE)
    usual = segment(source, tmp_path / "usual", "--scar_deviations", 3)
    result = segment(source, tmp_path / "out", "--scar_method", method, "--scar_deviations", 3)
    row, scar = result.row, result.image("scar.nii.gz")
    assert row["scar_pct"] == row[column] == usual.row[column] != usual.row["scar_pct"] == row["scar_network_pct"]
    assert float(row["scar_pct"]) == pytest.approx(100 * np.mean(scar[result.mask() == 2] > 0), abs=1e-3)
    assert result.file(suffix="segments.csv").read_bytes() != usual.file(suffix="segments.csv").read_bytes()
    result.file(suffix="segments.csv").unlink()
    assert segment(source, result.folder, "--scar_method", method, "--scar_deviations", 3).row == row
    assert segment(source, result.folder, "--scar_deviations", 3, "--refresh", "true").row == usual.row
    assert not result.file(suffix="scar_network.nii.gz").exists()


@pytest.mark.parametrize("setting", [{"scar_method": "otsu"}, {"scar_deviations": 2.5}])
def test_an_unknown_method_is_refused_by_name(tmp_path, setting):
    source = save_nifti(tmp_path / "a.nii", enhanced()[0], AFFINE)
    assert f"The setting {min(setting)} is" in scar_run(source, tmp_path / "out", **setting).error


def test_the_picture_shows_the_remote_region_apart_from_the_infarct(tmp_path):
    result = scar_run(save_nifti(tmp_path / "a.nii", enhanced()[0], AFFINE), tmp_path / "out")
    tiles = np.array(Image.open(result.file(suffix="thresholds.png")))[:-14]
    remote, infarct = ((tiles == colour).all(axis=2) for colour in ((0, 225, 225), (255, 220, 0)))
    for row in zip(np.split(remote, 3), np.split(infarct, 3), strict=True):
        assert row[0].any() and row[1].any() and ndimage.distance_transform_edt(~row[0])[row[1]].min() > 15


def test_a_stored_case_of_the_earlier_overlay_keeps_its_scar(tmp_path):
    source = save_nifti(tmp_path / "a_lge.nii", enhanced()[0], AFFINE)
    result = segment(source, tmp_path / "out")
    file, before = result.file(suffix="record.json"), result.file(suffix="scar.nii.gz").read_bytes()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"bundle": "bayeseg_scar", "weights_sha256": "ab"}))
    for row in (segment(source, result.folder).row, scar_run(source, result.folder).row):
        assert (row["bundle"], row["weights"]) == (SCAR, "ab") and float(row["scar_pct"]) > 5
    assert result.file(suffix="scar.nii.gz").read_bytes() == before


def test_a_corrected_scar_is_a_label_to_fine_tune_on(tmp_path):
    image, labels = enhanced()
    source = save_nifti(tmp_path / "a.nii", image, AFFINE)
    result = scar_run(source, tmp_path / "out")
    drawn = np.uint8(2) * (labels == 4)
    nib.save(nib.Nifti1Image(drawn, AFFINE), result.file(suffix="scar.nii.gz"))
    item, mask = find_labelled_cases(result.folder)[0], result.mask()
    six = LabelSet(["rv", "myo", "lv", "infarct", "no_reflow"])
    np.testing.assert_array_equal(
        read_label(item, read_scan(source), six)[..., 0], mask + 3 * (mask == 2) * (drawn > 0)
    )
    np.testing.assert_array_equal(read_label(item, read_scan(source), LabelSet())[..., 0], mask)


def test_the_shipped_recipe_takes_every_patient_and_knows_that_no_rv_was_drawn(tmp_path):
    image, labels = enhanced()
    save_acdc(tmp_path / "acdc", 2)
    for name in ("N001", "P002", "P003", "P004"):
        save_nifti(tmp_path / "emidec" / f"{name}.nii", image, AFFINE)
        save_nifti(tmp_path / "emidec" / f"{name}_label.nii", labels, AFFINE)
    for fold, held_out in ((None, []), (0, ["N001", "P004"])):
        parser = ConfigParser()
        parser.read_config(configs(SCAR, "train", "shipped"))
        parser.update({"dataset_dir": str(tmp_path), "fold": fold})
        cases = parser.get_parsed_content("cases")
        assert [
            one["patient"] for one in cases if (one["cohort"], one["split"]) == ("emidec", "validation")
        ] == held_out
        assert all(bool(one.get("labelled")) == (one["cohort"] == "emidec") for one in cases)
