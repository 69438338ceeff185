"""A row belongs to its input, a file to whoever wrote it, and a case to the settings that it was run with."""

import errno
import importlib
import json
import sys

import numpy as np
import pytest

from custom_components import InputError
from custom_components.review.session import ReviewSession
from tests.review.sessions import do, take_out
from tests.support.command import segment
from tests.support.files import save_acdc
from tests.support.running import Result, infer
from tests.support.store import correct, holds_mask, save_stack

PLUG_IN = """
from custom_components import Column, Measure

class Mine(Measure):
    columns = (Column("mine", "Mine"),)

    def __init__(self, factor):
        self.factor = factor

    def of_frame(self, case, frame):
        return {"mine": self.factor * %s}
"""


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Write the module ``mine``, as if a new process were to import it next."""

    def write(value, folder=tmp_path):
        (folder / "mine.py").write_text(PLUG_IN % value)
        sys.modules.pop("mine", None)
        importlib.invalidate_caches()
        return {
            "measures": [
                {"_target_": "custom_components.Volumes"},
                {"_target_": "mine.Mine", "factor": "$@num_classes - 1"},
            ]
        }

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    sys.modules.pop("mine", None)


def edited_and_undone(folder, name):
    session = ReviewSession(folder)
    take_out(session, name), session.tables.flush(), do(session, name, "undo"), session.tables.flush()
    return Result(folder).rows[name]


@pytest.mark.parametrize("moves", [[(1, 9), (2, 1), (9, 2)], [(3, 4), (2, 3), (1, 2)]], ids=["swapped", "renumbered"])
def test_files_that_change_places_give_a_fresh_folders_table(tmp_path, moves):
    for number in (1, 2, 3):
        save_stack(tmp_path / "in" / f"p{number}.nii", number, number)
    listed = tmp_path / "m.csv"
    listed.write_text("case,arm,height,weight\n" + "".join(f"p{n},{n},{150 + n},{60 + n}\n" for n in (1, 2, 3, 4)))
    infer(tmp_path / "in", tmp_path / "out", manifest=listed)
    for old, new in moves:
        (tmp_path / "in" / f"p{old}.nii").rename(tmp_path / "in" / f"p{new}.nii")
    again, fresh = (infer(tmp_path / "in", tmp_path / name, manifest=listed) for name in ("out", "fresh"))
    assert again.table() == fresh.table() and again.error is None
    (absent,) = (row for row in fresh.table() if row["status"] == "missing")
    assert "not among the inputs" in absent["message"] and absent["arm"] == absent["case"][1]


def test_a_correction_leaves_with_its_image_and_comes_back_with_it(tmp_path):
    source = save_stack(tmp_path / "in" / "a.nii")
    mask = correct(infer(source, tmp_path / "out").file())
    result = infer(save_stack(source, 1), tmp_path / "out")
    assert result.row["mask"] == "model" and holds_mask(result.folder, mask)
    np.testing.assert_array_equal(infer(save_stack(source), tmp_path / "out").mask("a"), mask)


def test_only_what_a_run_wrote_is_removed_or_replaced(tmp_path):
    source, out = save_acdc(tmp_path / "in", 1), infer(save_stack(tmp_path / "a.nii"), tmp_path / "out").folder
    own = [out / name for name in ("my_bland_altman.png", "summary.json", "metrics.csv", "groups.csv")]
    for file in own:
        file.write_text("mine")
    assert infer(tmp_path / "a.nii", out).error is None
    assert "no run wrote it" in infer(source, out, "evaluate", split="all").error
    assert [file.read_text() for file in own] == ["mine"] * 4


def test_a_users_table_stops_the_run_before_any_work(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match=r"results\.csv is in the way"):
        segment(save_stack(tmp_path / "in" / "a.nii"), tmp_path)
    assert not (tmp_path / "a").exists() and (tmp_path / "results.csv").read_text() == "mine"


def test_a_review_checks_each_case_as_its_own_run_did(tmp_path):
    for seed, (name, settings) in enumerate({"strict": {"min_confidence": 0.999}, "a": {}, "b": {}}.items()):
        infer(save_stack(tmp_path / f"{name}.nii", seed), tmp_path / "out", **settings)
    lax = {"bundle": "bayeseg", "min_confidence": 0, "switch_off": "WallThickness"}
    before = infer(save_stack(tmp_path / "lax.nii", 5), tmp_path / "out", **lax).rows
    assert "unsure" in before["strict"]["message"] and not before["lax"]["lv_wall_max_mm"]
    for name in ("strict", "lax"):
        assert edited_and_undone(tmp_path / "out", name) == before[name]


def test_a_measure_of_ones_own_follows_its_code_and_its_case(tmp_path, plug_in):
    source = save_stack(tmp_path / "a.nii")
    assert [infer(source, tmp_path / "out", **plug_in(value)).row["mine"] for value in (1, 5)] == ["3", "15"]
    assert edited_and_undone(tmp_path / "out", "a")["mine"] == "15"


def test_a_folder_cannot_make_a_review_run_its_code(tmp_path, plug_in, monkeypatch):
    result = infer(save_stack(tmp_path / "a.nii"), tmp_path / "out", **plug_in(1))
    record, ran = json.loads(result.file("a", "record.json").read_text()), tmp_path / "ran"
    record["analysis"]["checks"] += [{"_target_": "os.mkdir", "path": str(ran)}]
    result.file("a", "record.json").write_text(json.dumps(record))
    plug_in(f"open({str(ran)!r}, 'w')", result.folder)
    monkeypatch.syspath_prepend(result.folder)
    row = edited_and_undone(result.folder, "a")
    assert row["status"] == "check" and "Mine was part of this case's run" in row["message"] and not ran.exists()


@pytest.mark.parametrize(("code", "error"), [(errno.ENOSYS, None), (errno.ENOLCK, "cannot lock files")])
def test_a_file_system_without_locks_works_or_is_named(tmp_path, monkeypatch, code, error):
    def refuse(*_):
        raise OSError(code, "No locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    for _ in range(2):
        found = infer(save_stack(tmp_path / "a.nii"), tmp_path / "out").error
        assert error in found if error else found is None
