import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import custom_components as cc
from custom_components.geometry.sampling import centred_points
from custom_components.transforms.stack import to_voxels
from tests.support.files import CachedPhantom


def tensor(voxels, affine=None):
    return MetaTensor(torch.from_numpy(np.moveaxis(voxels, -1, 0)), affine=affine)


def apply(transform, voxels):
    return to_voxels(transform({"x": tensor(voxels)})["x"])


def test_the_largest_component_is_kept_in_each_frame_across_one_skipped_slice():
    mask = np.zeros((12, 12, 9, 2), np.uint8)
    mask[:4, :4, [0, 1, 3], 0] = 3
    mask[9:, 9:, 0, 1] = 3
    expected = mask.copy()
    mask[8:, 8:, 0, 0] = mask[:2, :2, 6, 0] = 3
    np.testing.assert_array_equal(apply(cc.KeepLargestComponentd("x"), mask), expected)
    expected[:, :, 3] = 0
    np.testing.assert_array_equal(apply(cc.KeepLargestComponentd("x", bridge_slices=0), mask), expected)


def test_closing_fills_gaps_within_slices_and_the_wall_wins():
    mask = np.zeros((12, 12, 3, 1), np.uint8)
    mask[:8, :8, [0, 2]] = 2
    expected = mask.copy()
    mask[2:6, 2:6, 0], mask[3, :8, 2] = 3, 0
    np.testing.assert_array_equal(apply(cc.CloseSlicesd("x"), mask), expected)


def test_missing_voxels_take_their_neighbours_mean():
    voxels = np.tile(np.arange(5.0)[:, None, None, None], (1, 5, 1, 1))
    broken = voxels.copy()
    broken[2, 2], broken[3, 0] = np.nan, np.inf
    np.testing.assert_allclose(apply(cc.FillMissingd("x"), broken), voxels)


def test_a_cine_is_scaled_like_its_frames_in_half_the_memory():
    frame = np.random.default_rng(0).integers(100_000, 900_000, (60, 50, 4, 1))
    stack, cine = (
        apply(cc.ScaleStackIntensityd("x", half_cines=True), voxels) for voxels in (frame, np.tile(frame, 2))
    )
    assert (stack.dtype, cine.dtype) == (np.float32, np.float16)
    np.testing.assert_allclose(stack, (frame - 100_000) / 800_000, atol=0.01)
    np.testing.assert_allclose(cine, np.tile(stack, 2), atol=0.002)


@pytest.mark.parametrize("depth", [2, 9])
@pytest.mark.parametrize("kind", [cc.RandHeartCrops, cc.RandObliqueCrops])
def test_a_batch_is_whole_runs_of_consecutive_slices_cut_alike(kind, depth):
    torch.manual_seed(0)
    label = np.tile(CachedPhantom(frames=1).mask()[:, :, 3:4], (1, 1, depth, 1))
    case = {key: tensor(label, np.diag([1.5, 1.5, 8, 1])) for key in ("image", "label")}
    dataset = cc.SliceDataset([case, case], dict, 1.5, run_length=3)
    items = next(iter(torch.utils.data.DataLoader(dataset, 4, shuffle=True, collate_fn=lambda batch: batch)))
    for run in items.z.view(2, 3).tolist():
        assert run in (np.arange(-2, depth)[:, None] + range(3)).clip(0, depth - 1).tolist()
    level = {"oblique_prob": 0} if kind is cc.RandObliqueCrops else {}
    runs = kind(drift_mm=0, far_prob=0, **level)(items)["label"].unflatten(0, (2, 3))
    torch.testing.assert_close(runs, runs[:, :1].expand_as(runs))
    assert not torch.allclose(*runs)


def test_a_vacancy_is_at_a_runs_end_and_a_blend_mixes_neighbours():
    torch.manual_seed(0)
    label = np.tile(CachedPhantom(frames=1).mask()[:, :, 3:4], (1, 1, 5, 1))
    case = {key: tensor(label, np.diag([1.5, 1.5, 8, 1])) for key in ("image", "label")}
    items = cc.SliceDataset([case], dict, 1.5, run_length=5).__getitems__([2] * 40)
    for blend_prob, most in ((0, 2), (1, 3)):
        runs = cc.RandHeartCrops(drift_mm=0, far_prob=0, vacant_prob=1, blend_prob=blend_prob)(items)["label"]
        changed = (runs.unflatten(0, (8, 5)) - runs[2::5, None]).abs().amax((2, 3, 4)) > 1e-3
        assert (changed[:, 0] | changed[:, 4]).all() and changed.sum(1).max() <= most + blend_prob
        assert (runs.amax(1) < 0.9).float().mean() > 0.02 if blend_prob else not changed[:, 2].any()


