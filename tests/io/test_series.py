"""Which images form a stack, and which stack a bundle gets."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.uid import ImplicitVRLittleEndian

from custom_components import InputError, find_cases
from custom_components.io.formats.reading import read_scan, source_location, source_part
from custom_components.io.studies import kinds
from tests.support.dicom import classic, dataset, enhanced, full_study, moved, one_series, save_dicom
from tests.support.files import BEATING
from tests.support.strategies import affines, numbered

AFFINE = BEATING.world_from_voxel
VOXELS = numbered((12, 10, 7, 4))


def image_type(*words):
    return {"ImageType": ["ORIGINAL", "PRIMARY", *words]}


def part(start, stop, series, voxels=VOXELS, affine=AFFINE, **attributes):
    return classic(voxels[:, :, start:stop], moved(affine, z=start), series, **attributes)


def read(folder, images=None, **settings):
    save_dicom(folder, images or [])
    (case,) = find_cases(folder, **settings).cases
    return read_scan(case.image)


def assert_is(scan, voxels=VOXELS, affine=AFFINE):
    np.testing.assert_array_equal(scan.voxels, voxels)
    np.testing.assert_allclose(scan.world_from_voxel, affine, atol=2e-3)


@pytest.mark.parametrize("per_slice", [False, True])
@pytest.mark.parametrize(("frames", "nearest"), [(8, [0, 2, 4, 6]), (5, [0, 1, 2, 4]), (2, [0, 0, 1, 0])])
def test_basal_slices_with_other_phases_join_on_one_time_base(tmp_path, frames, nearest, per_slice):
    base = numbered((12, 10, 7, frames))
    scan = read(tmp_path, part(0, 4, 5) + part(4, 7, 20, base, series_per_slice=per_slice))
    assert_is(scan, np.concatenate([VOXELS[:, :, :4], base[:, :, 4:, nearest]], axis=2))
    assert scan.flags == []


@pytest.mark.parametrize("series", [3, 9], ids=["before", "after"])
@pytest.mark.parametrize("change", ["padded", "finer", "transposed"])
def test_basal_slices_with_another_matrix_and_overlap_join_on_one_grid(tmp_path, change, series):
    voxels, affine = {
        "padded": (np.pad(VOXELS, ((3, 1), (2, 2), (0, 0), (0, 0))), moved(AFFINE, -3, -2)),
        "finer": (VOXELS.repeat(2, 0).repeat(2, 1), AFFINE @ np.diag([0.5, 0.5, 1, 1])),
        "transposed": (VOXELS.swapaxes(0, 1), AFFINE[:, [1, 0, 2, 3]]),
    }[change]
    scan = read(tmp_path, part(0, 5, 5) + part(4, 7, series, voxels, affine))
    assert_is(scan)
    assert scan.flags == []


@settings(max_examples=12)
@given(affines(), st.integers(0, 4), st.integers(-3, 3), st.integers(-3, 3), st.booleans())
def test_a_repeat_with_a_moved_field_of_view_is_placed_by_its_own_origin(affine, z, x, y, per_slice):
    body = np.pad(numbered((4, 3, 5, 2)), ((3, 3), (3, 3), (0, 0), (0, 0)))
    repeat = part(z, z + 1, 30, np.roll(2 * body, (-x, -y), (0, 1)), moved(affine, x, y))
    with tempfile.TemporaryDirectory() as folder:
        scan = read(Path(folder), classic(body, affine, series_per_slice=per_slice) + repeat)
    body[:, :, z] *= 2
    assert_is(scan, body, affine)


def test_a_stack_that_leans_evenly_keeps_its_pixels(tmp_path):
    leaning = AFFINE @ [[1, 0, 0.7, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert_is(read(tmp_path, classic(VOXELS, leaning)), affine=leaning)


def test_two_interleaved_series_are_one_stack(tmp_path):
    wide = AFFINE @ np.diag([1, 1, 2, 1])
    assert_is(read(tmp_path, classic(VOXELS[:, :, ::2], wide) + classic(VOXELS[:, :, 1::2], moved(wide, z=0.5), 6)))


@pytest.mark.parametrize("per_slice", [False, True])
@pytest.mark.parametrize(("start", "stop", "shift"), [(0, 7, 0), (2, 5, 0), (4, 7, 0), (0, 7, 0.3), (0, 7, 0.5)])
def test_a_later_cine_is_never_mixed_in_and_series_chooses_it(tmp_path, start, stop, shift, per_slice):
    later = part(start, stop, 30, VOXELS + 1, moved(AFFINE, z=shift), series_per_slice=per_slice)
    scan = read(tmp_path, classic(VOXELS, AFFINE, series_per_slice=per_slice) + later)
    assert_is(scan)
    assert "not series 30" in scan.flags[0]
    assert "Set series" in scan.flags[0]
    chosen = read(tmp_path, series=30)
    assert_is(chosen, VOXELS[:, :, start:stop] + 1, moved(AFFINE, z=start + shift))
    assert not any("Set series" in flag for flag in chosen.flags)
    assert read(tmp_path, series="5").flags == []


def test_two_acquisitions_in_one_series_stay_apart(tmp_path):
    scan = read(tmp_path, one_series(classic(VOXELS, AFFINE), classic(VOXELS + 1, AFFINE)))
    assert_is(scan)
    assert "more than one" in scan.flags[0]


@pytest.mark.parametrize("per_slice", [False, True])
@pytest.mark.parametrize(
    "sign",
    [
        {"SeriesDescription": "SA dobutamine 20"},
        {"ContrastBolusAgent": "Gadovist"},
        {"AcquisitionTime": "103000"},
        {"NominalInterval": 550},
    ],
    ids=str,
)
def test_one_slice_from_another_state_of_the_heart_is_no_repeat(tmp_path, sign, per_slice):
    rest = {"AcquisitionTime": "100000", "NominalInterval": 900}
    images = classic(VOXELS, AFFINE, series_per_slice=per_slice, **rest) + part(3, 4, 30, VOXELS + 1, **rest | sign)
    assert_is(read(tmp_path, images))


def test_a_continuation_after_a_long_pause_is_a_flag_until_series_names_both(tmp_path):
    scan = read(tmp_path, part(0, 4, 5, AcquisitionTime="1000") + part(4, 7, 9, AcquisitionTime="1040"))
    assert scan.voxels.shape[2] == 4
    assert "Series 9 continues the stack" in scan.flags[-1]
    assert_is(read(tmp_path, series=(5, 9)))


def test_a_slice_that_is_left_out_a_short_way_past_the_end_is_a_flag(tmp_path):
    scan = read(tmp_path, part(0, 4, 5) + part(6, 7, 9))
    assert (scan.voxels.shape[2], scan.flags[0][:28]) == (4, "Series 9 continues the stack")


def test_a_whole_stack_is_taken_before_an_earlier_short_one_and_rest_before_stress(tmp_path):
    stress = classic(VOXELS + 2, AFFINE, 3, SeriesDescription="stress")
    assert_is(read(tmp_path, part(2, 5, 2, VOXELS + 1) + stress + classic(VOXELS, AFFINE)))


@pytest.mark.parametrize("per_slice", [False, True])
@pytest.mark.parametrize(
    ("series", "z", "frames"),
    [(2, 3.4, 4), (30, 3.4, 4), (2, 2.9, 6), (30, 0.5, 3), (2, -0.3, 4), (2, 3, 4), (30, 3, 6), (30, 12, 4)],
)
def test_a_lone_planning_slice_is_left_out(tmp_path, series, z, frames, per_slice):
    planning = classic(numbered((12, 10, 1, frames)) + 7, moved(AFFINE, z=z), series)
    scan = read(tmp_path, planning + classic(VOXELS, AFFINE, series_per_slice=per_slice))
    assert_is(scan)
    assert scan.flags == []
    assert f"images of series {series} " in find_cases(tmp_path).left_out[0]


@pytest.mark.parametrize("lost", [[12], [15], [14, 15], [13, 14]])
def test_lost_files_of_a_series_for_each_slice_are_not_taken_for_other_phases(tmp_path, lost):
    images = classic(VOXELS, AFFINE, series_per_slice=True)
    with pytest.raises(InputError, match="Slice 4 of 7"):
        read(tmp_path, [image for index, image in enumerate(images) if index not in lost])


def test_a_slice_whose_header_states_its_other_phases_is_whole_but_a_joined_one_may_not_be(tmp_path):
    odd = part(6, 7, 5, numbered((12, 10, 7, 3)), CardiacNumberOfImages=3)
    assert read(tmp_path / "stated", one_series(part(0, 6, 5), odd)).voxels.shape == VOXELS.shape
    with pytest.raises(InputError, match=r"Slice 7 of 7 .* has 4 frames where the others have 5"):
        read(tmp_path / "lost", part(0, 4, 5) + part(4, 7, 6, numbered((12, 10, 7, 5)))[:-1])


def test_a_whole_spoiled_cine_is_taken_before_three_balanced_slices(tmp_path):
    assert_is(read(tmp_path, part(2, 5, 2, VOXELS + 1) + classic(VOXELS, AFFINE, SequenceVariant=["SK", "SP"])))


BIGGER = numbered((12, 10, 12, 4)) + 5
RIVALS = {
    "philips psir": lambda n: one_series(
        *(classic(BIGGER[..., :1], AFFINE, n, TriggerTime=600, **image_type(k, k, "FFE")) for k in ("M", "CR"))
    ),
    "echoes": lambda n: one_series(
        *(classic(BIGGER[..., :1], AFFINE, n, EchoTime=e, TriggerTime=e) for e in range(2, 7))
    ),
    "echo numbers": lambda n: one_series(*(classic(BIGGER, AFFINE, n, EchoNumbers=e) for e in (1, 2))),
    "tagging by name": lambda n: classic(BIGGER, AFFINE, n, SeriesDescription="SAX_grid_tag"),
    "tagging by attribute": lambda n: classic(BIGGER, AFFINE, n, Tagging="GRID"),
    "siemens flow": lambda n: classic(BIGGER, AFFINE, n, SequenceName="fl3d1_v150fh"),
    "philips flow": lambda n: classic(BIGGER, AFFINE, n, **image_type("M_PCA", "M", "PCA")),
    "enhanced flow": lambda n: [enhanced(classic(BIGGER, AFFINE, n, PhaseContrast="YES"))],
    "unnamed flow": lambda n: [i for k in "MP" for i in classic(BIGGER, AFFINE, n, EchoTime=3, **image_type(k))],
    "derived": lambda n: classic(BIGGER, AFFINE, n, ImageType=["DERIVED", "SECONDARY", "MPR"]),
    "perfusion": lambda n: classic(BIGGER, AFFINE, n, InversionTime=110, TriggerTime=300),
    "look-locker": lambda n: classic(BIGGER, AFFINE, n, ScanningSequence=["GR", "IR"]),
}


@pytest.mark.parametrize("series", [2, 9], ids=["before", "after"])
@pytest.mark.parametrize("rival", RIVALS)
def test_no_other_stack_displaces_the_cine(tmp_path, rival, series):
    scan = read(tmp_path, classic(VOXELS, AFFINE) + RIVALS[rival](series))
    assert_is(scan)
    assert scan.flags == []


@pytest.mark.parametrize("maker", ["siemens", "philips", "ge", "enhanced"])
def test_psir_with_real_images_only_is_read(tmp_path, maker):
    marks = {"siemens": image_type("R"), "philips": image_type("CR", "CR", "FFE")}.get(maker, {})
    images = classic(VOXELS[..., :1], AFFINE, RescaleIntercept=-2048, TriggerTime=600, **marks)
    for image in images if maker == "ge" else ():
        image.Manufacturer = "GE MEDICAL SYSTEMS"
        image.private_block(0x43, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", 2)
    if maker == "enhanced":
        images = [enhanced(images)]
        for group in images[0].PerFrameFunctionalGroupsSequence:
            group.MRImageFrameTypeSequence = [dataset(ComplexImageComponent="REAL")]
            group.PixelValueTransformationSequence[0].RescaleIntercept = -2048
    assert_is(read(tmp_path, images), VOXELS[..., :1] - 2048)
    assert find_cases(tmp_path).cases[0].details.kind == kinds.LATE_ENHANCEMENT


@pytest.mark.parametrize(
    ("element", "frames", "kind"),
    [
        ((0x1C, "CS", "INV"), 1, "late enhancement"),
        ((0x1A, "FL", [0, 0, 150]), 4, "other"),
        ((0x1A, "FL", [0] * 3), 4, "short-axis cine"),
    ],
)
def test_philips_marks_inversion_and_flow_in_private_tags(tmp_path, element, frames, kind):
    images = classic(VOXELS[..., :frames], AFFINE, Manufacturer="Philips Medical Systems")
    for image in images:
        image.private_block(0x2001, "Philips Imaging DD 001", create=True).add_new(*element)
        image.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    save_dicom(tmp_path, images)
    assert find_cases(tmp_path).cases[0].details.kind == kind


def test_black_blood_images_are_no_late_enhancement(tmp_path):
    stir = classic(VOXELS[..., :1], AFFINE, 9, ScanningSequence=["SE", "IR"], InversionTime=170)
    assert_is(read(tmp_path, classic(VOXELS, AFFINE) + stir, view="late-enhancement"))


def test_a_mirrored_heart_is_known_by_its_long_axis_views(tmp_path):
    mirrored = np.diag([-1, 1, 1, 1]) @ AFFINE @ np.diag([-1, 1, 1, 1])
    study = full_study(mirrored, slices=6, frames=4)
    save_dicom(tmp_path, [image for name in ("two_chamber", "four_chamber", "axial", "rest") for image in study[name]])
    (case,) = find_cases(tmp_path).cases
    assert (case.details.kind, str(case.image)) == (kinds.SHORT_AXIS_CINE, "DICOM series 5: 6 slices, 4 frames")


def test_a_study_of_long_axis_views_alone_says_so(tmp_path):
    assert "no short-axis cine" in read(tmp_path, full_study(AFFINE, slices=3, frames=4)["four_chamber"]).flags[0]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("export")
    for name, images in full_study(AFFINE, size=8, slices=6, frames=4).items():
        save_dicom(root / "anna" / name, images)
    return root


def taken(survey):
    return [(case.name, case.details.kind, int(read_scan(case.image).voxels.max())) for case in survey.cases]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [("anna", "short-axis cine", 5)]),
        ({"view": "axial"}, [("anna", "axial cine", 4)]),
        ({"view": "late-enhancement"}, [("anna", "late enhancement", 12)]),
        (
            {"view": "all"},
            [("anna", "short-axis cine", 5), ("anna_axial", "axial cine", 4), ("anna_lge", "late enhancement", 12)],
        ),
        ({"series": 6}, [("anna", "other", 6)]),
        ({"series": "11", "view": "all"}, [("anna", "late enhancement", 11)]),
        ({"series": "LGE"}, [("anna", "late enhancement", 12)]),
        ({"series": "long-axis cine"}, [("anna", "long-axis cine", 2)]),
    ],
    ids=str,
)
def test_each_view_gets_its_series(study, settings, expected):
    survey = find_cases(study, **settings)
    assert taken(survey) == expected
    assert {case.study_name for case in survey.cases} == {"anna"}


def test_the_survey_says_what_each_series_was_taken_for(study):
    assert find_cases(study, view="all").series == [
        "anna, series 1: other (localiser), 9 slices, 1 frame; not segmented.",
        "anna, series 2: long-axis cine, 1 slice, 4 frames; not segmented.",
        "anna, series 3: long-axis cine, 1 slice, 4 frames; not segmented.",
        "anna, series 4: axial cine, 10 slices, 4 frames; used for anna_axial.",
        "anna, series 5: short-axis cine, 6 slices, 4 frames; used for anna.",
        "anna, series 6: other (tagging), 6 slices, 4 frames; not segmented.",
        "anna, series 7: other (flow), 3 slices, 4 frames; not segmented.",
        "anna, series 8: not a magnitude image; not segmented.",
        "anna, series 9: short-axis cine (derived), 6 slices, 4 frames; not segmented.",
        "anna, series 10: other (multi-echo), 3 slices, 1 frame; not segmented.",
        "anna, series 11: late enhancement, 8 slices, 1 frame; not segmented.",
        "anna, series 12: late enhancement (real-valued), 8 slices, 1 frame; used for anna_lge.",
    ]
    assert "Left out 4 images of series 3 in anna/four_chamber: a long-axis view." in find_cases(study).left_out


def test_a_series_that_a_study_lacks_fails_that_case_and_a_bad_setting_the_run(study):
    with pytest.raises(InputError, match=r"no series 77 .* has series 1-12"):
        read(study, series=77)
    with pytest.raises(InputError, match="series is 'best'"):
        find_cases(study, series="best")


def test_a_manifest_chooses_series_and_hides_every_input_name(study, tmp_path):
    (tmp_path / "m.csv").write_text("case,name,series\nanna,S1,\nanna,S1_tags,6\n")
    survey = find_cases(study, tmp_path / "m.csv", view="all")
    assert [(name, value) for name, _, value in taken(survey)] == [
        ("S1", 5),
        ("S1_axial", 4),
        ("S1_lge", 12),
        ("S1_tags", 6),
    ]
    assert survey.cases[-1].series.numbers == {6}
    assert "S1, series 6: other (tagging), 6 slices, 4 frames; used for S1_tags." in survey.series
    text = str([survey.series, survey.left_out, [(case.name, case.details, str(case.image)) for case in survey.cases]])
    assert "anna" not in text
    assert "four_chamber" not in text
    assert study.name not in text


def test_a_stack_is_found_again_after_files_are_added(tmp_path):
    first = part(0, 5, 5)
    save_dicom(tmp_path, first[1:] + part(0, 5, 20, VOXELS + 1))
    before = [find_cases(tmp_path, series=number).cases[0].image for number in (5, 20)]
    save_dicom(tmp_path, first[:1] + part(4, 7, 6) + part(0, 1, 7) + part(3, 4, 2), "added")
    (case,) = find_cases(source_location(before[0])).cases
    after = {source_part(series.stack): series.stack for series in case.study.series}
    assert_is(read_scan(after[source_part(before[0])]))
    assert read_scan(after[source_part(before[1])]).voxels.min() == 2


@pytest.mark.parametrize(
    ("attributes", "timing"),
    [
        ({}, (0.225, 0.9)),
        ({"NominalInterval": 950, "HeartRate": 60}, (0.225, 0.95)),
        ({"NominalInterval": 0, "HeartRate": 60}, (0.225, 1.0)),
        ({"TriggerTime": 0, "HeartRate": 75}, (None, 0.8)),
        ({"TriggerTime": 0, "HeartRate": 0}, (None, None)),
    ],
    ids=str,
)
def test_timing_comes_only_from_what_the_headers_give(tmp_path, attributes, timing):
    scan = read(tmp_path, classic(VOXELS, AFFINE, **attributes))
    assert (scan.frame_interval_s, scan.cycle_s) == pytest.approx(timing)
