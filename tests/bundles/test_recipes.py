"""The overlays in docs/customising.md, run as they are written there."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import fire
import monai.bundle
import numpy as np
import pytest
import torch

from tests.bundles.test_training import QUICK, logged
from tests.support.files import CachedPhantom, overlap, save_acdc, save_nifti, save_pairs
from tests.support.running import AXIAL, ROOT, SAX, Result, command, configs, infer, run

SMALL = CachedPhantom(shape=(96, 84, 10), spacing_mm=(1.9, 1.9, 10), frames=1)


def block(heading, language):
    text = (ROOT / "docs" / "customising.md").read_text(encoding="utf-8")
    return re.search(rf"## {re.escape(heading)}\n.*?```{language}\n(.*?)```", text, re.DOTALL)[1]


def overlay(folder, heading):
    (folder / "mine.json").write_text(block(heading, "json"))
    return folder / "mine"


def save_cases(folder, image, label, count=3):
    for number in range(count):
        save_nifti(folder / f"case{number}.nii", np.roll(image, number, axis=0), SMALL.world_from_voxel)
        save_nifti(folder / f"case{number}_label.nii", np.roll(label, number, axis=0), SMALL.world_from_voxel)
    return folder


def test_fine_tuning_lowers_the_loss_on_new_data(tmp_path):
    shipped = ROOT / "bundles" / SAX / "models" / "model.pt"
    before = shipped.read_bytes()
    data = save_cases(tmp_path / "in", 1000 - SMALL.image(), np.uint8([0, 30, 20, 10])[SMALL.mask()], 10)
    mine = overlay(tmp_path, "Fine-tune on your own cases")
    assert run(SAX, "train", "finetune", mine, dataset_dir=data, output_dir=tmp_path, epochs=8, crop_size=80) is None
    loss = logged(tmp_path)["loss"]
    assert np.mean(loss[-10:]) < 0.8 * np.mean(loss[:10])
    assert shipped.read_bytes() == before


@pytest.mark.parametrize("heading", ["Use another network", "Change the spacing or the augmentation", "Add a class"])
def test_an_overlay_serves_training_and_inference(tmp_path, heading):
    label = SMALL.mask()
    label[:10, :10] = 4 * (heading == "Add a class")
    data, mine = save_cases(tmp_path / "in", SMALL.image(), label), overlay(tmp_path, heading)
    assert run(SAX, "train", mine, dataset_dir=data, output_dir=tmp_path / "run", epochs=1, crop_size=32) is None
    result = infer(data / "case0.nii", tmp_path / "out", mine, weights=tmp_path / "run" / "model.pt")
    assert result.error is None and result.mask().shape == SMALL.shape
    if heading == "Change the spacing or the augmentation":
        settings = json.loads(result.file(suffix="record.json").read_text())["settings"]
        assert settings["spacing_mm"] == 1.25
        # A hash of our own parts would make an update of Python look like a changed setting.
        assert not [key for key in settings if key.startswith("custom_components.")]
    else:
        assert "do not fit" in infer(data / "case0.nii", tmp_path / "out2", mine).error


def test_a_stock_transform_gives_the_same_volumes(tmp_path):
    path = save_nifti(tmp_path / "a.nii", SMALL.image(), SMALL.world_from_voxel)
    plain, changed = (
        infer(path, tmp_path / "a"),
        infer(path, tmp_path / "b", overlay(tmp_path, "Add a stock transform")),
    )
    assert 0.85 < overlap(plain.mask(), changed.mask()) < 1
    assert float(changed.row["lv_ml"]) == pytest.approx(float(plain.row["lv_ml"]), rel=0.03)


def test_a_stock_augmentation_changes_what_is_learnt(tmp_path):
    data, losses = save_cases(tmp_path / "in", SMALL.image(), SMALL.mask()), []
    for overlays in ([], [overlay(tmp_path, "Add a stock augmentation")]):
        folder = tmp_path / str(len(overlays))
        assert run(SAX, "train", *overlays, dataset_dir=data, output_dir=folder, epochs=1, crop_size=32) is None
        losses.append(logged(folder)["loss"])
    assert losses[0][0] != losses[1][0] and np.isfinite(losses).all()


def test_a_stock_metric_agrees_with_the_scores(tmp_path):
    data = save_cases(tmp_path / "in", SMALL.image(), SMALL.mask())
    result = infer(data, tmp_path / "out", "evaluate", overlay(tmp_path, "Add a stock metric"))
    dice = np.array([float(row["dice"]) for row in result.table("metrics.csv")])
    name, value = (result.folder / "stock" / "metrics.csv").read_text().split(",")
    assert (name, float(value)) == ("iou", pytest.approx(np.mean(dice / (2 - dice)), abs=1e-3))


def test_a_check_and_a_writer_are_switched_off_and_a_measure_is_added(tmp_path, monkeypatch):
    cine = CachedPhantom(shape=(96, 84, 10), spacing_mm=(1.9, 1.9, 10), frames=5)
    for name, frames in (("cine", np.s_[:]), ("p_ED", 0), ("p_ES", 2)):
        save_nifti(tmp_path / "in" / f"{name}.nii", cine.image()[:, :, 1:, frames], cine.world_from_voxel)
    result = infer(tmp_path / "in", tmp_path / "out")
    assert (
        all("misses the base" in row["message"] for row in result.table())
        and result.file("cine", "overlay.png").exists()
    )
    infer(tmp_path / "in", result.folder, overlay(tmp_path, "Switch a check or a writer off"))
    assert not any("misses the base" in row["message"] for row in result.table()) and not list(
        result.folder.rglob("*overlay.png")
    )
    (tmp_path / "my_measures.py").write_text(block("Add a measure", "python"))
    monkeypatch.syspath_prepend(tmp_path)
    for name, frame, slices in (("p_ED", 0, 8), ("p_ES", 2, 6)):
        corrected = cine.mask()[:, :, 1:, frame] * (np.arange(9) < slices)
        save_nifti(result.file(name), corrected.astype(np.uint8), cine.world_from_voxel)
    infer(tmp_path / "in", result.folder, overlay(tmp_path, "Add a measure"))
    lengths_mm = 10 * (result.mask("cine") == 3).any(axis=(0, 1)).sum(axis=0)
    assert float(result.rows["cine"]["lv_length_mm"]) == pytest.approx(lengths_mm[0])
    assert float(result.rows["p_ES"]["lv_shortening_pct"]) == pytest.approx(100 * (80 - 60) / 80)
    assert "LV shortening" in (result.folder / "report.html").read_text()


def test_mnms_as_downloaded_trains_on_the_labelled_frames_of_its_cines(tmp_path):
    cine = CachedPhantom(shape=(96, 84, 10), spacing_mm=(1.9, 1.9, 10), frames=5)
    label = np.uint8([0, 3, 2, 1])[cine.mask()] * np.uint8([1, 0, 1, 0, 0])
    for folder in ("Training/Labeled/A1", "Validation/B2", "Testing/C3"):
        for suffix, voxels in (("sa", cine.image()), ("sa_gt", label)):
            save_nifti(tmp_path / "in" / folder / f"{folder[-2:]}_{suffix}.nii.gz", voxels, cine.world_from_voxel)
    settings = QUICK | {"dataset_dir": tmp_path / "in", "output_dir": tmp_path / "run", "epochs": 1, "batch_size": 10}
    assert run(SAX, "train", label_coding="mnms", **settings) is None
    assert len(logged(tmp_path / "run")["loss"]) == 2


def test_mlflow_gets_the_loss_and_the_dice(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlruns.db")
    data, mine = save_acdc(tmp_path / "in", 3), overlay(tmp_path, "Log to MLflow")
    assert run(SAX, "train", mine, dataset_dir=data, output_dir=tmp_path / "run", epochs=1, **QUICK) is None
    with closing(sqlite3.connect(tmp_path / "mlruns.db")) as database:
        assert {"loss", "val_mean_dice"} <= {key for (key,) in database.execute("select key from metrics")}


def test_cross_validation_scores_each_patient_once(tmp_path, monkeypatch):
    """The shell runs the loop and prints each command, which then runs in this process."""
    data = save_acdc(tmp_path / "DATA", 5)
    script = 'python() { printf "%s\\t" "${@:4}"; echo; }\n' + block("Cross-validate", "bash")
    (tmp_path / "bundles").symlink_to(ROOT / "bundles")
    monkeypatch.chdir(tmp_path)
    for line in subprocess.check_output(["bash", "-c", script], text=True).splitlines():
        quick = ["--epochs=1", "--crop_size=32", "--spacing_mm=4"] if "train.json" in line else ["--spacing_mm=4"]
        fire.Fire(monai.bundle.run, [*line.strip().split("\t"), *quick, "--logging_file=False"])
    scored = [case for fold in range(5) for case in Result(tmp_path / "output" / f"fold{fold}").rows]
    assert sorted(scored) == sorted(path.name[:-10] for path in data.rglob("*_gt.nii.gz"))


def test_the_notebook_lines(tmp_path, monkeypatch):
    save_nifti(tmp_path / "scan.nii.gz", SMALL.image(), SMALL.world_from_voxel)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(block("Segment in a notebook", "python"), names)
    assert overlap(names["mask"].numpy()[0], SMALL.mask()[..., 0]) > 0.8


@pytest.mark.parametrize("bundle", [SAX, "bayeseg", AXIAL])
def test_two_training_processes_end_with_equal_weights(tmp_path, bundle):
    keep = f"$torch.save(dict(@network_def.named_parameters()), '{tmp_path}/rank' + str(@rank))"
    data = (save_pairs if bundle == AXIAL else save_acdc)(tmp_path / "in", 3)
    settings = {"repeats": 6, "batch_size": 2} if bundle == AXIAL else QUICK
    settings = settings | {"dataset_dir": str(data), "output_dir": str(tmp_path), "epochs": 1}
    (tmp_path / "mine.json").write_text(json.dumps(settings | {"finalize#0": keep}))
    arguments = command(bundle, "train")[1:]
    arguments[4] = str(configs(bundle, "train", "multi_gpu_train", tmp_path / "mine"))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1"]
    subprocess.run([*torchrun, *arguments], check=True, cwd=ROOT)
    first, second = (torch.load(tmp_path / f"rank{rank}") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert first.keys() <= torch.load(tmp_path / "model.pt").keys()
    assert len(logged(tmp_path)["loss"]) == 3
