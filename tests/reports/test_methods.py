import re

import pytest

from custom_components import Flag, bundle_path, read_ranges
from custom_components.io.files import digest
from custom_components.io.sharing import bundle_names
from custom_components.io.store.record import Record, Review
from custom_components.reports.methods import write_methods
from custom_components.reports.row import Row
from custom_components.reports.subjects import subjects_of
from tests.support.running import SAX, SCAR


def made(name="a", by=SAX, values=None, **fields):
    weights = digest([bundle_path(by) / "models" / "model.pt"])
    record = Record(**{"bundle": by, "release": "0.4.0", "weights_sha256": weights, **fields})
    return Row(name, record, {"frames": 1, "lv_ml": 100.0, **(values or {})})


@pytest.fixture
def methods(tmp_path):
    def written(*rows, excluded=0, ranges=None):
        write_methods(tmp_path / "methods.md", subjects_of(rows), excluded, ranges or read_ranges(), [])
        return (tmp_path / "methods.md").read_text(encoding="utf-8")

    return written


@pytest.mark.parametrize("bundle", bundle_names())
def test_every_citation_has_its_bibtex_and_no_other_is_listed(methods, bundle):
    text, references = methods(made(by=bundle)).split("```bibtex")
    assert set(re.findall(r"@(\w+)", text)) == set(re.findall(r"@\w+\{(\w+),", references)) >= {"bernard2018acdc"}


def test_only_the_bundles_and_the_measures_of_the_folder_are_described(methods):
    text = methods(made())
    assert made().record.weights_sha256[:12] in text and "as cavity" in text
    assert not re.search("scar|emidec|strain|Mosteller|Healthy Hearts|axial", text, re.IGNORECASE)


def test_a_renamed_copy_is_known_by_its_weights(methods):
    assert "[@bernard2018acdc" in methods(made(bundle="our_copy"))


def test_nothing_is_claimed_of_fine_tuned_weights(methods):
    text = methods(made(weights_sha256="f" * 64))
    assert "(SHA-256 ffffffffffff) do not come with this release. [Say" in text
    assert not re.search("ACDC|U-Net|masks count papillary", text)


def test_nothing_is_claimed_of_imported_masks(methods):
    text = methods(made(bundle="imported", weights_sha256="", settings={"mask": "1"}, scar_sha256="1"))
    assert "were made elsewhere" in text and "scar was taken from the imported masks" in text
    assert not re.search("ACDC|network|weights|masks count papillary", text)


def test_each_way_of_finding_scar_is_counted(methods):
    ways = ("network", "fwhm", "fwhm", "sd")
    settings = [{"scar_method": way, "scar_deviations": 6} for way in ways]
    text = methods(*(made(f"s{place}", SCAR, scar_sha256="1", settings=own) for place, own in enumerate(settings)))
    assert re.findall(r"In (\d) scans?, scar was \w+ by the ([\w-]+)", text) == [
        ("1", "network"),
        ("2", "FWHM"),
        ("1", "6-SD"),
    ]


def test_corrections_exclusions_and_scanners_are_counted(methods):
    rows = [made(f"s{one}", scan={"manufacturer": "GE", "field_strength_t": 1.5} if one else {}) for one in range(5)]
    rows[0].values["mask"], rows[0].review, rows[1].review = (
        "corrected",
        Review(verdict="accepted"),
        Review(verdict="rejected"),
    )
    rows[1].flags = rows[2].flags = [Flag("?")]
    rows[3].failure, rows[3].values = "Damaged.", {}
    text = methods(*rows, excluded=2)
    assert "GE at 1.5 T (4). [The files of 1 scan do not name the scanner" in text
    assert "corrected the contours of 1 scan. A reader accepted 1 scan, rejected 1, and gave no verdict on 2." in text
    assert "leave out 1 scan that failed" in text and "include 1 scan that the automatic checks flag" in text
    assert "left out 2 further images" in text


def test_the_ranges_source_is_cited_only_if_it_was_used(methods):
    (row := made()).ranges = {"lv_ef_pct": (50, 70)}
    assert "@raisi2024healthyhearts" in methods(row)
    assert "raisi" not in methods(row, ranges=read_ranges()[:1])
