"""The shipped weights still give the masks that they gave, apart from another CPU's rounding."""

import json

import pytest

from custom_components.io.sharing import bundle_names
from tests.bundles.pins import PINS, output_of
from tests.support.running import SAX

TOLERANCES = {"voxels": 2, "centre": 0.02, "confidence": 1e-4}
IN_FEWER_BITS = {"voxels": 12, "centre": 0.1, "confidence": 5e-4}


def moved(bundle, tolerances=TOLERANCES, **settings):
    pinned = {key.split()[1]: value for key, value in json.loads(PINS.read_text()).items() if key.split()[0] == bundle}
    output = output_of(bundle, **settings)
    assert output.keys() == pinned.keys()
    return [key for key in pinned if output[key] != pytest.approx(pinned[key], abs=tolerances[key.split("_")[-1]])]


@pytest.mark.parametrize("bundle", bundle_names())
def test_the_output_is_as_pinned(bundle):
    assert moved(bundle) == [], "If the weights or the inference were meant to change, run: make pins"


@pytest.mark.parametrize("precision", ["bfloat16", "auto"])
def test_fewer_bits_stay_near_the_pins(precision):
    """On most CPUs without bfloat16, auto is 8-bit integers."""
    assert moved(SAX, IN_FEWER_BITS, precision=precision) == []


def test_the_pins_notice_one_more_mirror_image():
    assert moved(SAX, mirrors=1)
