import numpy as np
import pytest

from custom_components import LifelikePhantom, Phantom


@pytest.mark.parametrize("phantom", [Phantom(frames=5), LifelikePhantom(frames=5, scale=0.95, contraction=0.5)])
@pytest.mark.parametrize("frame", [0, 2])
def test_the_formulas_give_the_volumes_of_the_mask(phantom, frame):
    counted_ml = np.bincount(phantom.mask()[..., frame].ravel())[1:] * np.prod(phantom.spacing_mm) / 1000
    assert dict(zip(("rv_ml", "myo_ml", "lv_ml"), counted_ml, strict=True)) == pytest.approx(
        phantom.volumes_ml(frame), rel=0.02
    )


def test_the_lifelike_rv_lies_to_the_right_of_the_lv_and_in_front():
    phantom = LifelikePhantom(frames=1)
    rv, lv = (np.argwhere(phantom.mask()[..., 0] == value).mean(axis=0) for value in (1, 3))
    right_mm, front_mm, _ = phantom.world_from_voxel[:3, :3] @ (rv - lv)
    assert min(right_mm, front_mm) > 10
