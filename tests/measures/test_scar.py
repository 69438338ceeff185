import numpy as np
import pytest
from hypothesis import given

from custom_components import Scar, ScarThresholds, WallThickness
from custom_components.measures.case import Case
from custom_components.measures.scar import scar_by_segment
from tests.support.files import scan_of
from tests.support.strategies import orientations
from tests.support.walls import KnownWall, stored_as


def measured(mask, scar, image, affine):
    case = Case("a", scan_of(image, affine), mask, scar=scar)
    measures = (WallThickness(), Scar(), ScarThresholds())
    return {key: value for measure in measures for key, value in measure.of_frame(case, 0).items()}


@given(orientations())
def test_scar_is_in_its_segment_however_the_stack_is_stored(orientation):
    wall = KnownWall(thick_segment=7)
    mask = wall.mask()[..., :1]
    scar = (mask == 2) & (KnownWall(thick_segment=10).mask()[..., :1] != 2)
    (mask, affine), (scar, _) = (stored_as(one, wall.world_from_voxel, orientation) for one in (mask, scar))
    shares = scar_by_segment(measured(mask, scar.astype(np.uint8), mask, affine))
    assert np.argmax(shares) + 1 == 7 and shares[6] > 25 and shares[9] == 0


def test_the_thresholds_lie_where_their_definitions_put_them():
    wall = KnownWall()
    mask = wall.mask()[..., :1]
    image, scar = np.random.default_rng(0).uniform(90, 110, mask.shape), np.zeros_like(mask)
    slices = np.flatnonzero((mask == 2).any(axis=(0, 1, 3)))[1:4]
    for z, grey, value in zip(slices, (500, 250, 50), (1, 1, 2), strict=True):
        image[:, :, z], scar[:, :, z] = grey, value * (mask[:, :, z] == 2)
    core, border, dark = (100 * np.sum(mask[:, :, z] == 2) / np.sum(mask == 2) for z in slices)
    values = measured(mask, scar, image, wall.world_from_voxel)
    assert values["scar_fwhm_pct"] == pytest.approx(core + dark)
    assert values["scar_5sd_pct"] == values["scar_pct"] == pytest.approx(core + border + dark)
    assert values["no_reflow_g"] / values["scar_g"] == pytest.approx(dark / (core + border + dark))
