"""Which bundle a case gets depends on its input alone."""

import numpy as np
import pytest

from custom_components import analyse
from tests.support.command import segment
from tests.support.dicom import classic, save_dicom
from tests.support.files import STILL, save_nifti
from tests.support.running import SAX, SCAR
from tests.support.store import TINY, correct, save_stack


def manifest(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    return "--manifest", tmp_path / "m.csv"


def numbers(row):
    return {key: value for key, value in row.items() if key != "case" and value}


def test_a_new_name_changes_no_number(tmp_path):
    save_stack(tmp_path / "in" / "smith_lge.nii"), save_stack(tmp_path / "in" / "jones.nii", 1)
    plain = segment(tmp_path / "in", tmp_path / "plain").rows
    named = segment(tmp_path / "in", tmp_path / "out", *manifest(tmp_path, "case,name\nsmith_lge,S01\njones,LGE-002"))
    assert (plain["smith_lge"]["bundle"], plain["jones"]["bundle"]) == (SCAR, SAX)
    assert [numbers(named.rows[name]) for name in ("S01", "LGE-002")] == [
        numbers(plain[one]) for one in ("smith_lge", "jones")
    ]


def test_a_folder_tells_the_kind_whatever_lies_beside_it(tmp_path):
    save_stack(tmp_path / "in" / "LGE" / "p1.nii")
    alone = segment(tmp_path / "in", tmp_path / "alone").row
    save_stack(tmp_path / "in" / "cine" / "p1.nii", 1)
    rows = segment(tmp_path / "in", tmp_path / "both").rows
    assert (alone["bundle"], rows["cine_p1"]["bundle"]) == (SCAR, SAX) and numbers(rows["LGE_p1"]) == numbers(alone)


@pytest.mark.parametrize("name", ["p1_lge.nii", "LGE/p1.nii.gz"])
def test_a_heartbeat_is_a_cine_whatever_its_name(tmp_path, name):
    save_nifti(tmp_path / "in" / name, TINY.image(), TINY.world_from_voxel)
    values = analyse(tmp_path / "in").values
    assert values["bundle"] == SAX and values["lv_ef_pct"] > 40 and "scar_pct" not in values


def test_a_lone_stack_says_how_to_declare_its_kind_and_the_manifest_can(tmp_path):
    source = save_stack(tmp_path / "in" / "a.nii")
    assert "manifest's column kind" in segment(source, tmp_path / "out").row["message"]
    for kind, bundle in (("LGE", SCAR), ("cine", SAX)):
        row = segment(source, tmp_path / "out", *manifest(tmp_path, f"case,kind\na,{kind}")).row
        assert row["bundle"] == bundle and "column kind" not in row["message"]


def test_dicom_without_inversion_tags_is_known_by_its_folder(tmp_path):
    save_dicom(tmp_path / "in" / "x_lge", classic(TINY.image()[..., :1], TINY.world_from_voxel))
    assert segment(tmp_path / "in", tmp_path / "out").row["bundle"] == SCAR


def test_a_stack_that_the_first_network_is_unsure_of_stays_flagged(tmp_path):
    save_stack(tmp_path / "in" / "bright.nii")
    save_nifti(tmp_path / "in" / "dark.nii", -STILL.image(), STILL.world_from_voxel)
    rows = segment(tmp_path / "in", tmp_path / "out", f"--{SAX}.min_confidence", 0.999).rows
    assert [(row["bundle"], row["status"]) for row in rows.values()] == [(SAX, "check"), ("bayeseg", "check")]


@pytest.mark.parametrize(("old", "new"), [("a_ES", "a_stress"), ("p1", "p1_lge")])
def test_a_renamed_file_gives_a_fresh_folders_table(tmp_path, old, new):
    for seed, name in enumerate(("a_ED", "a_ES", "p1")):
        save_stack(tmp_path / "in" / f"{name}.nii", seed, 4 * (name == "a_ES"))
    segment(tmp_path / "in", tmp_path / "out")
    (tmp_path / "in" / f"{old}.nii").rename(tmp_path / "in" / f"{new}.nii")
    assert segment(tmp_path / "in", tmp_path / "out").table() == segment(tmp_path / "in", tmp_path / "fresh").table()


def test_another_kind_of_scan_in_an_inputs_place_gives_a_fresh_folders_table(tmp_path):
    source = save_nifti(tmp_path / "in" / "a.nii", -STILL.image(), STILL.world_from_voxel)
    assert segment(source, tmp_path / "out").row["bundle"] == "bayeseg"
    save_stack(source)
    assert segment(source, tmp_path / "out").table() == segment(source, tmp_path / "fresh").table()


def test_a_correction_outlasts_a_change_of_kind_and_the_case_says_so(tmp_path):
    source = save_stack(tmp_path / "in" / "a.nii")
    mask = correct(segment(source, tmp_path / "out").file())
    result = segment(source.rename(source.with_stem("a_lge")), tmp_path / "out")
    assert result.row["status"] == "check" and "another kind of scan" in result.row["message"]
    np.testing.assert_array_equal(result.mask(), mask)
