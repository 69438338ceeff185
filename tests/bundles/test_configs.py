import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import torch
from monai.bundle import ConfigParser, ConfigWorkflow
from monai.data import MetaTensor
from monai.transforms import Compose, LoadImaged

from custom_components import load_weights
from tests.support.files import STILL, enhanced, overlap, phantom_for, save_acdc, save_nifti, save_pairs
from tests.support.running import AXIAL, ROOT, SAX, SCAR, configs, infer

BUNDLES = [SAX, "bayeseg", AXIAL, SCAR]


def parse(bundle, *names):
    parser = ConfigParser()
    parser.read_config(configs(bundle, *names))
    return parser


@pytest.mark.parametrize(
    ("bundle", "overlays", "count"),
    [
        (SAX, ["paper"], 19_423_492),
        (AXIAL, ["paper"], 3_603_545),
        ("bayeseg", ["paper"], 26_946_484),
        ("bayeseg", ["paper", "unet"], 25_759_396),
    ],
)
def test_the_published_parameter_counts(bundle, overlays, count):
    network = parse(bundle, "train", *overlays).get_parsed_content("network_def")
    assert sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad) == count


@pytest.mark.parametrize("bundle", BUNDLES)
def test_training_and_inference_prepare_images_alike(bundle):
    train, inference = parse(bundle, "train").get(), parse(bundle, "inference").get()
    for key in (train.keys() & inference.keys()) - {
        "output_dir",
        "imports",
        "labels",
        "network",
        "precision",
        "preprocessing",
        "progress_handler",
        "initialize",
        "run",
    }:
        assert train[key] == inference[key], key
    steps = [[step["_target_"] for step in config["preprocessing"]["transforms"]] for config in (train, inference)]
    assert steps[0] == steps[1]


# For each config, the keys that are a bundle's own. Any other that two bundles share is a copy.
OWN = {
    "inference": "bundle_root bundle_name series_view min_confidence most_zoom labels view network_def inferer",
    "train": "bundle_root output_dir network_def most_zoom loss epochs val_interval intensity_augmentation train run",
    "evaluate": "test_sets",
    "multi_gpu_train": "network",
}
OWN_IF_AXIAL = {
    "inference": "preprocessing beat postprocessing",
    "train": "folds fold batch_size learning_rate precision imports network preprocessing "
    "cases checkpoint_handler validate",
    "evaluate": "folds fold survey",
    "multi_gpu_train": "",
}
OWN_IF_SCAR = {
    "inference": "num_classes class_names spacing_mm mirrors precision postprocessing measures segmenter",
    "train": "num_classes class_names spacing_mm label_coding crop_size batch_size learning_rate crops cases",
    "evaluate": "label_coding test_set_defaults",
    "multi_gpu_train": "",
}


@pytest.mark.parametrize("bundle", ["bayeseg", AXIAL, SCAR])
@pytest.mark.parametrize("name", OWN)
def test_what_the_bundles_copy_from_one_another_stays_in_step(name, bundle):
    first, second = (json.loads(Path(configs(one, name)[0]).read_text()) for one in (SAX, bundle))
    own = {
        *OWN[name].split(),
        *OWN_IF_AXIAL[name].split() * (bundle == AXIAL),
        *OWN_IF_SCAR[name].split() * (bundle == SCAR),
        *["mirrors"] * (bundle == "bayeseg"),
    }
    assert {key for key in first.keys() & second.keys() if first[key] != second[key]} <= own


@pytest.mark.parametrize("bundle", BUNDLES)
@pytest.mark.parametrize(("name", "kind"), [("train", "train"), ("inference", "infer")])
def test_the_zoos_required_properties(tmp_path, bundle, name, kind):
    root, data = str(ROOT / "bundles" / bundle), str((save_pairs if bundle == AXIAL else save_acdc)(tmp_path / "in", 2))
    settings = {"bundle_root": root, "dataset_dir": data, "output_dir": str(tmp_path / "out")}
    settings |= {"label_coding": "acdc"} if name == "train" and bundle == SCAR else {}
    workflow = ConfigWorkflow(configs(bundle, name), workflow_type=kind, logging_file=False, **settings)
    workflow.initialize()
    assert workflow.check_properties() == []


