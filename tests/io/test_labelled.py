import json
import re
from collections import Counter

import numpy as np
import pytest

from custom_components import InputError, LoadImageStackd, find_labelled_cases, find_masks
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import with_scar_classes
from custom_components.geometry.grids import reorient
from custom_components.io.formats.masks import read_reference
from custom_components.io.formats.reading import read_scan
from tests.io.test_cases import touch
from tests.support.files import STILL, acdc_header, enhanced, save_nifti, scan_of

AFFINE = STILL.world_from_voxel
SCAN = scan_of(STILL.image(), AFFINE)


def test_the_split_is_by_patient_and_stratified(tmp_path):
    for number in range(20):
        touch(tmp_path, *(f"p{number}/p{number}_frame{f}{gt}.nii.gz" for f in ("01", "09") for gt in ("", "_gt")))
        (tmp_path / f"p{number}" / "Info.cfg").write_text(f"Group: {'ABCD'[number % 4]}")
    folds = [[c for c in find_labelled_cases(tmp_path, fold=fold) if c["split"] == "validation"] for fold in range(5)]
    for cases in folds:
        assert Counter(case["group"] for case in cases) == dict.fromkeys("ABCD", 2)
        assert len({case["patient"] for case in cases}) == 4
    assert len({case["case"] for cases in folds for case in cases}) == 40


def test_layouts_pair_images_with_labels(tmp_path):
    pairs = {
        "imagesTr/la_3_0000.nii.gz": "labelsTr/la_3.nii.gz",
        "c0t2lge/patient1_LGE.nii.gz": "lgegt/patient1_LGE_manual.nii.gz",
        "a/x.nii": "a/x_label.nii",
        "b/x.nii": "b/x_label.nii",
    }
    touch(tmp_path, *pairs, *pairs.values(), "c0t2lge/patient1_T2.nii.gz")
    found = {case["image"]: case["label"] for case in find_labelled_cases(tmp_path)}
    assert found == {tmp_path / image: tmp_path / label for image, label in pairs.items()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.json", "\ufeff" + json.dumps({"training": [{"image": "./a.nii", "label": "la.nii"}],
                                          "validation": [{"Image": "b.nii", "Label": "lb.nii"}], "test": ["c.nii"]})),
        ("l.csv", "\ufeffImage;Label;Split\r\na.nii;la.nii;Train\r\nb.nii;lb.nii;VALIDATION\r\n;;\r\n"),
    ],
)  # fmt: skip
def test_data_lists(tmp_path, name, text):
    touch(tmp_path, "a.nii", "la.nii", "b.nii", "lb.nii")
    (tmp_path / name).write_text(text, encoding="utf-8")
    cases = find_labelled_cases(tmp_path, tmp_path / name)
    assert [(c["case"], c["label"].name, c["split"]) for c in cases] == [
        ("a", "la.nii", "training"),
        ("b", "lb.nii", "validation"),
    ]


def test_a_split_table_from_a_spreadsheet(tmp_path):
    touch(tmp_path, *(f"{p}_ED{gt}.nii" for p in ("p1", "p2", "p3") for gt in ("", "_gt")))
    (tmp_path / "s.csv").write_text("\ufeffPatient;Split\nP1;Validation\np2;Training\n", encoding="utf-8")
    cases = find_labelled_cases(tmp_path, split_file=tmp_path / "s.csv")
    assert {case["case"]: case["split"] for case in cases} == {"p1_ED": "validation", "p2_ED": "training"}


def test_a_split_table_may_store_accents_otherwise_but_not_misspell(tmp_path):
    touch(tmp_path, *(f"{p}_ED{gt}.nii" for p in ("m\u00fcller", "p2") for gt in ("", "_gt")))
    (tmp_path / "s.csv").write_text("patient,split\nmu\u0308ller,val\np2,train", encoding="utf-8")
    assert len(find_labelled_cases(tmp_path, split_file=tmp_path / "s.csv")) == 2
    (tmp_path / "s.csv").write_text("patient,split\nmuller,val\np2,train")
    with pytest.raises(InputError, match="'muller', who was not found"):
        find_labelled_cases(tmp_path, split_file=tmp_path / "s.csv")


def test_a_copy_in_the_validation_folder_is_a_leak(tmp_path):
    touch(tmp_path, *(f"{folder}/p001{gt}.nii" for folder in ("training", "validation") for gt in ("", "_gt")))
    with pytest.raises(InputError, match="Patient p001 is in both"):
        find_labelled_cases(tmp_path)


def test_a_patient_on_both_sides_is_named(tmp_path):
    touch(tmp_path, "p7_frame01.nii", "p7_frame12.nii", "gt.nii")
    (tmp_path / "l.csv").write_text("image,label,split\np7_frame01.nii,gt.nii,train\np7_frame12.nii,gt.nii,val")
    with pytest.raises(InputError, match="Patient p7 is in both"):
        find_labelled_cases(tmp_path, tmp_path / "l.csv")


