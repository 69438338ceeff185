import json
import shutil

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from custom_components import TrainingCheckpoints
from tests.support.files import STILL, save_acdc, save_nifti
from tests.support.running import ROOT, SAX, Result, infer, run

QUICK = {"folds": 3, "fold": 2, "crop_size": 48, "spacing_mm": 3.0, "batch_size": 8, "val_interval": 1}


@pytest.fixture(scope="module")
def acdc(tmp_path_factory):
    return save_acdc(tmp_path_factory.mktemp("acdc"), 3)


def train(data, folder, *overlays, bundle=SAX, **settings):
    return run(bundle, "train", *overlays, dataset_dir=data, output_dir=folder, **QUICK | settings)


def logged(folder):
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    return {tag: [event.value for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


@pytest.mark.parametrize("bundle", [SAX, "bayeseg"])
def test_dice_rises_and_evaluation_agrees_with_validation(tmp_path, acdc, bundle):
    inputs = [*acdc.rglob("*.nii.gz"), ROOT / "bundles" / bundle / "models" / "model.pt"]
    easy = {"contrast_prob": 0.1} if bundle == "bayeseg" else {}
    before = [path.read_bytes() for path in inputs]
    assert train(acdc, tmp_path / "run", bundle=bundle, epochs=26, val_interval=4, **easy) is None
    scalars = logged(tmp_path / "run")
    dice = scalars["val_mean_dice"]
    assert len(dice) == 7 and dice[-1] > max(dice[0] + 0.1, 0.6)
    assert ({"likelihood", "contour_var", "basis_mean", "inconsistency"} <= scalars.keys()) == (bundle == "bayeseg")
    settings = {"weights": tmp_path / "run" / "model.pt", "folds": 3, "fold": 2, "spacing_mm": 3.0}
    result = infer(acdc, tmp_path / "out", "evaluate", bundle=bundle, mirrors=0, **settings)
    summary = json.loads((result.folder / "summary.json").read_text())["source"]
    assert summary["mean_dice"] == pytest.approx(max(dice), abs=0.002)
    assert [path.read_bytes() for path in inputs] == before


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, acdc, monkeypatch):
    train(acdc, tmp_path / "unbroken", epochs=3)
    save = TrainingCheckpoints._save

    def killed_in_second_epoch(self, engine):
        if engine.state.epoch == 2:
            raise KeyboardInterrupt
        save(self, engine)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrainingCheckpoints, "_save", killed_in_second_epoch)
        train(acdc, tmp_path / "run", epochs=3)
    assert "other batch_size" in train(acdc, tmp_path / "run", epochs=3, batch_size=4)
    assert train(acdc, tmp_path / "run", epochs=3) is None
    for name in ("model.pt", "model_final.pt"):
        torch.testing.assert_close(*(torch.load(tmp_path / run / name) for run in ("run", "unbroken")), rtol=0, atol=0)
    assert "has finished" in train(acdc, tmp_path / "run", epochs=3)
    assert train(acdc, tmp_path / "run", epochs=4) is None


def test_a_checkpoint_of_another_network_is_refused_in_one_line(tmp_path, acdc):
    train(acdc, tmp_path, epochs=1, **{"network_def#depths": [1, 1, 1, 1]})
    assert "another network" in train(acdc, tmp_path, epochs=2)


def test_a_fine_tune_that_began_without_neighbours_goes_on_without_them(tmp_path, acdc):
    train(acdc, tmp_path, bundle="bayeseg", epochs=1, **{"label_net#neighbours": False})
    before = torch.load(tmp_path / "checkpoint.pt")
    shipped = ROOT / "bundles" / "bayeseg" / "models" / "model.pt"
    assert train(acdc, tmp_path, bundle="bayeseg", epochs=2, initial_weights=shipped) is None
    after = torch.load(tmp_path / "checkpoint.pt")
    assert after["network"].keys() == before["network"].keys()
    assert after["optimizer"]["state"][0]["step"] == 2 * before["iteration"]


def test_bayesegs_label_network_can_start_from_the_short_axis_weights(tmp_path, acdc):
    weights = ROOT / "bundles" / SAX / "models" / "model.pt"
    assert train(acdc, tmp_path, bundle="bayeseg", epochs=1, learning_rate=0.0, label_net_weights=weights) is None
    head = torch.load(tmp_path / "model.pt")["label_net.head.weight"]
    assert len(head) == 32 and torch.equal(head[:16], torch.load(weights)["head.weight"])


