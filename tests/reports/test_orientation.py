"""The usual view, and the long axis beside it."""

from dataclasses import replace
from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from custom_components.cli.main import run
from custom_components.writers.orientation import usual_view
from tests.reports.pages import BLUE, CHROMIUM, RED, captions, pixels, show, tab
from tests.support.cases import case_of
from tests.support.dicom import classic, save_dicom
from tests.support.files import AXIAL_STILL, BEATING, STILL, save_nifti
from tests.support.running import Result, infer
from tests.support.store import TINY

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
ORDERS = [np.column_stack(one) for one in product(permutations(range(3)), product((1, -1), repeat=3))]


@pytest.fixture
def page(browser):
    with tab(browser, offline=True) as page:
        yield page


def stored(voxels, affine, order):
    image = nib.Nifti1Image(voxels, affine).as_reoriented(order)
    return np.asarray(image.dataobj), image.affine


def assert_usual(image):
    """The phantom's RV is to the left of its LV, and it has lung above the heart and the brighter liver below."""
    lv, rv = (np.argwhere(np.abs(image[..., :3] - colour).max(axis=2) < 40) for colour in (RED, BLUE))
    (row, column), radius = lv.mean(axis=0), np.ptp(lv[:, 0]) / 2
    assert rv.mean(axis=0) - [row, column] == pytest.approx([0, -1.6 * radius], abs=0.4 * radius)
    above, below = (image[round(row + side * 1.75 * radius), round(column - 0.2 * radius), 0] for side in (-1, 1))
    assert below > above + 30


