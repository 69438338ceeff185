"""Corrections as viewers save them."""

import tempfile
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from custom_components import InputError
from custom_components.anatomy.labels import LabelSet
from custom_components.geometry.grids import reorient
from custom_components.io.formats.masks import read_mask
from custom_components.io.formats.reading import read_scan
from tests.support.dicom import moved
from tests.support.files import STILL, acdc_header, save_itk, save_nifti, scan_of
from tests.support.strategies import affines, orientations

AFFINE = STILL.world_from_voxel
CINE = np.pad(np.random.default_rng(0).integers(0, 4, (5, 4, 3, 3), np.uint8), ((2, 1), (1, 3), (1, 0), (0, 0)))
MASK = CINE[..., :1]
NAMES = {1: "Right_ventricle", 2: "myocardium", 3: "LV blood pool"}


def read(path, scan):
    """The voxels' values are withheld."""
    return read_mask(path, replace(scan, voxels=np.broadcast_to(np.nan, scan.voxels.shape)), LabelSet())


def save_segmentation(path, array, affine, segments, leading=0, **fields):
    """Write as 3D Slicer does. ``segments`` are (name, layer, value); ``leading`` axes come before the spatial ones."""
    lps = np.diag([-1, -1, 1]) @ affine[:3]
    trailing, none = array.ndim - 3 - leading, [np.nan] * 3
    header = {
        "space": "left-posterior-superior",
        "space directions": np.array([none] * leading + list(lps[:, :3].T) + [none] * trailing),
        "space origin": lps[:, 3],
        "kinds": ["list"] * leading + ["domain"] * 3 + ["list"] * trailing,
    }
    for number, (name, layer, value) in enumerate(segments):
        header[f"Segment{number}_Name"] = name
        if value:
            header |= {f"Segment{number}_Layer": layer, f"Segment{number}_LabelValue": value}
    nrrd.write(str(path), array.astype(np.uint8), header | fields)
    return path


@given(
    orientations(), st.sampled_from(["sform", "sform and pixdim", "true"]), st.sampled_from([".nii", ".nrrd", ".mha"])
)
def test_a_mask_of_an_acdc_image_in_any_axis_order(orientation, trusted, suffix):
    with tempfile.TemporaryDirectory() as folder:
        scan = read_scan(save_nifti(Path(folder, "image.nii"), CINE, AFFINE, acdc_header))
        voxels, affine = reorient(
            CINE, scan.world_from_voxel if trusted == "true" else scan.header.get_sform(), orientation
        )
        zooms = (*nib.affines.voxel_sizes(reorient(CINE, AFFINE, orientation)[1]), 1)
        path = Path(folder, f"mask{suffix}")
        if suffix == ".nii":
            save_nifti(path, voxels, affine, (lambda header: header.set_zooms(zooms)) if "pixdim" in trusted else None)
        else:
            save_itk(path, voxels, affine)
        np.testing.assert_array_equal(read(path, scan), CINE)


@given(affines(), orientations(), st.permutations([1, 2, 3]), st.booleans())
def test_a_slicer_segmentation_is_pasted_back_and_read_by_name(affine, orientation, values, padded):
    array, start = (np.pad(MASK[..., 0], 2), (-2, -2, -2)) if padded else (MASK[2:7, 1:5, 1:, 0], (2, 1, 1))
    array, world = reorient(np.array([0, *values])[array], moved(affine, *start), orientation)
    segments = [(NAMES[label], 0, value) for label, value in enumerate(values, 1)] + [("Segment_9", 0, 9)]
    with tempfile.TemporaryDirectory() as folder:
        path = save_segmentation(Path(folder, "a.seg.nrrd"), array, world, segments)
        np.testing.assert_array_equal(read(path, scan_of(MASK, affine)), MASK)


@pytest.mark.parametrize("names", [NAMES, {value: f"Segment_{value}" for value in NAMES}], ids=["named", "numbered"])
@pytest.mark.parametrize("form", ["layers", "a layer each", "sequence", "sequence first", "layers and sequence"])
def test_layers_and_sequences(tmp_path, form, names):
    layered = np.stack([CINE * (CINE < 3), CINE == 3])
    flat = [(name, 0, value) for value, name in names.items()]
    two = [*flat[:2], (names[3], 1, 1)]
    array, segments, leading, fields = {
        "layers": (layered[..., 0], two, 1, {}),
        "a layer each": (
            np.stack([MASK[..., 0] == v for v in names]),
            [(n, None, None) for n in names.values()],
            1,
            {},
        ),
        "sequence": (CINE, flat, 0, {}),
        "sequence first": (np.moveaxis(CINE, 3, 0), flat, 1, {"axis 0 index type": "numeric"}),
        "layers and sequence": (layered, two, 1, {"axis 4 index type": "numeric"}),
    }[form]
    expected = CINE if "sequence" in form else MASK
    path = save_segmentation(tmp_path / "a.seg.nrrd", array, AFFINE, segments, leading, **fields)
    np.testing.assert_array_equal(read(path, scan_of(expected, AFFINE)), expected)


@pytest.mark.parametrize(
    ("segments", "shift", "image", "message"),
    [
        ([("lv", 0, 1), ("myo", 1, 1)], 0, MASK, "lv and myo overlap"),
        ([("lv", 0, 1), ("left atrium", 1, 1)], 0, MASK, "segment 2 is no class"),
        ([("lv", 0, 1), ("RV wall", 1, 1)], 0, MASK, "segment 2 is no class"),
        ([("Segment_2", 0, 1)], 0, MASK, "named for label 2 and stored as label 1"),
        ([("lv", 0, 2)], 0, MASK, "none of its segments"),
        ([("lv", 0, 1)], 0.5, MASK, "another grid"),
        ([("lv", 0, 1)], 4, MASK, "outside the image"),
        ([("lv", 0, 1)], 0, CINE, "1 frames, and the image 3"),
        ([("lv", 0, 1), ("lv", 1, 1), ("lv", 2, 1)], 0, CINE, "1 frames, and the image 3"),
    ],
)
def test_an_ambiguous_segmentation_names_the_cause(tmp_path, segments, shift, image, message):
    array = np.stack([MASK[..., 0] > 0] * len(segments))
    path = save_segmentation(tmp_path / "a.seg.nrrd", array, moved(AFFINE, x=shift), segments, 1)
    with pytest.raises(InputError, match=rf"^The saved mask cannot be used\. (?!.*nrrd).*{message}"):
        read(path, scan_of(image, AFFINE))


def test_segments_named_by_slicers_default_colour_table_keep_their_values(tmp_path):
    segments = [(name, 0, value) for value, name in enumerate(("tissue", "bone", "skin"), 1)]
    path = save_segmentation(tmp_path / "a.seg.nrrd", MASK[..., 0], AFFINE, segments)
    np.testing.assert_array_equal(read(path, scan_of(MASK, AFFINE)), MASK)


def test_a_plain_mask_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(InputError, match="another grid"):
        read(save_nifti(tmp_path / "a.nii", MASK[:, :, :3], AFFINE), scan_of(MASK, AFFINE))
