"""Nothing by surprise: verdicts, notes, undo, and what happens elsewhere meanwhile."""

import errno
import json
import os
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from custom_components.io import files
from custom_components.review.server import serving
from tests.reports.pages import captions, loaded, measure, pixels, show, tab
from tests.review.readers import look, needs_browser, press, rows_of
from tests.review.sessions import do, without_lv
from tests.support.store import correct, everything_in, lv_ml

pytestmark = needs_browser


def reviews(result, session):
    return {name: row["review"] for name, row in rows_of(result, session).items() if row["review"]}


def test_verdicts_go_on_to_the_next_case(result, session, address, page):
    note = "<img src=x onerror=alert(1)> é"
    show(page, address + "#sort=name")
    press(page, "Enter")
    look(page)
    press(page, "Enter", says="cine is accepted")
    look(page)
    press(page, "o")
    page.keyboard.type(note)
    press(page, "Escape", "x", says="lone is rejected")
    look(page)
    press(page, "Enter", says="p is accepted. It was the last")
    assert reviews(result, session) == {"lone": "rejected", **dict.fromkeys(["cine", "p_ED", "p_ES"], "accepted")}
    assert result.rows["lone"]["review_note"] == note
    press(page, "Escape")
    assert note in page.inner_text("#cohort") and page.locator("img").count() == 0
    page.get_by_role("button", name="1 rejected").click()
    assert page.locator("#cohort .name").all_text_contents() == ["lone"]


def test_an_acceptance_lapses_aloud_with_another_es_and_returns_with_undo(result, session, address, page):
    do(session, "cine", "judge", verdict="accepted")
    show(page, address, "cine&pane=1")
    press(page, "ArrowRight", "s", says="no longer accepted")
    row = rows_of(result, session)["cine"]
    assert row["review"] == "" and "was accepted, but its numbers have changed" in row["message"]
    assert "lapsed" in page.inner_text("#marks")
    press(page, "z", says="Undone")
    assert reviews(result, session) == {"cine": "accepted"}


def test_correcting_half_of_a_pair_ends_the_acceptance_of_both(result, session, address, page):
    show(page, address, "p&slice=3")
    look(page)
    press(page, "Enter", says="is accepted")
    show(page, address, "p&slice=3")
    press(page, "2", "l", says="no longer accepted")
    assert reviews(result, session) == {}
    assert measure(page, "lv_ef_pct") == pytest.approx(float(result.rows["p_ED"]["lv_ef_pct"]), abs=0.051)


def test_a_note_and_a_rejection_outlast_a_correction(result, session, address, page):
    do(session, "lone", "judge", verdict="rejected", note="motion")
    show(page, address, "lone&slice=3")
    press(page, "l", says="Saved")
    row = rows_of(result, session)["lone"]
    assert (row["mask"], row["review"], row["review_note"]) == ("corrected", "rejected", "motion")


def test_enter_on_next_twice_accepts_nothing(result, session, address, page):
    show(page, address, "cine&sort=name")
    page.focus("#next")
    for _ in range(3):
        press(page, "Enter")
        look(page)
    assert page.inner_text("h1") == "p" and reviews(result, session) == {}


def test_a_double_click_or_a_second_enter_accepts_one_case_and_undo_takes_it_back(result, session, address, page):
    show(page, address, "cine&sort=name")
    look(page)
    page.click("#verdict .accepted")
    expect(page.locator("h1")).to_have_text("lone")
    look(page)
    page.locator("#verdict .accepted").dispatch_event("click", {"detail": 2})
    assert reviews(result, session) == {"cine": "accepted"}
    page.route("**/sheet?case=p_E*", lambda route: None)
    press(page, "Enter", says="lone is accepted")
    page.wait_for_selector("#verdict")
    press(page, "Enter", says="look at its images first")
    assert reviews(result, session) == {"cine": "accepted", "lone": "accepted"}
    press(page, "z", says="Undone: Accepted")
    assert page.inner_text("h1") == "lone" and reviews(result, session) == {"cine": "accepted"}


def test_typing_never_edits(result, session, address, page):
    model = result.mask("lone")
    show(page, address, "lone&slice=3")
    press(page, "o")
    page.keyboard.type("see\n later lr x")
    press(page, "Escape", "/")
    page.keyboard.type("lone")
    assert page.input_value("#filter") == "lone"
    expect(page.locator("#cohort")).to_contain_text("see later lr x")
    assert reviews(result, session) == {}
    np.testing.assert_array_equal(result.mask("lone"), model)


