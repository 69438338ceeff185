"""Ordinary edits of the configs, with MONAI's own parts."""

import json
import shutil

import numpy as np
import pytest
import torch
from ignite.engine import Events
from monai.bundle import ConfigParser
from monai.handlers import from_engine

from custom_components import Ax2Sax, Euler2Affine, load_weights
from custom_components.geometry.volume import Grid, Volume
from custom_components.io import sharing
from tests.bundles.test_recipes import SMALL, save_cases
from tests.support.files import AXIAL_STILL, BEATING, STILL, CachedPhantom, acdc_header, overlap, save_nifti
from tests.support.running import AXIAL, ROOT, SAX, configs, infer, run

LOADED = {"_target_": "LoadImaged", "keys": "image"}
INVERTD = {"_target_": "Invertd", "keys": "pred", "transform": "@preprocessing", "orig_keys": "image"}
SLICE_INFERER = {"_target_": "SliceInferer", "roi_size": [-1, -1], "spatial_dim": 2, "sw_batch_size": 4}
COARSE = CachedPhantom(shape=(117, 101, 10), spacing_mm=(1.8, 1.8, 10), frames=1)


def steps(bundle=SAX, name="inference"):
    return json.loads((ROOT / "bundles" / bundle / "configs" / f"{name}.json").read_text())["preprocessing"][
        "transforms"
    ]


def with_step(step, **settings):
    return {"preprocessing#transforms": [*steps(), {"keys": "image", **step}], **settings}


def segment(folder, phantom, **settings):
    padded = np.pad(phantom.image(), [(6, 3), (0, 5), (0, 0), (0, 0)])
    return infer(save_nifti(folder / "a.nii", padded, phantom.world_from_voxel), folder / "out", **settings)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return segment(tmp_path_factory.mktemp("plain"), COARSE)


@pytest.mark.parametrize("undo", [{}, {"restore_grid": INVERTD}], ids=["ours", "Invertd"])
@pytest.mark.parametrize(
    ("step", "least"),
    [
        ({"_target_": "Identityd"}, 1),
        ({"_target_": "Spacingd", "pixdim": [2.2, 2.2, -1]}, 0.85),
        ({"_target_": "Spacingd", "pixdim": [1.5, 1.5, -1]}, 0.87),
        ({"_target_": "SpatialPadd", "spatial_size": [160, 160, 12]}, 0.9),
        ({"_target_": "CenterSpatialCropd", "roi_size": [96, 90, -1]}, 0.9),
        ({"_target_": "Orientationd", "axcodes": "RAS"}, 1),
        ({"_target_": "Rotate90d"}, 0.9),
        ({"_target_": "Resized", "spatial_size": [150, 110, -1], "mode": "trilinear"}, 0.84),
    ],
    ids=lambda value: value["_target_"] if isinstance(value, dict) else "",
)
def test_a_spatial_transform_gives_the_same_mask_on_the_inputs_grid(tmp_path, plain, step, least, undo):
    result = segment(tmp_path, COARSE, **with_step(step, **undo))
    assert overlap(result.mask(), plain.mask()) >= least
    assert float(result.row["lv_ml"]) == pytest.approx(float(plain.row["lv_ml"]), rel=0.04)


def test_maps_come_back_through_a_spatial_transform_too(tmp_path):
    spacing = {"_target_": "Spacingd", "keys": "image", "pixdim": [2.2, 2.2, -1]}
    result = segment(tmp_path, COARSE, bundle="bayeseg", **{"preprocessing#transforms": [*steps("bayeseg"), spacing]})
    uncertainty, mask = result.image("uncertainty.nii.gz"), result.mask()
    edge = mask != np.roll(mask, 1, axis=0)
    assert uncertainty[edge].mean() > 3 * uncertainty[(mask == 3) & ~edge].mean()


