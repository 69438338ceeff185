"""Files as users bring them, through the shipped weights."""

import gzip

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from custom_components.geometry.grids import reorient
from tests.support.files import (
    BEATING,
    STILL,
    CachedPhantom,
    acdc_header,
    overlap,
    phantom_for,
    save_acdc,
    save_itk,
    save_nifti,
)
from tests.support.running import AXIAL, SAX, infer

AFFINE = STILL.world_from_voxel
VOLUMES = ("lv_ml", "myo_ml", "rv_ml")


def volumes(row):
    return {key: float(row[key]) for key in VOLUMES}


def segment(tmp_path, voxels, affine=AFFINE, edit=None, **settings):
    return infer(save_nifti(tmp_path / "a.nii.gz", voxels, affine, edit), tmp_path / "out", **settings)


def test_the_shipped_weights_find_the_phantoms_volumes(clean):
    assert (clean.error, clean.row["status"]) == (None, "ok")
    assert volumes(clean.row) == pytest.approx(STILL.volumes_ml(0), rel=0.14)
    assert overlap(clean.mask(), STILL.mask()[..., 0]) > 0.87
    assert nib.load(clean.file()).get_data_dtype() == np.uint8
    colours = {colour for _, colour in Image.open(clean.file(suffix="overlay.png")).convert("RGB").getcolors()}
    assert len([colour for colour in colours if len(set(colour)) > 1]) == 4, "three contours, and papillary muscle"


@pytest.mark.parametrize(
    "phantom",
    [
        CachedPhantom(shape=(301, 263, 10), centre_mm=(165, -150), frames=1),
        CachedPhantom(shape=(171, 149, 15), scale=1.5, frames=1),
        CachedPhantom(shape=(333, 301, 10), spacing_mm=(0.65, 0.7, 10), frames=1),
    ],
    ids=["far-off-centre", "very-large", "fine-pixels"],
)
def test_the_mask_has_the_inputs_grid_and_is_not_clipped(tmp_path, phantom):
    result = segment(tmp_path, phantom.image(), phantom.world_from_voxel)
    np.testing.assert_allclose(nib.load(result.file()).affine, phantom.world_from_voxel, atol=1e-4)
    assert overlap(result.mask(), phantom.mask()[..., 0]) > 0.82


@pytest.mark.parametrize(
    "orientation", [[[2, 1], [0, -1], [1, 1]], [[1, -1], [2, 1], [0, -1]], [[1, 1], [0, 1], [2, -1]]]
)
def test_axis_order_and_flips_change_nothing(tmp_path, clean, orientation):
    result = segment(tmp_path, *reorient(STILL.image(), AFFINE, np.array(orientation)))
    np.testing.assert_array_equal(result.mask(), reorient(clean.mask(), AFFINE, np.array(orientation))[0])
    assert volumes(result.row) == pytest.approx(volumes(clean.row), rel=1e-4)


def qform_only(header):
    header.set_qform(AFFINE, code=1)
    header.set_sform(np.zeros((4, 4)), code=0)


def sheared(header):
    header["srow_x"][1] += 0.004


def in_unit(unit, per_mm):
    def edit(header):
        header.set_sform(np.diag([per_mm] * 3 + [1]) @ AFFINE)
        header.set_zooms(np.array(STILL.spacing_mm) * per_mm)
        header.set_xyzt_units(unit)

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        acdc_header,
        qform_only,
        sheared,
        in_unit("meter", 1e-3),
        in_unit("micron", 1e3),
        lambda h: h.set_zooms((1, 1, 1)),
    ],
    ids=["acdc", "qform", "sheared", "metres", "microns", "pixdim-unset"],
)
def test_millilitres_are_right_and_the_header_is_kept(tmp_path, clean, edit):
    result = segment(tmp_path, STILL.image(), edit=edit)
    if edit is acdc_header:
        clean = segment(tmp_path / "honest", STILL.image(), np.diag([-1.5, -1.7, 10, 1]))
    assert volumes(result.row) == pytest.approx(volumes(clean.row), rel=0.005)
    given, written = nib.load(tmp_path / "a.nii.gz").header, nib.load(result.file()).header
    for field in ("dim", "pixdim", "xyzt_units", "sform_code", "qform_code", "srow_x", "srow_y", "srow_z", "quatern_b"):
        np.testing.assert_array_equal(written[field], given[field])


