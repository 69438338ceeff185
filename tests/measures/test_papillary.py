import numpy as np
import pytest

from tests.support.cases import row_of
from tests.support.papillary import PapillaryPhantom

GRID = {"shape": (90, 80, 10), "spacing_mm": (1.5, 1.7, 10), "scale": 0.99, "centre_mm": (14, 0)}


def values_of(phantom, change=lambda image: image, **fields):
    return row_of(phantom.mask(), change(phantom.image()), phantom.world_from_voxel, **fields).values


@pytest.mark.parametrize(("width", "offset"), [(0.17, 0.55), (0.3, 0.55), (0.23, 0.7)])
def test_the_mass_is_within_15_percent(width, offset):
    phantom = PapillaryPhantom(**GRID, width=width, offset=offset)
    assert values_of(phantom)["lv_papillary_g"] == pytest.approx(1.05 * phantom.muscle_ml(), rel=0.15)


def test_a_cavity_of_blood_alone_has_none():
    assert values_of(PapillaryPhantom(**GRID, width=0))["lv_papillary_g"] < 0.3


def test_further_columns_move_them_to_the_wall_and_the_usual_ones_stay():
    phantom = PapillaryPhantom(**GRID, frames=2)
    values, voxel_ml = values_of(phantom), np.prod(phantom.spacing_mm) / 1000
    assert values["lv_edv_ml"] == pytest.approx((phantom.mask()[..., 0] == 3).sum() * voxel_ml)
    assert values["lv_mass_with_papillary_g"] - values["lv_mass_g"] == pytest.approx(values["lv_papillary_g"])
    assert values["lv_esv_ml"] - values["lv_esv_blood_ml"] == pytest.approx(phantom.muscle_ml(1), rel=0.15)


def test_dark_blood_gives_no_number():
    assert "lv_papillary_g" not in values_of(PapillaryPhantom(**GRID), lambda image: 1200 - image)
