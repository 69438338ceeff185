import re
import shutil

import numpy as np
import pytest

from custom_components import Column, Flag
from custom_components.io.store.record import Details, Record, Review
from custom_components.reports.page import write_page
from custom_components.reports.row import Row
from custom_components.writers import sheets
from custom_components.writers.page_data import read_page_data
from tests.reports.pages import CHROMIUM, captions, loaded, measure, pixels, show, tab
from tests.support.cases import analysis, pair_of, row_of
from tests.support.files import AXIAL_STILL, STILL, save_nifti
from tests.support.running import AXIAL, infer
from tests.support.store import TINY, correct, save_stack

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
ODD_NAME = '<b>a #1 "100%"'


@pytest.fixture
def page(browser):
    with tab(browser, offline=True) as page:
        yield page


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    save_nifti(root / "in" / f"{ODD_NAME}.nii", TINY.image(), TINY.world_from_voxel)
    save_nifti(root / "in" / "cine.nii", TINY.image() + 1, TINY.world_from_voxel)
    save_stack(root / "in" / "p_ED.nii")
    save_stack(root / "in" / "p_ES.nii", frame=4)
    (root / "in" / "=1+1.nii").write_text("<i>")
    return infer(root / "in", root / "out")


def address(result):
    return (result.folder / "report.html").as_uri()


def column(page, number):
    return page.locator(f"#cohort tbody td:nth-child({number})").all_text_contents()


def report(folder, rows, columns=(), notes=(), group_by=None):
    write_page(folder / "report.html", rows, [*analysis().columns, *columns], analysis().labels, notes, {}, group_by)
    return (folder / "report.html").as_uri()


def red_span(image):
    """The width and the height that the LV's contour covers."""
    rows, columns = np.nonzero((image[..., 0] > 200) & (image[..., 1] < 110))
    return np.ptp(columns), np.ptp(rows)


def test_names_stay_text_and_a_case_is_loaded_only_when_shown(result, page):
    requests = []
    page.on("request", lambda request: request.url.startswith("file") and requests.append(request.url))
    show(page, address(result))
    assert column(page, 1)[0] == "=1+1" and set(column(page, 1)) == {"=1+1", ODD_NAME, "cine", "p"}
    assert requests == [address(result)]
    page.click("#cohort tbody tr:first-child")
    assert result.rows["'=1+1"]["message"] in page.inner_text("#flags")
    page.go_back()
    page.get_by_role("link", name=ODD_NAME).click()
    loaded(page)
    page.wait_for_function("document.images.length && [...document.images].every(image => image.naturalWidth > 100)")
    assert page.inner_text("h1") == ODD_NAME and page.locator("b").count() == 0
    assert not any("/cine/" in url for url in requests)


def test_a_cine_opens_on_its_base_and_shows_any_slice_and_frame(result, page):
    row, mask = result.rows["cine"], result.mask("cine")
    base = np.flatnonzero((mask == 3).any(axis=(0, 1, 3)))[0]
    show(page, address(result), "cine")
    assert captions(page) == [f"{name}slice {base} · frame {row[f'{name.lower()}_frame']}" for name in ("ED", "ES")]
    assert measure(page, "lv_ef_pct") == pytest.approx(float(row["lv_ef_pct"]), abs=0.051)
    page.click("[aria-label='Slice 4']")
    page.click("[aria-label='Frame 2']")
    lv_ml = (mask[:, :, 4, 2] == 3).sum() * np.prod(TINY.spacing_mm) / 1000
    assert f"LV {lv_ml:.0f}" in page.locator(".readout").nth(1).text_content()
    outlined = pixels(page)
    assert min(outlined.shape[:2]) > 450 and min(red_span(outlined)) > 80
    page.keyboard.press("c")
    plain = pixels(page)
    assert np.ptp(plain[:-40, :, :3], axis=2).max() == 0
    # The contour lies on the bright blood, and is not mirrored or shifted off it.
    middle = np.argwhere((outlined[..., 0] > 200) & (outlined[..., 1] < 110)).mean(axis=0).astype(int)
    assert plain[*middle, 0] > 150
    page.keyboard.press(".")
    assert pixels(page)[..., 0].mean() > plain[..., 0].mean() + 3
    page.keyboard.press(" ")
    page.wait_for_function("document.querySelector('#panes figcaption').textContent.includes('frame 7')")
    page.keyboard.press(" ")
    paused = captions(page)
    page.wait_for_timeout(250)
    assert captions(page) == paused


