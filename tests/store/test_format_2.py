"""The files in ``format_2`` are as release 0.3.0 wrote them, for the phantom's true masks and after a review."""

import json
from pathlib import Path

import numpy as np
import pytest

from custom_components.io.files import digest
from custom_components.io.store.case_folder import CaseFolder
from custom_components.review.session import ReviewSession
from tests.review.sessions import without_lv
from tests.support.command import segment
from tests.support.files import save_nifti
from tests.support.running import Result
from tests.support.store import TINY, save_stack

STORED = Path(__file__).with_name("format_2")
FRAMES = {"cine": np.s_[:], "p_ED": np.s_[0:1], "p_ES": np.s_[4:5], "S01": np.s_[1:2]}
KEPT = "lv_ml rv_ml lv_ef_pct lv_mass_g ed_frame es_frame scar_pct mask review review_note weights pair phase"


@pytest.fixture
def old(tmp_path):
    """The images are generated, and their noise may differ between machines, so their hashes are filled in."""
    result, affine = Result(tmp_path / "out"), TINY.world_from_voxel
    for name, frames in FRAMES.items():
        source = save_nifti(
            tmp_path / "in" / f"{name.replace('S01', 'smith_lge')}.nii", TINY.image()[..., frames], affine
        )
        mask = TINY.mask()[..., frames]
        save_nifti(result.file(name, "model.nii.gz"), mask, affine)
        save_nifti(result.file(name), without_lv(mask, 3, 0) if name == "cine" else mask, affine)
        for file in STORED.glob(f"{name}_*.json"):
            own = {"input_sha256": digest([source])} if file.stem.endswith("record") else {}
            (result.folder / name / file.name).write_text(json.dumps(json.loads(file.read_text()) | own))
    scar = (TINY.mask()[..., 1:2] == 2) & (np.arange(72) >= 36)[:, None, None, None]
    save_nifti(result.file("S01", "scar.nii.gz"), scar.astype(np.uint8), affine)
    (result.folder / "results.csv").write_bytes((STORED / "results.csv").read_bytes())
    (result.folder / ".notes.json").write_text('["Left out 3 files in smith."]')
    save_stack(tmp_path / "other" / "new.nii", 9)
    return result


@pytest.mark.parametrize("way", ["in", "other", "review"])
def test_a_folder_opens_with_its_corrections_verdicts_notes_and_scar(tmp_path, old, way):
    if way == "review":
        tables = ReviewSession(old.folder).tables
        tables.changed(), tables.flush()
    else:
        segment(tmp_path / way, old.folder)
    for name, before in Result(STORED).rows.items():
        before |= {"lv_mass_g": old.rows[name]["lv_mass_g"]} if name == "S01" else {}  # 0.3.0 gave none with scar
        assert {key: old.rows[name][key] for key in KEPT.split()} == {key: before[key] for key in KEPT.split()}
    assert not any(b"smith" in path.read_bytes() for path in old.folder.rglob("*") if path.is_file())


def test_a_pair_keeps_the_flag_of_its_doubtful_base(tmp_path, old):
    file, doubt = old.file("p_ES", "record.json"), {"lv": {"slice": 1, "frame": None, "change_ml": 15}}
    record = json.loads(file.read_text())
    record["result"]["values"]["_doubtful_base"] = doubt
    # The revision hashes the mask's file, whose compression may differ between machines.
    record["result"]["basis"] = CaseFolder(old.folder, "p_ES").revision()
    file.write_text(json.dumps(record))
    segment(tmp_path / "other", old.folder)
    assert "unsure whether slice 1 at ES belongs to the LV" in old.rows["p_ED"]["message"]
