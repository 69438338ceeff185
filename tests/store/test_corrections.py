"""Whatever happens to the cohort, a reader's work stays and decides the numbers."""

import errno
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from fire.parser import DefaultParseValue

from custom_components import Segmenter
from custom_components.io.store import case_folder
from tests.review.sessions import session_of, take_out
from tests.support.files import save_itk, save_nifti
from tests.support.running import Result, infer, shell
from tests.support.store import TINY, correct, everything_in, holds_mask, lv_ml, save_other_weights, save_stack


@pytest.fixture
def done(tmp_path):
    for seed, name in enumerate(("smith", "b")):
        save_stack(tmp_path / "in" / f"{name}.nii", seed)
    return infer(tmp_path / "in", tmp_path / "out")


def again(done, source="in", **settings):
    return infer(done.folder.parent / source, done.folder, **settings)


def manifest(done, text):
    (done.folder.parent / "m.csv").write_text(text)
    return done.folder.parent / "m.csv"


def assert_measures(row, mask):
    assert (row["mask"], float(row["lv_ml"])) == ("corrected", pytest.approx(lv_ml(mask), abs=0.01))


def test_new_weights_keep_the_masks_until_refresh_and_the_correction_always(tmp_path, done):
    mask, before, weights = correct(done.file("smith")), done.rows, save_other_weights(tmp_path / "w.pt")
    rows = again(done, weights=weights).rows
    assert rows["b"] == before["b"]
    assert_measures(rows["smith"], mask)
    rows = again(done, weights=weights, refresh=True).rows
    assert_measures(rows["smith"], mask)
    assert float(rows["b"]["lv_ml"]) > float(before["b"]["lv_ml"])
    assert rows["b"]["weights"] != rows["smith"]["weights"] == before["smith"]["weights"]
    assert "Other weights" in rows["smith"]["message"] and "mixes weights" in (done.folder / "report.html").read_text()


def test_overwriting_one_case_keeps_every_row_and_a_copy_of_the_correction(tmp_path, done):
    mask, weights = correct(done.file("smith")), save_other_weights(tmp_path / "w.pt")
    done.file("smith", "review.json").write_text('{"verdict": "accepted", "note": "mine"}')
    rows = again(done, "in/smith.nii", weights=weights, overwrite=True).rows
    assert rows["smith"]["mask"] == "model" and rows["smith"]["weights"] != rows["b"]["weights"]
    assert holds_mask(done.folder, mask) and "mine" in (done.folder / "smith/kept/1/review.json").read_text()
    for settings in ({}, {"weights": weights}):
        assert again(done, **settings).error is None and done.rows == rows


def test_an_evaluation_never_scores_other_weights_masks(tmp_path):
    save_stack(tmp_path / "in" / "a.nii")
    save_nifti(tmp_path / "in" / "a_label.nii", TINY.mask()[..., 0], TINY.world_from_voxel)
    volumes = [
        infer(tmp_path / "in", tmp_path / "out", "evaluate", split="all", **settings).table("metrics.csv")[0][
            "volume_ml"
        ]
        for settings in ({}, {"weights": save_other_weights(tmp_path / "w.pt")})
    ]
    assert float(volumes[1]) > float(volumes[0])


@pytest.mark.parametrize(
    "name", ["b_seg.seg.nrrd", "b_seg.nii", "b_seg (1).nii.gz", "b_seg.mha", "Segmentation.seg.nrrd"]
)
def test_a_correction_saved_beside_the_mask_is_used(tmp_path, done, name):
    mask = correct(done.file("b"), target=tmp_path / "scratch.nii")
    saved = (save_nifti if ".nii" in name else save_itk)(tmp_path / name, mask[..., None], TINY.world_from_voxel)
    saved.rename(done.folder / "b" / name)
    assert_measures(again(done).rows["b"], mask)
    assert "differ" not in done.rows["b"]["message"]
    (done.folder / "b" / name).unlink()
    assert again(done).rows["b"]["mask"] == "model"


