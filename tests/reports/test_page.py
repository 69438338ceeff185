import csv
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from custom_components import Column, Flag
from custom_components.io.store.record import Details, Record, Review
from custom_components.reports.page import REPORT_ASSETS, render_page, write_page
from custom_components.reports.page_content import cohort_content
from custom_components.reports.row import Row
from custom_components.writers import sheets
from custom_components.writers.page_data import read_page_data
from tests.reports.pages import BLUE, CHROMIUM, RED, captions, contour, loaded, measure, pixels, show, tab
from tests.support.cases import analysis, pair_of, row_of
from tests.support.files import AXIAL_STILL, STILL, save_nifti
from tests.support.running import AXIAL, infer
from tests.support.store import TINY, correct, lv_ml, save_stack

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
    slice_ml = (mask[:, :, 4, 2] == 3).sum() * np.prod(TINY.spacing_mm) / 1000
    assert f"LV {slice_ml:.0f}" in page.locator(".readout").nth(1).text_content()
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


def test_a_pair_prints_its_bullseyes_once_and_a_long_cell_of_the_manifest_whole(result, tmp_path, page):
    root, remark = shutil.copytree(result.folder.parent, tmp_path / "copy"), "imaged twice after a long pause " * 3
    (root / "list.csv").write_text(f"case,history\np_ED,{remark}\np_ES,{remark}\n")
    show(page, address(infer(root / "in", root / "out", manifest=root / "list.csv")), "p")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
    page.set_viewport_size({"width": 725, "height": 965})
    page.emulate_media(media="print")
    (bullseyes,) = page.locator("#pictures img:visible").all()
    assert bullseyes.bounding_box()["height"] > 150
    name, cell = (page.locator(f"#measures .texts {part}").bounding_box() for part in ("dt", "dd"))
    assert name["height"] < 20 and cell["x"] + cell["width"] <= 725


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
    assert dice["x"] + dice["width"] < 1280 and "metrics.csv" in page.inner_text("#top")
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


def test_an_evaluation_leads_with_its_agreement_and_says_where_the_reference_is_empty(tmp_path, page):
    reference = TINY.mask()
    reference[:, :, 2] = 0
    for name, frame in (("ED", 0), ("ES", 4)):
        save_stack(tmp_path / "in" / f"a_{name}.nii", frame=frame)
        save_nifti(tmp_path / "in" / f"a_{name}_gt.nii", reference[..., frame], TINY.world_from_voxel)
    result = infer(tmp_path / "in", tmp_path / "out", "evaluate", split="all")
    scores = [line for line in result.table("metrics.csv") if line["structure"] == "lv"]
    lv_dice = np.mean([float(line["dice"]) for line in scores])
    show(page, address(result))
    assert f"Dice LV {lv_dice:.3f}" in page.inner_text("#agreement")
    page.click("#agreement a")
    loaded(page)
    page.click("text=Furthest from the reference: slice 2 (ED), which it leaves empty")
    assert page.locator(".notice").first.inner_text() == "The reference has no contour here."
    assert "Reference" in page.inner_text("#key")
    assert measure(page, "dice_lv") == pytest.approx(lv_dice, abs=0.001)
    edv_ml, esv_ml = (lv_ml(reference[..., frame]) for frame in (0, 4))
    for key, value in (("lv_edv_ml", edv_ml), ("lv_ef_pct", 100 * (1 - esv_ml / edv_ml))):
        assert float(page.text_content(f"#measures [data-key={key}] .beside")) == pytest.approx(value, abs=0.051)


def test_an_axial_case_shows_its_reslice_and_names_no_base(tmp_path, page):
    save_nifti(tmp_path / "a.nii", AXIAL_STILL.image(), AXIAL_STILL.world_from_voxel)
    result = infer(tmp_path / "a.nii", tmp_path / "out", bundle=AXIAL)
    show(page, address(result), "a")
    assert "base" not in page.inner_text("#slices")
    assert "thickest wall" in page.inner_text("#measures") and "_mm" not in page.inner_text("#measures")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
    page.click("text=Short-axis reslice")
    page.wait_for_selector("text=Back to the axial slices")
    loaded(page)
    lv, rv = contour(page, RED), contour(page, BLUE)
    assert np.ptp(lv[:, 0]) == pytest.approx(np.ptp(lv[:, 1]), rel=0.15) and rv[:, 0].mean() < lv[:, 0].min()
    assert pixels(page)[*lv.mean(axis=0).astype(int)[::-1], 0] > 150


