from unittest.mock import Mock

import pytest

from custom_components import Column, InputError, read_ranges
from custom_components.cli.main import run
from custom_components.io.store.record import Details, Record
from custom_components.reports.ranges import mark_ranges
from custom_components.reports.row import Row
from tests.support.cases import analysis
from tests.support.files import save_nifti
from tests.support.running import Result
from tests.support.store import TINY

HEADER = "column,sex,age_from,age_to,low,high\n"


def marked(ef, ranges=None, view="short-axis", **cells):
    row = Row("a", Record(view=view, details=Details(columns=cells)), {"lv_ef_pct": ef})
    mark_ranges([row], read_ranges() if ranges is None else ranges, [Column("lv_ef_pct", "LV EF", "%")])
    return row


def test_a_value_outside_its_range_is_named_and_is_no_flag():
    row = marked(20.0, sex="M", age="55")
    assert (row.cells()["outside_range"], row.status) == ("lv_ef_pct", "ok")


@pytest.mark.parametrize(
    ("sex", "age", "limits"),
    [("F", "39.9", (49, 72)), ("F", "40", (50, 73)), ("M", "40", (47, 72)), ("M", "99", (48, 73))],
)
def test_sex_and_age_choose_the_range(sex, age, limits):
    assert marked(60.0, sex=sex, age=age).ranges == {"lv_ef_pct": limits}


def test_a_value_is_compared_as_it_is_shown():
    assert [marked(ef, sex="M", age="55").outside_range for ef in (46.96, 46.94)] == [[], ["lv_ef_pct"]]


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"sex": "F", "age": "17"}, "children"),
        ({"sex": "1", "age": "50"}, "patient's sex."),
        ({"sex": "F", "age": "50-59"}, "patient's age."),
        ({"sex": "F", "age": "50", "view": "axial"}, "short-axis"),
    ],
)
def test_a_case_without_a_range_says_why(given, reason):
    row = marked(20.0, **given)
    assert (row.ranges, row.outside_range) == ({}, [])
    assert reason in row.no_range


def test_the_shipped_table_names_only_columns_that_exist():
    assert {one["column"] for one in read_ranges()} <= {column.key for column in analysis().columns}


def test_a_labs_table_replaces_the_shipped_one(tmp_path):
    (path := tmp_path / "ours.csv").write_text("Column;Sex;Age from;Age to;Low;High\nlv_ef_pct;female;8;17;55,5;70\n")
    assert marked(55.0, read_ranges(path), sex="F", age="12").outside_range == ["lv_ef_pct"]
    assert marked(20.0, read_ranges(path), sex="F", age="50").outside_range == []


def test_the_folder_keeps_the_table_that_a_run_names_and_a_misspelt_measure_is_told(tmp_path, monkeypatch):
    (tmp_path / "ours.csv").write_text(f"{HEADER}lv_ml,F,0,,1,2\nLV EF,F,0,,50,70\n")
    (tmp_path / "manifest.csv").write_text("case,sex,age\np,F,5\n")
    save_nifti(tmp_path / "masks" / "p_seg.nii.gz", TINY.mask()[..., 0], TINY.world_from_voxel)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("custom_components.pipeline.cohort.logger.warning", warning := Mock())
    run(["measure", "masks", "out", "--manifest", "manifest.csv", "--reference_ranges", "ours.csv"])
    (tmp_path / "ours.csv").unlink()
    run(["report", "out", "sent"])
    assert Result(tmp_path / "sent").row["outside_range"] == "lv_ml"
    assert [call.args[1] for call in warning.call_args_list] == ["lv_ef"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("lv_ef_pct,1,18,,50,70", "Line 2 .* sex '1'"),
        ("lv_ef_pct,F,18,,70,50", "Line 2 .* above the upper"),
        ("lv_ef_pct,F,18,40,50,70\nlv_ef_pct,F,40,,50,70", "Line 3 .* second range"),
        ("", "no range"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, lines, cause):
    (path := tmp_path / "ours.csv").write_text(HEADER + lines)
    with pytest.raises(InputError, match=cause):
        read_ranges(path)