def test_of_two_corrections_that_differ_the_later_is_used_and_the_case_says_so(done):
    beside = done.file("b", "seg.nii")
    correct(done.file("b"), target=beside)
    os.utime(beside, (1e9, 1e9))
    mask = correct(done.file("b"), np.s_[:, :, 0])
    row = again(done).rows["b"]
    assert_measures(row, mask)
    assert row["status"] == "check" and "Two corrections of this mask differ" in row["message"]


def test_a_namesake_that_joins_the_cohort_leaves_the_correction_with_its_image(tmp_path):
    save_stack(tmp_path / "in" / "siteA" / "p1.nii")
    done = infer(tmp_path / "in", tmp_path / "out")
    mask = correct(done.file())
    save_stack(tmp_path / "in" / "siteB" / "p1.nii", 1)
    rows = again(done).rows
    assert list(rows) == ["siteA_p1", "siteB_p1"] and rows["siteB_p1"]["mask"] == "model"
    assert_measures(rows["siteA_p1"], mask)


def test_a_correction_follows_its_input_when_files_are_moved_renamed_or_swapped(tmp_path, done):
    mask = correct(done.file("smith"))
    moved = (tmp_path / "in").rename(tmp_path / "moved")
    (moved / "smith.nii").rename(moved / "c.nii")
    assert list(again(done, "moved").rows) == ["b", "c"] and b"smith" not in everything_in(done.folder)
    assert_measures(done.rows["c"], mask)
    for old, new in (("b", "x"), ("c", "b"), ("x", "c")):
        (moved / f"{old}.nii").rename(moved / f"{new}.nii")
    assert again(done, "moved").error is None and sorted(row["mask"] for row in done.table()) == ["corrected", "model"]


def test_renaming_by_manifest_takes_the_correction_along_and_leaves_no_old_name(done):
    mask = correct(done.file("smith"), target=done.file("smith", "seg.nii"))
    again(done, overwrite=True)
    correct(done.file("smith"), target=done.file("smith", "seg.nii"))
    rows = again(done, manifest=manifest(done, "case,name,site\nsmith,S1,north\n")).rows
    assert list(rows) == ["S1"] and rows["S1"]["site"] == "north"
    assert_measures(rows["S1"], mask)
    assert b"smith" not in everything_in(done.folder)
    assert list(again(done).rows) == ["S1", "b"] and b"smith" not in everything_in(done.folder)


@pytest.mark.parametrize("names", [("b", "smith"), ("smith_2", "smith"), ("SMITH", "b_seg")])
def test_a_manifest_may_swap_names_or_extend_them(done, names):
    mask = correct(done.file("smith"))
    rows = again(done, manifest=manifest(done, "case,name\nsmith,{}\nb,{}\n".format(*names))).rows
    assert set(rows) == set(names) and rows[names[1]]["mask"] == "model"
    assert_measures(rows[names[0]], mask)


def test_an_interrupted_renaming_is_completed(done, monkeypatch):
    mask, renamed, rename = correct(done.file("smith")), [], Path.rename

    def killed_at_the_third(path, target):
        if len(renamed) == 3:
            raise KeyboardInterrupt
        renamed.append(rename(path, target))

    listed = manifest(done, "case,name\nsmith,smith_1\n")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", killed_at_the_third)
        again(done, manifest=listed)
    assert_measures(again(done, manifest=listed).row, mask)


@pytest.mark.parametrize("input_gone", [False, True])
def test_every_row_follows_its_mask_when_another_batch_is_run(tmp_path, done, input_gone):
    (tmp_path / "in" / "bad.nii").touch()
    done.file("b").write_bytes(b"broken")
    again(done)
    mask, overlay = correct(done.file("smith")), done.file("smith", "overlay.png").read_bytes()
    if input_gone:
        (tmp_path / "in" / "smith.nii").unlink()
    save_stack(tmp_path / "other" / "c.nii", 5)
    rows = again(done, "other").rows
    assert_measures(rows["smith"], mask)
    assert (rows["b"]["status"], rows["bad"]["status"]) == ("failed", "failed")
    picture = done.file("smith", "overlay.png")
    assert not picture.exists() if input_gone else picture.read_bytes() != overlay
    shutil.copy(done.file("b", "model.nii.gz"), done.file("b"))
    (tmp_path / "in" / "bad.nii").unlink()
    rows = again(done, "other").rows
    assert list(rows) == ["b", "c", "smith"] and rows["b"]["mask"] == "model"


