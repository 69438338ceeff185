import re
from pathlib import Path

import pytest

from custom_components import InputError, find_cases
from custom_components.common.grouping import group_by
from custom_components.io.studies import layouts


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(root, manifest=None):
    return [case.name for case in find_cases(root, manifest).cases]


@pytest.mark.parametrize(
    ("images", "others"),
    [
        (["p1/p1_4d.nii.gz", "p1/p1_frame01.nii.gz"], ["p1/p1_frame01_gt.nii.gz", "p1/Info.cfg", "p1/._p1_4d.nii.gz"]),
        (["Training/Labeled/A0S9V9/A0S9V9_sa.nii.gz"], ["Training/Labeled/A0S9V9/A0S9V9_sa_gt.nii.gz"]),
        (["c0t2lge/patient1_LGE.nii.gz"], ["lgegt/patient1_LGE_manual.nii.gz"]),
        (["imagesTr/la_003_0000.nii.gz"], ["labelsTr/la_003.nii.gz", "dataset.json", "__MACOSX/a.nii"]),
        (
            ["a.nii"],
            ["out/a/a_seg.nii.gz", "out/a/a_image.nii.gz", "out/a/a_uncertainty.nii.gz", "out/a/a_record.json"],
        ),
    ],
    ids=["acdc", "mnms", "mscmrseg", "decathlon", "earlier-outputs"],
)
def test_raw_folders_give_their_images_only(tmp_path, images, others):
    touch(tmp_path, *images, *others)
    assert [case.image for case in find_cases(tmp_path).cases] == [tmp_path / name for name in images]


def test_cases_never_share_a_name(tmp_path):
    touch(tmp_path, "a/x.nii", "b/x.nii", "b/X.nii.gz", "a_x.nii", "y.nii", "y.nrrd", "y_1.nii")
    assert len({name.lower() for name in names(tmp_path)}) == 7


def test_ed_and_es_files_are_paired_within_their_folder(tmp_path):
    touch(tmp_path, "a/p_frame01.nii", "a/p_frame12.nii", "b/p_ED.nii", "b/p_ES.nii", "c/ED.nii", "c/ES.nii")
    touch(tmp_path, "d/q_frame01.nii", "d/q_frame02.nii", "d/q_frame03.nii")
    pairs = {case.name: case.details.pair for case in find_cases(tmp_path).cases}
    assert [pairs[name] for name in ("p_frame01", "p_frame12", "p_ED", "p_ES", "ED", "q_frame01")] == [
        *("a_p", "a_p", "b_p", "b_p", "c", None)
    ]


def test_a_looping_link_is_followed_once(tmp_path):
    touch(tmp_path, "a/x.nii")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert names(tmp_path) == ["x"]


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(layouts, "MAX_FILES", 2)
    touch(tmp_path, "a.nii", "b.nii", "c.nii")
    with pytest.raises(InputError, match="limit of 2 files"):
        find_cases(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "case,name,height_cm,weight_kg\nb,S-1,172.5,70\n",
        "\ufeffCohort;;;\r\n\r\nCase;Name;Height (cm);Weight (kg)\r\nB.nii;S-1;172,5;70 kg\r\n;;;\r\n",
    ],
)
def test_a_manifest_picks_renames_and_gives_the_body(tmp_path, text):
    touch(tmp_path, "in/a.nii", "in/b.nii")
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    (case,) = find_cases(tmp_path / "in", tmp_path / "m.csv").cases
    assert (case.name, case.image.name, case.details.height_cm, case.details.weight_kg) == ("S-1", "b.nii", 172.5, 70)