def test_training_never_replaces_shipped_weights(tmp_path, acdc):
    models = shutil.copytree(ROOT / "bundles" / SAX / "models", tmp_path / "models")
    assert "would replace" in train(acdc, models, epochs=1)
    assert [path.name for path in models.iterdir()] == ["model.pt"]


def test_spawned_workers(tmp_path, acdc):
    settings = {"num_workers": 1, "train#dataloader#multiprocessing_context": "spawn"}
    assert train(acdc, tmp_path, bundle="bayeseg", epochs=1, **settings) is None
    assert len(logged(tmp_path)["loss"]) == 5


def test_the_sax_paper_recipe_trains_stops_early_and_segments(tmp_path, acdc):
    narrow = {"network_def#width": 2}
    assert train(acdc, tmp_path / "run", "paper", epochs=50, patience=0, **narrow) is None
    assert len(logged(tmp_path / "run")["val_loss"]) == 1
    result = infer(acdc / "patient001", tmp_path / "out", "paper", weights=tmp_path / "run" / "model.pt", **narrow)
    assert result.error is None and result.mask("patient001_frame01").shape == (96, 84, 10)


@pytest.mark.parametrize("overlays", [["paper"], ["paper", "unet"]])
def test_the_bayeseg_paper_experiments_run_on_the_mscmrseg_layout(tmp_path, acdc, overlays):
    image, label = STILL.image()[:, :, 3:5], torch.tensor([0, 600, 200, 500]).short().numpy()[STILL.mask()[:, :, 3:5]]
    for name in (f"patient{number}_{sequence}" for number in (1, 2, 3) for sequence in ("LGE", "T2")):
        save_nifti(tmp_path / "in" / "c0t2lge" / f"{name}.nii.gz", image, STILL.world_from_voxel)
        save_nifti(tmp_path / "in" / "gt" / f"{name}_manual.nii.gz", label, STILL.world_from_voxel)
    (tmp_path / "split.csv").write_text("patient,split\npatient1,training\npatient2,validation\npatient3,test")
    shared = {"bundle": "bayeseg", "width": 2, "split_file": tmp_path / "split.csv", "spacing_mm": 6.0}
    assert train(tmp_path / "in", tmp_path / "run", *overlays, epochs=1, batch_size=2, **shared) is None
    assert len(logged(tmp_path / "run")["loss"]) == 1
    shared |= {"weights": tmp_path / "run" / "model.pt", "acdc_dir": acdc / "patient001"}
    assert infer(tmp_path / "in", tmp_path / "out", "evaluate", *overlays, **shared).error is None
    assert list(Result(tmp_path / "out").rows) == [
        *("acdc_patient001_frame01", "acdc_patient001_frame09", "lge_patient3_LGE", "t2_patient3_T2")
    ]
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["acdc"]["dice_drop"] == pytest.approx(summary["lge"]["mean_dice"] - summary["acdc"]["mean_dice"])


@pytest.mark.parametrize(
    ("overlays", "settings"), [(["unet"], {}), ([], {"variational_weight": 0, "contrast_prob": 0})]
)
def test_bayeseg_ablations_train_without_the_variational_terms(tmp_path, acdc, overlays, settings):
    assert train(acdc, tmp_path, *overlays, bundle="bayeseg", epochs=1, **settings) is None
    assert "likelihood" not in logged(tmp_path) and len(logged(tmp_path)["loss"]) == 5


def test_the_probabilistic_unet_trains_on_its_posterior_and_segments_from_its_prior(tmp_path, acdc):
    assert train(acdc, tmp_path / "run", "probabilistic_unet", bundle="bayeseg", epochs=3, crop_size=64) is None
    scalars = logged(tmp_path / "run")
    assert min(scalars["divergence"]) > 0 and scalars["segmentation"][-1] < scalars["segmentation"][0]
    settings = {"bundle": "bayeseg", "weights": tmp_path / "run" / "model.pt"}
    source = next(acdc.rglob("*01.nii*"))
    first, second = (infer(source, tmp_path / name, "probabilistic_unet", **settings) for name in "ab")
    np.testing.assert_array_equal(first.image("uncertainty.nii.gz"), second.image("uncertainty.nii.gz"))
