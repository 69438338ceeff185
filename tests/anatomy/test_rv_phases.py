import numpy as np
import pytest

from custom_components.anatomy.rv_phases import find_rv_phases
from tests.support.cases import row_of
from tests.support.files import CachedPhantom

PHANTOM = CachedPhantom(shape=(72, 62, 10), spacing_mm=(2.6, 2.6, 10), frames=20)


def areas(late=0):
    """Six slices that are largest in frame 0 of 30, and smallest in frame 10 or ``late`` frames after it."""
    turn = np.interp(np.arange(30), (0, 10 + late, 30), (0, np.pi, 2 * np.pi))
    return np.outer([6, 5, 4, 3, 2, 1], 300 + 100 * np.cos(turn))


def measured(late, **fields):
    mask = PHANTOM.mask()
    rv, others = np.roll(mask == 1, late, axis=3), mask * (mask > 1)
    return row_of(np.where(others > 0, others, rv).astype(np.uint8), affine=PHANTOM.world_from_voxel, **fields)


@pytest.mark.parametrize(("late", "es"), [(0, 10), (1, 10), (5, 15)])
def test_the_rv_has_an_es_of_its_own_only_if_it_is_clearly_smaller_there(late, es):
    assert find_rv_phases(areas(late), (0, 10)) == (0, es)


def test_a_slice_that_drops_out_or_takes_in_the_atrium_does_not_decide():
    faulty = areas()
    faulty[0, 13:17], faulty[1, 26:29] = 0, 6000
    assert find_rv_phases(faulty, (0, 10)) == (0, 10)


def test_a_missing_rv_keeps_the_lvs_frames():
    assert find_rv_phases(np.zeros((6, 30)), (1, 10)) == (1, 10)


def test_a_late_rv_is_measured_at_its_own_frames_and_says_so():
    values = measured(3).values
    curve_ml = np.array(values["_curves_ml"]["rv"])
    assert values["es_frame"] == 8 < values["rv_es_frame"]
    assert values["rv_esv_ml"] == pytest.approx(curve_ml[values["rv_es_frame"]], abs=0.06)
    assert values["rv_esv_ml"] < 1.05 * curve_ml.min() < curve_ml[8]
    assert "frames of its own" in values["_blank rv"]


@pytest.mark.parametrize(("chosen", "es"), [({"chosen_rv_phases": (None, 5)}, 5), ({"chosen_phases": (None, 7)}, 7)])
def test_a_chosen_frame_wins(chosen, es):
    assert measured(3, **chosen).values["rv_es_frame"] == es