@pytest.mark.parametrize("rows", ["smith,S1", "smith_ED,S1_ED\nsmith_ES,S1_ES"])
def test_a_renamed_pair_loses_its_old_name(tmp_path, rows):
    touch(tmp_path, "in/smith_ED.nii", "in/smith_ES.nii")
    (tmp_path / "m.csv").write_text(f"case,name\n{rows}\n")
    cases = find_cases(tmp_path / "in", tmp_path / "m.csv").cases
    assert [(case.name, case.details.pair) for case in cases] == [("S1_ED", "S1"), ("S1_ES", "S1")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case\nzz", "No case of m.csv was found"),
        ('case,site\na,"Leeds\nb,York', "Line 2 .* quote"),
        pytest.param('case,site\na,x\nb,"Leeds' + "\nb,York" * 30_000, "Line 3 .* quote", id="long quote"),
        ("case,kind\na,control", "Use cine, lge or axial"),
        ("case\na\nA", "twice"),
        ("case,name\na,x\nb,X", "same name"),
        ("case,name\na,../x", "folder's name"),
        ("case,height_cm\na,1.75", "from 30 to 260"),
        ("case,weight_lb\na,150", "weight_lb"),
        ("case,height_cm\na,172,5", "more cells"),
        ("case,site\n,Leeds", "empty cell"),
        ("case,ed_frame\na,-1", "Line 2 .* ed_frame '-1'"),
        ("case,es_frame\na,2.5", "whole number"),
        ("case,ed_frame,es_frame\na,3,3", "both ed_frame and es_frame"),
        ("case,series\na,5", "not DICOM"),
        ("case,series\na,fifth", "series in line 2"),
        ("file\na", "columns: case"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, text, message):
    touch(tmp_path, "in/a.nii", "in/b.nii")
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        find_cases(tmp_path / "in", tmp_path / "m.csv")


def manifest_cases(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    return find_cases(tmp_path / "in", tmp_path / "m.csv")


def test_every_column_of_a_manifest_is_used_or_carried(tmp_path):
    touch(tmp_path, "in/a.nii", "in/b.nii", "in/c.nii")
    survey = manifest_cases(tmp_path, "case,ED frame,ES frame,Site ID,weight_loss,,\na,0,7.0,007,yes,x,\nb,,NA,,,,\n")
    first, second = survey.cases
    assert (first.details.ed_frame, first.details.es_frame, first.details.kind) == (0, 7, None)
    assert first.details.columns == {"site_id": "007", "weight_loss": "yes", "column_6": "x"}
    assert (second.details.ed_frame, second.details.es_frame, second.details.given_name) == (None, None, None)
    assert [case.name for case in survey.excluded] == ["c"]
    assert manifest_cases(tmp_path, "case\na").cases[0].details.columns == {}


@pytest.mark.parametrize("row", ["smyth,S1", "smith,S1\nsmith,S2", "smith,S1,tall", "smith,smith/1"])
def test_a_manifest_that_renames_is_never_quoted_for_an_old_name(tmp_path, row):
    touch(tmp_path, "in/smith.nii")
    with pytest.raises(InputError, match=r"of m.csv") as error:
        manifest_cases(tmp_path, f"case,name,height\n{row}")
    assert not re.search("sm[iy]th", str(error.value))


def test_nothing_that_is_left_out_is_named_when_a_manifest_renames(tmp_path):
    touch(tmp_path, "in/smith/smith.nii", "in/smith/smith_gt.nii", "in/smith/letter.txt", "in/jones.nii")
    survey = manifest_cases(tmp_path, "case,name\nsmith,S1")
    assert survey.cases[0].details.given_name == "S1"
    assert survey.left_out == [
        "Left out 1 files: not an image.",
        "Left out 1 files: named like a label.",
        "Left out 1 cases: not in the manifest.",
    ]


def test_uk_biobank_gives_one_case_a_subject_and_names_what_it_passes_over(tmp_path):
    files = ("sa", "sa_ED", "sa_ES", "la_2ch", "la_4ch_ED", "ao", "seg_sa", "seg_sa_ED", "label_sa", "seg4_la_4ch")
    touch(tmp_path, *(f"{subject}/{name}.nii.gz" for subject in (1001, 1002) for name in files))
    survey = find_cases(tmp_path)
    assert [(case.name, case.image.name) for case in survey.cases] == [(f"100{n}", "sa.nii.gz") for n in (1, 2)]
    assert any("1002/seg_sa.nii.gz" in line and line.endswith("named like a label.") for line in survey.left_out)
    assert layouts.pairing_key(Path("seg_sa_ED.nii.gz")) == layouts.pairing_key(Path("sa_ED.nii.gz"))


def test_names_that_only_resemble_labels_and_long_axis_views_are_cases(tmp_path):
    kept = ["001_SA_CINE", "cine_seg_sax", "la_003", "segovia"]
    touch(tmp_path, *(f"{name}.nii" for name in [*kept, "001_LA_CINE", "mask-p1", "p1_gt_frame01", "p1_4CH"]))
    assert names(tmp_path) == kept
    assert names(tmp_path / "p1_4CH.nii") == ["p1_4CH"]


def test_links_that_lead_nowhere_are_passed_over_by_their_relative_path(tmp_path):
    touch(tmp_path, "site/a.nii")
    for name, target in (("gone.nii", "/nowhere/x.nii"), ("self", "self"), ("self.dcm", "self.dcm")):
        (tmp_path / "site" / name).symlink_to(target)
    survey = find_cases(tmp_path)
    assert [case.name for case in survey.cases] == ["a"]
    assert survey.left_out == [
        "Left out 2 files in site: a link that leads to no file.",
        "Left out site/gone.nii: a link that leads to no file.",
    ]


def test_names_that_differ_only_in_case_take_nothing_from_above_dataset_dir(tmp_path):
    touch(tmp_path, "s/p.nii", "s/P.nii", "q_ED.nii", "q_ES.nii", "Q_ED.nii", "Q_ES.nii", "u/v.nii", "U/v.nii")
    cases = find_cases(tmp_path).cases
    assert {case.name.lower() for case in cases} == {f"{n}_{i}" for n in ("p", "q_ed", "q_es", "v") for i in (1, 2)}
    assert {(case.details.pair or "").lower() for case in cases} == {"", "q_1", "q_2"}


def test_info_gives_the_group(tmp_path):
    touch(tmp_path, *(f"{batch}/p1_{phase}.nii" for batch in "ab" for phase in ("ED", "ES")))
    (tmp_path / "a" / "Info.cfg").write_text("Group: DCM\n")
    first, second = (find_cases(tmp_path / batch).cases for batch in "ab")
    assert (first[0].details.group, second[0].details.group) == ("DCM", None)


def test_outputs_and_corrections_are_passed_over_in_silence(tmp_path):
    files = ("record.json", "model.nii.gz", "view.png", "contours.png", "bullseye.png", "segments.csv")
    files += ("review.json", "seg-label.nrrd", "seg (2).nii")
    touch(tmp_path, "a.nii", "out/a/Segmentation.seg.nrrd", "out/a/kept/1.nii.gz", *(f"out/a/a_{f}" for f in files))
    survey = find_cases(tmp_path)
    assert (len(survey.cases), survey.left_out) == (1, [])


def test_a_column_study_is_carried_and_renames_nothing(tmp_path):
    touch(tmp_path, "in/a.nii")
    (case,) = manifest_cases(tmp_path, "case,study\na,TRIAL-1").cases
    assert (case.name, case.details.columns) == ("a", {"study": "TRIAL-1"})


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("LGE/p1.nii", "late enhancement"),
        ("lge_trial/cine/p1.nii", "cine"),
        ("cines/p1_psir.nii", "late enhancement"),
        ("LGE/site/p1_sax.nii", "late enhancement"),
        ("LGE/p1_ED.nii", "cine"),
        ("helge/p1.nii", None),
    ],
)
def test_the_nearest_name_that_tells_a_kind_decides(tmp_path, file, kind):
    touch(tmp_path, f"in/{file}")
    assert find_cases(tmp_path / "in").cases[0].details.kind == kind


def test_a_patients_scans_are_joined_by_their_names_or_the_manifest(tmp_path):
    touch(tmp_path, *(f"in/{name}.nii" for name in ("a/a_4d", "a/a_frame01", "LGE/b", "cine/b", "c", "d", "x/c")))

    def patients(survey):
        return [[one.name for one in same] for same in group_by(survey.cases, lambda case: case.details.patient_id)]

    assert patients(find_cases(tmp_path / "in")) == [
        ["LGE_b", "cine_b"],
        ["a_4d", "a_frame01"],
        ["d"],
        ["in_c"],
        ["x_c"],
    ]
    assert patients(manifest_cases(tmp_path, "case,patient\nd,7\nx_c,7\nin_c,")) == [["d", "x_c"], ["in_c"]]