def with_holes(voxels):
    voxels = voxels.astype(np.float32)
    voxels.ravel()[::997] = np.nan
    return voxels


@pytest.mark.parametrize(
    ("change", "edit"),
    [
        (lambda v: v * 1e-7, None),
        (lambda v: v.astype(np.float32) * 3e6, None),
        (lambda v: v - 2000, None),
        (lambda v: v.astype(np.uint16) + 40000, None),
        (lambda v: v / 7, lambda header: header.set_data_dtype(np.int16)),
        (with_holes, None),
    ],
    ids=["tiny", "huge", "negative", "uint16-offset", "scaled", "nan"],
)
def test_intensity_type_and_range_change_nothing(tmp_path, clean, change, edit):
    """Holes do change the image, which can move the window by a pixel."""
    least = 0.98 if change is with_holes else 0.99
    assert overlap(segment(tmp_path, change(STILL.image()), edit=edit).mask(), clean.mask()) > least


def test_zero_padding_around_an_offset_image_changes_nothing(tmp_path, clean):
    mask = segment(tmp_path, np.pad(STILL.image() + 1700, [(40, 13), (7, 60), (0, 0), (0, 0)])).mask()
    np.testing.assert_array_equal(mask, np.pad(clean.mask(), [(40, 13), (7, 60), (0, 0)]))


def test_formats_and_awkward_paths(tmp_path, clean):
    folder = tmp_path / "étude v1.2"
    for name in ("a b.1.nii", "é.NII.GZ", "one/same.nii.gz", "two/same.nii.gz"):
        save_nifti(folder / name, STILL.image(), AFFINE)
    for name in ("n.nrrd", "m.mha"):
        save_itk(folder / name, STILL.image(), AFFINE)
    result = infer(folder, tmp_path / "out")
    assert set(result.rows) == {"a b.1", "é", "one_same", "two_same", "n", "m"}
    for case in result.rows:
        assert overlap(result.mask(case), clean.mask()) > 0.995
        np.testing.assert_allclose(nib.load(result.file(case)).affine, AFFINE, atol=1e-3)


def test_a_raw_acdc_folder_gives_each_patients_ef_and_may_hold_the_output(tmp_path):
    save_acdc(tmp_path, 1)
    for _ in range(2):
        rows = infer(tmp_path, tmp_path / "out").rows
        assert list(rows) == ["patient001_frame01", "patient001_frame09"]
    ed, es = rows.values()
    assert (ed["phase"], es["phase"], ed["pair"], float(ed["bsa_m2"])) == ("ED", "ES", "patient001", 2)
    assert float(ed["lv_ef_pct"]) == pytest.approx(100 - 100 * float(es["lv_ml"]) / float(ed["lv_ml"]), abs=1e-3)
    assert float(es["lv_edv_ml_m2"]) == pytest.approx(float(ed["lv_ml"]) / 2, abs=1e-3)


def test_a_cine_gives_one_4d_mask_and_its_function(tmp_path):
    zooms = (*BEATING.spacing_mm, 0.09)
    result = segment(tmp_path, np.roll(BEATING.image(), 3, axis=3), edit=lambda header: header.set_zooms(zooms))
    assert result.mask().shape == BEATING.image().shape
    assert nib.load(result.file()).header.get_zooms() == pytest.approx(zooms)
    assert (result.row["status"], result.row["ed_frame"], result.row["es_frame"]) == ("ok", "3", "7")
    true_ef = 100 - 100 * BEATING.volumes_ml(4)["lv_ml"] / BEATING.volumes_ml(0)["lv_ml"]
    assert float(result.row["lv_ef_pct"]) == pytest.approx(true_ef, abs=5)
    assert result.table("a/a_volumes.csv")[7]["lv_ml"] == result.row["lv_esv_ml"]
    assert Image.open(result.file(suffix="cine.gif")).n_frames == 10


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1, 2)])
def test_a_mirrored_cine_gives_the_mirrored_mask(tmp_path, axes):
    image = BEATING.image()[..., ::2]
    plain, mirrored = segment(tmp_path / "a", image), segment(tmp_path / "b", np.flip(image, axes))
    assert overlap(np.flip(mirrored.mask(), axes), plain.mask()) > 0.995


