"""The command report, on a cine with late enhancement, a pair, a failure and a patient who was left out."""

import csv
import re
import shutil
from urllib.parse import quote
from urllib.request import url2pathname
from xml.etree import ElementTree

import pytest
from pypdf import PdfReader

from custom_components import InputError
from custom_components.anatomy.scar import SCAR_LABELS
from custom_components.cli.main import run
from tests.reports.pages import CHROMIUM, show, tab
from tests.review.sessions import do, session_of
from tests.support.command import segment
from tests.support.dicom import PATIENT, classic, save_dicom
from tests.support.files import STILL, enhanced, save_nifti
from tests.support.running import Result
from tests.support.store import TINY, everything_in, save_stack

NAME = "Zoë & Иванов (12 months) " + "long_" * 15 + "name"
NOTE = r"<b>Thin</b> (apex) \n $x^2$ ) Tj"
MANIFEST = f"""case,name,patient,sex,age,height_cm,weight_kg,arm
secret_cine,S01,S01,M,63,210,160,=drug $a^b$
secret_lge,S01_late,S01,M,63,210,160,=drug $a^b$
secret_pair,{NAME},,F,9,140,35,placebo
secret_damaged,S03,,F,50,,,placebo
"""
ROWS = {"End-diastolic volume": "edv_ml", "End-systolic volume": "esv_ml", "Stroke volume": "sv_ml"}
ROWS |= {"Ejection fraction": "ef_pct", "Mass": "mass_g", "Cardiac output": "co_l_min"}
needs_browser = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")


def report(*words):
    run(["report", *map(str, words)])


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("sending")
    source, out = root / "secret_folder", root / "out"
    save_dicom(source / "secret_cine", classic(TINY.image(), TINY.world_from_voxel))
    save_nifti(source / "secret_lge.nii", enhanced()[0], STILL.world_from_voxel)
    save_stack(source / "secret_pair_ED.nii")
    save_stack(source / "secret_pair_ES.nii", frame=4)
    (source / "secret_damaged.nii").write_text("?")
    segment(save_stack(source / "withdrawn.nii", seed=1), out)
    (root / "manifest.csv").write_text(MANIFEST, encoding="utf-8")
    with pytest.raises(InputError, match="1 of 5 cases failed"):
        segment(source, out, "--manifest", root / "manifest.csv", "--group_by", "arm", "--scar_method", "fwhm")
    with session_of(out) as session:
        do(session, "S01", "judge", verdict="accepted", note=NOTE)
    return out


@pytest.fixture(scope="module")
def sent(out, tmp_path_factory):
    """It has been moved since it was written."""
    report(out, out.parent / "report")
    return Result(shutil.move(out.parent / "report", tmp_path_factory.mktemp("elsewhere") / "received"))


@pytest.fixture(scope="module")
def subjects(sent):
    return {row["subject"]: row for row in sent.table("subjects.csv")}


def pages_of(sent, start):
    (path,) = (sent.folder / "patients").glob(f"{start}*.pdf")
    return PdfReader(path).pages


def text_of(page):
    return " ".join(page.extract_text().split())


def test_it_holds_no_scan_no_inputs_name_and_nobody_who_was_left_out(sent, out):
    kinds = {path.suffix for path in sent.folder.rglob("*") if path.is_file() and path.name != ".report.json"}
    assert kinds == {".html", ".js", ".png", ".gif", ".svg", ".csv", ".md", ".pdf"}
    pdfs = [text_of(page) for path in sent.folder.rglob("*.pdf") for page in PdfReader(path).pages]
    everything = everything_in(sent.folder) + " ".join(pdfs).encode()
    assert (out / "withdrawn").is_dir()
    for word in ("secret_", "withdrawn", str(out.parent), str(PATIENT["PatientName"]), PATIENT["PatientID"]):
        assert word.encode() not in everything


def test_its_tables_are_the_output_folders(sent, out):
    for name in ("subjects.csv", "results.csv", "groups.csv", "table1.csv", "methods.md"):
        assert (sent.folder / name).read_bytes() == (out / name).read_bytes()


def test_the_methods_tell_of_this_run(sent):
    text = (sent.folder / "methods.md").read_text(encoding="utf-8")
    assert "In 1 scan, scar was defined by the FWHM threshold" in text and "left out 1 further image" in text


def test_a_patient_has_one_page_and_a_second_with_late_enhancement(sent):
    assert [len(pages_of(sent, start)) for start in ("S01", "Zoë", "S03")] == [2, 1, 1]
    assert "Not measured" in text_of(pages_of(sent, "S03")[0])


