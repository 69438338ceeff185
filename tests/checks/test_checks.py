import numpy as np
import pytest

from custom_components import find_cases
from custom_components.anatomy.heart import Heart
from custom_components.io.formats.reading import read_scan
from tests.support.cases import pair_of, row_of
from tests.support.dicom import classic, save_dicom
from tests.support.files import BEATING, STILL, save_nifti

AFFINE = STILL.world_from_voxel


@pytest.mark.parametrize("form", ["nifti", "dicom"])
def test_the_true_masks_volumes_are_within_two_percent_of_the_formulas(tmp_path, form):
    if form == "nifti":
        save_nifti(tmp_path / "a.nii", BEATING.mask(), BEATING.world_from_voxel)
    else:
        save_dicom(tmp_path, classic(BEATING.mask(), BEATING.world_from_voxel))
    scan = read_scan(find_cases(tmp_path / "a.nii" if form == "nifti" else tmp_path).cases[0].image)
    volumes_ml = Heart.of(scan.voxels, scan.voxels, scan.world_from_voxel, scan.slice_positions_mm).volumes_ml
    for frame in range(BEATING.frames):
        measured = {f"{key}_ml": curve[frame] for key, curve in volumes_ml.items()}
        assert measured == pytest.approx(BEATING.volumes_ml(frame), rel=0.02)


@pytest.mark.parametrize("start", [0, 2, 7])
def test_function_is_right_wherever_the_cycle_starts(start):
    row = row_of(np.roll(BEATING.mask(), start, axis=3), np.roll(BEATING.image(), start, axis=3))
    ed, es = BEATING.volumes_ml(0), BEATING.volumes_ml(4)
    assert (row.status, row.values["ed_frame"], row.values["es_frame"]) == ("ok", start, (4 + start) % 10)
    assert row.values["lv_mass_g"] == pytest.approx(1.05 * ed["myo_ml"], rel=0.02)
    for side in ("lv", "rv"):
        assert row.values[f"{side}_sv_ml"] == pytest.approx(ed[f"{side}_ml"] - es[f"{side}_ml"], rel=0.03)
        assert row.values[f"{side}_ef_pct"] == pytest.approx(100 - 100 * es[f"{side}_ml"] / ed[f"{side}_ml"], abs=1)


def edited(index, old, new):
    mask = STILL.mask()
    mask[index][np.isin(mask[index], old)] = new
    return mask