def test_no_ventricle_is_painted_into_a_slice_that_shows_none(clean):
    assert not STILL.mask()[:, :, 0].any() and not clean.mask()[:, :, 0].any()


@pytest.mark.parametrize("index", [np.s_[:, :, 3:4], np.s_[:, :, 3:4, 0], np.s_[:, :, 3, 0]])
def test_a_single_slice_gives_a_mask_and_no_volume(tmp_path, index):
    result = segment(tmp_path, BEATING.image()[index])
    assert overlap(result.mask(), BEATING.mask()[index]) > 0.8
    assert (result.row["status"], result.row["lv_ml"], result.row["lv_ef_pct"]) == ("check", "", "")


@pytest.mark.parametrize(
    "voxels", [BEATING.image()[..., :5], STILL.image() * np.linspace(0.4, 1, 5)], ids=["half-a-cycle", "perfusion"]
)
def test_frames_that_are_no_heartbeat_give_masks_and_no_ef(tmp_path, voxels):
    result = segment(tmp_path, voxels)
    assert (result.mask() == 3).any(axis=(0, 1, 2)).all()
    assert (result.row["status"], result.row["lv_ef_pct"]) == ("check", "")


ISOTROPIC = CachedPhantom(shape=(110, 100, 90), spacing_mm=(2, 2, 2), frames=1)


@pytest.mark.parametrize("bundle", ["sax_segmentation", "bayeseg"])
@pytest.mark.parametrize(
    ("voxels", "affine"),
    [
        (np.zeros((90, 90, 8), np.int16), AFFINE),
        (np.full((90, 90, 8), np.nan), AFFINE),
        (np.random.default_rng(0).normal(size=(90, 90, 8)), AFFINE),
        (STILL.image()[:, :, [0, 9, 0, 9]], AFFINE),
        (STILL.image()[55:], AFFINE),
        (ISOTROPIC.image().swapaxes(1, 2)[:, :, 20:70:4], np.diag([2, 2, 8, 1])),
    ],
    ids=["blank", "nan", "noise", "no-heart", "cut-off", "long-axis"],
)
def test_what_is_no_whole_short_axis_heart_is_never_ok(tmp_path, voxels, affine, bundle):
    row = segment(tmp_path, voxels, affine, bundle=bundle).row
    assert row["status"] == "check" and row["message"]


@pytest.mark.parametrize("bundle", [SAX, AXIAL])
def test_a_few_huge_pixels_are_refused_before_a_network_runs(tmp_path, bundle):
    noise = np.random.default_rng(0).integers(0, 255, (32, 32, 400, 4), np.uint8)
    row = segment(tmp_path, noise, np.diag([31.0, 31, 2.4, 1]), bundle=bundle).row
    assert row["status"] == "failed"
    assert "The pixels measure 31 mm" in row["message"]


@pytest.mark.parametrize(("name", "bundle"), [("a.nii", SAX), ("a.hdr", SAX), ("a.nii", AXIAL), ("a.nii", "bayeseg")])
def test_no_written_image_carries_the_inputs_free_text(tmp_path, name, bundle):
    phantom = phantom_for(bundle)
    image = nib.Nifti1Image(phantom.image(), phantom.world_from_voxel)
    for field in ("descrip", "aux_file", "intent_name", "db_name", "data_type"):
        image.header[field] = b"Zzyzx"
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"Zzyzx"))
    nib.save(image, tmp_path / name)
    written = list(infer(tmp_path / name, tmp_path / "out", bundle=bundle).folder.rglob("*.nii.gz"))
    assert len(written) >= 2
    assert not [path.name for path in written if b"Zzyzx" in gzip.decompress(path.read_bytes())]


def test_uk_biobanks_time_step_gives_a_heart_rate(tmp_path):
    image = nib.Nifti1Image(BEATING.image(), BEATING.world_from_voxel)
    image.header["pixdim"][4], image.header["sform_code"] = 0.08, 1
    nib.save(image, tmp_path / "sa.nii.gz")
    assert float(infer(tmp_path / "sa.nii.gz", tmp_path / "out").row["heart_rate_bpm"]) == pytest.approx(75)
