from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from monai.data import MetaTensor

from custom_components import CleanWithScard, KeepLargestComponentd, LabelSet, Scar, ScarThresholds, WallThickness
from custom_components.checks.scar import ScarMethodsDisagree
from custom_components.measures.base import reasons
from custom_components.measures.case import Case
from custom_components.measures.scar import DEVIATIONS_KEY, TRANSMURALITY_KEY, regions_of, scar_by_segment
from custom_components.measures.wall import segment_table
from custom_components.pipeline.sides import sides_from_cines, sides_from_manifest
from tests.support.cases import case_of, row_of
from tests.support.command import segment
from tests.support.files import scan_of
from tests.support.strategies import orientations
from tests.support.walls import KnownWall, stored_as, transmurality_errors

WALL = KnownWall()
MASK, NO_ORIENTATION = WALL.mask()[..., :1], np.diag([*WALL.pixel_mm, 10, 1])
LATERAL, SEPTAL = np.isin(range(16), (4, 5, 10, 11, 15)), np.isin(range(16), (1, 2, 7, 8, 13))
CHECKS = {"SmallScar", "ScarMethodsDisagree", "WallNotNulled"}


def late_image(mask):
    return np.array([30, 500, 100, 500])[mask] + np.random.default_rng(0).uniform(-10, 10, mask.shape)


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


def test_transmurality_of_known_scars_through_the_command(tmp_path):
    assert max(transmurality_errors(segment, tmp_path, 2)) < 6


def test_transmurality_is_a_share_of_thickness_and_segments_count_without_a_side():
    depths = np.zeros(16)
    depths[[0, 7, 12]], depths[3] = (0.56, 1, 0.56), 0.44
    mask, scar = WALL.mask()[..., :1], WALL.scar(depths)[..., None]
    values = measured(mask, scar, mask, WALL.world_from_voxel)
    assert scar_by_segment(values, TRANSMURALITY_KEY)[12] - scar_by_segment(values)[12] > 3
    assert values["lv_mass_g"] == pytest.approx(1.05 * np.sum(mask == 2) * 1.3 * 1.8 * 10 / 1000)
    unsided = measured(mask, scar, mask, NO_ORIENTATION)
    assert (unsided["sides_from"], unsided["transmural_segments"], values["transmural_segments"]) == ("unknown", 3, 3)


def test_the_thresholds_lie_where_their_definitions_put_them():
    mask, scar, image = MASK, WALL.scar(LATERAL)[..., None], late_image(MASK)
    rows = np.arange(mask.shape[1])[:, None, None] + np.zeros_like(mask, int)
    image[scar > 0] = 500
    core = scar * (rows > np.median(rows[scar > 0]))
    image[(scar > 0) & (core == 0)] = 250
    speck = tuple(np.argwhere(WALL.scar(SEPTAL))[0])
    image[speck] = 900
    values = measured(mask, scar, image, WALL.world_from_voxel)
    assert values["scar_fwhm_pct"] == pytest.approx(100 * core.sum() / np.sum(mask == 2))
    assert values["scar_5sd_pct"] == values["scar_pct"], "the speck lies apart from the infarct"
    dark = scar * (core == 0)
    image[dark > 0] = 50
    values = measured(mask, scar + dark, image, WALL.world_from_voxel)
    assert values["scar_fwhm_pct"] == values["scar_5sd_pct"] == values["scar_pct"]
    assert values["no_reflow_g"] / values["scar_g"] == pytest.approx(dark.sum() / scar.sum())


def test_the_remote_region_is_a_sector_far_from_the_infarct_even_if_the_wall_beside_it_is_darker():
    scar, image = WALL.scar(LATERAL)[..., None], late_image(MASK)
    image[WALL.scar(np.isin(range(16), (0, 3, 6, 9)))[..., None] > 0] -= 50
    case = case_of(MASK, image, WALL.world_from_voxel, scar=scar)
    regions, heart = regions_of(case, 0), case.heart
    z = heart.file_slices.index(5)
    remote, wall = regions.remote[..., z], regions.wall[..., z]
    assert 0.08 < remote.sum() / wall.sum() < 1 / 6
    assert heart.crop(WALL.scar(np.isin(range(16), (6, 7, 8, 9)))[..., None])[..., z, 0][remote].all()
    assert heart.crop(WALL.scar(SEPTAL)[..., None])[..., z, 0][remote].mean() > 0.4


