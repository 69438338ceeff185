import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import torch
from monai.bundle import create_workflow
from monai.networks.nets import UNet
from nibabel.orientations import apply_orientation
from scipy.spatial.transform import Rotation

from custom_components import PaperUNet, bundle_path
from custom_components.api.images import as_scan
from custom_components.geometry.grids import reorient
from custom_components.inferers import pose
from custom_components.transforms import postprocess
from tests.bundles.test_recipes import overlay
from tests.bundles.test_training import logged
from tests.support.cases import row_of
from tests.support.dicom import classic, save_dicom
from tests.support.files import AXIAL_STILL, STILL, acdc_header, overlap, save_acdc, save_nifti, save_pairs
from tests.support.running import AXIAL, ROOT, SAX, infer, run

AFFINE = AXIAL_STILL.world_from_voxel
APEXWARD = STILL.world_from_voxel[:3, 2] / STILL.spacing_mm[2]
SMALL = {"repeats": 2, "batch_size": 2, "epochs": 1}


def segment(folder, image, affine=AFFINE, *overlays, **settings):
    return infer(save_nifti(folder / "a.nii", image, affine), folder / "out", *overlays, bundle=AXIAL, **settings)


@pytest.fixture(scope="module")
def tidy(tmp_path_factory):
    return segment(tmp_path_factory.mktemp("tidy"), AXIAL_STILL.image())


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return save_pairs(tmp_path_factory.mktemp("pairs"), 3)


def test_the_mask_is_on_the_axial_grid_and_the_reslice_runs_from_base_to_apex(tidy):
    assert tidy.row["status"] == "ok" and overlap(tidy.mask(), AXIAL_STILL.mask()[..., 0]) > 0.7
    np.testing.assert_allclose(nib.load(tidy.file()).affine, AFFINE, atol=1e-4)
    sax = nib.load(tidy.file(suffix="sax.nii.gz"))
    assert sax.affine[:3, 2] @ APEXWARD > 8 * np.cos(np.radians(12))
    blood = np.argwhere(AXIAL_STILL.mask()[..., 0] == 3)
    on_sax = nib.affines.apply_affine(np.linalg.inv(sax.affine) @ AFFINE, blood).round().astype(int)
    assert np.median(sax.get_fdata()[*on_sax.T]) == pytest.approx(760, rel=0.1)


@pytest.mark.parametrize(("heart_deg", "guess_deg"), [(0, 55), (45, 45)], ids=["wrong", "right"])
def test_an_unusual_axis_is_kept_only_if_the_heart_lies_so(tmp_path, monkeypatch, heart_deg, guess_deg):
    def turned(deg):
        return Rotation.from_rotvec(deg * STILL.world_from_voxel[:3, 0] / STILL.spacing_mm[0], degrees=True)

    lie = turned(heart_deg) * Rotation.from_euler("xyz", STILL.euler_deg, degrees=True)
    heart = replace(AXIAL_STILL, heart_euler_deg=tuple(lie.as_euler("xyz", degrees=True)))
    axis = torch.tensor(turned(guess_deg).apply(-APEXWARD)).float()
    monkeypatch.setattr(pose, "_localise", lambda coarse, *_: [pose._Guess(coarse.grid.centre_mm, axis, 1)])
    found = nib.load(segment(tmp_path, heart.image()).file(suffix="sax.nii.gz")).affine[:3, 2] / 8
    assert found @ turned(heart_deg).apply(APEXWARD) > np.cos(np.radians(12))


def test_axis_order_and_flips_change_nothing(tmp_path, tidy):
    orientation = np.array([[2, -1], [0, 1], [1, -1]])
    result = segment(tmp_path, *reorient(AXIAL_STILL.image(), AFFINE, orientation))
    np.testing.assert_array_equal(result.mask(), apply_orientation(tidy.mask(), orientation))


def test_a_tight_margin_grows_and_never_clips(tmp_path, tidy):
    assert overlap(segment(tmp_path, AXIAL_STILL.image(), margin_mm=0).mask(), tidy.mask()) > 0.9


