import csv

import pytest

from custom_components import Column, Flag, LabelSet
from custom_components.io.store.record import Details, Record, Review
from custom_components.reports.page_content import cohort_content
from custom_components.reports.row import Row
from custom_components.reports.subjects import subjects_of
from custom_components.reports.tables import grouping, write_groups, write_subjects

COLUMNS = [Column("lv_ml", "LV", "ml"), Column("scar_pct", "Scar", "%"), Column("confidence", "Confidence", digits=3)]


def scan(name, patient, bundle="sax", view="short-axis", columns=None, **values):
    details = Details(patient_id=patient, columns={"arm": "A", **(columns or {})})
    return Row(name, Record(bundle=bundle, view=view, details=details), {"frames": 1, **values})


def pair(name, patient, confidences=(0.9, 0.9), **values):
    ed, es = (scan(f"{name}_{phase}", patient, **values) for phase in ("ED", "ES"))
    for row, other, phase, confidence in zip((ed, es), (es, ed), ("ED", "ES"), confidences, strict=True):
        row.pair, row.partner, row.phase, row.values["confidence"] = name, other.name, phase, confidence
    return [ed, es]


def table(write, path, rows):
    write(path, subjects_of(rows), COLUMNS)
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_by_arm(path, cohort, columns):
    write_groups(path, cohort, columns, *grouping(cohort, columns, "arm"))


def page(rows, group_by=None):
    return cohort_content(rows, COLUMNS, LabelSet(), [], {}, group_by)


@pytest.fixture
def rows():
    """Three patients, whose best scans give an LV of 100, 120 and 170 ml. Their other scans come first by name."""
    return [
        scan("a_axial", "1", "axial", "axial", frames=20, lv_ml=300.0),
        scan("a_lge", "1", "scar", lv_ml=400.0, scar_pct=30.0),
        *pair("a_pair", "1", lv_ml=500.0),
        scan("a_z", "1", frames=20, lv_ml=100.0),
        scan("b_lge", "2", "scar", columns={"patient": "B7"}, lv_ml=600.0, scar_pct=10.0),
        *pair("b_pair", "2", lv_ml=120.0),
        scan("c", None, "lone", lv_ml=170.0),
    ]


def test_a_patient_counts_once_with_the_best_scan_that_has_the_measure(rows, tmp_path):
    lines = {line["measure"]: line for line in table(write_by_arm, tmp_path / "groups.csv", rows)}
    assert [lines["lv_ml"][key] for key in ("n", "mean", "median", "bundle")] == ["3", "130.0", "120.0", "lone; sax"]
    assert [lines["scar_pct"][key] for key in ("n", "mean", "bundle")] == ["2", "20.0", "scar"]


def test_a_mean_of_counts_keeps_a_decimal(tmp_path):
    cohort, columns = subjects_of([scan("a", "1", count=1), scan("b", "2", count=2)]), [Column("count", "N", digits=0)]
    write_by_arm(tmp_path / "groups.csv", cohort, columns)
    assert ",2,0,1.5,0.7," in (tmp_path / "groups.csv").read_text()


def test_the_page_has_the_tables_statistics_and_plots_each_patient_once(rows, tmp_path):
    content = page(rows, "arm")
    ((group,),) = (grouping["groups"] for grouping in content["groupings"])
    assert (content["group_by"], group["patients"]) == ("arm", 3)
    for line in table(write_by_arm, tmp_path / "groups.csv", rows):
        for key in ("n", "mean", "sd", "q1", "median", "q3"):
            assert group["measures"][line["measure"]][key] == pytest.approx(float(line[key]), abs=0.051)
    plotted = set(group["subjects"]) - set(group["measures"]["lv_ml"]["spare"])
    assert {content["subjects"][place]["name"] for place in plotted} == {"a_z", "b_pair", "c"}


def test_a_rejected_scan_gives_way_to_the_next_best(rows, tmp_path):
    rows[4].review, rows[2].flags = Review(verdict="rejected"), [Flag("?")]
    line = table(write_by_arm, tmp_path / "groups.csv", rows)[0]
    assert [line[key] for key in ("n", "n_check", "max")] == ["3", "1", "500.0"]


def test_a_patient_is_named_by_the_manifest_or_by_the_shortest_subject(rows, tmp_path):
    lines = table(write_subjects, tmp_path / "subjects.csv", rows)
    assert [line["patient"] for line in lines] == ["a_z"] * 4 + ["B7", "B7", "c"]
    assert "manifest_patient" not in lines[0]


def test_a_pairs_confidence_is_one_number(tmp_path):
    rows = pair("p", None, (0.9, 0.8))
    assert table(write_subjects, tmp_path / "subjects.csv", rows)[0]["confidence"] == "0.85"
    assert page(rows)["subjects"][0]["values"]["confidence"] == 0.85


def test_the_page_merges_many_groups_unless_they_are_the_folders_own():
    rows = [scan(f"s{number:02}", None, columns={"site": f"site{number // 2}"}, lv_ml=1.0) for number in range(20)]

    def sizes(group_by):
        groups = next(one["groups"] for one in page(rows, group_by)["groupings"] if one["by"] == "site")
        return {group["name"]: group["patients"] for group in groups}

    assert sizes(None) == {"3 others": 6, **{f"site{number}": 2 for number in range(7)}}
    assert sizes("site") == {f"site{number}": 2 for number in range(10)}
