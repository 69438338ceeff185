import gc
import shutil
import weakref

import nibabel as nib
import numpy as np
import pytest

from custom_components import Column, InputError, LabelSet, Measure
from custom_components.review import session as sessions
from custom_components.review.edits import put_in, ventricle_values
from custom_components.review.open_case import ConflictError
from tests.review.sessions import do, session_of, take_out, without_lv
from tests.store.test_format_1 import old  # noqa: F401
from tests.support.files import save_nifti
from tests.support.running import infer
from tests.support.store import TINY, correct, holds_mask, lv_ml, save_other_weights


@pytest.mark.parametrize("suffix", ["seg.nii.gz", "seg_viewer.nii"])
def test_a_viewers_correction_is_built_upon_and_kept(result, suffix):
    viewers = correct(result.file("lone"), np.s_[:, :, 5], result.file("lone", suffix))
    with session_of(result.folder) as session:
        take_out(session, "lone", 3)
        take_out(session, "lone", 4)
    mended, kept = without_lv(viewers, [3, 4]), result.folder / "lone" / "kept"
    np.testing.assert_array_equal(result.mask("lone"), mended)
    assert float(result.rows["lone"]["lv_ml"]) == pytest.approx(lv_ml(mended), abs=0.01)
    assert holds_mask(kept, viewers) and len(list(kept.iterdir())) == 1


def test_a_run_beside_the_review_loses_nothing(result, tmp_path):
    weights = save_other_weights(tmp_path / "other.pt")
    with session_of(result.folder) as session:
        seen = session.case("p_ED")["revision"]
        take_out(session, "lone")
        mended = result.mask("lone")
        assert infer(tmp_path / "in", result.folder, weights=weights, refresh=True).error is None
        refreshed = result.mask("p_ED")
        with pytest.raises(ConflictError):
            session.act("p_ED", {"action": "judge", "verdict": "accepted", "revision": seen})
        assert "corrected" not in session.case("p_ED")["subject"]
        take_out(session, "p_ED")
        take_out(session, "lone", 4)
        assert [row["name"] for row in session.catalogue.content()["subjects"] if row.get("older")] == ["lone"]
    np.testing.assert_array_equal(result.mask("lone"), without_lv(mended, 4))
    np.testing.assert_array_equal(result.mask("p_ED"), without_lv(refreshed, 3))


def test_edits_land_alike_however_the_file_orders_its_axes(tmp_path):
    image = nib.Nifti1Image(TINY.image()[..., 0], TINY.world_from_voxel)
    turn = np.array([[2, -1], [1, 1], [0, -1]])
    turned = image.as_reoriented(turn)
    save_nifti(tmp_path / "in" / "a.nii", np.asarray(image.dataobj), image.affine)
    save_nifti(tmp_path / "in" / "b.nii", np.asarray(turned.dataobj), turned.affine)
    result = infer(tmp_path / "in", tmp_path / "out")
    with session_of(result.folder) as session:
        for case, z in (("a", 3), ("b", 6)):
            do(session, case, "paint", slice=z, frame=0, value=1, radius_mm=4, points=[[2, 3], [20, 9]])
            take_out(session, case, z)
    assert not (result.mask("a")[:, :, 3] > 1).any()
    np.testing.assert_array_equal(nib.apply_orientation(result.mask("a"), turn), result.mask("b"))


def test_emptying_a_frame_moves_neither_ventricles_phases(result, session):
    keys, before = ("ed_frame", "es_frame", "rv_ed_frame", "rv_es_frame", "rv_ef_pct"), result.rows["cine"]
    frames = [int(before["rv_es_frame"]) + step for step in (2, 3)]
    for z in (3, 4, 5):
        take_out(session, "cine", z, frames, "rv")
    session.tables.flush()
    assert [result.rows["cine"][key] for key in keys] == [before[key] for key in keys]


def test_putting_in_replaces_a_fragment_and_leaves_whole_frames():
    true = TINY.mask()
    mask, values = true.copy(), ventricle_values("lv", LabelSet())
    mask[:, :, 2, 2:8] = 0
    mask[:, :28, 2, 1] = 0
    mask[:, :, 2, 1] *= np.arange(72)[:, None] % 2 == 0
    assert put_in(mask, 2, range(10), values) == ["frame 0", "slice 3", "frame 8"]
    for frame, source in ((0, (2, 0)), (1, (2, 0)), (4, (3, 4)), (7, (2, 8)), (9, (2, 9))):
        np.testing.assert_array_equal(mask[:, :, 2, frame] > 1, true[:, :, *source] > 1)
    with pytest.raises(InputError, match="brush"):
        put_in(np.zeros_like(mask), 2, [0], values)


class WallVoxels(Measure):
    columns = (Column("wall_voxels", "Wall", digits=0),)

    def of_frame(self, case, frame):
        return {"wall_voxels": (case.mask[..., frame] == 2).sum()}


def test_an_overlay_adds_a_users_measure(result):
    with session_of(result.folder, **{"+measures": [{"_target_": f"{__name__}.WallVoxels"}]}) as session:
        row = take_out(session, "lone")["subject"]
    assert row["values"]["wall_voxels"] == (result.mask("lone") == 2).sum() == int(result.rows["lone"]["wall_voxels"])


def test_only_maps_on_the_masks_grid_are_offered(result):
    save_nifti(result.file("lone", "own.nii.gz"), TINY.mask()[..., :1] * 2.5, TINY.world_from_voxel)
    save_nifti(result.file("lone", "small.nii.gz"), TINY.mask()[:9, ..., :1], TINY.world_from_voxel)
    with session_of(result.folder) as session:
        assert session.case("lone")["layers"] == ["own"] and session.layer("lone", "own")["window"] == (0, 7.5)


def test_an_evaluations_reference_outlasts_an_edit(tmp_path):
    for name, voxels in (("a", TINY.image()), ("a_gt", TINY.mask())):
        save_nifti(tmp_path / "in" / f"{name}.nii", voxels[..., :1], TINY.world_from_voxel)
    result = infer(tmp_path / "in", tmp_path / "out", "evaluate", split="all")
    with session_of(result.folder) as session:
        reference = session.case("a")["reference"]
        assert session.catalogue.content()["evaluation"][0]["summary"]["mean_dice"] > 0.7
        take_out(session, "a")
        session.tables.flush()
        assert reference and session.case("a")["reference"] == reference


def test_a_folder_of_the_first_format_can_be_mended(old, tmp_path):  # noqa: F811
    with session_of(old.folder) as session:
        assert session.case("cine")["image"] is None
        session.locate("cine", tmp_path / "in")
        assert session.case("cine")["image"]["frames"] == 10
        take_out(session, "cine")
        session.tables.flush()
        assert float(old.rows["cine"]["lv_edv_ml"]) == pytest.approx(lv_ml(old.mask("cine")[..., 0]), abs=0.01)
        assert old.file("cine", "view.js").exists()
        do(session, "cine", "restore")
    np.testing.assert_array_equal(old.mask("cine"), TINY.mask())


def test_cases_are_let_go_as_others_are_opened(result, monkeypatch):
    opened, kind = weakref.WeakSet(), sessions.OpenCase
    monkeypatch.setattr(sessions, "OpenCase", lambda *arguments: opened.add(one := kind(*arguments)) or one)
    for number in range(8):
        shutil.copytree(result.folder / "lone", result.folder / f"copy{number}")
    with session_of(result.folder) as session:
        for copy in sorted(result.folder.glob("copy*")):
            session.case(copy.name)
        gc.collect()
        assert len(opened) == 4
