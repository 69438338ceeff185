"""Real-time cines: several beats, and slices that start at their own phases."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.anatomy.test_beat import AFFINE, PHANTOM, descending, one_beat
from tests.support.cases import analysis, case_of

MASK = PHANTOM.mask()


def assessed(mask, cycle_s=None, **fields):
    case = case_of(mask, affine=AFFINE, **fields)
    case.scan = replace(case.scan, frame_interval_s=0.04, cycle_s=cycle_s or 0.04 * mask.shape[3])
    analysis().assess(case)
    return case.values, " ".join(flag.text for flag in case.flags)


def shifted(mask, frames):
    return np.stack([np.roll(mask[:, :, z], shift, axis=2) for z, shift in enumerate(frames)], axis=2)


@settings(max_examples=12)
@given(st.integers(2, 3), st.integers(0, 19), st.integers(-1, 1), st.sampled_from([None, 0.8]))
def test_several_whole_beats_give_the_numbers_of_one(beats, start, extra, cycle_s):
    one, _ = assessed(np.roll(MASK, -start, axis=3))
    values, flags = assessed(MASK[..., (start + np.arange(20 * beats + extra)) % 20], cycle_s)
    assert flags == ""
    assert max(values["ed_frame"], values["es_frame"]) <= 20
    for key in ("heart_rate_bpm", "lv_co_l_min", "lv_ef_pct", "rv_ef_pct", "lv_per_ml_s", "lv_pfr_ml_s"):
        assert values[key] == pytest.approx(one[key], rel=0.03), key


@pytest.mark.parametrize(
    "frames",
    [
        np.arange(30),
        np.arange(50),
        np.arange(5, 32),
        np.arange(12, 39),
        np.r_[0:20, 0:20:2],
        np.r_[0:20, 0:6, 5, 5, 5, 13, 13, 13, 13, 13, 14:20],
    ],
    ids=["one and a half", "two and a half", "from systole", "from diastole", "an early beat", "a weak beat"],
)
def test_beats_that_are_cut_or_unlike_give_a_flag_and_no_ef(frames):
    values, flags = assessed(MASK[..., frames % 20])
    assert "more than one heartbeat" in flags
    assert not values.keys() & {"lv_ef_pct", "heart_rate_bpm"}


def test_named_frames_are_measured_among_unlike_beats():
    values, _ = assessed(MASK[..., np.arange(50) % 20], chosen_phases=(20, 28))
    assert values["lv_ef_pct"] == pytest.approx(assessed(MASK)[0]["lv_ef_pct"])
    assert values["heart_rate_bpm"] == pytest.approx(75, rel=0.01)


@pytest.mark.parametrize("beats", [1, 2])
@pytest.mark.parametrize(
    "shifts",
    [
        *np.random.default_rng(0).integers(0, 20, (4, 12)),
        3 * np.arange(12),
        10 * (np.arange(12) == 5),
        [0] * 6 + [7] * 6,
    ],
    ids=str,
)
def test_slices_at_their_own_phases_give_a_flag_and_no_ef_and_are_not_smoothed(shifts, beats):
    mask = np.tile(shifted(descending(), shifts), beats)
    values, flags = assessed(mask, chosen_phases=(0, 8))
    assert "do not beat together" in flags
    assert "lv_ef_pct" not in values
    np.testing.assert_array_equal(one_beat(mask), mask)


@pytest.mark.parametrize("shifts", [np.arange(12) // 2, 10 * (np.arange(12) >= 9)], ids=["late apex", "aneurysm"])
def test_a_heart_that_contracts_unevenly_is_measured(shifts):
    assert "lv_ef_pct" in assessed(shifted(MASK, shifts))[0]


def test_each_of_two_beats_is_made_one_beat():
    faulty = descending()
    faulty[:, :, 5, 3] = 0
    assert (one_beat(faulty) != faulty).any()
    np.testing.assert_array_equal(one_beat(np.tile(faulty, 2)), np.tile(one_beat(faulty), 2))
