import json
import logging

import numpy as np
import pytest
import torch

from custom_components import InputError, KeepUndrawn, LabelSet, TrainingCheckpoints, find_labelled_cases
from custom_components.cli.main import run
from tests.bundles.test_imported_masks import command, summary_of, with_thin_wall
from tests.review.sessions import do, session_of
from tests.support.command import segment
from tests.support.files import STILL, enhanced, save_nifti
from tests.support.running import SAX, SCAR, Result
from tests.support.store import TINY, everything_in, save_stack

QUICK = {"epochs": 2, "crop_size": 48}
MASK = TINY.mask()[..., 0]


def save_patients(folder, label=MASK, count=3, first=0):
    for number in range(first, first + count):
        for suffix, voxels in (("", TINY.image()[..., 0]), ("_label", label.astype(np.uint8))):
            save_nifti(folder / f"Smith{number}{suffix}.nii", np.roll(voxels, number, 0), TINY.world_from_voxel)
    return folder


def finetune(data, target, **settings):
    command("finetune", data, target, **QUICK | settings)
    return (target / "docs" / "README.md").read_text()


def config(bundle, name):
    return json.loads((bundle / "configs" / f"{name}.json").read_text())


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A bundle ``ours``, from a laboratory that draws a thin wall and no RV."""
    root = tmp_path_factory.mktemp("secret")
    data, other = save_patients(root / "in", with_thin_wall(MASK) * (MASK > 1)), save_patients(root / "other", first=3)
    finetune(data, root / "ours", epochs=15, crop_size=80, check_on=other)
    return root


def test_the_card_gives_the_figures_that_the_bundle_then_scores(root, tmp_path):
    before = summary_of(Result(root / "ours_run" / "before"))["source"]
    result = command("evaluate", root / "in", tmp_path, bundle=root / "ours")
    after, card = summary_of(result)["source"], (root / "ours" / "docs" / "README.md").read_text()
    assert list(result.rows) == ["Smith2"], "the other two trained it"
    assert after["mean_dice"] > before["mean_dice"] + 0.02
    assert f"rose from {before['mean_dice']:.3f} to {after['mean_dice']:.3f}" in card
    assert "another data set, mean Dice changed by -0." in card and "CC BY-NC-SA" in card
    assert config(root / "ours", "metadata")["eval_metrics"]["mean_dice"] == pytest.approx(after["mean_dice"], abs=1e-4)


def test_the_bundle_is_its_own_names_no_input_and_keeps_what_was_not_drawn(root, tmp_path):
    run(["export", str(root / "ours"), str(tmp_path), "--zip"])
    row = segment(root / "in" / "Smith2.nii", tmp_path / "out", "--bundle", tmp_path / "ours").row
    assert row["bundle"] == "ours" and float(row["rv_ml"]) > 50 and (tmp_path / "ours_v0.1.0.zip").exists()
    assert not any(word in everything_in(root / "ours") for word in (b"Smith", b"secret"))
    assert "must cite" in (tmp_path / "ours" / "docs" / "data_license.txt").read_text()


def test_a_second_generation_knows_its_ancestry_and_whom_it_cannot_score(root, tmp_path):
    card = finetune(root / "in", tmp_path / "second", bundle=root / "ours", fold=0)
    assert [one["bundle"] for one in config(tmp_path / "second", "metadata")["ancestry"]] == ["ours", SAX]
    assert "No patient was held out" in card
    with pytest.raises(InputError, match="trained on every one"):
        command("evaluate", root / "in", tmp_path / "out", bundle=tmp_path / "second")


def test_a_stopped_run_resumes_to_the_same_weights_but_not_on_other_labels_or_settings(tmp_path, monkeypatch, caplog):
    data, save = save_patients(tmp_path / "in", count=1), TrainingCheckpoints._save
    finetune(data, tmp_path / "unbroken")

    def stopped(self, engine):
        save(self, engine)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, caplog.at_level(logging.INFO):
        patch.setattr(TrainingCheckpoints, "_save", stopped)
        for _ in range(QUICK["epochs"]):
            with pytest.raises(KeyboardInterrupt):
                finetune(data, tmp_path / "ours")
    assert "Resuming after epoch 1" in caplog.text and not (tmp_path / "ours").exists()
    with pytest.raises(InputError, match="other data or settings"):
        finetune(save_patients(tmp_path / "new", with_thin_wall(MASK), 1), tmp_path / "ours")
    with pytest.raises(InputError, match="other data or settings"):
        finetune(data, tmp_path / "ours", seed=1)
    finetune(data, tmp_path / "ours")
    weights = (torch.load(tmp_path / name / "models" / "model.pt") for name in ("ours", "unbroken"))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("bundle", [SAX, "bayeseg"])
def test_what_changes_the_model_goes_into_the_bundle(tmp_path, bundle):
    label, overlay = MASK.copy(), tmp_path / "mine.json"
    label[:10, :10] = 4
    classes = {"num_classes": 5, "class_names": ["rv", "myo", "lv", "fat"], "label_coding": {n: n for n in "1234"}}
    step = {"_target_": "ThresholdIntensityd", "keys": "image", "threshold": "@darkest"}
    overlay.write_text(
        json.dumps(classes | {"darkest": 0.01, "+preprocessing#transforms": [step], "crops#far_prob": 0})
    )
    data = save_patients(tmp_path / "in", label, 2)
    assert "FAT Dice" in finetune(data, tmp_path / "ours", bundle=bundle, config_file=overlay, spacing_mm=3)
    inference = config(tmp_path / "ours", "inference")
    assert (inference["spacing_mm"], inference["preprocessing"]["transforms"][-1]) == (3, step)
    assert config(tmp_path / "ours", "metadata")["network_data_format"]["outputs"]["pred"]["num_channels"] == 5
    assert "fat_ml" in segment(data / "Smith0.nii", tmp_path / "out", "--bundle", tmp_path / "ours").row


def test_the_number_of_patients_sets_the_length_and_a_worse_result_is_called_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("custom_components.pipeline.finetuning._STEPS", 3)
    data = save_patients(tmp_path / "in", count=5)
    command("finetune", data, tmp_path / "ours", crop_size=32, batch_size=20, learning_rate=0.1)
    card = (tmp_path / "ours" / "docs" / "README.md").read_text()
    assert "steps 6, epochs 3" in card and "worse than the starting weights" in card
    assert "worse than the starting weights" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("ours", {"bundle": "ax2sax_adaptation"}, "does not learn from labelled slices"),
        ("bayeseg", {}, "no installed name"),
        ("in", {}, "exists"),
        ("ours", {"epocs": 3}, "Did you mean epochs"),
        ("ours", {"manifest": "patients.csv"}, "takes no manifest"),
    ],
)
def test_mistakes_are_refused_before_any_file_is_written(tmp_path, name, settings, words):
    with pytest.raises(InputError, match=words):
        finetune(save_patients(tmp_path / "in"), tmp_path / name, **settings)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(("others", "kept"), [("lv", True), ("lv rv", False)])
def test_the_starting_weights_draw_only_what_no_case_has_and_only_in_the_background(tmp_path, others, kept):
    network = torch.nn.Conv2d(1, 4, 1)
    torch.save({"weight": torch.zeros(4, 1, 1, 1), "bias": torch.eye(4)[1]}, tmp_path / "all_rv.pt")
    step = KeepUndrawn(network, tmp_path / "all_rv.pt", [{"labelled": "myo lv"}, {"labelled": others}], LabelSet())
    label, known = torch.eye(4)[:, [0, 2, 3]].view(1, 4, 1, 3), torch.tensor([[True, False, True, True]])
    batch = step({"image": torch.ones(1, 1, 1, 3), "label": label, "known": known, "run_length": 1})
    assert torch.equal(batch["label"][0, :, 0], torch.eye(4)[:, [int(kept), 2, 3]]) and batch["known"][0, 1] == kept


def test_a_dry_run_says_what_it_found_and_writes_nothing(tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        command("finetune", save_patients(tmp_path / "in"), tmp_path / "ours", dry_run=True)
    assert "2 train, 1 held out" in caplog.text and [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_patients_reviewed_scans_stay_together_whatever_they_are_renamed(tmp_path):
    for number, name in enumerate(("anna_cine", "anna_sax", "ben")):
        save_stack(tmp_path / "in" / f"{name}.nii", number)
    (tmp_path / "key.csv").write_text("case,name\nanna_cine,S1\nanna_sax,S3\nben,S2")
    result = segment(tmp_path / "in", tmp_path / "out", "--manifest", tmp_path / "key.csv")
    with session_of(result.folder) as session:
        for case in result.rows:
            session.locate(case, tmp_path / "in")
            do(session, case, "judge", verdict="accepted")
    splits = {case["case"]: case["split"] for case in find_labelled_cases(result.folder)}
    assert splits["S1"] == splits["S3"] != splits["S2"]


@pytest.mark.parametrize("values", [[0, 2, 3, 1], [0, 2, 0, 1], [0, 0, 0, 1]], ids=["wall", "cavities", "lv alone"])
def test_labels_that_call_the_lv_1_are_refused(tmp_path, values):
    with pytest.raises(InputError, match="label_coding .*'1': 'lv', '2': 'rv'"):  # noqa: RUF043
        finetune(save_patients(tmp_path / "in", np.uint8(values)[MASK]), tmp_path / "ours")


@pytest.mark.parametrize(("bundle", "taken", "figure"), [(SAX, "cine", "RV Dice"), (SCAR, "lge", "Scar error")])
def test_each_bundle_learns_from_its_own_kind_of_scan_in_a_reviewed_folder(tmp_path, bundle, taken, figure):
    for number in range(2):
        for kind, image in (("cine", STILL.image()), ("lge", enhanced()[0])):
            save_nifti(tmp_path / "in" / f"p{number}_{kind}.nii", np.roll(image, number, 0), STILL.world_from_voxel)
    result = segment(tmp_path / "in", tmp_path / "out")
    with session_of(result.folder) as session:
        for case in result.rows:
            do(session, case, "judge", verdict="accepted")
    card = finetune(result.folder, tmp_path / "ours", bundle=bundle)
    assert figure in card and "began as a network's masks" in " ".join(card.split())
    used = {row["case"]: row["split"] for row in Result(tmp_path / "ours_run").table("frames.csv")}
    assert used == {f"p0_{taken}": "training", f"p1_{taken}": "validation"}
    row = segment(tmp_path / "in" / f"p1_{taken}.nii", tmp_path / "new", "--bundle", tmp_path / "ours").row
    assert bool(row.get("scar_g")) == (bundle == SCAR)