@pytest.mark.parametrize(
    ("mask", "affine", "words"),
    [
        (0 * STILL.mask(), AFFINE, "No heart"),
        (STILL.mask(), AFFINE @ np.diag([1.6, 1, 1, 1]), "Check the view"),
        (np.stack([np.roll(STILL.mask()[:, :, z], 5 * z - 25, axis=0) for z in range(10)], 2), AFFINE, "obliquely"),
        (edited(np.s_[85:, :, 3], 2, 0), AFFINE, "ring is broken in slice {z}"),
        (edited(np.s_[:, :, 3], [1, 2, 3], 0), AFFINE, "skips slice {z}"),
        (edited(np.s_[:], 1, 0), AFFINE, "No right ventricle"),
        (STILL.mask()[:, :, :5], AFFINE, "misses the apex"),
        (STILL.mask()[:, :, 5:], AFFINE, "misses the base"),
        (STILL.mask()[50:], AFFINE, "edge of the field of view"),
        (STILL.mask(), AFFINE @ np.diag([2, 2, 2, 1]), "too high to be plausible"),
        (STILL.mask()[:, :, 3:4], AFFINE, "single slice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("direction", [1, -1])
def test_each_fault_is_flagged_in_plain_words(mask, affine, words, direction):
    row = row_of(mask[:, :, ::direction], affine=affine)
    assert row.status == "check" and words.format(z=range(10)[::direction][3]) in row.message


def test_a_sound_mask_is_flagged_only_if_the_network_flags_it():
    assert row_of(STILL.mask(), confidence=[0.99]).status == "ok"
    assert "unsure" in row_of(STILL.mask(), confidence=[0.8]).message


@pytest.mark.parametrize(
    ("frames", "gains", "words"),
    [
        ([0, 1, 2, 3, 4], 1, "part of a cycle"),
        ([0] * 6, 1, "does not beat"),
        (list(range(10)), np.linspace(0.3, 1, 10), "contrast changes"),
    ],
)
def test_frames_that_are_no_heartbeat_give_no_ef(frames, gains, words):
    row = row_of(BEATING.mask()[..., frames], BEATING.image()[..., frames] * gains)
    assert row.status == "check" and words in row.message and "lv_ef_pct" not in row.values


def test_blood_that_darkens_in_systole_keeps_its_ef_and_a_first_pass_does_not():
    mask, image = BEATING.mask(), BEATING.image()
    lv_ml = (mask == 3).sum(axis=(0, 1, 2))
    systolic = np.where(mask == 3, image * np.interp(lv_ml, [lv_ml.min(), lv_ml.max()], [0.6, 1]), image)
    assert "lv_ef_pct" in row_of(mask, systolic).values
    first_pass = np.where(mask == 3, image * np.linspace(0.25, 1, mask.shape[3]), image)
    assert "contrast changes" in row_of(mask, first_pass).message


def test_a_jumping_curve_names_the_frame():
    mask = BEATING.mask()
    mask[:, :, :4, 8] = 0
    assert "LV volume jumps in slice 1 of frame 8" in row_of(mask, BEATING.image()).message


def beat_rows(change=lambda mask: mask, affine=AFFINE):
    """The phantom as a cine, and as an ED and an ES file."""
    mask = change(BEATING.mask())
    image = np.random.default_rng(0).normal(300, 20, mask.shape)
    return row_of(mask, image, affine), *pair_of(*(row_of(mask[..., [frame]], affine=affine) for frame in (0, 4)))


def test_a_whole_heart_is_ok_from_a_newborn_to_an_adult():
    for scale in (0.35, 1):
        assert [row.message for row in beat_rows(affine=AFFINE @ np.diag([scale] * 3 + [1])) if row.flags] == []


@pytest.mark.parametrize(
    ("change", "factor", "words"),
    [
        (lambda mask: mask[:, :, 3:], 1, "misses the base"),
        (lambda mask: mask, 2, "volume is too high"),
        (lambda mask: mask, 0.5, "volume is too low"),
        (lambda mask: mask.repeat(2, axis=2), 1, "volume is too high"),
    ],
    ids=["base missing", "spacing doubled", "spacing halved", "slices twice"],
)
def test_an_impossible_stack_is_flagged_as_a_cine_and_as_a_pair(change, factor, words):
    for row in beat_rows(change, AFFINE @ np.diag([1, 1, factor, 1])):
        assert row.status == "check" and words in row.message


def test_a_slice_that_is_there_twice_is_named():
    order = [0, 1, 2, 3, 4, 4, 5, 6, 7, 8, 9]
    (flag,) = row_of(STILL.mask()[:, :, order], STILL.image()[:, :, order]).flags
    assert "repeats itself in slice 5" in flag.text and flag.slice == 5


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda mask: mask[4:], "different grids"),
        (lambda mask: np.roll(mask, 14, axis=0), "21 mm apart"),
        (lambda mask: np.where((mask == 2) & (np.arange(10)[:, None] > 3), 3, mask), "wall measures"),
    ],
)
def test_two_patients_named_as_one_pair_are_flagged(change, words):
    for row in pair_of(row_of(BEATING.mask()[..., [0]]), row_of(change(BEATING.mask()[..., [4]]))):
        assert row.status == "check" and words in row.message


def test_a_pair_is_as_flagged_as_its_worse_half():
    ed, _ = pair_of(row_of(BEATING.mask()[..., [0]]), row_of(BEATING.mask()[..., [4]], confidence=[0.5]))
    assert ed.status == "check" and "rests on second" in ed.message


@pytest.mark.parametrize(("z", "area_mm2", "word"), [(1, 400, "without"), (0, 400, "with"), (1, 100, ""), (4, 900, "")])
def test_an_ef_that_hangs_on_a_flagged_top_slice_says_where_and_what_it_would_be(z, area_mm2, word):
    mask, point_mm = BEATING.mask(), (AFFINE @ [0, 0, z, 1])[:3].tolist()
    unsure = [{"frame": 4, "value": 3, "area_mm2": area_mm2, "point_mm": point_mm}]
    flags = row_of(mask, BEATING.image(), unsure=unsure).flags
    assert len(flags) == bool(word)
    if word:
        lv = (mask == 3).sum(axis=(0, 1))
        other = 100 * (1 - (lv[:, 4].sum() + (lv[1, 4] if z == 0 else -lv[1, 4])) / lv[:, 0].sum())
        assert f"{word} that slice it is {other:.0f}%" in flags[0].text and (flags[0].slice, flags[0].frame) == (
            z,
            4,
        )


def test_a_septum_that_a_dilated_rv_flattens_is_no_wrong_view():
    mask, oval = STILL.mask(), AFFINE @ np.diag([1, 1.5, 1, 1])
    assert "Check the view" in row_of(mask, affine=oval).message
    mask[(mask == 0) & (np.roll(mask, -12, axis=0) > 0) | (mask == 0) & (np.roll(mask, -24, axis=0) > 0)] = 1
    assert "Check the view" not in row_of(mask, affine=oval).message


def test_an_image_too_small_for_a_human_heart_says_so():
    message = row_of(0 * STILL.mask(), affine=AFFINE @ np.diag([0.2, 0.2, 0.1, 1])).message
    assert "only 42 mm across" in message and "short-axis" not in message
