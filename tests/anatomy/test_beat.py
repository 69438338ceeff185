import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai.data import MetaTensor

from custom_components import OneBeatd
from custom_components.anatomy.heart import Heart
from custom_components.anatomy.phases import find_phases
from custom_components.geometry.grids import reorient
from custom_components.transforms.postprocess import LONG_AXIS
from custom_components.transforms.stack import to_voxels
from tests.support.files import CachedPhantom
from tests.support.strategies import orientations

PHANTOM = CachedPhantom(shape=(64, 56, 12), spacing_mm=(2.6, 2.6, 10), frames=20)
AFFINE, TOP, ES = PHANTOM.world_from_voxel, 2, 8
ABSENT = np.s_[5:13]


def descending():
    """The true mask of a heart whose base leaves its top slice in systole."""
    mask = PHANTOM.mask()
    mask[:, :, TOP, ABSENT] = 0
    return mask


def one_beat(mask, affine=AFFINE):
    pred = MetaTensor(torch.from_numpy(np.moveaxis(mask, -1, 0).copy()), affine=torch.from_numpy(affine))
    return to_voxels(OneBeatd("pred")({"pred": pred})["pred"])


def areas(mask, value=3):
    return (mask == value).sum(axis=(0, 1))


def entries(mask, value):
    held = areas(mask, value) > 0
    return (held & ~np.roll(held, 1, axis=1)).sum(axis=1)


def test_a_sound_beat_is_left_alone():
    np.testing.assert_array_equal(one_beat(PHANTOM.mask()), PHANTOM.mask())


def test_the_base_crosses_a_slice_in_two_steps():
    before, after = areas(descending())[TOP], areas(one_beat(descending()))[TOP]
    assert after[[5, 12]] == pytest.approx(before[[4, 13]] / 2, rel=0.2)
    np.testing.assert_array_equal(np.delete(after, [5, 12]), np.delete(before, [5, 12]))


def test_frames_that_take_the_rv_for_the_lv_get_their_neighbours_masks():
    mask = PHANTOM.mask()
    mask[..., 12:14] = np.uint8([0, 3, 2, 0])[mask[..., 12:14]]
    np.testing.assert_array_equal(one_beat(mask), PHANTOM.mask()[..., [*range(12), 11, 14, *range(14, 20)]])


def visit(mask):
    mask[:, :, TOP, ES] = mask[:, :, TOP + 1, ES]


def visit_above_the_base(mask):
    mask[:, :, TOP - 1, 0] = mask[:, :, TOP, 0]


def crescents(mask):
    mask[:, 27:, TOP, ABSENT] = np.where(PHANTOM.mask()[:, 27:, TOP, ABSENT] == 3, 3, 0) * (np.arange(29) > 2)[:, None]


def atrium(mask):
    """A pool without a wall, which is largest when the ventricle is smallest."""
    mask[:, :, TOP - 1] = 3 * (np.roll(PHANTOM.mask()[:, :, TOP], ES, axis=2) == 3)


def atrium_in_systole(mask):
    mask[:, :, TOP, ABSENT] = 3 * np.isin(PHANTOM.mask()[:, :, TOP, :1], (2, 3))


@pytest.mark.parametrize("fault", [visit, visit_above_the_base, crescents, atrium, atrium_in_systole])
def test_what_no_ventricle_does_is_removed(fault):
    mask = descending()
    fault(mask)
    assert areas(mask).sum() > areas(descending()).sum()
    np.testing.assert_array_equal(one_beat(mask), one_beat(descending()))