@pytest.mark.parametrize("bundle", BUNDLES)
def test_four_keys_and_a_stock_loader_give_the_same_mask(tmp_path, bundle):
    image = enhanced()[0] if bundle == SCAR else phantom_for(bundle).image()
    path = save_nifti(tmp_path / "a.nii.gz", image, phantom_for(bundle).world_from_voxel)
    parser = parse(bundle, "inference")
    network, before, inferer, after = map(
        parser.get_parsed_content, ("network_def", "preprocessing", "inferer", "postprocessing")
    )
    load_weights(network, ROOT / "bundles" / bundle / "models" / "model.pt")
    data = Compose([LoadImaged("image"), *before.transforms[1:]])({"image": path})
    with torch.no_grad():
        mask = after({**data, "pred": inferer(data["image"][None], network.eval())[0]})["pred"]
    result = infer(path, tmp_path / "out", bundle=bundle)
    scar = result.image("scar.nii.gz") if bundle == SCAR else 0
    np.testing.assert_array_equal(mask[0], np.where(scar, scar + 3, result.mask()))
    assert (mask == 4).any() == (bundle == SCAR)


@pytest.mark.parametrize("bundle", BUNDLES)
def test_a_large_false_rv_apart_from_the_heart_does_not_displace_the_true_one(bundle):
    truth = np.pad(STILL.mask()[:, :, :6], [(0, 70), (0, 0), (0, 0), (0, 0)])
    fooled = truth.copy()
    fooled[-30:, :40], fooled[:2, :2] = 1, 3
    cleaning = Compose(parse(bundle, "inference").get_parsed_content("cleaning"))
    assert np.sum(fooled == 1) > 2 * np.sum(truth == 1)
    cleaned = cleaning({"pred": MetaTensor(np.moveaxis(fooled, -1, 0))})["pred"]
    np.testing.assert_array_equal(cleaned[0], truth[..., 0])


def test_evaluation_writes_scores_and_plots(tmp_path):
    result = infer(save_acdc(tmp_path / "in", 2), tmp_path / "out", "evaluate", split="all")
    scores, summary = result.table("metrics.csv"), json.loads((result.folder / "summary.json").read_text())["source"]
    assert len(scores) == 12 and all(0 < float(row["hd95_mm"]) <= float(row["hd_mm"]) for row in scores)
    assert summary["mean_dice"] == pytest.approx(np.mean([float(row["dice"]) for row in scores]), abs=1e-4)
    assert summary["lv"]["ef_error_points"] < 8 and summary["lv"]["empty_masks"] == 0
    for plot in ("dice_violin", "bland_altman", "dice_by_slice"):
        assert (result.folder / f"source_{plot}.png").exists()
        assert f"source_{plot}.png" in (result.folder / "report.html").read_text()


@pytest.mark.parametrize("sign", [1, -1], ids=["bright-blood", "dark-blood"])
def test_bayeseg_segments_either_contrast_with_a_repeatable_uncertainty(tmp_path, sign):
    path = save_nifti(tmp_path / "a.nii.gz", sign * STILL.image(), STILL.world_from_voxel)
    first, second = (infer(path, tmp_path / name, bundle="bayeseg", write_maps=name) for name in ("false", "true"))
    truth = STILL.mask()[..., 0]
    assert overlap(first.mask(), truth) > 0.8
    assert first.file(suffix="uncertainty.nii.gz").read_bytes() == second.file(suffix="uncertainty.nii.gz").read_bytes()
    uncertainty, wrong = nib.load(first.file(suffix="uncertainty.nii.gz")).get_fdata(), first.mask() != truth
    assert uncertainty[wrong].mean() > 3 * uncertainty[~wrong & (truth > 0)].mean()
    assert not list(first.folder.rglob("*_map*")) and second.file(suffix="maps.png").exists()
    for name in ("basis", "precision", "line", "boundary"):
        assert nib.load(second.file(suffix=f"map_{name}.nii.gz")).get_fdata()[truth > 0].std() > 0
    contour = nib.load(second.file(suffix="map_contour.nii.gz")).get_fdata()
    assert contour[truth == 3].mean() > contour[truth == 2].mean(), "blood is bright in the contour of either contrast"
