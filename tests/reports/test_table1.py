import csv
import math

import pytest

from custom_components import Column, Flag
from custom_components.io.store.record import Details, Record, Review
from custom_components.reports.ranges import mark_ranges
from custom_components.reports.row import Row
from custom_components.reports.subjects import subjects_of
from custom_components.reports.table1 import write_table1
from custom_components.reports.tables import grouping

COLUMNS = [Column("lv_ef_pct", "LV EF", "%"), Column("scar_pct", "Scar", "%")]


def scan(name, ef=None, patient=None, values=None, header=None, **cells):
    details = Details(patient_id=patient, columns=cells)
    numbers = {"frames": 20, "lv_ef_pct": ef, **(values or {})}
    return Row(name, Record(details=details, scan=header or {}), numbers)


def arms(**efs):
    return [scan(f"{arm}{number}", float(ef), arm=arm) for arm, own in efs.items() for number, ef in enumerate(own)]


@pytest.fixture
def table(tmp_path):
    def written(rows, wish="arm"):
        cohort = subjects_of(rows)
        by, labels = grouping(cohort, COLUMNS, wish)
        write_table1(tmp_path / "table1.csv", cohort, COLUMNS, labels, by)
        with (tmp_path / "table1.csv").open(encoding="utf-8-sig") as file:
            return {line["characteristic"]: line for line in csv.DictReader(file)}

    return written


def cells(line, *keys):
    return [line[key] for key in keys]


def test_two_groups_get_means_and_welchs_test(table):
    """Both variances are 2, so t is 6 over the root of 2, with two degrees of freedom."""
    line = table(arms(A=(50, 52), B=(56, 58)))["LV EF (%)"]
    assert cells(line, "All", "A", "B") == ["54.0 ± 3.7", "51.0 ± 1.4", "57.0 ± 1.4"]
    assert cells(line, "p", "test") == [f"{1 - math.sqrt(18 / 20):.3f}", "Welch's t"]


def test_three_groups_get_an_analysis_of_variance(table):
    """F is 3, with 2 and 6 degrees of freedom, so p is (1 + 2 F / 6) to the power of -3."""
    line = table(arms(A=(1, 2, 3), B=(2, 3, 4), C=(3, 4, 5)))["LV EF (%)"]
    assert cells(line, "p", "test") == ["0.125", "one-way ANOVA"]


def test_skewed_values_get_quartiles_and_a_test_of_ranks(table):
    """Of the 252 ways to share ten ranks, two part the groups wholly."""
    line = table(arms(A=(1, 2, 3, 4, 5), B=(6, 7, 8, 9, 90)))["LV EF (%)"]
    assert cells(line, "summary", "B") == ["median (Q1 to Q3)", "8.0 (7.0 to 9.0)"]
    assert cells(line, "p", "test") == [f"{2 / 252:.3f}", "Mann-Whitney U"]


@pytest.mark.parametrize(
    ("size", "women", "p", "test"), [(3, 3, 2 / 20, "Fisher's exact"), (12, 9, math.erfc(math.sqrt(3)), "chi-squared")]
)
def test_categories_are_counted_and_tested(table, size, women, p, test):
    rows = [scan(f"a{one}", arm="A", sex="F" if one < women else "m") for one in range(size)]
    rows += [scan(f"b{one}", arm="B", sex="Male" if one < women else "woman") for one in range(size)]
    line = table(rows)["Sex: female"]
    assert cells(line, "All", "A") == [f"{size} (50%)", f"{women} ({women / size:.0%})"]
    assert cells(line, "p", "test") == [f"{p:.3f}", test]


def test_a_summary_can_be_repeated_from_the_rounded_values(table):
    mark_ranges(rows := arms(A=(50.04, 50.04, 50.14)), [], COLUMNS)
    assert table(rows)["LV EF (%)"]["All"] == "50.0 ± 0.1"


def test_patients_are_counted_and_not_scans(table):
    rows = [scan("cine", 60.0, "1"), scan("late", 10.0, "1", {"frames": 1, "scar_pct": 20.0}), *arms(A=(1, 2, 40, 50))]
    rows[2].failure, rows[3].review, rows[4].flags = "Damaged.", Review(verdict="rejected"), [Flag("?")]
    rows[5].values["mask"] = "corrected"
    lines = table(rows, None)
    assert [line["All"] for line in lines.values() if line["summary"] == "n"] == ["5", "1", "1", "1", "1", "3"]
    assert cells(lines["LV EF (%)"], "All", "missing") == ["50.0 ± 10.0", "0"]
    assert cells(lines["Scar (%)"], "All", "missing") == ["20.0", "2"]


def test_two_columns_make_the_groups(table):
    rows = [
        scan(arm + sex, ef, arm=arm, sex=sex) for arm, sex, ef in (("A", "F", 1.0), ("A", "M", 2.0), ("B", "", 3.0))
    ]
    line = table(rows, "Arm, sex")["LV EF (%)"]
    assert cells(line, "A / female", "A / male", "Not given") == ["1.0", "2.0", "3.0"]


def test_the_header_fills_in_for_the_manifest_and_no_age_is_over_90(table):
    header = {"sex": "male", "age_years": 50}
    lines = table([scan("a", header=header), scan("b", header=header, sex="F", age="97")], None)
    assert lines["Age (years)"]["All"] == "70.0 ± 28.3"
    assert lines["Sex: female"]["All"] == "1 (50%)"


def test_visits_of_the_same_patients_are_not_tested_as_if_independent(table):
    rows = [scan(f"{arm}{one}", 50.0 + one, str(one), arm=arm) for arm in ("before", "after") for one in range(3)]
    assert cells(table(rows)["LV EF (%)"], "p", "test") == ["", "none: a patient is in two groups"]


def test_a_manifests_numbers_are_summarised_and_its_codes_counted(table):
    rows = [scan(f"s{one}", arm="A", nyha=str(1 + one % 2), bnp=f"{10 * one},5") for one in range(3)]
    lines = table(rows)
    assert lines["Bnp"]["All"] == "10.5 ± 10.0"
    assert lines["Nyha: 1"]["All"] == "2 (67%)"
