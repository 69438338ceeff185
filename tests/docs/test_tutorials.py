"""The tutorials and the notebook, run as they are written."""

import logging
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from custom_components import InputError
from custom_components.review.server import serving
from custom_components.review.session import ReviewSession
from tests.docs.manual import blocks, commands, execute, files_named, text_of
from tests.reports.pages import loaded, measure, show, tab
from tests.review.readers import look, needs_browser, press
from tests.support.running import ROOT, Result
from tools.pictures import SAMPLE
from tools.practice_data import STUDIES

COHORT, FINETUNE = "tutorial_cohort.md", "tutorial_finetune.md"


def review_as_told(browser, folder):
    with serving(ReviewSession(Path(folder).resolve())) as address, tab(browser) as page:
        show(page, address)
        assert page.locator("#cohort .name").first.inner_text() == "P04"
        page.locator("#cohort .name").first.click()
        look(page)
        press(page, "x", says="P04 is rejected")
        look(page)
        ef_pct = measure(page, "lv_ef_pct")
        press(page, "l", says="Saved")
        loaded(page)
        assert measure(page, "lv_ef_pct") < ef_pct - 5
        press(page, "z", says="Undone")
        for _ in range(3):
            look(page)
            name = re.search(r"case=(\w+)", page.url)[1]
            press(page, "Enter", says=f"{name} is accepted")


@needs_browser
def test_from_a_scanner_export_to_a_report(tmp_path, monkeypatch, browser, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "custom_components")
    for words in commands(COHORT):
        review_as_told(browser, words[2]) if words[1] == "review" else execute(words)
    assert [shown for shown in blocks(COHORT, "text") if shown.strip() not in "\n".join(caplog.messages)] == []
    assert Path("patients.csv").read_text().startswith(*blocks(COHORT, "csv"))
    assert [name for name in files_named(COHORT) if not Path(name).exists()] == []

    rows = Result(Path("to_send")).table("subjects.csv")
    assert [row["review"] for row in rows] == ["accepted", "accepted", "accepted", "rejected"]
    for row, (heart, _, _) in zip(rows[:3], STUDIES.values(), strict=False):
        esv_ml, *_, edv_ml = sorted(heart.volumes_ml(frame)["lv_ml"] for frame in range(heart.frames))
        assert float(row["lv_ef_pct"]) == pytest.approx(100 * (1 - esv_ml / edv_ml), abs=6)
    assert re.search(r"Patients analysed,,n,3,", Path("to_send/table1.csv").read_text(encoding="utf-8"))
    assert not [file for file in Path("to_send").rglob("*.*") if b"exam_0" in file.read_bytes() or ".nii" in file.name]

    sample = SAMPLE.search(text_of("../README.md"))[0].splitlines()
    keys, _, *lines = (line.strip("| ").split(" | ") for line in sample)
    assert [cells[keys.index("status")] for cells in lines] == [row["status"] for row in rows]
    # The numbers of the last, which misses the base, vary with the CPU's precision.
    for cells, row in zip(lines[:3], rows, strict=False):
        assert [key for key, cell in zip(keys, cells, strict=True) if not alike(cell, row[key])] == [], (
            "Run: make pictures"
        )


def alike(shown, found):
    return shown == found or (
        re.fullmatch(r"-?[\d.]+", shown) and float(shown) == pytest.approx(float(found), rel=0.03, abs=1.5)
    )


def test_from_labels_to_a_shared_bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for words in commands(FINETUNE):
        execute(words)
    assert [name for name in files_named(FINETUNE) if not Path(name).exists()] == []

    before, after = (
        {row["structure"]: float(row["dice"]) for row in Result(Path("our_lab_run", when)).table("metrics.csv")}
        for when in ("before", "after")
    )
    assert after["myo"] > before["myo"] + 0.03
    bias_ml = {row["measure"]: float(row["bias"]) for row in Result(Path("before")).table("agreement.csv")}
    assert bias_ml["lv_ml"] > 10 and bias_ml["myo_ml"] < -10
    with pytest.raises(InputError, match="Set label_coding to mnms"):
        execute(["cardiac-mr", "evaluate", "labelled", "forgotten"])
    ours, theirs = (Result(Path(folder)).row for folder in ("our_results", "their_results"))
    assert ours["bundle"] == "our_lab" and ours == theirs


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "notebook.ipynb", 4)
    check = "assert result.status == 'ok' and np.allclose(found_ml, true_ml, atol=13) and uncertainty.max() > 0.3"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert (
        sum("image/png" in output.get("data", ()) for cell in notebook.cells for output in cell.get("outputs", ())) == 2
    )
