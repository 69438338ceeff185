import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from custom_components.review.server import serving
from tests.reports.pages import CHROMIUM, captions, loaded, measure, pixels, show, tab
from tests.review.sessions import session_of, without_lv
from tests.support.files import STILL, enhanced, save_nifti
from tests.support.running import infer
from tests.support.store import VOXEL_ML, correct, holds_mask

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
expect.set_options(timeout=20_000)


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page


@pytest.fixture
def session(result):
    with session_of(result.folder) as session:
        yield session


@pytest.fixture
def address(session):
    with serving(session) as address:
        yield address


def press(page, *keys, says=None):
    for key in keys:
        page.keyboard.press(key)
    if says:
        expect(page.locator("#toast")).to_contain_text(says)


def test_mending_by_keyboard_reaches_the_mask_the_numbers_and_the_tables(result, session, address, page):
    model, row = result.mask("cine"), result.rows["cine"]
    ed, es = int(row["ed_frame"]), int(row["es_frame"])
    show(page, address, "cine&slice=3")
    assert page.evaluate("[...document.querySelectorAll('html, #stage')].every(n => n.scrollHeight <= n.clientHeight)")
    press(page, "2", "l", says=f"LV out of slice 3, frame {es}")
    mended = without_lv(model, 3, es)
    np.testing.assert_array_equal(result.mask("cine"), mended)
    ef_pct = 100 * (1 - (mended[..., es] == 3).sum() / (mended[..., ed] == 3).sum())
    assert measure(page, "lv_ef_pct") == pytest.approx(ef_pct, abs=0.051) and ef_pct > float(row["lv_ef_pct"]) + 3
    session.tables.flush()
    row = result.rows["cine"]
    assert (float(row["lv_ef_pct"]), row["mask"]) == (pytest.approx(ef_pct, abs=0.001), "corrected")

    press(page, "Shift+L", says=f"copied from frame {es - 1}")
    np.testing.assert_array_equal(result.mask("cine")[:, :, 3, es] == 3, model[:, :, 3, es - 1] == 3)
    press(page, "z", "z", says="Undone: LV out")
    np.testing.assert_array_equal(result.mask("cine"), model)

    page.click("[aria-label='Frame 9']")
    press(page, "Shift+ArrowRight", "Shift+ArrowRight", "r", says="RV out of slice 3, frames 9 to 1")
    mended = result.mask("cine")
    assert np.argwhere((mended != model).any(axis=(0, 1))).tolist() == [[3, 0], [3, 1], [3, 9]]
    page.click(f"[aria-label='Frame {es + 2}']")
    press(page, "s", says=f"Frame {es + 2} as ES")
    page.reload()
    loaded(page)
    assert measure(page, "es_frame") == es + 2 and "corrected" in page.inner_text("#marks")
    assert measure(page, "lv_esv_ml") == pytest.approx((model[..., es + 2] == 3).sum() * VOXEL_ML, abs=0.051)

    page.click("text=Model's mask")
    press(page, says="Back to the model's mask")
    np.testing.assert_array_equal(result.mask("cine"), model)
    assert measure(page, "es_frame") == es and holds_mask(result.folder / "cine" / "kept", mended)


def test_the_eraser_and_the_brush_act_under_the_pointer(result, address, page):
    model = result.mask("lone")
    show(page, address, "lone&slice=4")
    image, corner = pixels(page), page.locator("#panes canvas").bounding_box()
    y, x = np.argwhere((image[..., 0] > 200) & (image[..., 1] < 110)).mean(axis=0) + np.array(
        [corner["y"], corner["x"]]
    )
    press(page, "e")
    page.mouse.move(x - 15, y)
    page.mouse.down()
    page.mouse.move(x + 15, y, steps=3)
    page.mouse.up()
    press(page, says="Eraser in slice 4")
    erased = np.argwhere(result.mask("lone") != model)
    assert len(erased) > 4 and set(model[*erased.T]) == {3}
    assert erased.mean(axis=0) == pytest.approx([*np.argwhere(model[:, :, 4] == 3).mean(axis=0), 4], abs=1)
    press(page, "b", "b", "Alt+ArrowUp", "q", says="Brush in slice 4")
    assert 0 < ((result.mask("lone") == 2) & (model == 3)).sum() < 10


