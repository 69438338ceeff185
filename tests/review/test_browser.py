import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from custom_components.io.store.case_folder import CaseFolder
from tests.reports.pages import captions, loaded, measure, pixels, show
from tests.review.readers import draw, look, needs_browser, press, rows_of
from tests.review.sessions import without_lv
from tests.support.store import TINY, VOXEL_ML, correct, holds_mask

pytestmark = needs_browser


def test_correcting_by_keyboard_reaches_the_mask_the_numbers_and_the_tables(result, session, address, page):
    model, row = result.mask("cine"), result.rows["cine"]
    ed, es = int(row["ed_frame"]), int(row["es_frame"])
    show(page, address, "cine&slice=3")
    assert page.evaluate("[...document.querySelectorAll('html, #stage')].every(n => n.scrollHeight <= n.clientHeight)")
    press(page, "2", "l", says=f"LV removed from slice 3, frame {es}. LV EF {float(row['lv_ef_pct']):.1f} → ")
    assert page.locator("#toast").bounding_box()["y"] > page.locator("#editing").bounding_box()["y"]
    corrected = without_lv(model, 3, es)
    np.testing.assert_array_equal(result.mask("cine"), corrected)
    ef_pct = 100 * (1 - (corrected[..., es] == 3).sum() / (corrected[..., ed] == 3).sum())
    assert measure(page, "lv_ef_pct") == pytest.approx(ef_pct, abs=0.051) and ef_pct > float(row["lv_ef_pct"]) + 3
    session.tables.flush()
    row = result.rows["cine"]
    assert (float(row["lv_ef_pct"]), row["mask"]) == (pytest.approx(ef_pct, abs=0.001), "corrected")

    press(page, "Shift+L", says=f"copied from frame {es - 1}")
    np.testing.assert_array_equal(result.mask("cine")[:, :, 3, es] == 3, model[:, :, 3, es - 1] == 3)
    press(page, "z", "z", says="Undone: LV removed")
    np.testing.assert_array_equal(result.mask("cine"), model)

    page.click("[aria-label='Frame 9']")
    press(page, "Shift+ArrowRight", "Shift+ArrowRight", "r", says="RV removed from slice 3, frames 9 to 1")
    corrected = result.mask("cine")
    assert np.argwhere((corrected != model).any(axis=(0, 1))).tolist() == [[3, 0], [3, 1], [3, 9]]
    page.click(f"[aria-label='Frame {es + 2}']")
    press(page, "s", says=f"Frame {es + 2} set as ES")
    page.reload()
    loaded(page)
    assert measure(page, "es_frame") == es + 2 and "corrected" in page.inner_text("#marks")
    assert measure(page, "lv_esv_ml") == pytest.approx((model[..., es + 2] == 3).sum() * VOXEL_ML, abs=0.051)

    page.click("text=Start over")
    press(page, says="Back to the original mask")
    np.testing.assert_array_equal(result.mask("cine"), model)
    assert measure(page, "es_frame") == es and holds_mask(result.folder / "cine" / "kept", corrected)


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


def test_an_edit_never_moves_ed_or_es(result, session, address, page):
    before = result.rows["cine"]
    show(page, address, f"cine&slice=3&pane=1&frames=0-{int(before['es_frame']) + 2}")
    press(page, "r", says=f"LV EF stays {float(before['lv_ef_pct']):.1f} %")
    press(page, "h", "a", "l", says="all frames")
    row = rows_of(result, session)["cine"]
    assert (row["ed_frame"], row["es_frame"]) == (before["ed_frame"], before["es_frame"])
    press(page, "z", says="Undone")
    row = rows_of(result, session)["cine"]
    assert (row["es_frame"], row["lv_ef_pct"]) == (before["es_frame"], before["lv_ef_pct"])
    assert "changes no EF" in row["message"]


def hesitate(result, case, z, **fields):
    """Give a case the record of a network that was unsure of the LV in a slice."""
    stored, point_mm = CaseFolder(result.folder, case), (TINY.world_from_voxel @ [0, 0, z or 0, 1])[:3].tolist()
    record = stored.record()
    unsure = [{"frame": 0, "value": 3, "area_mm2": 900, "point_mm": point_mm}] if z else []
    stored.save(replace(record, unsure=unsure, result=replace(record.result, revision="other"), **fields))


def test_a_networks_flag_goes_with_its_slice_or_with_a_verdict_and_not_with_a_dab(result, session, address, page):
    base = int(np.flatnonzero((result.mask("p_ES") == 3).any(axis=(0, 1)))[0])
    hesitate(result, "p_ES", base, confidence=[0.3])
    show(page, address, f"p&slice={base}")
    assert "raised no flag" not in page.inner_text("#flags")
    page.click("text=ES: The network is unsure of this mask")
    assert "Right image" in page.inner_text("#target")
    press(page, "b", "]", "]", "]")
    corner = page.locator("#panes canvas").nth(1).bounding_box()
    draw(page, [(corner["x"] + corner["width"] - 25, corner["y"] + corner["height"] / 2 - 160)])
    flags = page.inner_text("#flags")
    assert "unsure of this mask" in flags and f"slice {base}" in flags
    press(page, "z", "l", says="LV removed")
    row = rows_of(result, session)["p_ES"]
    assert (row["status"], row["confidence"]) == ("check", "") and f"slice {base}" not in row["message"]
    look(page)
    press(page, "Enter", says="accepted")
    assert rows_of(result, session)["p_ES"]["status"] == "ok"


def test_a_flag_that_both_halves_raise_is_shown_once(result, address, page):
    for case in ("p_ED", "p_ES"):
        hesitate(result, case, None, confidence=[0.3])
    show(page, address, "p")
    (text,) = page.locator("#flags .flag", has_text="unsure of this mask").all_text_contents()
    assert text.startswith("ED and ES: The network is unsure")


def test_a_flag_leads_to_its_slice_and_frame_and_the_case_prints_on_one_page(result, address, page):
    correct(result.file("cine"), np.s_[:, :, 4, 0])
    show(page, address, "cine")
    page.locator("#flags .link", has_text="slice 4").first.click()
    assert captions(page)[0] == "EDslice 4 · frame 0"
    assert "4" in page.locator("#slices .flagged").all_text_contents()
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1


def test_it_asks_for_images_that_have_moved(result, tmp_path, session, address, page):
    shutil.move(tmp_path / "in", tmp_path / "Zzyzx")
    (tmp_path / "Zzyzx" / "lone.nii").rename(tmp_path / "Zzyzx" / "renamed.nii")
    show(page, address, "lone&slice=4")
    assert np.median(pixels(page)[150:-150, 350:-350, 0]) == 0
    page.fill("#place", "~scans/a")
    press(page, "Enter", says="There is no file or folder ~scans")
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
