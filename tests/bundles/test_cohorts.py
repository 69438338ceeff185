"""Several cohorts, and labels that hold only some structures."""

import json
from collections import Counter, namedtuple

import numpy as np
import pytest
import torch
from monai.bundle import ConfigParser
from monai.losses import DiceCELoss

from custom_components import RandBorrowedLook, RandHeartCrops, RandObliqueCrops
from custom_components.losses.partial import merge_unknown
from tests.bundles.test_recipes import SMALL
from tests.support.files import CachedPhantom, overlap, save_acdc, save_nifti
from tests.support.running import SAX, configs, infer, run

CINE = CachedPhantom(shape=(96, 84, 10), spacing_mm=(1.9, 1.9, 10), frames=5)

Shown = namedtuple("Shown", "depth z known areas")


def save_partial(folder, labelled="LV", slices=np.s_[:]):
    """Three patients whose cines have only the LV drawn, at two frames."""
    lines = ["image,label,split,group,labelled"]
    for number, split in enumerate(("training", "training", "validation")):
        label = np.where(CINE.mask() == 3, 3, 0).astype(np.uint8) * np.uint8([1, 0, 1, 0, 0])
        for name, voxels in ((f"k{number}", CINE.image()), (f"k{number}_lv", label)):
            save_nifti(folder / f"{name}.nii", voxels[:, :, slices], CINE.world_from_voxel)
        lines.append(f"k{number}.nii,k{number}_lv.nii,{split},child,{labelled}")
    (folder / "cases.csv").write_text("\n".join(lines))
    return {"dataset_dir": str(folder), "data_list": str(folder / "cases.csv")}


def dataset_of(**settings):
    parser = ConfigParser()
    parser.read_config(configs(SAX, "train"))
    parser.update(settings)
    return parser.get_parsed_content("train#dataset")


def test_a_loss_is_blind_to_how_the_undrawn_classes_share_the_background():
    logits = torch.randn(2, 4, 8, 8, requires_grad=True)
    label = torch.nn.functional.one_hot(3 * (torch.rand(2, 8, 8) > 0.5).long(), 4).movedim(-1, 1).float()
    known, loss = torch.tensor([[True, False, False, True], [True] * 4]), DiceCELoss(softmax=True, batch=True)
    swapped = torch.stack([logits[0, [1, 2, 0, 3]], logits[1]])
    torch.testing.assert_close(loss(merge_unknown(swapped, known), label), loss(merge_unknown(logits, known), label))
    torch.testing.assert_close(merge_unknown(logits, known)[1], logits[1])


@pytest.mark.parametrize("bundle", [SAX, "bayeseg"])
def test_fine_tuning_on_the_lv_alone_keeps_the_other_structures_only_if_the_list_says_so(tmp_path, bundle):
    path, kept = save_nifti(tmp_path / "a.nii", SMALL.image(), SMALL.world_from_voxel), {}
    for name, labelled in (("partial", "LV"), ("whole", "")):
        settings = save_partial(tmp_path / name, labelled) | {"epochs": 5, "crop_size": 80, "learning_rate": 0.003}
        assert run(bundle, "train", "finetune", output_dir=tmp_path / name / "run", **settings) is None
        weights = tmp_path / name / "run" / "model_final.pt"
        mask = infer(path, tmp_path / name / "out", bundle=bundle, weights=weights).mask()
        kept[name] = overlap(mask, SMALL.mask()[..., 0])
    assert kept["partial"] > max(0.8, kept["whole"] + 0.15)


def epoch_of(dataset):
    """Give each slice that an epoch shows: its stack's depth, its index, the classes drawn, and their areas."""
    dataset.run_length = 1
    slices = dataset.__getitems__(range(len(dataset)))
    batch = RandHeartCrops(zoom=(1, 1), elastic_mm=0, far_prob=0, size=1)(slices)
    points = torch.cartesian_prod(torch.arange(100.0), torch.arange(100.0)).expand(len(slices), 1, -1, -1)
    areas = slices.sample(points, slices.z, 4)[1].sum((2, 3)).int()
    parts = (slices.depth.flatten(), slices.z.flatten(), batch["known"], areas)
    return [Shown(*row) for row in zip(*(part.tolist() for part in parts), strict=True)]


def test_cohorts_are_mixed_by_weight_and_only_drawn_frames_train(tmp_path):
    cohorts = {
        "a": {"dataset_dir": str(save_acdc(tmp_path / "a", 2))},
        "b": save_partial(tmp_path / "b") | {"weight": 2.5},
    }
    counts = Counter(tuple(one.known) for one in epoch_of(dataset_of(cohorts=cohorts)))
    assert counts == {(True,) * 4: 2 * 10, (True, False, False, True): 2.5 * 2 * 2 * 10}


def test_a_cut_stack_never_shows_an_end_nor_teaches_its_end_slices(tmp_path):
    dataset = dataset_of(**save_partial(tmp_path, slices=np.s_[1:9]), cut_stacks=True, cut_end_mm=10, end_repeats=2)
    items = dataset.__getitems__([index for index in range(len(dataset)) for _ in range(5)])
    runs = items.z.view(-1, 5).numpy()
    assert (np.diff(runs) == 1).all() and len(dataset) == 2 * 2 * 8
    assert {one.z for one in epoch_of(dataset) if not one.known[3]} == {0, 7}
    assert all(any(one.areas[1:]) == (one.z not in (0, 7)) for one in epoch_of(dataset))