def test_shards_show_what_is_missing_and_then_the_newest_result(tmp_path):
    for seed in range(4):
        save_stack(tmp_path / "in" / f"c{seed}.nii", seed)
    done = infer(tmp_path / "in", tmp_path / "out", shards=2, shard=0)
    assert [row["status"] == "missing" for row in done.table()] == [False, True] * 2
    assert (done.folder / "report.html").read_text().count('"status":"missing"') == 2
    again(done, shards=2, shard=1)
    mask = correct(done.file("c1"))
    assert_measures(again(done, shards=2, shard=0).rows["c1"], mask)
    assert "missing" not in {row["status"] for row in done.table()}


@pytest.fixture
def cine(tmp_path):
    save_nifti(tmp_path / "in" / "a.nii", TINY.image(), TINY.world_from_voxel)
    return infer(tmp_path / "in", tmp_path / "out")


def enlarge(cine, frame):
    """Correct a frame so that it is no longer the smallest of its neighbours."""
    image = nib.load(cine.file(), mmap=False)
    mask = np.asarray(image.dataobj).copy()
    mask[:, :, :4, frame] = mask[:, :, :4, 0]
    nib.save(nib.Nifti1Image(mask, image.affine), cine.file())
    return mask


@pytest.mark.parametrize("step", [0, 1])
def test_a_correction_at_or_near_end_systole_does_not_move_it(cine, step):
    es = int(cine.row["es_frame"])
    mask, row = enlarge(cine, es + step), again(cine).row
    assert (int(row["es_frame"]), float(row["lv_esv_ml"])) == (es, pytest.approx(lv_ml(mask[..., es]), abs=0.01))
    assert step or "jumps" not in row["message"]


@pytest.mark.parametrize("on_the_page", [False, True])
def test_a_correction_from_an_earlier_format_keeps_the_frame_that_it_was_measured_at(cine, on_the_page):
    stored, frame = case_folder.CaseFolder(cine.folder, "a"), int(cine.row["es_frame"]) + 1
    stored.save(replace(stored.record(), phases_follow_corrections=True))
    enlarge(cine, frame)
    if on_the_page:
        with session_of(cine.folder) as session:
            session.case("a")
            stored.save(replace(stored.record(), model_phases=[0, frame - 1], phases_follow_corrections=True))
        with session_of(cine.folder) as session:
            take_out(session, "a", frames=[frame - 1])
    else:
        assert int(again(cine).row["es_frame"]) == frame
        correct(cine.file(), np.s_[:, :, 3, frame - 1])
    assert int(again(cine).row["es_frame"]) == frame


def test_a_correction_in_mid_cycle_is_not_taken_for_a_phase(cine):
    before = cine.row
    correct(cine.file(), np.s_[:, :, :6, 7])
    row = again(cine).row
    assert row["lv_ef_pct"] == before["lv_ef_pct"] and "correction of frame 7 changes no EF" in row["message"]


def test_the_manifest_names_the_frames_and_no_column_is_dropped(cine):
    curve = [row["lv_ml"] for row in cine.table("a/a_volumes.csv")]
    row = again(cine, manifest=manifest(cine, "case,ed_frame,es_frame,status,Shift\na,1,3,enrolled,-2.5\n")).row
    assert (row["lv_edv_ml"], row["lv_esv_ml"]) == (curve[1], curve[3])
    assert (row["manifest_status"], row["shift"]) == ("enrolled", "-2.5")
    assert "frames run from 0 to 9" in again(cine, manifest=manifest(cine, "case,es_frame\na,10\n")).error


