"""The examples on the papers' pages, run as they are written."""

import pytest

from tests.bundles.test_training import QUICK, logged
from tests.docs.manual import blocks
from tests.support.files import save_acdc, save_pairs
from tests.support.running import AXIAL, run


@pytest.mark.parametrize("page", ["ax2sax.md", "bayeseg.md"])
def test_the_code_runs_and_what_it_asserts_holds(page):
    code = "".join(blocks(page, "python"))
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize(
    ("page", "bundle", "save", "settings", "kept", "dropped"),
    [
        (
            "ax2sax.md",
            AXIAL,
            save_pairs,
            {"repeats": 2, "batch_size": 2, "fold": 1},
            "forward",
            {"backward", "focus", "pose"},
        ),
        ("bayeseg.md", "bayeseg", save_acdc, QUICK, "segmentation", {"likelihood", "contour_mean"}),
    ],
)
def test_the_overlay_trains_the_papers_baseline(tmp_path, page, bundle, save, settings, kept, dropped):
    (tmp_path / "mine.json").write_text(*blocks(page, "json"))
    settings = settings | {"dataset_dir": save(tmp_path / "in", 2), "output_dir": tmp_path / "run", "epochs": 1}
    assert run(bundle, "train", tmp_path / "mine", **settings) is None
    terms = logged(tmp_path / "run").keys()
    assert kept in terms and not dropped & terms