def slices(spacing_mm, repeats=1):
    """Slices whose image is their LV's indicator, so that image and label can be compared after any warp."""
    side = round(200 / spacing_mm)
    phantom = CachedPhantom(shape=(side, side - 10, 10), spacing_mm=(spacing_mm, 1.1 * spacing_mm, 10), frames=1)
    parts = {"image": (phantom.mask() == 3).astype(np.float32), "label": phantom.mask()}
    case = {key: tensor(voxels, phantom.world_from_voxel) for key, voxels in parts.items()}
    items = cc.SliceDataset([case], dict, 1.5).__getitems__([1, 2, 3, 4] * repeats)
    return items, (phantom.mask()[:, :, 1:5] == 3).sum() * 1.1 * spacing_mm**2


@pytest.mark.parametrize("spacing_mm", [0.7, 1.9])
def test_crops_are_centred_and_at_the_networks_spacing(spacing_mm):
    items, area_mm2 = slices(spacing_mm)
    label = cc.RandHeartCrops(zoom=(1, 1), elastic_mm=0, jitter_mm=0, far_prob=0)(items)["label"]
    assert label[:, 3].sum() * 1.5**2 == pytest.approx(area_mm2, rel=0.02)
    assert (label[:, 1:, 24:-24, 24:-24].sum() / label[:, 1:].sum()) > 0.999


@pytest.mark.parametrize("crops", [cc.RandHeartCrops(), cc.RandSaxPaperCrops(intensity=0), cc.RandBayeSegPaperCrops()])
def test_image_and_label_move_together(crops):
    torch.manual_seed(0)
    batch = crops(slices(1.9, repeats=3)[0])
    torch.testing.assert_close(batch["label"].sum(1), torch.ones(12, crops.size, crops.size))
    assert (batch["image"][:, 0] - batch["label"][:, 3]).abs().sum() < 0.1 * batch["label"][:, 3].sum()
    assert not torch.equal(batch["label"][:4], batch["label"][4:8])


@pytest.mark.parametrize(
    "change",
    [
        cc.RandScannerEffects(),
        cc.RandTissueContrast(prob=1),
        cc.RandContrastCurve(prob=1),
        cc.RandWallEnhancement(prob=1),
    ],
)
def test_intensity_changes_stay_in_range_and_leave_the_source_and_labels(change):
    torch.manual_seed(0)
    batch = {"image": torch.rand(4, 1, 16, 16), "label": torch.rand(4, 4, 16, 16).softmax(1)}
    result = cc.WithSourceContrast(transforms=[change])(batch)
    changed, source = result["image"].split(1, dim=1)
    assert torch.equal(source, batch["image"]) and torch.equal(result["label"], batch["label"])
    assert changed.min() >= 0 and changed.max() <= 1 and not torch.allclose(changed, source)


def test_a_painted_infarct_is_bright_starts_at_the_cavity_and_needs_a_label_that_can_hold_it():
    torch.manual_seed(0)
    radius = centred_points(64).norm(dim=-1)
    mask = 2 * (radius < 24) + (radius < 14)
    label = torch.nn.functional.one_hot(mask, 6).movedim(-1, 0).float().expand(16, -1, -1, -1)
    image, known = (
        torch.where(mask == 3, 0.7, 0.2).expand(16, 1, -1, -1),
        torch.arange(16).view(-1, 1).expand(-1, 6) < 12,
    )
    labels = cc.LabelSet(["rv", "myo", "lv", "infarct", "no_reflow"])
    paint = cc.RandPaintedInfarct(labels=labels, prob=1, transmurality=(0.4, 0.5))
    painted = paint({"image": image, "label": label, "known": known})
    scar = painted["label"][:, 4] > 0
    torch.testing.assert_close(painted["label"][:, [2, 4]].sum(1), label[:, 2])
    assert painted["image"][:, 0][scar].mean() > 0.5 and radius.expand(16, -1, -1)[scar].mean() < 18
    assert not scar[12:].any() and torch.equal(painted["image"][12:], image[12:])