def test_a_random_transform_is_not_drawn_at_inference(tmp_path, plain):
    result = segment(tmp_path, COARSE, **with_step({"_target_": "RandGaussianNoised", "prob": 1, "std": 5}))
    np.testing.assert_array_equal(result.mask(), plain.mask())


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        (with_step({"_target_": "Transposed", "indices": [0, 2, 1, 3]}), "Transposed"),
        ({"inferer": SLICE_INFERER | {"spatial_dim": 0}}, "SliceInferer"),
        ({"restore_grid": INVERTD | {"nearest_interp": False}}, "Invertd"),
        ({"cleaning": [{"_target_": "AsDiscreted", "keys": "pred", "to_onehot": 4}]}, "AsDiscreted"),
        ({"checks": [{"_target_": "Identity"}]}, "Identity"),
        ({"switch_off": ["BrokenRings"]}, "BrokenRings"),
        ({"inferer": SLICE_INFERER, "bundle": AXIAL}, "SliceInferer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_work_is_refused_by_name(tmp_path, settings, name):
    assert name in segment(tmp_path, COARSE, **settings).error
    assert not list(tmp_path.rglob("*_seg.nii.gz"))


@pytest.mark.parametrize("phantom", [COARSE, BEATING], ids=["stack", "cine"])
def test_slice_inferer_and_stock_postprocessing(tmp_path, phantom):
    cleaning = [
        {"_target_": "Activationsd", "keys": "pred", "softmax": True},
        {"_target_": "AsDiscreted", "keys": "pred", "argmax": True},
        {"_target_": "FillHolesd", "keys": "pred"},
        {"_target_": "LabelFilterd", "keys": "pred", "applied_labels": [1, 2, 3]},
    ]
    path = save_nifti(tmp_path / "a.nii", phantom.image(), phantom.world_from_voxel)
    result = infer(path, tmp_path / "out", inferer=SLICE_INFERER, cleaning=cleaning)
    assert overlap(result.mask(), phantom.mask().squeeze()) > 0.83


@pytest.mark.parametrize("edit", [None, acdc_header])
def test_monais_loader_gives_the_same_cine(tmp_path, edit):
    path = save_nifti(tmp_path / "a.nii", BEATING.image()[..., ::2], BEATING.world_from_voxel, edit)
    ours, stock = (
        infer(path, tmp_path / "ours"),
        infer(path, tmp_path / "stock", **{"preprocessing#transforms#0": LOADED}),
    )
    assert overlap(stock.mask(), ours.mask()) > 0.99
    assert float(stock.row["lv_ef_pct"]) == pytest.approx(float(ours.row["lv_ef_pct"]), abs=0.3)


class Watcher:
    """A handler that stays itself when a config is copied."""

    def __deepcopy__(self, memo):
        return self

    def __init__(self):
        self.seen = []

    def attach(self, engine):
        keys = from_engine(["image", "pred", "label"])
        engine.add_event_handler(Events.ITERATION_COMPLETED, lambda: self.seen.append(keys(engine.state.output)))
        self.engine = engine


def test_handlers_and_metrics_see_image_pred_and_label_also_on_a_rerun(tmp_path):
    data = save_cases(tmp_path / "in", SMALL.image(), SMALL.mask(), 2)
    (data / "bad.nii").touch(), (data / "bad_label.nii").touch()
    for _ in range(2):
        metric = {
            "_target_": "MeanDice",
            "include_background": False,
            "output_transform": from_engine(["pred", "label"]),
        }
        settings = {"evaluator#key_val_metric": {"dice": metric}, "handlers#0": (watcher := Watcher()), "split": "all"}
        assert "1 of 3 cases failed" in infer(data, tmp_path / "out", "evaluate", **settings).error
        summary = json.loads((tmp_path / "out" / "summary.json").read_text())["source"]
        assert watcher.engine.state.metrics["dice"] == pytest.approx(summary["mean_dice"], abs=1e-5)
        for (image,), (pred,), (label,) in watcher.seen:
            assert image[0][label[3] > 0].mean() > 2 * image[0][label[2] > 0].mean() and pred.shape == label.shape
        assert len(watcher.seen) == 2


@pytest.mark.parametrize(
    "changed",
    [
        with_step({"_target_": "GaussianSmoothd", "sigma": [3, 3, 0]}),
        {"cleaning#0#bridge_slices": 0},
        {"cleaning#0#per_label": True},
    ],
    ids=["sigma", "first cleaning", "first cleaning like the second"],
)
def test_a_changed_argument_is_noticed_on_resuming(tmp_path, changed):
    first = with_step({"_target_": "GaussianSmoothd", "sigma": [0.3, 0.3, 0]})
    before = segment(tmp_path, COARSE, **first).mask()
    assert segment(tmp_path, COARSE, **first).error is None
    assert "other settings" in segment(tmp_path, COARSE, **first | changed).error
    refreshed = segment(tmp_path, COARSE, refresh=True, **first | changed).mask()
    np.testing.assert_array_equal(refreshed, segment(tmp_path / "new", COARSE, **first | changed).mask())
    assert np.array_equal(refreshed, before) == ("preprocessing#transforms" not in changed)


def training(tmp_path, **settings):
    """Parse train.json on images that are their own LV's indicator, so that any parting of the two shows."""
    data = save_cases(tmp_path / "in", (SMALL.mask() == 3) + 0.001 * SMALL.image() / 1000, SMALL.mask())
    parser = ConfigParser()
    parser.read_config(configs(SAX, "train"))
    still = {"crops#far_prob": 0, "crops#drift_mm": 0, "intensity_augmentation": [], "crop_size": 96}
    parser.update({"dataset_dir": str(data), **still, **settings})
    return parser


def first_batch(parser):
    torch.manual_seed(0)
    return next(iter(parser.get_parsed_content("train#dataloader")))


@pytest.mark.parametrize(
    "step",
    [
        {"_target_": "RandFlipd", "spatial_axis": 0, "prob": 1},
        {"_target_": "RandAffined", "rotate_range": 1, "translate_range": 9, "prob": 1, "padding_mode": "zeros"},
    ],
    ids=lambda step: step["_target_"],
)
def test_a_stock_augmentation_moves_image_and_label_together(tmp_path, step):
    before = first_batch(training(tmp_path))
    batch = first_batch(training(tmp_path, intensity_augmentation=[step | {"keys": ["image", "label"]}]))
    assert (batch["image"][:, 0] - batch["label"][:, 3]).abs().sum() < 0.1 * batch["label"][:, 3].sum()
    torch.testing.assert_close(batch["label"].sum(1), torch.ones_like(batch["image"][:, 0]))
    assert not torch.allclose(batch["label"], before["label"])
    if step["_target_"] == "RandFlipd":
        torch.testing.assert_close(batch["label"], before["label"].flip(2))


def test_a_random_preprocessing_step_is_drawn_for_each_sample_and_not_in_validation(tmp_path):
    shift = {"_target_": "RandShiftIntensityd", "keys": "image", "offsets": [2, 9], "prob": 1}
    turn = {"_target_": "RandRotate90d", "keys": ["image", "label"], "prob": 0.5}
    parser = training(tmp_path, **{"preprocessing#transforms": [*steps(name="train"), turn, shift]})
    dataset = parser.get_parsed_content("train#dataset")
    draws = dataset.__getitems__([4] * 40)
    assert len(draws.shape.flatten(1).unique(dim=0)) == 2
    points = torch.cartesian_prod(torch.arange(80.0), torch.arange(80.0)).expand(40, 1, -1, -1)
    image, label = draws.sample(points, draws.z, 4)
    darkest = image.amin((2, 3), keepdim=True)
    assert len(darkest[::5].round(decimals=1).unique()) > 4
    assert torch.equal((image - darkest > 0.5)[:, 0], label[:, 3] == 1)
    assert parser.get_parsed_content("validate#dataset")[0]["image"].max() == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"intensity_augmentation": [{"_target_": "RandFlipd", "keys": "image"}]},
        {"intensity_augmentation": [{"_target_": "RandFlip"}]},
        {"preprocessing#transforms": [*steps(name="train"), {"_target_": "RandFlipd", "keys": "image", "prob": 1}]},
    ],
    ids=["one key", "no keys", "one key in preprocessing"],
)
def test_an_augmentation_that_would_part_image_and_label_is_refused(tmp_path, settings):
    data = save_cases(tmp_path / "in", SMALL.image(), SMALL.mask())
    assert "RandFlip" in run(SAX, "train", dataset_dir=data, output_dir=tmp_path / "run", epochs=1, **settings)