@pytest.mark.parametrize("name", ["S01", NAME])
def test_the_pdfs_table_has_the_numbers_of_subjects_csv(sent, subjects, name):
    text, row = text_of(pages_of(sent, name[:3])[0]), subjects[name]
    for title, end in ROWS.items():
        keys = [key for side in ("lv", "rv") for index in ("", "_m2") if row.get(key := f"{side}_{end}{index}")]
        line = re.search(rf"{title} (.*?) (?:{'|'.join(ROWS)}|▲ ▼|No reference)", text)
        shown = re.findall(r"([▲▼] )?(\d+\.\d+)", line[1]) if line else []
        assert [float(number) for _, number in shown] == [float(row[key]) for key in keys]
        assert [bool(mark) for mark, _ in shown] == [key in row["outside_range"].split("; ") for key in keys]


def test_a_value_outside_its_range_is_marked_and_a_child_has_none(sent, subjects):
    assert "lv_edv_ml_m2" in subjects["S01"]["outside_range"]
    assert "none for children" in text_of(pages_of(sent, "Zoë")[0])


def test_the_scar_leads_its_page_and_is_outlined(sent, subjects):
    page = pages_of(sent, "S01")[1]
    assert f"Scar: {subjects['S01_late']['scar_pct']}% of" in text_of(page)
    strokes = {
        tuple(round(255 * part) for part in parts) for parts, name in page.get_contents().operations if name == b"RG"
    }
    assert next(iter(SCAR_LABELS)).colour in strokes


def test_table1_has_the_numbers_of_subjects_csv(sent, subjects):
    with (sent.folder / "table1.csv").open(encoding="utf-8-sig") as file:
        lines = {line["column"]: line for line in csv.DictReader(file)}
    for key in ("lv_edv_ml", "lv_ef_pct", "rv_ef_pct", "lv_mass_g_m2"):
        assert [lines[key]["'=drug $a^b$"], lines[key]["placebo"]] == [subjects["S01"][key], subjects[NAME][key]]


def test_names_and_notes_stay_text(sent):
    text = text_of(pages_of(sent, "S01")[0])
    assert NOTE in text and "Arm: =drug $a^b$" in text and "Accepted by a reader" in text
    assert NAME.replace(" ", "") in text_of(pages_of(sent, "Zoë")[0]).replace(" ", "")
    assert "=drug $a^b$" in ElementTree.parse(sent.folder / "figures" / "lv_ef_pct.svg").getroot().itertext()


@needs_browser
def test_the_page_works_alone_and_has_the_numbers_of_subjects_csv(sent, subjects, browser):
    with tab(browser, offline=True) as page:
        wanted = set()
        page.on("request", lambda request: wanted.add(request.url))
        for name, case in (("S01", "S01"), ("S01_late", "S01_late"), (NAME, f"{NAME}_ED")):
            show(page, (sent.folder / "report.html").as_uri(), quote(case, safe=""))
            shown = page.locator("#measures [data-key]").evaluate_all(
                "entries => entries.map(one => [one.dataset.key, one.querySelector('dd').textContent])"
            )
            numbers = {key: float(re.search(r"-?[\d.]+", text)[0]) for key, text in shown if subjects[name].get(key)}
            assert len(numbers) > 8 and numbers == {key: float(subjects[name][key]) for key in numbers}
            wanted.update(page.locator("a[href], img").evaluate_all("all => all.map(one => one.href ?? one.src)"))
    paths = {url2pathname(url.partition("#")[0].removeprefix("file://")) for url in wanted if url.startswith("file")}
    assert not any(url.startswith("http") for url in wanted)
    assert len(paths) > 6 and paths <= set(map(str, sent.folder.rglob("*")))


def test_a_second_report_replaces_the_first_and_never_anything_else(out, sent, tmp_path):
    folder = shutil.copytree(sent.folder, tmp_path / "again")
    (folder / "patients" / "mine.pdf").write_text("mine")
    with pytest.raises(InputError, match=r"mine\.pdf is no part of a report"):
        report(out, folder)
    (folder / "patients" / "mine.pdf").unlink()
    fewer = shutil.copytree(out, tmp_path / "out", ignore=shutil.ignore_patterns("S01*"))
    report(fewer, folder)
    assert not list(folder.rglob("S01*"))


def test_the_output_folder_is_refused_as_the_reports(out):
    with pytest.raises(InputError, match="no part of a report"):
        report(out, out)