def test_a_dicom_study_gives_its_axial_cine_one_pose_and_an_ef(tmp_path):
    cine = replace(AXIAL_STILL, frames=5)
    other = classic(STILL.image()[:8, :8].repeat(5, axis=3), STILL.world_from_voxel, series=9)
    save_dicom(tmp_path / "study", classic(cine.image(), AFFINE) + other)
    result = infer(tmp_path / "study", tmp_path / "out", bundle=AXIAL)
    edv_ml, esv_ml = (cine.volumes_ml(frame)["lv_ml"] for frame in (0, 2))
    assert result.mask().shape == (*cine.shape, 5) and nib.load(result.file(suffix="sax.nii.gz")).shape[3] == 5
    assert float(result.row["lv_ef_pct"]) == pytest.approx(100 * (1 - esv_ml / edv_ml), abs=6)


@pytest.mark.parametrize(
    ("image", "status", "words"),
    [
        (np.zeros((60, 60, 20)), "check", "No heart"),
        (np.random.default_rng(0).random((90, 90, 20)), "check", "No heart"),
        (AXIAL_STILL.image()[:, :, 13:], "check", "first or the last slice"),
        (AXIAL_STILL.image()[:, :, 13:14], "failed", "at least 3 slices"),
    ],
    ids=["blank", "noise", "half a heart", "one slice"],
)
def test_what_is_no_whole_heart_is_never_ok(tmp_path, image, status, words):
    row = segment(tmp_path, image).row
    assert row["status"] == status and words in row["message"]


def test_training_needs_no_labels_and_evaluation_scores_the_plane(tmp_path, pairs):
    folds = {"folds": 3, "fold": 1}
    unlabelled = save_pairs(tmp_path / "in", 3)
    for label in list(unlabelled.rglob("*_label.nii")):
        label.write_bytes(b"never read")
    settings = {"repeats": 32, "epochs": 30, "val_interval": 5, "focus_shape": [16, 16, 1], **folds}
    settings |= {"grid_mm": 9, "grid_shape": [16, 16, 16], "poses#disguise": False, "poses#shift_mm": 5}
    assert run(AXIAL, "train", dataset_dir=unlabelled, output_dir=tmp_path / "run", **settings) is None
    scalars = logged(tmp_path / "run")
    assert {"forward", "backward", "focus", "pose"} <= scalars.keys()
    assert scalars["val_plane_error_deg"][-1] < 0.75 * scalars["val_plane_error_deg"][0]
    trained, shipped = (
        torch.load(folder / "model.pt") for folder in (tmp_path / "run", ROOT / "bundles" / AXIAL / "models")
    )
    assert all(torch.equal(trained[name], shipped[name]) for name in shipped if name.startswith("task."))
    errors = {}
    for name, axis in (("true", "paired"), ("axial", [0, 0, 1])):
        settings = {"weights": tmp_path / "run" / "model.pt", "long_axis": axis, "tilts": 0, "grid_mm": 9, **folds}
        result = infer(pairs, tmp_path / name, "evaluate", bundle=AXIAL, **settings)
        errors[name] = json.loads((result.folder / "summary.json").read_text())["source"]["median_plane_error_deg"]
        assert result.row["case"] == "heart1"
        assert {plot.stem for plot in result.folder.glob("*.png")} == {"source_dice_violin", "source_bland_altman"}
    normal = nib.load(pairs / "heart1" / "sax.nii").affine[:3, 2] / 10
    assert errors == pytest.approx({"true": 0, "axial": np.degrees(np.arccos(abs(normal[2])))}, abs=0.1)


def test_a_stock_network_with_three_classes_is_swapped_in_by_config(tmp_path, pairs):
    stock = {"spatial_dims": 2, "in_channels": 1, "out_channels": 3, "channels": [4, 8], "strides": [2]}
    torch.manual_seed(0)
    torch.save(UNet(**stock).state_dict(), tmp_path / "unet.pt")
    (tmp_path / "mine.json").write_text(json.dumps({"task_network": {"_target_": "UNet", **stock}, "num_classes": 3}))
    settings = {"dataset_dir": pairs, "output_dir": tmp_path / "run", "task_weights": tmp_path / "unet.pt"}
    assert run(AXIAL, "train", tmp_path / "mine", **settings, **SMALL) is None
    weights = tmp_path / "run" / "model.pt"
    result = segment(tmp_path, AXIAL_STILL.image(), AFFINE, tmp_path / "mine", weights=weights, tilts=0)
    assert result.error is None and result.mask().max() == 2


def test_bayeseg_as_the_task_network_segments_dark_blood(tmp_path, pairs, monkeypatch):
    monkeypatch.chdir(ROOT)
    mine = overlay(tmp_path, "Use BayeSeg as the axial task network")
    assert run(AXIAL, "train", "finetune", mine, dataset_dir=pairs, output_dir=tmp_path / "run", **SMALL) is None
    result = segment(tmp_path, 1000 - AXIAL_STILL.image(), AFFINE, mine, weights=tmp_path / "run" / "model.pt")
    assert overlap(result.mask(), AXIAL_STILL.mask()[..., 0]) > 0.78