def raised(image, scar, **fields):
    return {flag.check for flag in row_of(MASK, image, WALL.world_from_voxel, scar=scar, **fields).flags} & CHECKS


def test_each_scar_check_fires_on_its_own_fault():
    scar = WALL.scar(LATERAL)[..., None]
    sound = late_image(MASK) + 400 * scar.astype(float)
    assert raised(sound, scar) == raised(late_image(MASK), 0 * scar) == raised(sound, None) == set()
    small = WALL.scar(0.4 * np.eye(16)[10])[..., None]
    assert raised(late_image(MASK) + 400 * small.astype(float), small) == {"SmallScar"}
    assert raised(late_image(MASK) + 400 * small.astype(float), small, scar_corrected=True) == set()
    assert raised(sound, WALL.scar(LATERAL * (np.arange(16) > 11))[..., None]) == {"ScarMethodsDisagree"}
    grey = sound + 150 * (MASK == 2)
    assert raised(grey, scar) == {"WallNotNulled"}
    signed = grey.copy()
    signed[:8] = -400 + grey[:8]
    assert raised(signed, scar) == set(), "a phase-sensitive image needs no nulling"
    assert "WallNotNulled" in raised(signed + 240 * (MASK == 2), scar)


def cohort(*rows, **columns):
    for row in rows:
        row.record.details.patient_id, row.record.details.columns, row.notes = "p", columns, reasons(row.values)
    sides_from_manifest(list(rows))
    sides_from_cines(list(rows))
    return rows[0]


def unsided_scar(flip=np.s_[:]):
    return row_of(MASK[flip], affine=NO_ORIENTATION, scar=WALL.scar(np.eye(16)[6])[flip][..., None])


@pytest.mark.parametrize(("outflow_deg", "number"), [(45, 7), (-45, 10)])
def test_the_patients_cine_tells_anterior_from_inferior(outflow_deg, number):
    cine = row_of(replace(WALL, outflow_deg=outflow_deg).mask(), affine=NO_ORIENTATION)
    row = cohort(unsided_scar(), cine)
    assert (row.values["sides_from"], np.argmax(scar_by_segment(row.values)) + 1) == ("cine", number)
    assert "anterior from inferior" not in row.message
    assert cohort(unsided_scar(np.s_[::-1]), cine).values["sides_from"] == "unknown", "its septum lies elsewhere"


def test_the_manifest_tells_it_too_also_for_a_cine():
    for letter, number in (("a", 7), ("P", 10)):
        row = cohort(unsided_scar(), anterior=letter)
        assert (row.values["sides_from"], np.argmax(scar_by_segment(row.values)) + 1) == ("manifest", number)
    table = segment_table(cohort(row_of(WALL.mask(), affine=NO_ORIENTATION), anterior="A").values)
    np.testing.assert_allclose(table["ES"], WALL.thickness_mm(1), atol=0.5)
    for letter, words in (("S", "neither side"), ("top", "takes one of")):
        row = cohort(unsided_scar(), anterior=letter)
        assert row.values["sides_from"] == "unknown" and words in row.message


@pytest.mark.parametrize(("fwhm", "sd", "flagged"), [(24, 32, False), (26, 20, True), (20, 4, True), (20, None, False)])
def test_five_deviations_may_stray_further_than_fwhm(fwhm, sd, flagged):
    values = {DEVIATIONS_KEY: 5, "scar_pct": 20.0, "scar_fwhm_pct": fwhm, "scar_5sd_pct": sd}
    case = Case("a", scan_of(late_image(MASK), NO_ORIENTATION), MASK, values=values)
    assert bool(list(ScarMethodsDisagree().of_case(case))) == flagged


def test_the_rv_that_lines_the_wall_outlasts_a_larger_one():
    labels = np.zeros((1, 40, 40, 3), np.uint8)
    labels[:, 10:30, 10:30], labels[:, 10:30, 6:10], labels[:, 28:, 30:] = 2, 1, 1
    labels[:, 10:30, 6:10, 1] = 0
    expected = labels * ((labels != 1) | (np.arange(40)[:, None] < 30))
    cleaning = [KeepLargestComponentd("pred")]
    cleaned = CleanWithScard("pred", LabelSet(), cleaning)({"pred": MetaTensor(labels)})["pred"]
    np.testing.assert_array_equal(cleaned, expected)
