"""The contour tools, in the browser and on the pixels."""

import numpy as np
import pytest
from scipy import ndimage

from custom_components import InputError, LabelSet
from custom_components.geometry.grids import dice
from custom_components.review import edits
from custom_components.review.contours import Contours, inside
from tests.reports.pages import GREEN, measure, show
from tests.review.readers import circle_of, draw, needs_browser, press, ring
from tests.support.store import TINY

LABELS, PIXEL_MM = LabelSet(), np.array([1.2, 1.5])
RV, MYO, LV = 1, 2, 3


def disc(radius_mm, x_mm=0.0):
    x, y = (np.indices((90, 80)).T * PIXEL_MM - [54 + x_mm, 60]).T
    return np.hypot(x, y) < radius_mm


def heart(endo_mm=20, epi_mm=28):
    return np.select([disc(endo_mm), disc(epi_mm), disc(24, -22)], [LV, MYO, RV]).astype(np.uint8)


def is_walled(plane):
    """One cavity, without holes, which only the wall touches."""
    cavity = plane == LV
    whole = ndimage.label(cavity)[1] == 1 and (ndimage.binary_fill_holes(cavity) == cavity).all()
    return whole and (plane[ndimage.binary_dilation(cavity) & ~cavity] == MYO).all()


@pytest.mark.parametrize(("radius_mm", "x_mm"), [(14, 0), (24, 0), (20, 12), (20, -12)])
def test_the_endocardium_moves_without_a_hole_and_keeps_a_wall(radius_mm, x_mm):
    plane = heart()
    Contours(plane, LABELS, PIXEL_MM).move(LV, disc(radius_mm, x_mm))
    np.testing.assert_array_equal(plane == LV, disc(radius_mm, x_mm))
    assert is_walled(plane)
    assert (plane[disc(28)] >= MYO).all()


def test_the_epicardium_gives_what_it_leaves_to_the_rv_and_keeps_a_wall():
    plane = heart()
    Contours(plane, LABELS, PIXEL_MM).move(MYO, disc(19))
    np.testing.assert_array_equal(plane >= MYO, disc(19))
    assert is_walled(plane)
    assert plane[disc(2, -24)].tolist() == [RV] * disc(2, -24).sum() and not plane[disc(2, 24)].any()


def test_a_wall_that_is_open_at_the_base_stays_open():
    plane = heart()
    plane[(plane == MYO) & disc(16, 28)] = 0
    Contours(plane, LABELS, PIXEL_MM).move(LV, disc(23))
    assert not plane[disc(2, 26)].any()


def test_an_outline_that_overshoots_its_start_is_filled_whole():
    filled = inside(ring(np.array([30.0, 30]), 20, turns=1.3), (60, 60))
    assert filled.sum() == pytest.approx(np.pi * 20**2, rel=0.03)


def test_a_carried_correction_keeps_the_hearts_motion():
    model = np.stack([heart(radius_mm, 30) for radius_mm in (20, 17, 14)], axis=-1)
    planes = model.copy()
    planes[..., 1] = heart(20, 30)
    edits.carry(planes, model, 1, [0, 2], LABELS, PIXEL_MM)
    for frame, radius_mm in ((0, 23), (2, 17)):
        assert (planes[disc(radius_mm - 1.2), frame] == LV).all() and (planes[~disc(radius_mm), frame] != LV).all()
        np.testing.assert_array_equal(planes[..., frame] >= MYO, disc(30))
    with pytest.raises(InputError, match="as the model drew it"):
        edits.carry(model.copy(), model, 1, [0], LABELS, PIXEL_MM)


@needs_browser
def test_a_drag_moves_the_contour_under_the_pointer_and_no_other_part(result, address, page):
    model = result.mask("lone")
    show(page, address, "lone&slice=3")
    (centre, radius), before_ml = circle_of(page), measure(page, "lv_ml")
    press(page, "w")
    page.mouse.click(*(centre + np.array([radius - 6, 0])))
    draw(page, centre + np.array([[radius, 0], [0.6 * radius, 0]]), says=f"LV volume {before_ml:.1f} → ")
    mask, middle = result.mask("lone"), np.argwhere(model[:, :, 3] == LV).mean(axis=0)
    changed = np.argwhere(mask != model)
    assert set(changed[:, 2]) == {3} and set(mask[*changed.T]) == {MYO}
    # The right of the screen is the lateral wall, away from the RV.
    assert changed[:, 0].min() > middle[0] and changed[:, 1].mean() == pytest.approx(middle[1], abs=1)
    row = round(middle[1])
    assert (mask[:, row, 3] == LV).sum() == pytest.approx(0.8 * (model[:, row, 3] == LV).sum(), abs=1.2)
    assert is_walled(mask[:, :, 3])
    press(page, "z", says="Undone")
    assert page.get_by_role("button", name="Undo").is_disabled()


@needs_browser
@pytest.mark.parametrize("tool", ["u", "b"])
def test_a_closed_outline_is_filled(result, address, page, tool):
    model = result.mask("lone")[:, :, 3]
    show(page, address, "lone&slice=3")
    (centre, inner), outer = circle_of(page), circle_of(page, GREEN)[1]
    press(page, "l", says="Saved")
    press(page, tool, "[", "[")
    draw(page, ring(centre, inner if tool == "u" else 0.95 * inner))
    assert dice(result.mask("lone")[:, :, 3] == LV, model == LV) > 0.94
    page.select_option("#what", "myo")
    press(page, *(["u"] if tool == "b" else []))
    draw(page, ring(centre, outer))
    plane = result.mask("lone")[:, :, 3]
    assert is_walled(plane) and dice(plane >= MYO, model >= MYO) > 0.94


@needs_browser
def test_carry_reaches_the_neighbouring_frames_round_the_beat(result, address, page):
    model = result.mask("cine")
    show(page, address, "cine&slice=3&frames=0-4")
    centre, radius = circle_of(page)
    press(page, "u")
    draw(page, ring(centre, 0.7 * radius))
    press(page, "k", says=f"carried to slice 3, frames {TINY.frames - 1} and 1")
    mask = result.mask("cine")
    assert np.argwhere((mask != model).any(axis=(0, 1))).tolist() == [[3, 0], [3, 1], [3, 9]]
    shares = (mask[:, :, 3] == LV).sum(axis=(0, 1)) / (model[:, :, 3] == LV).sum(axis=(0, 1))
    assert shares[[9, 0, 1]] == pytest.approx(0.49, abs=0.08)
