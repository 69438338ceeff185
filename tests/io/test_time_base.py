"""Slices with different numbers of frames. A pixel's value is its image's trigger time."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from custom_components import InputError
from tests.support.dicom import classic, moved, one_series, save_dicom
from tests.support.files import BEATING
from tests.support.searching import only_scan

AFFINE = BEATING.world_from_voxel
COUNTS = st.lists(st.integers(17, 20), min_size=2, max_size=3).flatmap(
    lambda some: st.permutations([17, 19, 20, *some])
)


def gated(times_ms, per_slice=False, stated=False):
    slices = []
    for z, own in enumerate(times_ms):
        images = classic(np.broadcast_to(np.round(own), (4, 3, 1, len(own))), moved(AFFINE, z=z), 5 + z)
        for image, time in zip(images, own, strict=True):
            image.TriggerTime, image.CardiacNumberOfImages = round(float(time), 1), len(own) if stated else None
        slices.append(images)
    return [image for images in slices for image in images] if per_slice else one_series(*slices)


def read(images):
    with tempfile.TemporaryDirectory() as folder:
        save_dicom(Path(folder), images)
        return only_scan(folder)


@settings(max_examples=10)
@given(COUNTS, st.booleans(), st.booleans())
def test_prospective_frames_are_matched_by_trigger_time(counts, per_slice, stated):
    scan = read(gated([45 * np.arange(count) for count in counts], per_slice, stated))
    endings = {17: [16, 16, 0], 18: [17, 17, 0], 19: [17, 18, 18], 20: [17, 18, 19]}
    np.testing.assert_array_equal(scan.voxels[0, 0] / 45, [[*range(17), *endings[count]] for count in counts])
    assert (scan.frame_interval_s, scan.cycle_s, scan.flags) == (pytest.approx(0.045), pytest.approx(0.9), [])


@settings(max_examples=10)
@given(COUNTS, st.booleans(), st.booleans())
def test_retrospective_frames_are_matched_by_phase(counts, per_slice, stated):
    beats_ms = 900 + 11 * np.arange(len(counts))
    scan = read(gated([np.arange(n) * ms / n for n, ms in zip(counts, beats_ms, strict=True)], per_slice, stated))
    phases, frames = scan.voxels[0, 0] / beats_ms[:, None], scan.voxels.shape[3]
    assert np.abs(phases - np.arange(frames) / frames).max() <= 0.51 / 17


def test_one_short_slice_is_whole_if_the_instance_numbers_run_on():
    assert read(gated([45 * np.arange(count) for count in (20, 18, 20, 20)])).voxels.shape[2:] == (4, 20)


@pytest.mark.parametrize(
    ("counts", "lost"),
    [((20, 20, 20, 20), 39), ((20, 18, 19, 20), 25), ((20, 18, 19, 20), 20), ((20, 11, 19, 20), 30)],
    ids=["the last", "one inside", "the first", "half"],
)
def test_lost_files_are_not_taken_for_gating(counts, lost):
    images = gated([45 * np.arange(count) for count in counts])
    with pytest.raises(InputError, match=r"Slice 2 of 4 .* A frame is missing"):
        read(images[:lost] + images[lost + 1 :])