def test_a_long_cine_whose_frames_lie_side_by_side_looks_the_same(result, tmp_path, page, monkeypatch):
    monkeypatch.setattr(sheets, "_TALLEST_PX", 120)
    wide, images = infer(result.folder.parent / "in" / "cine.nii", tmp_path), []
    assert read_page_data(wide.file("cine", "view.js"))["columns"] > 2
    for one in (result, wide):
        show(page, address(one), "cine&slice=4&frames=5-9")
        images.append(np.hstack([pixels(page, pane) for pane in (0, 1)]))
    assert np.percentile(np.abs(images[0] - images[1]), 99) < 15


def test_reload_and_back_keep_the_view(result, page):
    show(page, address(result))
    page.fill("#filter", "cine")
    page.keyboard.press("Enter")
    loaded(page)
    for key in ("ArrowDown", "ArrowDown", "2", "ArrowRight"):
        page.keyboard.press(key)
    before = captions(page)
    page.wait_for_url(re.compile("frames="))
    page.reload()
    loaded(page)
    assert captions(page) == before and "ES" not in before[1]
    page.go_back()
    assert column(page, 1) == ["cine"] and page.input_value("#filter") == "cine"


def test_a_pair_is_one_subject_at_one_scale(result, page):
    show(page, address(result), "p_ES")
    page.click("[aria-label='Slice 4']")
    assert captions(page) == ["EDslice 4 · p_ED", "ESslice 4 · p_ES"]
    drawn = [np.prod(red_span(pixels(page, pane))) for pane in (0, 1)]
    areas = [(result.mask(name)[:, :, 4] == 3).sum() for name in ("p_ED", "p_ES")]
    assert drawn[1] / drawn[0] == pytest.approx(areas[1] / areas[0], abs=0.1) and areas[1] < 0.75 * areas[0]


def test_a_case_prints_alone_on_one_page(result, page):
    show(page, address(result), "cine")
    pdf = page.pdf(format="Letter")
    assert len(re.findall(rb"/Type\s*/Page\b", pdf)) == 1 and pdf.count(b"/Subtype /Image") > 20
    page.emulate_media(media="print")
    text = page.inner_text("body")
    assert re.search(r"^cine\b.*LV EF.*Segmented on 20\d\d-\d\d-\d\d by sax_segmentation, release 0\.", text, re.S)
    assert "Next" not in text and "p_ED" not in text


def test_a_second_run_changes_no_byte_and_a_correction_changes_only_the_contours(result, tmp_path):
    root = shutil.copytree(result.folder.parent, tmp_path / "copy")
    again = infer(root / "in", root / "out")
    files = [again.folder / "report.html", again.file("cine", "view.js"), again.file("cine", "contours.js")]
    before = [file.read_bytes() for file in files]
    infer(root / "in", root / "out")
    assert [file.read_bytes() for file in files] == before
    correct(again.file("cine"), np.s_[:, :, 3])
    shutil.rmtree(root / "in")
    save_stack(root / "other" / "new.nii", 5)
    infer(root / "other", root / "out")
    assert [file.read_bytes() == old for file, old in zip(files, before, strict=True)] == [False, True, False]


def test_an_evaluation_shows_the_reference_its_worst_slice_and_the_uncertainty(tmp_path, page):
    reference = TINY.mask()[..., :1]
    reference[:, :, 5] = np.roll(reference[:, :, 5], 8, axis=0)
    save_stack(tmp_path / "in" / "a.nii")
    save_nifti(tmp_path / "in" / "a_gt.nii", reference, TINY.world_from_voxel)
    result = infer(tmp_path / "in", tmp_path / "out", "evaluate", bundle="bayeseg", split="all")
    show(page, address(result))
    dice = page.locator("#cohort th", has_text="Dice").bounding_box()
    assert dice["x"] + dice["width"] < 1280 and "scores in metrics.csv" in page.inner_text("#top")
    show(page, address(result), "source_a")
    page.click("text=Furthest from the reference")
    assert captions(page) == ["slice 5"]
    with_reference = pixels(page)
    page.keyboard.press("t")
    without = pixels(page)
    assert (with_reference != without).any(axis=2).sum() > 500
    page.select_option("#map", "uncertainty")
    page.wait_for_selector(".legend i")
    loaded(page)
    assert (pixels(page)[..., 0] - without[..., 0] > 40).sum() > 500
    page.click("text=Summary")
    page.wait_for_function("[...document.images].filter(image => image.naturalWidth).length >= 3")