def test_only_a_cohort_that_says_so_counts_as_cut(tmp_path):
    whole, filled = save_partial(tmp_path / "a"), save_partial(tmp_path / "b", slices=np.s_[1:9])
    dataset = dataset_of(cohorts={"a": whole | {"cut_stacks": True}, "b": filled})
    slices = dataset.__getitems__([index for index in range(len(dataset)) for _ in range(5)])
    repeats_an_end = (slices.z.view(-1, 5).diff() == 0).any(1)
    assert set(slices.depth[::5][repeats_an_end].flatten().tolist()) == {8}


def test_a_blend_never_holds_a_class_that_counts_as_not_drawn(tmp_path):
    dataset = dataset_of(**save_partial(tmp_path, slices=np.s_[1:9]), cut_stacks=True, cut_end_mm=10)
    batch = RandHeartCrops(blend_prob=1)(dataset.__getitems__([index for index in range(8) for _ in range(5)]))
    assert not batch["known"][:, 3].all() and not batch["label"][~batch["known"]].any()


def test_the_base_of_a_whole_stack_is_shown_more_often(tmp_path):
    dataset = dataset_of(**save_partial(tmp_path), end_repeats=2)
    shown = Counter(one.areas[3] for one in epoch_of(dataset)[:14])
    assert sorted(shown.values()) == [1] * 7 + [3, 4] and shown[max(shown)] == 3


def test_a_borrowed_look_keeps_the_order_of_a_slices_values():
    torch.manual_seed(0)
    image = torch.cat([torch.rand(8, 1, 32, 32) * 0.2, 0.8 + torch.rand(8, 1, 32, 32) * 0.2])
    changed = RandBorrowedLook(prob=1)({"image": image})["image"]
    assert (changed[:8].mean((1, 2, 3)) > 0.8).any()
    assert (changed.flatten(1).gather(1, image.flatten(1).argsort(1)).diff() >= -1e-6).all()


def test_evaluation_scores_what_was_drawn_for_each_cohort_and_group(tmp_path):
    sets = {
        "adults": {"dataset_dir": str(save_acdc(tmp_path / "a", 2)), "split": "all"},
        "lv": save_partial(tmp_path / "b"),
    }
    result = infer(tmp_path, tmp_path / "out", "evaluate", test_sets=sets)
    summary = json.loads((result.folder / "summary.json").read_text())
    assert {row["structure"] for row in result.table("metrics.csv") if row["test_set"] == "lv"} == {"lv"}
    assert summary["lv"]["mean_dice"] == summary["lv"]["groups"]["child"]["lv"]["dice"] > 0.9
    groups = summary["adults"]["groups"]
    assert groups.keys() == {"NOR", "DCM"} and groups["NOR"]["mean_dice"] != groups["DCM"]["mean_dice"]
    assert summary["adults"]["mean_dice"] == pytest.approx(np.mean([group["mean_dice"] for group in groups.values()]))


@pytest.mark.parametrize(
    ("labelled", "own", "words"),
    [("lvv", {}, "labelled names 'lvv'"), ("lv", {"weight": 0}, "weight 0"), ("lv", {"wieght": 2}, "setting wieght")],
)
def test_a_misspelt_structure_or_cohort_setting_is_named(tmp_path, labelled, own, words):
    cohorts = {"a": save_partial(tmp_path / "in", labelled) | own}
    assert words in run(SAX, "train", cohorts=cohorts, output_dir=tmp_path / "run", epochs=1)


def test_the_shipped_recipe_trains(tmp_path):
    save_acdc(tmp_path / "acdc", 2)
    for name in ("chla", "sunnybrook_slices"):
        save_partial(tmp_path / name, slices=np.s_[1:9])
    assert (
        run(SAX, "train", "shipped", dataset_dir=tmp_path, output_dir=tmp_path / "run", epochs=1, crop_size=32) is None
    )
    trained = torch.load(tmp_path / "run" / "checkpoint.pt")["recipe"]["cases"]
    assert {case.split("_")[0] for case in trained} == {"acdc", "chla", "sunnybrook"}


def test_above_an_open_base_a_slanted_crop_leaves_the_lv_unknown_only_where_it_passes_that_slice(tmp_path):
    dataset = dataset_of(**save_partial(tmp_path), open_base_mm={"rv": 0, "lv": 10})
    shown = epoch_of(dataset)
    (above,) = {one.z for one in shown if not one.known[3]}
    assert above in (0, 9) and not any(shown[above].areas[1:])
    dataset.run_length = 5
    torch.manual_seed(0)
    batch = RandObliqueCrops(oblique_prob=1, far_prob=0)(dataset.__getitems__([above] * 40))
    shares = batch["known"][:, 3].float().mean((1, 2))
    assert ((shares > 0.5) & (shares < 0.95)).any() and not batch["label"][~batch["known"]].any()
    assert batch["known"][:, 2, 0, 0].all() and not batch["known"][:, 2, 64, 64].all()


@pytest.mark.parametrize("depths", [10, {"atrium": 10}])
def test_an_open_base_that_names_no_class_is_refused(tmp_path, depths):
    error = run(SAX, "train", output_dir=tmp_path / "run", open_base_mm=depths, **save_partial(tmp_path))
    assert "depths by class: rv, myo, lv" in error
