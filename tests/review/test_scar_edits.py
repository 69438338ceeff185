"""Scar on the pages: outlined, listed, and corrected."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from custom_components import LabelSet
from custom_components.anatomy.scar import split_scar
from custom_components.geometry.grids import dice
from custom_components.review.scar_edits import thresholded
from custom_components.writers.sheets import Layer, case_window
from tests.reports.pages import YELLOW, contour, measure, pixels, show
from tests.review.readers import circle_of, draw, needs_browser, press, ring, rows_of
from tests.review.sessions import do
from tests.support.cases import case_of
from tests.support.files import STILL, enhanced, save_nifti
from tests.support.running import Result, infer
from tests.support.store import correct

pytestmark = needs_browser


@pytest.fixture(scope="module")
def infarct(tmp_path_factory):
    root = tmp_path_factory.mktemp("infarct")
    source = save_nifti(root / "a.nii", enhanced()[0], STILL.world_from_voxel)
    assert infer(source, root / "out", bundle="lge_scar").error is None
    return root


@pytest.fixture
def result(infarct, tmp_path):
    shutil.copytree(infarct, tmp_path, dirs_exist_ok=True)
    return Result(tmp_path / "out")


def scar_of(result):
    return result.image("scar.nii.gz")


def test_both_pages_lead_with_the_scar_and_outline_it_on_a_black_wall(result, address, page):
    share = f"{float(result.row['scar_pct']):.1f}"
    for url in (address, (result.folder / "report.html").as_uri()):
        show(page, url)
        assert page.locator("#cohort td.number").first.inner_text() == share
        show(page, url, "a&slice=3")
        assert page.locator("#headlines > div").first.inner_text().split() == ["Scar", "%", share]
        assert "Infarct" in page.inner_text("#key")
        (centre, radius), corner = circle_of(page), page.locator("#panes canvas").bounding_box()
        x, y = (centre - [corner["x"], corner["y"]]).astype(int)
        assert contour(page, YELLOW)[:, 0].mean() > x + radius / 2
        assert pixels(page)[y - int(1.15 * radius), x - 10 : x + 10, 0].mean() < 12


def test_slices_of_unequal_brightness_look_alike_and_get_the_same_threshold():
    image, labels = (part[..., None] for part in enhanced())
    mask, scar = split_scar(labels, LabelSet())
    even, uneven = (case_of(mask, own, scar=scar) for own in (image, image * np.linspace(0.4, 2, 10)[:, None]))
    for z in (2, 5):
        layers = (Layer.of(one.scan.voxels, STILL.world_from_voxel, case_window(one)) for one in (even, uneven))
        first, second = (np.asarray(Image.open(io.BytesIO(layer.sheet(z, 95))), int) for layer in layers)
        assert np.abs(first - second).mean() < 1 and first.max() > 200
    for start in (scar, np.zeros_like(scar)):
        first, second = (thresholded(one.heart, start, 0, 0.5) > 0 for one in (even, uneven))
        assert dice(first, second) > 0.99 and dice(second, even.heart.crop(scar)[..., 0] > 0) > 0.8


def test_no_scar_is_one_step_and_the_models_comes_back(result, session, address, page):
    model = scar_of(result)
    do(session, "a", "judge", verdict="accepted")
    show(page, address, "a&slice=3")
    page.click("text=No scar")
    press(page, says="→ 0.0 %. The case is no longer accepted")
    row = rows_of(result, session)["a"]
    assert (float(row["scar_pct"]), row["mask"], row["review"]) == (0, "corrected", "")
    page.click("text=Start over")
    press(page, says="Back to the original")
    np.testing.assert_array_equal(scar_of(result), model)
    assert rows_of(result, session)["a"]["mask"] == "model"


def test_scar_is_added_within_the_wall_and_erased_without_it(result, address, page):
    mask = result.mask("a")
    show(page, address, "a&slice=3")
    page.click("text=Remove scar")
    press(page, says="Scar removed from slice 3")
    centre, radius = circle_of(page)
    press(page, "u")
    draw(page, ring(centre - [0, radius], radius / 2))
    added = scar_of(result)[:, :, 3] > 0
    assert added.sum() > 40 and set(mask[:, :, 3][added]) == {2}
    press(page, "e", "]", "]", "]")
    draw(page, centre + np.outer([-0.6, 0.6], [radius, 0]) - [0, 1.05 * radius])
    assert not scar_of(result)[:, :, 3].any()
    np.testing.assert_array_equal(result.mask("a"), mask)


def test_the_threshold_grows_and_shrinks_the_scar_and_forgets_its_way(result, address, page):
    true, shares = enhanced()[1] == 4, []
    show(page, address, "a&slice=3")
    for percent in (55, 90, 15, 55):
        page.locator("#threshold").fill(str(percent))
        press(page, says=f"threshold at {percent}%")
        shares.append(measure(page, "scar_pct"))
    assert shares[1] < shares[0] == shares[3] < shares[2]
    assert true[scar_of(result) > 0].mean() > 0.9


@pytest.mark.parametrize("suffix", ["scar.nii.gz", "scar.nii"])
def test_a_viewers_scar_counts_as_a_correction_and_is_kept(result, session, address, page, suffix):
    do(session, "a", "judge", verdict="accepted")
    before_pct = float(rows_of(result, session)["a"]["scar_pct"])
    show(page, address, "a&slice=4")
    viewers = correct(result.file("a", "scar.nii.gz"), np.s_[:, :, 3], result.file("a", suffix))
    expect(page.locator("#marks")).to_contain_text("lapsed")
    session.tables.changed()
    row = rows_of(result, session)["a"]
    assert (row["mask"], row["review"]) == ("corrected", "") and float(row["scar_pct"]) < 0.85 * before_pct
    page.click("text=Remove scar")
    press(page, says="Saved")
    np.testing.assert_array_equal(scar_of(result), viewers * (np.arange(10) != 4))
    assert [file.name for file in (result.folder / "a" / "kept").rglob("scar*")] == [suffix]
