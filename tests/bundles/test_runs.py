"""Failures, resuming and corrections."""

import errno
import os
import shutil
import subprocess
import time

import nibabel as nib
import numpy as np
import pytest
import torch

from custom_components import CompactUNet, HeartCropInferer
from tests.support.files import STILL, acdc_header, save_acdc, save_nifti
from tests.support.running import ROOT, SAX, Result, command, infer, shell

AFFINE = STILL.world_from_voxel


@pytest.fixture
def done(tmp_path):
    save_nifti(tmp_path / "in" / "a.nii", STILL.image(), AFFINE, acdc_header)
    return infer(tmp_path / "in", tmp_path / "out")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_bad_files_fail_with_their_cause_while_the_rest_finish(tmp_path, monkeypatch):
    good = save_nifti(tmp_path / "2024_01" / "good.nii.gz", STILL.image(), AFFINE)
    good.with_name("cut.nii.gz").write_bytes(good.read_bytes()[:9000])
    save_nifti(good.with_name("flat.nii"), STILL.image(), AFFINE, lambda h: h.set_sform(np.diag([1, 1, 0, 1])))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    process = shell("--dataset_dir", "2024_01", "--output_dir", "a,b", "--dry_run", "false", cwd=tmp_path)
    rows = Result(tmp_path / "a,b").rows
    assert {case: row["status"] for case, row in rows.items()} == {"cut": "failed", "flat": "failed", "good": "ok"}
    assert "truncated" in rows["cut"]["message"] and "singular" in rows["flat"]["message"]
    assert process.returncode == 1
    assert "Error: 2 of 3 cases failed" in process.stderr and "Traceback" not in process.stderr


def test_an_empty_folder_and_bad_weights_are_one_error_before_any_work(tmp_path):
    assert "Found no NIfTI" in infer(tmp_path, tmp_path / "out").error
    source = save_nifti(tmp_path / "a.nii", STILL.image(), AFFINE)
    assert "There are no weights" in infer(source, tmp_path / "out", weights=tmp_path / "w.pt").error
    torch.save(CompactUNet(out_channels=2).state_dict(), tmp_path / "w.pt")
    assert "do not fit" in infer(source, tmp_path / "out", weights=tmp_path / "w.pt").error
    assert not (tmp_path / "out").exists()


def test_weights_saved_on_a_gpu_load(tmp_path, clean, monkeypatch):
    weights = torch.load(ROOT / "bundles" / SAX / "models" / "model.pt")
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(weights, tmp_path / "gpu.pt")
    assert b"cuda:0" in (tmp_path / "gpu.pt").read_bytes()
    result = infer(clean.folder.parent / "in", tmp_path / "out", weights=tmp_path / "gpu.pt")
    np.testing.assert_array_equal(result.mask(), clean.mask())


def test_a_dry_run_lists_cases_and_writes_nothing(tmp_path, caplog):
    for name in ("a.nii", "a_gt.nii"):
        save_nifti(tmp_path / name, STILL.image(), AFFINE)
    with caplog.at_level("INFO"):
        infer(tmp_path, tmp_path / "out", dry_run="true")
    assert "Found 1 cases" in caplog.text and "named like a label" in caplog.text
    assert not (tmp_path / "out").exists()


def test_a_second_run_keeps_the_masks_without_the_network(tmp_path, done, monkeypatch):
    before = snapshot(done.folder)
    done.file(suffix="overlay.png").unlink()
    monkeypatch.setattr(HeartCropInferer, "predict", None)
    assert infer(tmp_path / "in", done.folder, overwrite="false").error is None
    assert snapshot(done.folder) == before


def test_a_corrected_mask_gives_corrected_volumes_until_overwritten(tmp_path, done):
    before, mask = done.row, done.mask()
    removed_ml = (mask[:, :, 1] == 3).sum() * np.prod(STILL.spacing_mm) / 1000
    mask[:, :, 1] = 0
    nib.save(nib.Nifti1Image(mask.astype(np.float32), nib.load(done.file()).affine), done.file())
    corrected = done.file().read_bytes()
    after = infer(tmp_path / "in", done.folder).row
    assert float(after["lv_ml"]) == pytest.approx(float(before["lv_ml"]) - removed_ml, abs=0.01) and removed_ml > 10
    assert after["mask"] == "corrected" and done.file().read_bytes() == corrected
    assert infer(tmp_path / "in", done.folder, overwrite="true").row == before