@pytest.mark.parametrize(
    ("values", "coding", "message"),
    [
        ([0, 3, 2, 1], "mnms", "Set label_coding to mnms"),
        ([0, 2, 3, 1], {"1": "lv", "2": "rv", "3": "myo"}, "label_coding to \"{'1': 'lv', '2': 'rv', '3': 'myo'}\""),
        ([0, 1, 3, 2], {"1": "rv", "2": "lv", "3": "myo"}, "label_coding to \"{'1': 'rv', '2': 'lv', '3': 'myo'}\""),
        ([0, 600, 200, 500], "mscmrseg", r"\[200, 500, 600\], which the setting label_coding"),
        ([0, 9, 8, 7], {"9": 1, "8": 2, "7": 3}, "label_coding"),
    ],
)
def test_other_codings_are_mapped_by_one_setting_and_refused_without(tmp_path, values, coding, message):
    path = save_nifti(tmp_path / "gt.nii", np.array(values, np.int16)[STILL.mask()], AFFINE)
    np.testing.assert_array_equal(read_reference(path, SCAN, coding), STILL.mask())
    with pytest.raises(InputError, match=message):
        read_reference(path, SCAN)


@pytest.mark.parametrize("scar", [2, 4])
def test_an_lv_that_emidecs_coding_would_take_for_an_infarct_is_refused(tmp_path, scar):
    labels, mask = with_scar_classes(LabelSet()), np.uint8([0, 0, 2, 3, scar])[enhanced()[1].reshape(SCAN.voxels.shape)]
    with pytest.raises(InputError, match=r"ring around the infarct.*'3': 'lv', '4': 'infarct'"):
        read_reference(save_nifti(tmp_path / "gt.nii", mask, AFFINE), SCAN, "emidec", labels)


def test_rounding_axis_order_and_acdc_headers_are_the_same_grid(tmp_path):
    plain = np.diag([-1.5, -1.7, 10, 1])
    image = read_scan(save_nifti(tmp_path / "image.nii", STILL.image(), plain))
    labels = [
        (save_nifti(tmp_path / "a.nii", STILL.mask(), AFFINE.round(4)), SCAN),
        (save_nifti(tmp_path / "b.nii", *reorient(STILL.mask(), AFFINE, np.array([[2, -1], [0, 1], [1, -1]]))), SCAN),
        (save_nifti(tmp_path / "c.nii", STILL.mask(), plain, acdc_header), image),
    ]
    for path, scan in labels:
        np.testing.assert_array_equal(read_reference(path, scan), STILL.mask())


@pytest.mark.parametrize(
    ("voxels", "change"),
    [
        (STILL.mask()[1:], np.eye(4)),
        (STILL.mask(), np.diag([1.1, 1, 1, 1])),
        (STILL.mask(), np.eye(4) + np.eye(4, k=3)),
    ],
)
def test_a_label_on_another_grid_is_named_in_training_and_in_no_table(tmp_path, voxels, change):
    path = save_nifti(tmp_path / "p3_gt.nii", voxels, AFFINE @ change)
    with pytest.raises(InputError, match="is on another grid") as error:
        read_reference(path, SCAN)
    assert "p3" not in str(error.value)
    with pytest.raises(InputError, match=r"p3_gt\.nii: .* is on another grid"):
        LoadImageStackd()({"scan": SCAN, "label": path})


def test_a_label_whose_axes_have_other_signs_is_shown_beside_its_image(tmp_path):
    image = read_scan(save_nifti(tmp_path / "image.nii", STILL.image(), np.diag([-1.5, -1.7, 10, 1])))
    with pytest.raises(InputError) as error:
        read_reference(save_nifti(tmp_path / "gt.nii", STILL.mask(), np.diag([1.5, 1.7, 10, 1])), image)
    assert re.search(
        r"differ in axis directions\. It has .*1.5 x 1.7 x 10 mm.* RAS.*image has .* LPS", str(error.value)
    )


@pytest.mark.parametrize(
    "stored",
    [
        np.float32([0, 0.9882, 2.0235, 3.0118])[STILL.mask()],
        np.uint8(STILL.mask() == range(4)),
        np.float32(STILL.mask() == range(1, 4)),
    ],
    ids=["scaled", "one-hot", "one-hot without background"],
)
def test_scaled_and_one_hot_labels_are_read(tmp_path, stored):
    np.testing.assert_array_equal(read_reference(save_nifti(tmp_path / "gt.nii", stored, AFFINE), SCAN), STILL.mask())


@pytest.mark.parametrize(
    ("stored", "cause"),
    [(np.float32([0, 1, 1.5, 3])[STILL.mask()], "interpolation"), (np.uint8(STILL.mask() == range(4)), "one-hot")],
)
def test_labels_that_cannot_be_read_without_their_image_name_the_cause(tmp_path, stored, cause):
    path = save_nifti(tmp_path / "gt.nii", stored, AFFINE)
    with pytest.raises(InputError, match=cause):
        read_reference(path, read_scan(path))


def test_only_the_final_labels_of_monai_labels_store_count(tmp_path):
    touch(tmp_path, "a.nii", "b.nii", "labels/final/a.nii", "labels/original/a.nii", "labels/original/b.nii")
    final = [tmp_path / "labels" / "final" / "a.nii"]
    assert [case["label"] for case in find_labelled_cases(tmp_path)] == final
    assert [case.image for case in find_masks(tmp_path).cases] == final
    assert len(find_masks(tmp_path / "labels" / "original").cases) == 2