@pytest.mark.parametrize(("bundle", "head", "groups"), [(SAX, "head", 1), ("bayeseg", "label_net.head", 2)])
def test_fine_tuning_with_an_added_class_keeps_the_known_ones_and_measures_the_new(tmp_path, bundle, head, groups):
    label = SMALL.mask()
    label[40:44, 10:20] = 4
    data, added = save_cases(tmp_path / "in", SMALL.image(), label), {"num_classes": 5}
    added |= {"class_names": ["rv", "myo", "lv", "fat"], "label_coding": {str(value): value for value in range(1, 5)}}
    settings = {"dataset_dir": data, "output_dir": tmp_path / "run", "epochs": 1, "learning_rate": 0.0, "crop_size": 96}
    assert run(bundle, "train", "finetune", **settings, **added) is None
    new, old = (
        torch.load(folder / "model.pt")[f"{head}.weight"]
        for folder in (tmp_path / "run", ROOT / "bundles" / bundle / "models")
    )
    assert torch.equal(new.unflatten(0, (groups, 20))[:, :16].flatten(0, 1), old)
    added |= {"weights": tmp_path / "run" / "model.pt", "test_sets": {"source": {}}}
    result = infer(data, tmp_path / "out", "evaluate", bundle=bundle, **added)
    assert float(result.row["fat_ml"]) == pytest.approx((result.mask() == 4).sum() * 1.9 * 1.9 * 10 / 1000, abs=0.01)
    assert [row["structure"] for row in result.table("metrics.csv")] == ["lv", "myo", "rv", "fat"]