def test_another_kind_of_run_is_refused_and_touches_nothing(tmp_path, done):
    before = snapshot(done.folder)
    for settings, words in [
        ({"bundle": "bayeseg"}, "the bundle sax_segmentation"),
        ({"spacing_mm": 1.25}, "spacing_mm was 1.5"),
        ({"percentiles": [1, 99]}, "percentiles"),
        ({"cleaning": []}, "cleaning was"),
    ]:
        assert words in infer(tmp_path / "in", done.folder, **settings).error
    assert snapshot(done.folder) == before


@pytest.mark.parametrize("fault", ["no record", "other than the labels"])
def test_a_mask_that_cannot_be_reused_is_not_replaced(tmp_path, done, fault):
    if fault == "no record":
        done.file(suffix="record.json").unlink()
    else:
        save_nifti(done.file(), done.mask() * 7, AFFINE, acdc_header)
    before = done.file().read_bytes()
    row = infer(tmp_path / "in", done.folder).row
    assert row["status"] == "failed" and fault in row["message"]
    assert done.file().read_bytes() == before


def test_overwriting_leaves_no_output_of_the_old_mask(tmp_path, done):
    infer(tmp_path / "in", done.folder, bundle="bayeseg", overwrite=True)
    done.file(suffix="notes.csv").write_text("mine")
    assert done.file(suffix="uncertainty.nii.gz").exists()
    infer(tmp_path / "in", done.folder, overwrite=True)
    assert not done.file(suffix="uncertainty.nii.gz").exists() and done.file(suffix="notes.csv").exists()


def test_a_misspelt_setting_names_the_nearest(tmp_path):
    (tmp_path / "a.nii").touch()
    assert infer(tmp_path, tmp_path / "out", dicomseg=True).error.endswith("dicomseg. Did you mean dicom_seg?")
    assert infer(tmp_path, tmp_path / "out", percentils=[1, 99]).error.endswith("Did you mean percentiles?")
    assert "use true or false" in infer(tmp_path, tmp_path / "out", dry_run="maybe").error


def test_two_shards_give_the_table_of_a_single_run(tmp_path):
    source = save_acdc(tmp_path / "in", 2)
    (source / "bad.nii").touch()
    arguments = command(SAX, "inference", "--dataset_dir", source, "--output_dir", tmp_path / "out", "--shards", 2)
    shards = [subprocess.Popen([*arguments, "--shard", shard], cwd=ROOT) for shard in "01"]
    assert [shard.wait() for shard in shards] == [1, 0]
    assert Result(tmp_path / "out").table() == infer(source, tmp_path / "single").table()


def test_a_second_cohort_joins_the_table(tmp_path, done):
    first = done.row
    rows = infer(save_nifti(tmp_path / "b.nii", STILL.image(), AFFINE), done.folder).rows
    assert list(rows) == ["a", "b"] and rows["a"] == first


def test_a_killed_cohort_ends_with_the_table_of_an_unbroken_one(tmp_path):
    for number in range(16):
        save_nifti(tmp_path / "in" / f"c{number}.nii", np.roll(STILL.image(), number, axis=0), AFFINE)
    out = tmp_path / "out"
    arguments = command(SAX, "inference", "--dataset_dir", tmp_path / "in", "--output_dir", out)
    with subprocess.Popen(arguments, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(list(out.glob("*/*_seg.nii.gz"))) < 3:
            time.sleep(0.005)
        process.kill()
    assert 3 <= len(list(out.glob("*/*_seg.nii.gz"))) < 16
    assert infer(tmp_path / "in", out).table() == infer(tmp_path / "in", tmp_path / "unbroken").table()


def test_a_failed_write_leaves_no_half_file(tmp_path, done, monkeypatch):
    def full_disk(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    shutil.rmtree(done.folder)
    monkeypatch.setattr(os, "replace", full_disk)
    assert "No space left on device" in infer(tmp_path / "in", done.folder).error
    assert snapshot(done.folder) == {}