def test_the_paper_recipe_takes_a_step_and_segments(tmp_path, pairs):
    torch.save(PaperUNet(width=2).state_dict(), tmp_path / "unet.pt")
    small = {"task_network#width": 2, "localiser#width": 2, "grid_shape": [32, 32, 32], "grid_mm": 6}
    settings = {"dataset_dir": pairs, "output_dir": tmp_path / "run", "task_weights": tmp_path / "unet.pt", "epochs": 1}
    assert run(AXIAL, "train", "paper", **settings, **small) is None
    assert logged(tmp_path / "run").keys() == {
        "loss",
        "forward",
        "backward",
        "focus",
        "val_loss",
        "val_plane_error_deg",
    }
    weights = tmp_path / "run" / "model.pt"
    result = segment(tmp_path, AXIAL_STILL.image(), AFFINE, "paper", weights=weights, **small)
    assert result.error is None and result.mask().shape == AXIAL_STILL.shape


def test_the_task_networks_overlay_trains(tmp_path):
    task = ROOT / "bundles" / AXIAL / "configs" / "task_network"
    data = save_acdc(tmp_path / "in", 2)
    assert run(SAX, "train", task, dataset_dir=data, output_dir=tmp_path / "run", epochs=1) is None
    assert logged(tmp_path / "run")["val_mean_dice"][0] > 0.7


@pytest.mark.parametrize("scale", [0.65, 1.0])
def test_the_volumes_of_a_child_and_an_adult_are_near_the_truth(tmp_path, scale):
    phantom = replace(AXIAL_STILL, scale=scale, spacing_mm=(1.6, 1.6, 6 * scale))
    row = segment(tmp_path, phantom.image(), phantom.world_from_voxel).row
    assert float(row["lv_ml"]) == pytest.approx(phantom.volumes_ml(0)["lv_ml"], rel=0.08)
    assert float(row["rv_ml"]) == pytest.approx(phantom.volumes_ml(0)["rv_ml"], rel=0.15)


def test_a_short_axis_stack_is_flagged_as_such(tmp_path):
    row = segment(tmp_path, STILL.image(), STILL.world_from_voxel).row
    assert row["status"] == "check" and "degrees from axial" in row["message"]


def test_a_cine_is_made_one_beat_along_its_long_axis_from_python_too(monkeypatch):
    axes = []
    monkeypatch.setattr(postprocess, "_along", lambda heart, axis: axes.append(np.asarray(axis).ravel()) or heart.mask)
    root, cine = bundle_path(AXIAL), replace(AXIAL_STILL, frames=8)
    bundle = create_workflow(config_file=f"{root}/configs/inference.json", workflow_type="infer", bundle_root=root)
    data = bundle.preprocessing({"image": None, "scan": as_scan(cine.image(), AFFINE)})
    bundle.postprocessing({**data, "pred": bundle.inferer(data["image"][None], bundle.network_def)[0]})
    assert len(axes) == 1 and axes[0] @ APEXWARD < -np.cos(np.radians(15))


@pytest.mark.parametrize(
    ("signs", "edit"), [((1, 1, 1), None), ((-1, -1, -1), None), ((-1, 1, 1), acdc_header)], ids=["ras", "lpi", "acdc"]
)
def test_a_header_with_a_spacing_only_is_flagged(tmp_path, signs, edit):
    affine = np.diag([*np.multiply(signs, AXIAL_STILL.spacing_mm), 1])
    source = save_nifti(tmp_path / "a.nii", AXIAL_STILL.image(), affine, edit)
    row = infer(source, tmp_path / "out", bundle=AXIAL).row
    assert row["status"] == "check"
    assert "no position in the scanner" in row["message"] or "true orientation" in row["message"]


@pytest.mark.parametrize(("axes", "mirrored"), [((), False), ((0,), True), ((1,), True), ((0, 1), False)])
def test_a_heart_that_lies_mirrored_under_a_whole_header_is_flagged(axes, mirrored):
    flags = row_of(np.flip(AXIAL_STILL.mask(), axes), affine=AFFINE, view="axial").flags
    assert any("mirrors the image" in flag.text for flag in flags) == mirrored