def test_a_suggestion_is_made_only_where_one_is_near(tmp_path):
    error = segment(tmp_path, COARSE, val_mean_dice=0.9).error
    assert "val_mean_dice" in error and "Did you mean" not in error
    assert segment(tmp_path, COARSE, _val_mean_dice=0.9).error is None


def test_a_new_overlay_is_exported_and_a_stray_image_is_not(tmp_path, monkeypatch):
    bundle = shutil.copytree(ROOT / "bundles" / SAX, tmp_path / "bundles" / SAX)
    for name in ("configs/mine.json", "configs/patient.nii.gz", "results.csv"):
        (bundle / name).write_text("{}")
    monkeypatch.setattr(sharing, "_BUNDLES", bundle.parent)
    names = {path.name for path in sharing.export_bundle(SAX, tmp_path / "zoo").rglob("*")}
    assert "mine.json" in names and not names & {"patient.nii.gz", "results.csv"}


@pytest.mark.parametrize("part", [Euler2Affine, Ax2Sax])
def test_axial_inference_goes_through_the_parts_that_the_config_names(tmp_path, monkeypatch, part):
    def broken(*_):
        raise RuntimeError(part.__name__)

    monkeypatch.setattr(part, "forward", broken)
    assert part.__name__ in segment(tmp_path, AXIAL_STILL, bundle=AXIAL).row["message"]


def test_the_exported_axial_network_gives_what_inference_gives_at_its_pose():
    parser = ConfigParser()
    parser.read_config(configs(AXIAL, "inference"))
    parser["precision"] = "float32"
    network, inferer = map(parser.get_parsed_content, ("network_def", "inferer"))
    load_weights(network, ROOT / "bundles" / AXIAL / "models" / "model.pt")
    image = torch.from_numpy(AXIAL_STILL.image()[None, ..., 0] / np.float32(1000))
    stack = Volume.of(image, torch.from_numpy(AXIAL_STILL.world_from_voxel))
    middle = torch.eye(4)
    middle[:3, 3] = stack.grid.centre_mm
    grid = Grid.centred((96, 96, 64), 1.5, torch.eye(4))
    volume = Volume(stack.on(Grid.centred(grid.shape, 1.5, middle)), grid)
    with torch.no_grad():
        exported = torch.jit.script(network.eval())(volume.voxels[None])[0, 1:]
        pose = network.pose(volume.coarsened(6).voxels[None]) * torch.tensor([1, 1, 1, 6, 6, 6])
        reslicer = inferer.prepare(network, torch.device("cpu"))
        reslice = reslicer.lay(pose[0, 3:], torch.eye(3)[2], torch.tensor([144, 144, 94.5]), 1.5)._replace(pose=pose)
        inferred = reslicer.segment(volume, reslice, grid).voxels
    assert (exported > 0.5).sum() > 30_000
    torch.testing.assert_close(inferred, exported, atol=0.01, rtol=0)


def test_a_checkpoint_with_arrays_beside_the_weights_loads_and_one_with_code_does_not(tmp_path, plain):
    weights = torch.load(ROOT / "bundles" / SAX / "models" / "model.pt")
    torch.save({"model": weights, "dice": np.array([0.9, 0.8]), "best": np.float32(0.9)}, tmp_path / "w.pt")
    np.testing.assert_array_equal(segment(tmp_path, COARSE, weights=tmp_path / "w.pt").mask(), plain.mask())
    torch.save({"model": weights, "phantom": STILL}, tmp_path / "w.pt")
    error = segment(tmp_path, COARSE, weights=tmp_path / "w.pt").error
    assert "state_dict()" in error and "weights_only" not in error