def test_a_note_that_is_begun_before_the_images_come_stays_a_note(result, session, address, page):
    model, held = result.mask("lone"), []
    page.route("**/case?*", lambda route: held.append(route))
    with page.expect_request("**/case?*"):
        page.goto(f"{address}#case=lone&slice=3")
    page.keyboard.type("osmal")
    held[0].continue_()
    loaded(page)
    page.keyboard.type("l rv\n")
    press(page, says="Note saved")
    assert rows_of(result, session)["lone"]["review_note"] == "small rv"
    np.testing.assert_array_equal(result.mask("lone"), model)


def test_a_pair_has_one_history_whatever_else_was_opened(result, address, page, monkeypatch):
    monkeypatch.setattr("custom_components.review.session._OPEN_CASES", 2)
    ed, es = result.mask("p_ED"), result.mask("p_ES")
    show(page, address, "p&slice=3")
    press(page, "l", "2", "l", says="of p_ES")
    for case in ("cine", "lone", "p"):
        show(page, address, case)
    press(page, "z", says="Undone: LV removed from slice 3 of p_ES")
    np.testing.assert_array_equal(result.mask("p_ES"), es)
    np.testing.assert_array_equal(result.mask("p_ED"), without_lv(ed, 3))
    press(page, "z", says="of p_ED")
    np.testing.assert_array_equal(result.mask("p_ED"), ed)
    press(page, "y", "y", says="Redone: LV removed from slice 3 of p_ES")
    np.testing.assert_array_equal(result.mask("p_ES"), without_lv(es, 3))


def test_a_stale_tab_saves_no_half_of_a_verdict_and_keeps_its_note(result, session, address, browser, page):
    page.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    show(page, address, "p&slice=3")
    look(page)
    with tab(browser) as other:
        show(other, address, "p&slice=4")
        press(other, "2", "l", says="Saved")
        page.evaluate("document.getElementById('note').value = 'typed here'")
        press(page, "Enter", says="changed elsewhere")
        assert not list(result.folder.glob("*/*_review.json"))
        assert page.input_value("#note") == "typed here"
        press(page, "x", says="is rejected")
        press(other, says="changed elsewhere")
        assert other.input_value("#note") == "typed here"
    assert reviews(result, session) == {"p_ED": "rejected", "p_ES": "rejected"}


def test_the_tables_follow_a_viewers_correction_unasked(result, address):
    mask, deadline_s = correct(result.file("lone"), np.s_[:, :, 4]), time.monotonic() + 60
    while result.rows["lone"]["mask"] != "corrected" and time.monotonic() < deadline_s:
        time.sleep(0.2)
    assert float(result.rows["lone"]["lv_ml"]) == pytest.approx(lv_ml(mask), abs=0.01)


@pytest.mark.parametrize(("full_at", "is_saved"), [("p_ES_review.json", False), ("p_ED_record.json", True)])
def test_on_a_full_disk_the_page_tells_the_truth(result, address, page, monkeypatch, full_at, is_saved):
    show(page, address, "p")
    look(page)
    replace = os.replace

    def refuse(partial, path):
        if path.name == full_at:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(partial, path)

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "replace", refuse)
        press(page, "Enter", says="is accepted" if is_saved else "No space left")
        saved = [json.loads(file.read_text())["verdict"] for file in result.folder.glob("*/*_review.json")]
    assert saved == ["accepted"] * 2 * is_saved


def test_an_image_that_fails_is_asked_for_again(address, page):
    failures = [True]
    page.route("**/sheet?*slice=4", lambda route: route.abort() if failures and failures.pop() else route.continue_())
    show(page, address, "lone&slice=4")
    failures += [True] * 99
    page.reload()
    expect(page.locator("#trouble")).to_contain_text("could not be loaded")
    press(page, "Enter", says="look at its images first")
    failures.clear()
    page.click("text=Try again")
    loaded(page)
    assert np.median(pixels(page)[150:-150, 350:-350, 0]) > 30 and captions(page) == ["slice 4"]


def test_after_a_restart_the_page_says_what_to_do(result, session, page):
    with serving(session) as address:
        show(page, address, "lone&slice=3")
    before = everything_in(result.folder)
    press(page, "l", says="Run cardiac-mr review again")
    with serving(session, int(address.split(":")[2].split("/")[0])):
        page.reload()
        assert page.inner_text("h1") == "Cardiac MR review" and "Open the whole address" in page.inner_text("p")
    assert everything_in(result.folder) == before