def test_verdicts_go_on_to_the_next_case_and_lapse_with_the_mask(result, session, address, page):
    note = "<img src=x onerror=alert(1)> é"
    show(page, address + "#sort=name")
    press(page, "Enter")
    loaded(page)
    press(page, "Enter", says="cine is accepted")
    loaded(page)
    press(page, "o")
    page.keyboard.type(note)
    press(page, "Enter", "x", says="lone is rejected")
    loaded(page)
    press(page, "Enter", says="p is accepted. It was the last")
    session.tables.flush()
    reviews = {name: (row["review"], row["review_note"]) for name, row in result.rows.items()}
    assert reviews == {"lone": ("rejected", note), **dict.fromkeys(["cine", "p_ED", "p_ES"], ("accepted", ""))}

    page.click("[aria-label='Slice 3']")
    press(page, "2", "l", says="LV out of slice 3")
    session.tables.flush()
    assert [result.rows[name]["review"] for name in ("p_ED", "p_ES")] == ["accepted", ""]
    assert measure(page, "lv_ef_pct") == pytest.approx(float(result.rows["p_ED"]["lv_ef_pct"]), abs=0.051)
    press(page, "Escape")
    assert page.locator("#cohort td:nth-child(3)").all_text_contents() == ["accepted", "rejected", "corrected"]
    assert note in page.inner_text("#cohort") and page.locator("img").count() == 0


def test_a_flag_leads_to_its_slice_and_frame_and_the_case_prints_on_one_page(result, address, page):
    correct(result.file("cine"), np.s_[:, :, 4, 0])
    show(page, address, "cine")
    page.locator("#flags .link", has_text="slice 4").first.click()
    assert captions(page)[0] == "EDslice 4 · frame 0"
    assert "4" in page.locator("#slices .flagged").all_text_contents()
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1


def test_a_stale_tab_overwrites_nothing_and_catches_up(result, address, browser, page):
    model = result.mask("lone")
    page.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    show(page, address, "lone&slice=3")
    with tab(browser) as other:
        show(other, address, "lone&slice=4")
        press(other, "l", says="Saved")
        press(page, "Enter", says="changed elsewhere")
        assert not result.file("lone", "review.json").exists()
        press(page, "l", says="Saved")
        press(other, says="changed elsewhere")
        assert measure(other, "lv_ml") == measure(page, "lv_ml")
    np.testing.assert_array_equal(result.mask("lone"), without_lv(model, [3, 4]))


def test_it_asks_for_images_that_have_moved(result, tmp_path, session, address, page):
    shutil.move(tmp_path / "in", tmp_path / "Zzyzx")
    (tmp_path / "Zzyzx" / "lone.nii").rename(tmp_path / "Zzyzx" / "renamed.nii")
    show(page, address, "lone&slice=4")
    assert np.median(pixels(page)[150:-150, 350:-350, 0]) == 0
    page.fill("#place", str(tmp_path / "Zzyzx" / "cine.nii"))
    press(page, "Enter", says="No image in")
    page.fill("#place", str(tmp_path / "Zzyzx"))
    press(page, "Enter")
    page.wait_for_selector("#place", state="detached")
    loaded(page)
    assert np.median(pixels(page)[150:-150, 350:-350, 0]) > 30
    overlay = result.file("lone", "overlay.png").read_bytes()
    press(page, "l", says="Saved")
    page.wait_for_selector("#pictures img:not([src$='version='])")
    assert result.file("lone", "overlay.png").read_bytes() != overlay
    assert b"Zzyzx" not in result.file("lone", "record.json").read_bytes()


def test_both_pages_show_the_scar_its_share_and_its_bullseye(tmp_path, page):
    source = save_nifti(tmp_path / "a.nii", enhanced()[0], STILL.world_from_voxel)
    result = infer(source, tmp_path / "out", bundle="lge_scar")
    with session_of(result.folder) as session, serving(session) as address:
        for url in (address, (result.folder / "report.html").as_uri()):
            show(page, url, "a&slice=3")
            assert measure(page, "scar_pct") == pytest.approx(float(result.row["scar_pct"]), abs=0.051)
            assert page.locator('#pictures [data-name="bullseye.png"]').count() == 1
            page.select_option("#map", "")
            plain = pixels(page)
            page.select_option("#map", "scar")
            page.wait_for_selector(".legend i")
            loaded(page)
            assert (plain[..., 2] - pixels(page)[..., 2] > 40).sum() > 500
