import shutil

import numpy as np
import pytest
import torch

from custom_components import InputError, LoadImageStackd, find_labelled_cases
from tests.review.sessions import do, session_of, take_out
from tests.support.running import ROOT, SAX, run
from tests.support.store import correct


def taken(result):
    return {item["case"]: item["frames"] for item in find_labelled_cases(result.folder)}


def test_only_accepted_and_corrected_frames_are_labelled(result):
    phases = [int(result.rows["cine"][key]) for key in ("ed_frame", "es_frame")]
    with pytest.raises(InputError, match="accepted or corrected"):
        taken(result)
    with session_of(result.folder) as session:
        take_out(session, "cine", frames=[7])
        take_out(session, "lone")
        do(session, "lone", "judge", verdict="rejected")
        do(session, "p_ED", "judge", verdict="accepted")
        do(session, "p_ES", "judge", verdict=None, note="unsure")
        assert taken(result) == {"cine": [7], "p_ED": [0]}
        do(session, "cine", "judge", verdict="accepted")
    correct(result.file("p_ES"), target=result.file("p_ES", "seg_viewer.nii"))
    items = {item["case"]: item for item in find_labelled_cases(result.folder)}
    assert taken(result) == {"cine": sorted([*phases, 7]), "p_ED": [0], "p_ES": [0]}
    assert items["p_ED"]["split"] == items["p_ES"]["split"] != items["cine"]["split"]
    assert items["p_ES"]["label"].name == "p_ES_seg_viewer.nii"
    label = LoadImageStackd()({**items["cine"], "label_coding": "mnms"})["label"].numpy()
    np.testing.assert_array_equal(label, result.mask("cine") * np.isin(range(10), [*phases, 7]))


def test_a_rejection_outlasts_a_correction_and_holds_for_the_whole_pair(result, caplog):
    with session_of(result.folder) as session:
        do(session, "p_ED", "judge", verdict="rejected")
        for case in ("p_ED", "p_ES", "lone"):
            take_out(session, case)
    with caplog.at_level("INFO", "custom_components"):
        assert taken(result) == {"lone": [0]}
    assert "lone: frames 0" in caplog.text


def test_a_missing_image_is_named_and_a_review_restores_it(result, tmp_path):
    with session_of(result.folder) as session:
        do(session, "lone", "judge", verdict="accepted")
    shutil.move(tmp_path / "in", tmp_path / "moved")
    with pytest.raises(InputError, match="image of the reviewed case lone"):
        taken(result)
    with session_of(result.folder) as session:
        session.locate("lone", tmp_path / "moved")
        do(session, "lone", "judge", verdict="accepted")
    assert taken(result) == {"lone": [0]}


def test_finetuning_takes_a_folder_with_a_single_reviewed_case(result, tmp_path):
    with session_of(result.folder) as session:
        take_out(session, "cine")
    quick = {"epochs": 2, "crop_size": 48, "spacing_mm": 3.0}
    assert run(SAX, "train", "finetune", dataset_dir=result.folder, output_dir=tmp_path / "run", **quick) is None
    before, after = (torch.load(path / "model.pt") for path in (ROOT / "bundles" / SAX / "models", tmp_path / "run"))
    assert any(not torch.equal(before[name], after[name]) for name in after)