def test_an_axial_case_shows_its_reslice_and_names_no_base(tmp_path, page):
    save_nifti(tmp_path / "a.nii", AXIAL_STILL.image(), AXIAL_STILL.world_from_voxel)
    result = infer(tmp_path / "a.nii", tmp_path / "out", bundle=AXIAL)
    show(page, address(result), "a")
    assert "base" not in page.inner_text("#slices")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
    page.click("text=Short-axis reslice")
    page.wait_for_selector("dialog canvas")
    assert page.locator("dialog canvas").count() > 7 and pixels(page, 4, "dialog canvas")[..., 0].std() > 20


def test_two_thousand_cases_sort_and_filter_with_the_flagged_first(tmp_path, page):
    values = [{"lv_ef_pct": number * 7 % 2000} for number in range(1, 2000)]
    rows = [Row(f"c{n}", Record(), one, [] if n % 200 else [Flag("?")]) for n, one in enumerate(values, 1)]
    rows += [Row("y", Record(), missing=True), Row("z", Record(), failure="!")]
    rows[5].older = True
    show(page, report(tmp_path, rows, notes=["Left out <u>3</u> files."]))
    assert column(page, 2)[:12] == ["failed", "missing", *["check"] * 9, "ok"]
    assert "1 not segmented yet" in page.inner_text("#tally") and "mixes weights" in page.inner_text("#list")
    assert page.text_content("#list li") == "Left out <u>3</u> files."
    for expected in (range(1, 101), range(1999, 1899, -1)):
        page.locator(".scroller").evaluate("node => node.scrollTop = 900")
        page.click("text=LV EF")
        assert column(page, 4)[:100] == [f"{value}.0" for value in expected]
        assert page.locator(".scroller").evaluate("node => node.scrollTop") == 0
    page.locator(".scroller").evaluate("node => node.scrollTop = node.scrollHeight")
    page.wait_for_selector("#cohort tbody tr:nth-child(200)")
    page.fill("#filter", "check")
    for _ in range(9):
        page.keyboard.press("Tab")
    assert len(column(page, 1)) == 9 and "case=" not in page.url


def test_the_summary_groups_any_measure_and_counts_a_pair_once(tmp_path, page):
    def row(name, site, value, **fields):
        return Row(name, Record(details=Details(columns={"site": site})), {"own_mm": value}, **fields)

    pair = pair_of(row_of(STILL.mask()), row_of(STILL.mask() * (np.arange(10) > 3)[:, None].astype(np.uint8)))
    for one in pair:
        one.values["own_mm"], one.record.details.columns = 9.0, {"site": "<b>"}
    rows = [row("a", "north", 1.0), row("b", "north", 3.0), row("c", "north", 50.0, review=Review(verdict="rejected"))]
    show(page, report(tmp_path, [*rows, *pair], [Column("own_mm", "Own", "mm", 2)], group_by="site") + "#view=summary")
    assert page.locator("#groups thead th").all_text_contents()[1:] == ["All n = 3", "<b> n = 1", "north n = 2"]
    assert page.locator("[data-key=own_mm] td").all_text_contents() == ["4.33 ± 4.16", "9.00", "2.00 ± 1.41"]
    page.select_option("#by", label="nothing")
    page.reload()
    assert page.locator("#groups thead th").all_text_contents()[1:] == ["All n = 3"]
    page.click("[data-key=own_mm] button")
    page.locator("svg[aria-label=Own] circle", has_text="b").click()
    assert page.inner_text("h1") == "b" and measure(page, "own_mm") == 3