@pytest.mark.parametrize(("z", "frames"), [(TOP, [17]), (TOP, [15, 16]), (5, [ES]), (6, [0])])
def test_a_dropout_takes_its_neighbours_contour(z, frames):
    mask = descending()
    mask[:, :, z, frames] = 0
    for value in (1, 2, 3):
        assert areas(one_beat(mask), value)[z, frames] == pytest.approx(areas(descending(), value)[z, frames], rel=0.2)


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 19), st.integers(0, 11)), max_size=12), orientations())
def test_whatever_flickers_each_ventricle_enters_a_slice_once_however_the_cine_is_stored(flickers, orientation):
    mask = descending()
    for z, frame, source in flickers:
        mask[:, :, z, frame] = PHANTOM.mask()[:, :, source, frame] if z < 4 else 0
    cleaned = one_beat(mask)
    if not np.array_equal(cleaned, mask):
        assert max(entries(cleaned, 1).max(), entries(cleaned, 3).max()) <= 1
    np.testing.assert_array_equal(
        one_beat(*reorient(mask, AFFINE, orientation)), reorient(cleaned, AFFINE, orientation)[0]
    )


@pytest.mark.parametrize("frames", [np.s_[:9], np.s_[::4]], ids=["half a beat", "five frames"])
def test_what_is_no_whole_beat_is_left_alone(frames):
    np.testing.assert_array_equal(one_beat(descending()[..., frames]), descending()[..., frames])


@given(st.integers(0, 11), st.integers(0, 19), st.sampled_from([0, 4]), st.integers(0, 19))
def test_one_bad_slice_cannot_choose_a_phase(z, frame, source, start):
    mask = PHANTOM.mask()
    mask[:, :, z, frame] = mask[:, :, source, 0]
    mask = np.roll(mask, start, axis=3)
    found = np.array(find_phases(Heart.of(mask, mask, AFFINE)))
    assert (np.abs((found - start - (0, ES) + 10) % 20 - 10) <= 1).all()


def test_a_heart_keeps_its_place_in_the_patient():
    mask = PHANTOM.mask()[..., :1]
    stored, stored_affine = reorient(mask, AFFINE, np.array([[2, -1], [0, 1], [1, -1]]))
    heart = Heart.of(stored, stored, stored_affine)
    centres = [
        affine @ [*np.argwhere(own[..., 0] == 1).mean(axis=0), 1]
        for own, affine in ((mask, AFFINE), (heart.mask, heart.world_from_voxel))
    ]
    np.testing.assert_allclose(*centres, atol=1e-6)
    assert heart.file_slices == list(range(11, -1, -1))


OBLIQUE = CachedPhantom(frames=10).axial()
BASEWARD = -CachedPhantom().world_from_voxel[:3, 2] / 10


def oblique_beat(mask):
    pred = MetaTensor(torch.from_numpy(np.moveaxis(mask, -1, 0).copy()), affine=torch.tensor(OBLIQUE.world_from_voxel))
    pred.meta[LONG_AXIS] = BASEWARD
    return to_voxels(OneBeatd("pred")({"pred": pred})["pred"])


def test_an_axial_beat_keeps_a_descending_base_and_loses_an_atrium_and_a_dropout():
    mask = OBLIQUE.mask()
    height_mm = np.moveaxis(np.indices(OBLIQUE.shape), 0, -1) @ OBLIQUE.world_from_voxel[:3, :3].T @ BASEWARD
    depth_mm = (height_mm[mask[..., 0] > 0].max() - height_mm)[..., None]
    mask *= depth_mm >= 15 * np.array([0, 0.15, 0.5, 0.85, 1, 0.9, 0.75, 0.5, 0.25, 0.1])
    assert (oblique_beat(mask) != mask).sum() < 1e-3 * np.count_nonzero(mask[..., 4])
    faulty = mask.copy()
    faulty[..., 3:6] = np.where((depth_mm < 5) & (OBLIQUE.mask()[..., [0]] == 3), 3, faulty[..., 3:6])
    faulty[..., 8] *= (np.abs(depth_mm[..., 0] - 42) > 6) | (faulty[..., 8] != 1)
    for value in (3, 1):
        true, before, after = (areas(one, value).sum(0) for one in (mask, faulty, oblique_beat(faulty)))
        assert np.abs(before / true - 1).max() > 0.1 and np.abs(after / true - 1).max() < 0.04
