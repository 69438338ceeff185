import json
import logging
import subprocess
import sys

import pytest

from custom_components import InputError, __version__
from custom_components.cli.main import run
from tests.support.command import segment
from tests.support.running import ROOT
from tests.support.store import save_stack


def python(code, *words):
    return subprocess.run([sys.executable, "-c", code, *words], cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["--version"], 0, __version__),
        ([], 0, "segment"),
        (["review", "--help"], 0, "--images"),
        (["segment", "in", "--help"], 0, "--manifest"),
        (["segmnet"], 2, "'segment'"),
    ],
)
def test_help_and_mistakes_need_no_torch(words, status, text):
    done = python(
        "import sys, runpy; sys.modules['torch'] = None; runpy.run_module('custom_components', run_name='__main__')",
        *words,
    )
    assert done.returncode == status and text in done.stdout + done.stderr


def test_a_user_without_a_name_can_import_the_components():
    nameless = (
        "[os.environ.pop(key, 0) for key in ('LOGNAME', 'USER', 'LNAME', 'USERNAME')]; pwd.getpwuid = {}.__getitem__"
    )
    done = python(f"import os, pwd; {nameless}; from custom_components import analyse")
    assert done.returncode == 0, done.stderr


def test_a_switch_takes_no_folder_for_its_value(tmp_path, caplog):
    save_stack(tmp_path / "in" / "a.nii")
    with caplog.at_level(logging.INFO):
        run(["segment", "--dry_run", str(tmp_path / "in"), "--refresh", str(tmp_path / "out")])
    assert "Found 1 cases" in caplog.text and not (tmp_path / "out").exists()


def test_arguments_are_checked_before_any_work(tmp_path, capsys):
    with pytest.raises(SystemExit):
        run(["export", "sax_segmentation", str(tmp_path), "--zip", "--weights", "mine.pt"])
    assert "--weights" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_an_overlays_run_key_is_run_or_refused(tmp_path):
    source, overlay = save_stack(tmp_path / "in" / "a.nii"), tmp_path / "mine.json"
    overlay.write_text(json.dumps({"+run": [f"$open({str(tmp_path / 'ran')!r}, 'w').close()"]}))
    assert segment(source, tmp_path / "out", "--config_file", overlay).row["lv_ml"] and (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="Only sax_segmentation can take run"):
        segment(source, tmp_path / "out", "--bayeseg.config_file", overlay)