def third_tile(file):
    overlay = np.asarray(Image.open(file).convert("RGB")).astype(int)
    width = overlay.shape[1] // 5
    return overlay[: (len(overlay) - 13) // 2, 2 * width : 3 * width]


def test_every_storage_order_is_shown_from_the_apex_with_the_rv_on_the_left(tmp_path, page):
    for number, order in enumerate(ORDERS):
        for folder, voxels in (("in", TINY.image()), ("masks", TINY.mask())):
            save_nifti(tmp_path / folder / f"o{number}.nii", *stored(voxels[..., 0], TINY.world_from_voxel, order))
    run(["measure", str(tmp_path / "masks"), str(tmp_path / "out"), "--images", str(tmp_path / "in")])
    result = Result(tmp_path / "out")
    page.set_viewport_size({"width": 400, "height": 400})
    for number, order in enumerate(ORDERS):
        page.goto(f"{(result.folder / 'report.html').as_uri()}#case=o{number}&slice={2 if order[2, 1] > 0 else 7}")
        page.wait_for_selector(f"body:has(h1[title=o{number}]) #viewer[data-loaded]")
        assert_usual(pixels(page))
        assert page.locator("#panes .side").all_text_contents() == ["Sep", "Ant", "Lat", "Inf"]
        assert_usual(third_tile(result.file(f"o{number}", "overlay.png")))


@pytest.mark.parametrize("euler_deg", [(-116, 4, 40), (-130, 25, 10), (-100, -20, 65)])
@pytest.mark.parametrize("with_rv", [True, False])
def test_the_header_gives_the_sides_however_the_heart_lies(euler_deg, with_rv):
    phantom = replace(TINY, euler_deg=euler_deg, frames=1)
    mask = phantom.mask() * (with_rv | (phantom.mask() != 1))
    for order in ORDERS[::5]:
        voxels, affine = stored(mask, phantom.world_from_voxel, order)
        case = case_of(voxels, affine=affine)
        on_screen = usual_view(case).screen_from_slice @ (case.heart.world_from_voxel[:3, :2] / case.heart.pixel_mm).T
        # The phantom's RV lies on the side opposite to the one that is taken for usual.
        expected = phantom.world_from_voxel[:3, :2].T / 2.6 * [[1 if with_rv else -1], [1]]
        np.testing.assert_allclose(on_screen, expected, atol=1e-6)


def test_without_orientation_the_rv_is_on_the_left_and_the_rest_is_said_to_be_unknown():
    for order in ORDERS[:8]:
        case = case_of(
            *stored(STILL.mask(), np.diag([*STILL.spacing_mm, 1]), order)[:1], affine=np.diag([1.5, 1.7, 10, 1])
        )
        view = usual_view(case)
        turned = view.turned(case.heart.mask)
        assert ndimage.center_of_mass(turned == 1)[0] < ndimage.center_of_mass(turned == 3)[0] - 15
        assert list(view.sides) == ["Sep", "", "Lat", ""] and "unknown" in view.note


def test_the_page_and_the_overlay_follow_the_manifests_anterior_side_as_the_bullseye_does(tmp_path, page):
    for seed, letter in enumerate("AP"):
        save_nifti(tmp_path / "in" / f"{letter}.nii", TINY.image()[..., 0] + seed, np.diag([*TINY.spacing_mm, 1]))
    (tmp_path / "list.csv").write_text("case,anterior\nA,A\nP,P\n")
    result = infer(tmp_path / "in", tmp_path / "out", manifest=tmp_path / "list.csv")
    # The phantom's lung lies towards the start of its second axis, which this header calls posterior.
    for letter, step in (("P", 1), ("A", -1)):
        show(page, (result.folder / "report.html").as_uri(), f"{letter}&slice=2")
        assert page.locator("#panes .side").all_text_contents() == ["Sep", "Ant", "Lat", "Inf"]
        assert_usual(pixels(page)[::step])
        assert_usual(third_tile(result.file(letter, "overlay.png"))[::step])


def test_axial_slices_are_seen_from_the_feet():
    for order in ORDERS[::5]:
        voxels, affine = stored(AXIAL_STILL.mask(), AXIAL_STILL.world_from_voxel, order)
        case = case_of(voxels, affine=affine, view="axial")
        view = usual_view(case)
        on_screen = view.screen_from_slice @ (case.heart.world_from_voxel[:3, :2] / case.heart.pixel_mm).T
        np.testing.assert_allclose(on_screen, [[-1, 0, 0], [0, -1, 0]], atol=1e-6)
        assert list(view.sides) == ["R", "A", "L", "P"]


def long_axis_of(phantom, turn_deg, frames):
    """Give a cine through the LV's axis, stored askew, and its affine. Marks show the planes of slices 3 and 6."""
    stack = phantom.world_from_voxel
    axes = stack[:3, :3] / phantom.spacing_mm @ Rotation.from_euler("ZXZ", [turn_deg, 90, 35], degrees=True).as_matrix()
    middle = (np.array(phantom.shape) - 1) / 2 + [*np.divide(phantom.centre_mm, phantom.spacing_mm[:2]), 0]
    steps = axes * [1.3, 1.6, 8]
    affine = nib.affines.from_matvec(steps, nib.affines.apply_affine(stack, middle) - steps @ [75, 60, 0])
    places = nib.affines.apply_affine(np.linalg.solve(stack, affine), np.moveaxis(np.indices((150, 130, 1)), 0, -1))
    from_axis_mm = np.linalg.norm((places - middle)[..., :2] * phantom.spacing_mm[:2], axis=-1)
    marks = [np.exp(-((from_axis_mm - 40) ** 2 + (10 * (places[..., 2] - z)) ** 2) / 18) for z in (3, 6)]
    # The blood's brightness tells the frame.
    blood = (from_axis_mm < 8)[..., None] * np.linspace(100, 500, frames)
    return 1000 * sum(marks)[..., None] + blood, affine


@pytest.mark.parametrize("step", [1, -1])
def test_the_long_axis_has_each_slices_line_and_the_mask_where_it_cuts(tmp_path, page, step):
    image, affine = stored(BEATING.image(), BEATING.world_from_voxel, np.array([[0, 1], [1, step], [2, 1]]))
    series = [classic(image, affine, 5)]
    series += [classic(*long_axis_of(BEATING, turn_deg, 20), number) for number, turn_deg in ((2, 90), (3, 0))]
    save_dicom(tmp_path / "in" / "study", [one for images in series for one in images])
    result = infer(tmp_path / "in", tmp_path / "out")
    mask, selector = result.mask("study"), "#long-axes canvas"
    third, sixth = (3, 6) if step > 0 else (6, 3)
    show(page, (result.folder / "report.html").as_uri(), f"study&slice={third}&frames=0-4")
    assert page.locator(selector).count() == 2

    drawn = pixels(page, 0, selector)
    page.keyboard.press("c")
    plain = pixels(page, 0, selector)[..., 0]
    line = plain[:, :20].sum(axis=1).argmax()
    marks, count = ndimage.label(ndimage.median_filter(plain, 5) > 180)
    centres = np.array(ndimage.center_of_mass(marks > 0, marks, range(1, count + 1)))
    (left, right), other = np.split(centres[np.abs(centres[:, 0] - line).argsort()], 2)
    left, right = sorted([left, right], key=lambda mark: mark[1])
    pixel = 1.3 * (right[1] - left[1]) / 80
    assert [left[0], right[0]] == pytest.approx([line, line], abs=pixel)

    # The first view is the one through the RV, which is on its left.
    row = round((BEATING.shape[1] - 1) / 2 + BEATING.centre_mm[1] / BEATING.spacing_mm[1])
    labels = mask[:, ::step][:, row, third, 0]
    for value, colour in ((3, RED), (1, BLUE)):
        ends_mm = (np.flatnonzero(labels == value)[[0, -1]] + [-0.5, 0.5] - (len(labels) - 1) / 2) * 1.5 - 14
        shown = np.flatnonzero(np.abs(drawn[line, :, :3] - colour).max(axis=1) < 90)[[0, -1]] + [-0.5, 0.5]
        assert shown == pytest.approx((left[1] + right[1]) / 2 + ends_mm * pixel / 1.3, abs=pixel)

    page.locator(selector).first.click(position={"x": 30, "y": other[0, 0]})
    assert f"slice {sixth}" in captions(page)[0]
    page.click("[aria-label='Frame 5']")
    blood = [one[line + 3, round((left[1] + right[1]) / 2)] for one in (plain, pixels(page, 0, selector)[..., 0])]
    assert blood[1] / blood[0] == pytest.approx((100 + 400 * 10 / 19) / 100, rel=0.1)
