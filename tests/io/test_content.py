"""Masks are known by their values, and NIfTI files by their first bytes."""

import gzip
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from custom_components import InputError, find_cases, find_labelled_cases
from custom_components.anatomy.labels import LabelSet
from custom_components.io.formats import content
from custom_components.io.formats.reading import read_scan
from custom_components.transforms.load import read_label
from tests.support.files import STILL, save_itk, save_nifti
from tests.support.searching import sources

AFFINE = STILL.world_from_voxel
IMAGE, MASK = STILL.image(), STILL.mask()


def save(path, voxels, compression=False):
    if path.suffix in (".nrrd", ".nhdr", ".mha", ".mhd"):
        return save_itk(path, voxels, AFFINE, compression)
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(voxels[..., 0], AFFINE), path)
    return path


@pytest.mark.parametrize("compression", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nii.bz2", ".hdr", ".mgz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_content_decides_whatever_the_name_and_the_format(tmp_path, suffix, compression):
    scans = [save(tmp_path / f"{name}{suffix}", IMAGE, compression) for name in ("cine_seg", "masks/x", "y")]
    for name in ("LV", "y_dseg", "Contours/y"):
        save(tmp_path / f"{name}{suffix}", MASK, compression)
    assert sorted(sources(tmp_path)) == scans
    assert f"LV{suffix}" in next(line for line in find_cases(tmp_path).left_out if "only a few values" in line)


@given(
    st.sampled_from(["u1", "<i2", ">i4", "<f4", "<f8"]),
    st.lists(st.integers(1, 255), min_size=3, max_size=3),
    st.integers(0, 40),
    st.sampled_from([0.1, 0.25]),
)
def test_any_type_any_values_and_any_padding(dtype, values, blank_slices, brightness):
    padding = ((0, 0), (0, 0), (blank_slices, 0), (0, 0))
    with tempfile.TemporaryDirectory() as folder:
        save(Path(folder, "a.nii"), np.pad(np.array([0, *values])[MASK], padding).astype(dtype))
        scan = save(Path(folder, "b.nii"), np.pad(brightness * IMAGE, padding).astype(dtype))
        assert sources(folder) == [scan]


def test_a_cines_label_is_known_though_its_first_frames_are_blank_and_its_header_is_long(tmp_path):
    label = nib.Nifti1Image(np.pad(MASK, ((0, 0), (0, 0), (0, 0), (9, 0))), AFFINE)
    label.header.extensions.append(nib.nifti1.Nifti1Extension("comment", np.random.default_rng(0).bytes(30_000)))
    nib.save(label, tmp_path / "drawn.nii.gz")
    assert [save(tmp_path / "scan.nii", IMAGE)] == sources(tmp_path)


def test_the_name_decides_for_a_smoothed_label_and_a_file_that_is_given_is_a_case(tmp_path):
    smoothed = (MASK + np.roll(MASK, 1, 0) * np.random.default_rng(0).random(MASK.shape) * (MASK == 0)).astype("f4")
    save(tmp_path / "a_seg.nii", smoothed)
    assert [save(tmp_path / "a.nii", IMAGE)] == sources(tmp_path)
    assert [save(tmp_path / "LV.nii", MASK)] == sources(tmp_path / "LV.nii")


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_only_the_start_of_a_scan_is_read(tmp_path, monkeypatch, suffix):
    path, blocks, is_noisy = save(tmp_path / f"a{suffix}", IMAGE, compression=True), [], content._is_noisy
    monkeypatch.setattr(content, "read_scan", None)
    monkeypatch.setattr(content, "_is_noisy", lambda block: blocks.append(block) or is_noisy(block))
    assert sources(tmp_path) == [path]
    assert 0 < sum(map(len, blocks)) <= 16_384


def test_emidecs_download_is_labelled_in_its_own_coding_and_without_an_rv(tmp_path):
    drawn = np.array([0, 0, 2, 1], np.uint8)[MASK]
    drawn[:, :, 3][drawn[:, :, 3] == 2], drawn[:, :, 4][drawn[:, :, 4] == 2] = 3, 4
    for name in ("Case_N006", "Case_P001"):
        save(tmp_path / name / "Images" / f"{name}.nii.gz", IMAGE)
        save(tmp_path / name / "Contours" / f"{name}.nii.gz", drawn)
    assert [source.parent.name for source in sources(tmp_path)] == ["Images", "Images"]
    cases = find_labelled_cases(tmp_path)
    assert [(case["patient"], case["split"]) for case in cases] == [
        ("Case_N006", "training"),
        ("Case_P001", "validation"),
    ]
    label = read_label({**cases[1], "label_coding": "acdc"}, read_scan(cases[1]["image"]), LabelSet())
    np.testing.assert_array_equal(label, MASK * (MASK > 1))
    assert LabelSet().drawn(cases[1]["labelled"]) == [2, 3]


def test_a_mask_is_an_images_label_only_if_nothing_rivals_it(tmp_path):
    save(tmp_path / "scans" / "a.nii", IMAGE)
    drawn = save(tmp_path / "drawn" / "a.nii", MASK)
    assert [case["label"] for case in find_labelled_cases(tmp_path)] == [drawn]
    save(tmp_path / "predicted" / "a.nii", MASK)
    with pytest.raises(InputError, match="masks of one image"):
        find_labelled_cases(tmp_path)
    named = save(tmp_path / "labels" / "a.nii", MASK)
    assert [case["label"] for case in find_labelled_cases(tmp_path)] == [named]


@pytest.mark.parametrize(
    ("name", "pack", "advice"), [("Zzyzx.nii.gz", bytes, r"\.nii\.$"), ("Zzyzx.NII", gzip.compress, r"\.nii\.gz\.$")]
)
def test_a_file_that_belies_its_extension_gets_advice_to_rename_it(tmp_path, name, pack, advice):
    (tmp_path / name).write_bytes(pack(save_nifti(tmp_path / "a.nii", IMAGE, AFFINE).read_bytes()))
    assert tmp_path / name in sources(tmp_path)
    with pytest.raises(InputError, match=f"^The file is named .* Rename it so that it ends in {advice}"):
        read_scan(tmp_path / name)