def test_a_verdict_lapses_when_the_mask_changes(done):
    digest = json.loads(done.file("b", "record.json").read_text())["mask_sha256"]
    done.file("b", "review.json").write_text(json.dumps({"verdict": "accepted", "mask_sha256": digest}))
    assert again(done).rows["b"]["review"] == "accepted"
    correct(done.file("b"))
    row = again(done).rows["b"]
    assert row["review"] == "" and "was accepted" in row["message"]


@pytest.mark.parametrize("second", [("p1_ED", "p1_ES"), ("p1_frame01", "p1_frame12")])
def test_two_batches_with_a_pair_of_one_name_each_keep_their_ef(tmp_path, second):
    for batch, names, es in (("A", ("p1_ED", "p1_ES"), 4), ("B", second, 2)):
        for name, frame in zip(names, (0, es), strict=True):
            save_stack(tmp_path / batch / f"{name}.nii", es, frame)
        result = infer(tmp_path / batch, tmp_path / "out")
    fractions = {row["pair"]: float(row["lv_ef_pct"]) for row in result.table()}
    assert len(result.table()) == 4 and len(fractions) == 2 and np.ptp(list(fractions.values())) > 15
    assert infer(tmp_path / "A" / "p1_ED.nii", tmp_path / "out").table() == result.table()


def test_a_rerun_of_finished_cases_reads_no_image(done, monkeypatch):
    before = done.table()
    monkeypatch.setattr("custom_components.pipeline.runner.read_scan", None)
    monkeypatch.setattr("custom_components.io.store.matching.source_digest", None)
    assert again(done).error is None and done.table() == before


def test_a_reader_who_begins_while_the_case_is_segmented_afresh_wins(tmp_path, done, monkeypatch):
    segment, masks = Segmenter.__call__, []

    def meanwhile(self, item, *arguments):
        masks.append(correct(done.file(item["case"])))
        return segment(self, item, *arguments)

    monkeypatch.setattr(Segmenter, "__call__", meanwhile)
    row = again(done, "in/b.nii", refresh=True, weights=save_other_weights(tmp_path / "w.pt")).rows["b"]
    assert_measures(row, masks[0])


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_fills_ends_the_run_at_the_first_case(tmp_path, done, monkeypatch, code):
    tried, before = [], everything_in(done.folder / "b")

    def refuse(path, *_):
        tried.append(path)
        with case_folder.writing(path):
            raise OSError(code, os.strerror(code))

    for seed in range(2, 8):
        save_stack(tmp_path / "in" / f"c{seed}.nii", seed)
    monkeypatch.setattr(case_folder, "write_nifti", refuse)
    assert os.strerror(code) in again(done, workers=1).error
    assert len(tried) == 1 and everything_in(done.folder / "b") == before


def test_a_table_that_cannot_be_written_is_one_line_before_any_work(tmp_path):
    (tmp_path / "out" / "results.csv").mkdir(parents=True)
    process = shell("--dataset_dir", save_stack(tmp_path / "a.nii"), "--output_dir", tmp_path / "out")
    assert process.returncode == 1 and "Traceback" not in process.stderr
    assert process.stderr.splitlines()[-1].startswith("Error: Cannot write") and not (tmp_path / "out" / "a").exists()


@pytest.mark.parametrize(("source", "output"), [("scans#2", "out#1"), ("2024_01", "202401")])
def test_the_folders_are_those_that_were_typed(tmp_path, monkeypatch, source, output):
    save_stack(tmp_path / source / "right.nii"), save_stack(tmp_path / "scans" / "wrong.nii")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["run", "--dataset_dir", source, f"--output_dir={output}"])
    infer(*map(DefaultParseValue, (source, output)))
    assert list(Result(tmp_path / output).rows) == ["right"] and len(list((tmp_path / source).iterdir())) == 1
