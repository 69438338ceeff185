import shutil

import pytest

from custom_components.review.server import serving
from tests.reports.pages import tab
from tests.review.sessions import session_of
from tests.support.files import save_nifti
from tests.support.running import Result, infer
from tests.support.store import TINY, save_stack


@pytest.fixture(scope="session")
def unreviewed(tmp_path_factory):
    root = tmp_path_factory.mktemp("unreviewed")
    save_nifti(root / "in" / "cine.nii", TINY.image(), TINY.world_from_voxel)
    save_stack(root / "in" / "lone.nii", 1)
    save_stack(root / "in" / "p_ED.nii")
    save_stack(root / "in" / "p_ES.nii", frame=4)
    assert infer(root / "in", root / "out").error is None
    return root


@pytest.fixture
def result(unreviewed, tmp_path):
    """A cine, a lone stack and a pair, in ``in`` and ``out``."""
    shutil.copytree(unreviewed, tmp_path, dirs_exist_ok=True)
    return Result(tmp_path / "out")


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page


@pytest.fixture
def session(result):
    with session_of(result.folder) as session:
        yield session


@pytest.fixture
def address(session):
    with serving(session) as address:
        yield address
