import numpy as np
import pytest
import torch
from monai.data import MetaTensor

from custom_components import HeartCropInferer, InputError
from custom_components.common import cores


class Reader:
    """A network that reads the label off the intensity, and counts the pixels that it is shown."""

    pixels = 0

    def __call__(self, slices):
        self.pixels += slices.numel()
        return -20 * (slices - torch.arange(4.0).view(1, 4, 1, 1)).abs()


def small_heart(frames=1):
    truth = np.zeros((frames, 250, 230, 7), np.float32)
    for value in (1, 2, 3):
        truth[:, 20 + 10 * value : 30 + 10 * value, 170:190, 1:6] = value
    return truth


def segment(truth, spacing_mm=1.5, **options):
    network, affine = Reader(), np.diag([spacing_mm, spacing_mm, 8, 1])
    prediction = HeartCropInferer(**options)(MetaTensor(torch.from_numpy(truth)[None], affine=affine), network)
    return prediction[0].numpy(), network.pixels


def test_the_crop_gives_the_whole_slices_result_for_a_fraction_of_the_pixels():
    cropped, pixels = segment(small_heart(frames=3))
    whole, all_pixels = segment(small_heart(frames=3), margin_mm=None)
    np.testing.assert_array_equal(cropped, small_heart(frames=3))
    np.testing.assert_array_equal(whole, cropped)
    assert pixels < all_pixels / 5


@pytest.mark.parametrize("frame", [0, 1])
def test_the_window_grows_with_a_heart_that_is_larger_elsewhere(frame):
    truth = small_heart(frames=2)
    truth[frame, 30:250, 175:185, 1] = truth[frame, 240:250, 0:185, 1] = 1
    np.testing.assert_array_equal(segment(truth)[0], truth)


def test_frames_side_by_side_get_the_windows_that_they_get_in_turn(monkeypatch):
    truth, inferer, windows = small_heart(frames=9), HeartCropInferer(), []
    truth[2, 30:120, 175:185, 1] = truth[6, 30:40, 60:185, 1] = 1
    network = inferer.prepare(Reader(), torch.device("cpu"))
    for threads in (1, 2):
        monkeypatch.setattr(cores._cores, "allowed", threads)
        monkeypatch.setattr(torch, "get_num_threads", lambda count=threads: count)
        monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
        passes = inferer._segment_cine(torch.from_numpy(truth), np.full(2, 1.5), network)
        windows.append([found.window.size for found in passes])
    assert windows[0] == windows[1] and windows[0][1] < windows[0][3] < windows[0][7]


def test_a_heart_that_misses_the_middle_slice_is_found():
    truth = small_heart()
    truth[..., 2:] = 0
    truth[:, 200:220, 20:40, 3] = 3
    np.testing.assert_array_equal(segment(truth)[0], truth)


@pytest.mark.parametrize("spacing_mm", [0.0015, 1500])
def test_an_absurd_field_of_view_is_refused(spacing_mm):
    with pytest.raises(InputError, match="voxel size and its unit"):
        segment(small_heart(), spacing_mm)


def test_with_three_mirrors_a_mirrored_image_gives_the_mirrored_mask():
    torch.manual_seed(0)
    network, image = torch.nn.Conv2d(1, 4, 5, padding=2, bias=False), torch.randn(1, 1, 32, 48, 3)

    def labels(voxels, mirrors):
        inferer = HeartCropInferer(margin_mm=None, precision="float32", mirrors=mirrors)
        return inferer(MetaTensor(voxels, affine=np.diag([1.5, 1.5, 8, 1])), network).as_tensor()

    assert torch.equal(labels(image.flip(2), 3).flip(2), labels(image, 3)) and len(labels(image, 3).unique()) == 4
    assert not torch.equal(labels(image.flip(2), 0).flip(2), labels(image, 0))


@pytest.mark.parametrize("mirrors", [-1, 4, True, "all"])
def test_an_unknown_number_of_mirrors_is_refused(mirrors):
    with pytest.raises(InputError, match="use 0, 1, 2 or 3"):
        HeartCropInferer(mirrors=mirrors)


def test_a_deep_stack_is_segmented_in_parts_by_a_network_that_sees_neighbours():
    def previous_slices_label(stacks):
        return -20 * (stacks.roll(1, 4) - torch.arange(4.0).view(1, 4, 1, 1, 1)).abs()

    network = torch.nn.Module()
    network.forward, network.reach = previous_slices_label, 1
    truth = np.tile(small_heart(), 6)
    image = MetaTensor(torch.from_numpy(truth)[None], affine=np.diag([1.5, 1.5, 2, 1]))
    np.testing.assert_array_equal(HeartCropInferer(margin_mm=None)(image, network)[0], np.roll(truth, 1, 3))


def test_a_small_heart_is_magnified_and_comes_back_in_its_place():
    truth = small_heart(frames=2)
    (plain, fewer), (magnified, more) = (segment(truth, most_zoom=zoom) for zoom in (1, 1.35))
    assert more > fewer + 1000 * truth.shape[3] and (magnified != plain).sum() < 0.1 * np.count_nonzero(plain)


def test_an_rv_that_widens_towards_the_base_needs_no_second_pass():
    truth = small_heart()
    narrow = segment(truth)[1]
    truth[:, 12:30, 170:190, 1] = 1
    found, pixels = segment(truth)
    np.testing.assert_array_equal(found, truth)
    assert pixels == narrow
