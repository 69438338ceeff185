"""Late enhancement through the overlay scar.json, on a phantom with a bright patch in its wall."""

import json

import nibabel as nib
import numpy as np
import pytest

from custom_components import analyse
from custom_components.geometry.grids import dice
from tests.support.command import segment
from tests.support.files import STILL, enhanced, save_nifti
from tests.support.running import infer, run

AFFINE = STILL.world_from_voxel
SPLITS = {"a": "training", "b": "validation"}


def scar_run(source, out, *overlays, **settings):
    return infer(source, out, *overlays, "scar", bundle="bayeseg", **settings)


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


def test_scar_trains_and_is_scored_in_emidecs_coding(tmp_path):
    image, labels = enhanced()
    for name in "ab":
        save_nifti(tmp_path / f"{name}.nii", image + ord(name), AFFINE)
        save_nifti(tmp_path / f"{name}_gt.nii", np.array([0, 0, 2, 1, 3], np.uint8)[labels], AFFINE)
    rows = [f"{name}.nii,{name}_gt.nii,{split},lv myo infarct no-reflow" for name, split in SPLITS.items()]
    (tmp_path / "cases.csv").write_text("\n".join(["image,label,split,labelled", *rows]))
    data = {"data_list": tmp_path / "cases.csv", "label_coding": "emidec"}
    brief = {"epochs": 1, "crop_size": 32, "output_dir": tmp_path / "run"}
    assert run("bayeseg", "train", "scar", dataset_dir=tmp_path, **data, **brief) is None
    assert scar_run(tmp_path / "a.nii", tmp_path / "own", weights=tmp_path / "run" / "model.pt").error is None
    result = scar_run(tmp_path, tmp_path / "out", "evaluate", **data)
    summary, scar = json.loads((result.folder / "summary.json").read_text())["source"], result.image("scar.nii.gz")
    assert summary["scar"]["dice"] == pytest.approx(dice(scar > 0, labels == 4), abs=1e-3)
    assert summary["myo"]["dice"] == pytest.approx(dice(result.mask() == 2, np.isin(labels, (2, 4))), abs=1e-3)
    true_pct = 100 * np.sum(labels == 4) / np.isin(labels, (2, 4)).sum()
    error_points = abs(float(result.row["scar_pct"]) - true_pct)
    assert summary["scar"]["scar_pct_error_points"] == pytest.approx(error_points, abs=1e-2)