def test_two_thousand_cases_sort_and_filter_with_the_flagged_first(tmp_path, page):
    values = [{"lv_ef_pct": number * 7 % 2000} for number in range(1, 2000)]
    rows = [Row(f"c{n}", Record(), one, [] if n % 200 else [Flag("?")]) for n, one in enumerate(values, 1)]
    rows += [Row("y", Record(), missing="Not yet."), Row("z", Record(), failure="!")]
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


@pytest.fixture
def four_arms(tmp_path):
    arms = [f"={letter} patients with reduced ejection fraction after infarction" for letter in "ABCD"]
    details = [Details(columns={"arm": arm}) for arm in arms * 2]
    rows = [
        Row(f"s{n}", Record(details=one), {"lv_ef_pct": 20.0 + n, "lv_edv_ml": 150.0}) for n, one in enumerate(details)
    ]
    return report(tmp_path, rows, group_by="arm") + "#view=summary"


def test_the_summary_can_be_saved(four_arms, page):
    show(page, four_arms)
    saved = []
    for name in ("Save table", "Save the plot of LV EF"):
        with page.expect_download() as download:
            page.get_by_role("button", name=name).click()
        saved.append(download.value.path().read_text(encoding="utf-8-sig"))
    lines = [line for line in csv.DictReader(saved[0].splitlines()) if line["measure"] == "lv_ef_pct"]
    assert [(line["group"][:3], line["n"], line["mean"]) for line in lines[:2]] == [
        ("All", "8", "23.5"),
        ("'=A", "2", "22.0"),
    ]
    assert len(ElementTree.fromstring(saved[1]).findall("{*}circle")) == 8


def test_four_long_group_names_print_whole(four_arms, page):
    show(page, four_arms)
    page.set_viewport_size({"width": 700, "height": 965})
    page.emulate_media(media="print")
    last = page.locator("#groups thead th").last.bounding_box()
    assert last["x"] + last["width"] <= 700 and last["width"] > 70


def test_on_a_phone_a_stranger_is_told_what_it_is_and_sees_the_numbers(result, four_arms, browser):
    def shows(selector):
        box = page.locator(selector).first.bounding_box()
        fits = page.evaluate("document.documentElement.scrollWidth") <= 390
        return fits and box["x"] + box["width"] <= 390 and box["y"] + box["height"] <= 800

    with tab(browser, 390) as page:
        show(page, address(result))
        assert "automatic" in page.inner_text("h1") and "patient's health" in page.inner_text("#introduction")
        assert shows("#cohort .badge")
        show(page, address(result), "cine")
        assert shows("#headlines [data-key=lv_ef_pct]") and shows("#about") and shows("#panes canvas")
        show(page, four_arms)
        assert shows("#groups td.number")


def test_measures_are_grouped_each_once_and_a_click_filters_by_status_or_kind(result, page):
    show(page, address(result))
    for chip, names in (("1 failed", ["=1+1"]), ("1 ED and ES pair", ["p"])):
        page.get_by_role("button", name=chip).click()
        assert column(page, 1) == names
        page.get_by_role("button", name=chip).click()
    show(page, address(result), "cine")
    groups = {
        section.locator("h3").inner_text(): section.locator("[data-key]").evaluate_all(
            "all => all.map(n => n.dataset.key)"
        )
        for section in page.locator("#measures section").all()
    }
    assert list(groups) == ["Left ventricle", "Right ventricle", "LV, counting papillary muscles as wall", "Scan"]
    assert {"lv_ef_pct", "lv_mass_g"} < set(groups["Left ventricle"]) and "lv_ml" not in groups["Left ventricle"]
    assert all(key.startswith("rv_") for key in groups["Right ventricle"])


def test_a_value_outside_its_range_is_marked_and_is_no_flag(tmp_path, page):
    rows = [Row(name, Record(), {"lv_ef_pct": 20.0, "rv_ef_pct": 55.0}) for name in ("adult", "child")]
    content = cohort_content(rows, analysis().columns, analysis().labels, [], {})
    adult, child = content["subjects"]
    adult |= {"ranges": {"lv_ef_pct": [51, 76], "rv_ef_pct": [44, 68]}, "outside_range": ["lv_ef_pct"]}
    child |= {"no_range": "There are no ranges for children."}
    (tmp_path / "a.html").write_text(render_page("", content, REPORT_ASSETS), encoding="utf-8")
    show(page, (tmp_path / "a.html").as_uri())
    assert page.locator("#cohort .below").all_text_contents() == ["20.0"] and column(page, 2) == ["ok", "ok"]
    page.click("text=adult")
    assert page.locator("#measures dl .beside").all_text_contents() == ["51\u201376", "44\u201368"]
    assert page.locator("#measures .out-of-range").all_text_contents() == ["20.0"]
    page.keyboard.press("n")
    assert "no ranges for children" in page.inner_text("#measures")
