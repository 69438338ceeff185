import json
import tracemalloc
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from custom_components.inferers import segmenter
from tests.support.files import AXIAL_STILL, CachedPhantom, save_nifti
from tests.support.running import AXIAL, SAX, infer

CINE = CachedPhantom(shape=(110, 100, 6), spacing_mm=(1.9, 1.9, 16), frames=5)


@pytest.mark.parametrize("bundle", [SAX, "bayeseg", AXIAL])
def test_a_streamed_cine_gets_the_mask_and_the_maps_of_one_held_whole(tmp_path, monkeypatch, bundle):
    phantom = replace(AXIAL_STILL, frames=3) if bundle == AXIAL else CINE
    image = np.pad(phantom.image(), ((9, 0), (0, 5), (0, 0), (0, 0)))
    source = save_nifti(tmp_path / "a.nii", image, phantom.world_from_voxel)
    settings = {"bundle": bundle, "preprocessing#transforms#5#half_cines": False}
    streamed = infer(source, tmp_path / "streamed", **settings)
    monkeypatch.setattr(segmenter, "can_stream", lambda *chains: False)
    whole = infer(source, tmp_path / "whole", **settings)
    for suffix in ("seg.nii.gz", "uncertainty.nii.gz")[: 1 + (bundle == "bayeseg")]:
        assert whole.image(suffix).any() and np.array_equal(whole.image(suffix), streamed.image(suffix))


def test_a_streamed_cine_is_segmented_in_its_slices_wherever_the_file_has_them(tmp_path):
    order, unturned = [2, 0, 1, 3], {"preprocessing#transforms#2#_disabled_": True}
    source = save_nifti(tmp_path / "a.nii", CINE.image().transpose(order), CINE.world_from_voxel[:, order])
    masks = [infer(source, tmp_path / str(len(settings)), **settings).mask() for settings in ({}, unturned)]
    assert masks[0].any() and np.count_nonzero(masks[0] != masks[1]) < 0.01 * np.count_nonzero(masks[0])


def test_a_stock_step_sees_the_whole_cine(tmp_path):
    saver = {"_target_": "SaveImaged", "keys": "pred", "output_dir": str(tmp_path / "saved"), "resample": False}
    (tmp_path / "mine.json").write_text(json.dumps({"beat": [saver]}))
    infer(save_nifti(tmp_path / "a.nii", CINE.image(), CINE.world_from_voxel), tmp_path / "out", tmp_path / "mine")
    (saved,) = (tmp_path / "saved").rglob("*.nii.gz")
    assert nib.load(saved).shape == CINE.image().shape


def test_a_further_frame_costs_little_more_than_its_stored_voxels_and_its_mask(tmp_path):
    wide = np.pad(CINE.image(), ((120, 120), (120, 120), (0, 0), (0, 0)))
    wide[::3, ::3] += 1
    peaks = []
    for beats in (1, 3):
        source = save_nifti(tmp_path / f"{beats}.nii", np.tile(wide, beats), CINE.world_from_voxel)
        tracemalloc.start()
        assert infer(source, tmp_path / str(beats), bundle="bayeseg", write_maps=True).error is None
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert 2 < (peaks[1] - peaks[0]) / (2 * wide.size) < 4.5
